package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/subprocess"
)

func TestTraceContextReachesWorkersFromEachTransport(t *testing.T) {
	t.Parallel()
	n := startNode(t)
	n.startServiceWorker(t, "service", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%s|%s", r.Header.Get("traceparent"), r.Header.Get("tracestate"))
	})
	startProcess(t, append(n.getClientEnv(), "TRACEPARENT=must not be inherited"),
		"rondo", "worker", "--function", "program", "--", "sh", "-c", `echo "$TRACEPARENT|$TRACESTATE"`)
	conn := n.connectNATS(t)
	defer conn.Close()

	submitByTransport := map[string]func(function string, header http.Header) api.Receipt{
		"HTTP": func(function string, header http.Header) (receipt api.Receipt) {
			address := n.target.URL + "/v1/groups/default/functions/" + function + "/tasks"
			request := must.For(t).Get(http.NewRequestWithContext(newWaitContext(t), http.MethodPost, address, nil))
			request.Header = header
			request.Header.Set("Authorization", "Bearer "+n.target.Token)
			response, err := http.DefaultClient.Do(request)
			require.NoError(t, err)
			defer response.Body.Close()
			require.NoError(t, json.NewDecoder(response.Body).Decode(&receipt))
			return receipt
		},
		"NATS": func(function string, header http.Header) (receipt api.Receipt) {
			request := &nats.Msg{Subject: "rondo.default.submit." + function, Header: nats.Header(header)}
			reply := must.For(t).Get(conn.RequestMsgWithContext(newWaitContext(t), request))
			require.NoError(t, json.Unmarshal(reply.Data, &receipt))
			return receipt
		},
	}
	const validParent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	for transport, submit := range submitByTransport {
		for _, function := range []string{"service", "program"} {
			for traceParent, expected := range map[string]string{validParent: `"` + validParent + `|a=1"`, "malformed": `"|"`} {
				receipt := submit(function, http.Header{"Traceparent": {traceParent}, "Tracestate": {"a=1"}})
				assert.Equal(t, expected, string(n.waitForTask(t, receipt.ID).Result), "%s to %s", transport, function)
			}
		}
	}
}

func TestServeWritesJSONLogAtConfiguredLevel(t *testing.T) {
	t.Parallel()
	for level, expectsWarning := range map[string]bool{"warn": true, "error": false} {
		var stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(),
			"rondo", "serve", "--json", "--paused", "--data", t.TempDir(), "--http", "127.0.0.1:0", "--nats", "127.0.0.1:0")
		cmd.Env, cmd.Stderr = append(os.Environ(), "RONDO_LOG_LEVEL="+level), &stderr
		child, _, err := subprocess.StartAndWaitReady(newWaitContext(t), cmd)
		require.NoError(t, err)
		(&testProcess{Child: child}).stopGracefully(t)
		hasWarning := false
		for line := range bytes.Lines(stderr.Bytes()) {
			var record struct{ Level, Msg string }
			require.NoError(t, json.Unmarshal(line, &record), "%s", line)
			hasWarning = hasWarning || record.Level == "WARN" && strings.Contains(record.Msg, "paused")
		}
		assert.Equal(t, expectsWarning, hasWarning, "log at level %s: %q", level, &stderr)
	}
}

func TestServeSendsProfilesWithNodeName(t *testing.T) {
	t.Parallel()
	var hasProfile atomic.Bool
	pyroscope := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if name := r.URL.Query().Get("name"); strings.HasPrefix(name, "rondo{") && strings.Contains(name, "node=first") {
			hasProfile.Store(true)
		}
	}))
	defer pyroscope.Close()
	startNode(t, "--name", "first", "--pyroscope", pyroscope.URL).stopGracefully(t)
	assert.True(t, hasProfile.Load(), "the node must send a profile before it exits")
}
