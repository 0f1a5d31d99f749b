package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestProblemsAndFailuresAreListed(t *testing.T) {
	t.Parallel()
	node := startNode(t)
	node.applyManifest(t, "jobs: [{name: settle, function: pay, maxAttempts: 1}]")
	node.startWorker(t, "pay", "--", "false")
	run := func(args ...string) string {
		command := node.newCommand(t, "rondo", args...)
		output, _ := command.CombinedOutput()
		return string(output)
	}
	run("job", "trigger", "settle", "--wait")
	assert.Regexp(t, `settle +1 +1 +no `, run("job", "failures", "--since", "12h"))
	assert.Contains(t, run("status"), "error: job settle has failed 1 time in 24 hours")
	assert.Regexp(t, `error +dead-tasks +pay `, run("problems", "--kind", "dead-tasks"))
}
