package controlplane_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
)

func TestHTTPRejectsUnusedOrAmbiguousInput(t *testing.T) {
	f := startParallelNode(t)
	const traceParent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	for _, c := range []struct {
		request, body string
		header        http.Header
		status        int
		expected      string
	}{
		{"POST functions/f/tasks", "", nil, 200, `"id":"1"`},
		{"POST tasks/1/cancel", `{"reason": "x"}`, nil, 400, "cancel-task accepts no request body"},
		{"POST tasks/cancel?all=true", `{"function": "g"}`, nil, 400, "accepts no request body"},
		{"POST tokens/t?role=viewer", `{"role": "admin"}`, nil, 400, "accepts no request body"},
		{"GET tasks", `[]`, nil, 400, "accepts no request body"},
		{"GET events", `{`, nil, 400, "accepts no request body"},
		{"GET tasks/1", " null\n", nil, 200, `"state":"ready"`},
		{"POST tasks/1/cancel", "{ }\n", nil, 200, `"state":"cancelled"`},

		{"POST functions/f/tasks/bulk", `{"tasks": [{}], "tasks": [{}]}`, nil, 422, "duplicate"},
		{"POST functions/f/tasks/bulk", `{"tasks": [{"delay": "1h", "Delay": "1s"}]}`, nil, 422, "duplicate"},
		{"POST functions/f/tasks/bulk", `{"tasks": [{"payload": {"a": 1, "a": 2}, "key": "a", "key": "b"}]}`, nil, 422, "/tasks/0/key"},
		{"POST functions/f/tasks/bulk", `{"tasks": [{"payload": {"a": 1, "a": 2}}]}`, nil, 200, `"id":"2"`},
		{"GET tasks/2", "", nil, 200, `"payload":{"a":1,"a":2}`},
		{"PATCH functions/f", `{"selector": {"a": "1", "a": "2"}}`, nil, 422, "duplicate"},
		{"PUT jobs/j", `{"function": "f", "shards": [{"a": 1, "a": 2}]}`, nil, 200, `"name":"j"`},
		{"PUT workflows/w", `{"steps": [{"name": "a", "function": "f", "function": "g"}]}`, nil, 422, "duplicate"},
		{"PUT workflows/w", `{"steps": [{"name": "a", "function": "f", "typo": 1}]}`, nil, 422, "unknown field"},
		{"POST declare", `{"functions": [{"name": "f", "typo": 1}]}`, nil, 422, "unknown field"},
		{"POST apply", `{"functions": [{"name": "f", "timeout": "1s", "timeout": "2s"}]}`, nil, 400, "timeout"},
		{"POST apply", `functions: [{name: f, timeout: 1s, timeout: 2s}]`, nil, 400, "timeout"},

		{"POST tasks/delete?function=f&cause=&state=dead", "", nil, 400, `\"cause\" is empty`},
		{"POST functions/f/tasks?delay=", "", nil, 200, `"id"`},
		{"POST apply?dryRun", "functions: [{name: f}]", nil, 400, "is empty"},
		{"DELETE jobs/j?force", "", nil, 400, "is empty"},
		{"POST tasks/retry?function=g&cursor=&last=", "", nil, 200, ""},
		{"GET tasks?function=", "", nil, 200, `"items"`},
		{"DELETE scenes/f", "", nil, 404, "there is no scene"},
		{"DELETE jobs/j", "", http.Header{"If-Match": {`"abc"`}}, 400, "does not check If-Match"},
		{"POST functions/f/tasks", "", http.Header{"Rondo-Delay": {"1h"}}, 400, "is for NATS"},
		{"POST functions/f/tasks", "", http.Header{"Rondo-Idempotent-Id": {"a"}}, 400, "is for NATS"},
		{"POST functions/f/tasks", "", http.Header{"Idempotency-Key": {"a", "b"}}, 400, "more than once"},
		{"POST functions/f/tasks", "", http.Header{"Idempotency-Key": {""}}, 400, "the value is empty"},
		{"POST functions/f/tasks", "", http.Header{"Traceparent": {traceParent, traceParent}}, 400, "more than once"},
		{"GET tasks/1/logs/stream", "", http.Header{"Last-Event-Id": {"1-1", "1-2"}}, 400, "more than once"},
		{"GET tasks", "", http.Header{"Authorization": {"Bearer " + f.Token(), "Bearer b"}}, 400, "more than once"},
		{"POST functions/f/tasks", "", http.Header{"Tracestate": {"a=1", "b=2"}, "Via": {"1.1 a", "1.1 b"}}, 200, `"id"`},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		url := f.URL() + defaultGroupPath + path
		request := must.For(t).Get(http.NewRequestWithContext(f.ctx, method, url, strings.NewReader(c.body)))
		request.Header.Set("Authorization", "Bearer "+f.Token())
		for name, values := range c.header {
			request.Header[name] = values
		}
		response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
		require.NoError(t, err)
		var text []byte
		if response.Header.Get("Content-Type") != "text/event-stream" {
			text, _ = io.ReadAll(response.Body)
		}
		if response.Body.Close(); response.StatusCode != c.status || !strings.Contains(string(text), c.expected) {
			t.Errorf("%s %s %v: got %d %s, expected %d with %s",
				c.request, c.body, c.header, response.StatusCode, text, c.status, c.expected)
		}
	}
}
