package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
)

const repositoryRoot = "../.."

// natsClient is an official NATS client library, with the programs that use it.
type natsClient struct {
	name string
	// pullStyles lists its ways to pull. The first is the usual one.
	pullStyles []string
	// program is the subscriber program. It and the examples are relative to the directory examples.
	program, jetStreamExample, requestExample string
	// buildCommand returns the command line that runs path, or skips the test if the library is not installed.
	buildCommand func(t *testing.T, path string) []string
}

var natsClients = []natsClient{
	{"go", []string{"consume", "heartbeat", "fetch", "next", "no-wait"},
		"", "jetstream-subscriber", "request-subscriber", buildGoCommand},
	{"node", []string{"consume", "heartbeat", "fetch", "next"},
		"node/testdata/subscriber.ts", "node/jetstream-subscriber.ts", "node/request-subscriber.ts", buildNodeCommand},
	{"python", []string{"next", "heartbeat", "fetch"},
		"python/testdata/subscriber.py", "python/jetstream_subscriber.py", "python/request_subscriber.py", buildPythonCommand},
}

func buildGoCommand(t *testing.T, path string) []string {
	if path == "" {
		return []string{"nats-subscriber"}
	}
	executable := filepath.Join(t.TempDir(), path)
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", executable, repositoryRoot+"/examples/"+path).CombinedOutput()
	require.NoError(t, err, "%s", output)
	return []string{executable}
}

func buildNodeCommand(t *testing.T, path string) []string {
	requireInstalledPath(t, "examples/node/node_modules/@nats-io")
	return []string{testenv.RequireProgram(t, "node"), requireInstalledPath(t, "examples/"+path)}
}

func buildPythonCommand(t *testing.T, path string) []string {
	requireInstalledPath(t, ".venv/installed")
	return []string{requireInstalledPath(t, ".venv/bin/python"), requireInstalledPath(t, "examples/"+path)}
}

// requireInstalledPath returns path, which is relative to the repository, as an absolute path.
func requireInstalledPath(t *testing.T, path string) string {
	path = must.For(t).Get(filepath.Abs(filepath.Join(repositoryRoot, path)))
	if _, err := os.Stat(path); err != nil {
		testenv.SkipOrFail(t, fmt.Errorf("%w: run `make packages`", err))
	}
	return path
}

// subscriberFixture is the node to which subscribers connect, as seen by one test.
type subscriberFixture struct {
	*testNode
	t                  *testing.T
	natsAddress, token string
	client             natsClient
}

func newSubscriberFixture(t *testing.T, node *testNode) subscriberFixture {
	address := must.For(t).Get(node.api.GetConnection(t.Context())).Broker
	token := must.For(t).Get(node.api.CreateToken(t.Context(), "app", "worker")).Token
	return subscriberFixture{testNode: node, t: t, natsAddress: address, token: token}
}

// runSubtest runs test in parallel with the other subtests of f.t.
func (f subscriberFixture) runSubtest(name string, test func(subscriberFixture)) {
	f.t.Run(name, func(t *testing.T) {
		t.Parallel()
		f.t = t
		test(f)
	})
}

func (f subscriberFixture) startProgram(path string, args ...string) *testProcess {
	command := append(f.client.buildCommand(f.t, path), args...)
	return startProcess(f.t, []string{"NATS_URL=nats://" + f.natsAddress, "RONDO_TOKEN=" + f.token}, command[0], command[1:]...)
}

// startSubscriber starts the client's subscriber program, which returns name as the result of a task.
func (f subscriberFixture) startSubscriber(name string, subscriptions ...subscription) *testProcess {
	return f.startProgram(f.client.program, name, string(must.For(f.t).Get(json.Marshal(subscriptions))))
}

// defineFunction defines a function of f.client for the subscription style, and returns a subscription to all its tasks.
// Its backoff outlasts the test, so a retry occurs only after a delay that a subscriber has chosen.
func (f subscriberFixture) defineFunction(suffix, style string, settings ...string) (function string, _ subscription) {
	function, executor := f.client.name+"-"+suffix, "jetstream"
	s := subscription{Style: style, Consumer: function}
	switch style {
	case "queue", "micro":
		executor, s.Subjects = "nats", []string{"rondo.default.invoke." + function + ".*"}
	case "push":
		s.Consumer, s.Subjects = function+"-group", []string{"rondo.default.tasks." + function + ".*"}
	}
	manifest := fmt.Sprintf("functions:\n- name: %s\n  executor: %s\n  backoff: {fixed: 1h}", function, executor)
	for _, setting := range settings {
		manifest += "\n  " + setting
	}
	f.applyManifest(f.t, manifest)
	return function, s
}

// waitForSubscribers waits until count connections are listed as subscribers of function.
func (f subscriberFixture) waitForSubscribers(function string, count int) {
	f.t.Helper()
	waitUntil(f.t, fmt.Sprintf("%s has %d subscribers", function, count), func() bool {
		connections := map[string]bool{}
		for _, worker := range must.For(f.t).Get(f.api.ListResources[api.Worker](f.t.Context(), "worker")).Items {
			for _, subscriber := range worker.Subscribers {
				if len(worker.Functions) > 0 && worker.Functions[0] == function {
					connections[subscriber] = true
				}
			}
		}
		return len(connections) == count
	})
}

// expectOutcomes waits for the task with id to end, and compares the outcomes of its attempts.
func (f subscriberFixture) expectOutcomes(id string, expected ...string) api.Task {
	f.t.Helper()
	f.waitForTask(f.t, id)
	task := must.For(f.t).Get(f.api.GetTask(f.t.Context(), id, 0))
	var outcomes []string
	for _, attempt := range task.Attempts {
		outcomes = append(outcomes, attempt.Outcome)
	}
	assert.Equal(f.t, expected, outcomes, "outcomes of a task of %s with the payload %s", task.Function, task.Payload)
	return task
}

// runJob triggers job, and returns the counts of its batch and the results in the order of the shards.
func (f subscriberFixture) runJob(job string) (counts model.BatchCounts, results []string) {
	f.t.Helper()
	ctx := newWaitContext(f.t)
	id := must.For(f.t).Get(f.api.TriggerJob(ctx, job, api.TriggerRequest{})).ID
	counts = must.For(f.t).Get(f.api.WaitForBatch(ctx, id)).Tasks
	for _, item := range must.For(f.t).Get(f.api.ListResults(ctx, id, "", "")).Items {
		var text string
		_ = json.Unmarshal(item.Result, &text) // an acknowledged task has no result
		results = append(results, text)
	}
	return counts, results
}
