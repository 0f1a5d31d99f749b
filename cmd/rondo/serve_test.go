package main

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestServeDemoRunsTasksAndExitsCleanly(t *testing.T) {
	t.Parallel()
	n := startNode(t, "--demo")
	for _, state := range []string{"succeeded", "dead", "running"} {
		waitUntil(t, "a task is "+state, func() bool {
			return len(must.For(t).Get(n.api.ListTasks(t.Context(), api.TaskFilter{State: state}, "", 1)).Items) > 0
		})
	}
	waitUntil(t, "a subscriber has completed a task of the trigger", func() bool {
		filter := api.TaskFilter{Function: "review", State: "succeeded"}
		return len(must.For(t).Get(n.api.ListTasks(t.Context(), filter, "", 1)).Items) > 0
	})
	run := must.For(t).Get(n.api.TriggerWorkflow(t.Context(), "payout", api.TriggerRequest{Args: []byte(`{"amount": 20000}`)}))
	assert.ErrorContains(t, must.For(t).Get(n.api.WaitForRun(t.Context(), run.ID)).CheckSucceeded(), "approval limit")
	n.stopGracefully(t)
}

func TestPreventZeroDefaults(t *testing.T) {
	assert.ErrorContains(t, preventZeroDefaults(&controlplane.Config{MaxPayload: 1}), "--retention is 0")
	assert.ErrorContains(t, preventZeroDefaults(&controlplane.Config{Retention: time.Hour}), "--max-payload is 0")
	config := controlplane.Config{Retention: time.Hour, MaxPayload: 1}
	assert.NoError(t, preventZeroDefaults(&config))
	assert.Equal(t, time.Nanosecond, config.Drain)
}

func TestBuildConnectionExports(t *testing.T) {
	const hint = "# if the system does not trust the certificate's CA: export RONDO_CA=FILE"
	for _, c := range []struct {
		url      string
		config   controlplane.Config
		expected string
	}{
		{"http://127.0.0.1:7420", controlplane.Config{}, ""},
		{"http://127.0.0.1:80", controlplane.Config{Advertise: "node1"}, "export RONDO_URL=http://127.0.0.1:80"},
		{"https://127.0.0.1:7420", controlplane.Config{TLSCert: "c"}, "export RONDO_URL=https://127.0.0.1:7420; " + hint},
		{"https://[::1]:7420", controlplane.Config{TLSCert: "c", Advertise: "node1"}, "export RONDO_URL=https://node1:7420; " + hint},
		{
			"https://127.0.0.1:7420", controlplane.Config{TLSCert: "c", TLSCA: "my ca.crt", Advertise: "::1"},
			"export RONDO_URL=https://[::1]:7420; export RONDO_CA='" + must.For(t).Get(filepath.Abs("my ca.crt")) + "'",
		},
	} {
		assert.Equal(t, c.expected, strings.Join(buildConnectionExports(c.url, &c.config), "; "))
	}
}
