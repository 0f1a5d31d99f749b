package controlplane_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/api"
)

// readRevision returns the revision of the first definition in a listing.
func readRevision(f *fixture, listing string) string {
	f.t.Helper()
	var page api.Page[struct{ Revision string }]
	text := f.getResponseText(defaultGroupPath + listing)
	if err := json.Unmarshal([]byte(text), &page); err != nil || len(page.Items) == 0 || page.Items[0].Revision == "" {
		f.t.Fatalf("%s has no revision: %s", listing, text)
	}
	return page.Items[0].Revision
}

func startNodeWithDefinitions(t *testing.T) *fixture {
	f := startParallelNode(t)
	f.applyManifest(`
functions: [{name: a, selector: {zone: eu, disk: ssd}, subscribe: []}]
scenes: [{name: b}]
jobs: [{name: j, function: a, args: {text: "<é>", id: 9007199254740993}, at: ["2090-01-01T00:00:00+02:00"]}]
workflows: [{name: w, context: {a: "<"}, steps: [{name: s, function: a}]}]
channels: [{name: ops, type: slack, url: "http://127.0.0.1:1"}]
alerts: [{name: dead, "on": task-dead, channels: [ops]}]`)
	return f
}

func TestStaleRevisionIsAConflict(t *testing.T) {
	f := startNodeWithDefinitions(t)
	for _, row := range []struct{ listing, method, path, format string }{
		{"functions", http.MethodPatch, "functions/a", `{"timeout": "%ds"%s}`},
		{"scenes", http.MethodPatch, "scenes/b", `{"timeout": "%ds"%s}`},
		{"jobs", http.MethodPut, "jobs/j", `{"function": "a", "args": { "b": "<\u00e9" }, "timeout": "%ds"%s}`},
		{"workflows", http.MethodPut, "workflows/w", `{"steps": [{"name": "s", "function": "a"}], "timeout": "%ds"%s}`},
		{"alerts", http.MethodPost, "apply", `alerts: [{name: dead, "on": task-dead, channels: [ops], throttle: %ds%s}]`},
	} {
		sendChange := func(expectedStatus, seconds int, field string, headers ...string) {
			t.Helper()
			body := fmt.Sprintf(row.format, seconds, field)
			response := f.sendHTTP(f.Token(), row.method, defaultGroupPath+row.path, body, headers...)
			if response.StatusCode != expectedStatus {
				t.Fatalf("%s %s %q: %d, expected %d: %s", row.path, body, headers, response.StatusCode, expectedStatus, response.readBody())
			}
		}
		stale := readRevision(f, row.listing)
		sendChange(http.StatusOK, 1, "", "If-Match", `"`+stale+`"`)
		current := readRevision(f, row.listing)
		sendChange(http.StatusConflict, 2, "", "If-Match", stale)
		sendChange(http.StatusConflict, 2, "", "If-Match", "none")
		sendChange(http.StatusBadRequest, 2, "", "If-Match", `"a", "b"`)
		if row.path != "apply" {
			sendChange(http.StatusConflict, 2, `, "revision": "`+stale+`"`)
			sendChange(http.StatusBadRequest, 2, `, "revision": ""`)
			sendChange(http.StatusBadRequest, 2, `, "revision": "`+current+`"`, "If-Match", stale)
			sendChange(http.StatusOK, 3, `, "revision": "`+current+`"`)
			current = readRevision(f, row.listing)
		}
		sendChange(http.StatusOK, 4, "", "If-Match", current)
		sendChange(http.StatusOK, 5, "", "If-Match", "*")
	}
	err := f.sendAdminRequest(http.MethodPut, "jobs/deleted", `{"function": "a", "revision": "0123"}`)
	assert.ErrorContains(t, err, "does not exist", "a revision of a missing job")
	if err := f.sendAdminRequest(http.MethodPost, "apply?revision=none", "functions: [{name: c}, {name: d}]"); err == nil {
		t.Error("one revision was accepted for two entries")
	}
}

func TestOneOfConcurrentChangesAtARevisionSucceeds(t *testing.T) {
	f := startNodeWithDefinitions(t)
	revision := readRevision(f, "functions")
	var successCount atomic.Int32
	var requests sync.WaitGroup
	for i := range 16 {
		requests.Go(func() {
			if f.sendAdminRequest(http.MethodPatch, "functions/a", fmt.Sprintf(`{"concurrency": %d, "revision": %q}`, i+1, revision)) == nil {
				successCount.Add(1)
			}
		})
	}
	if requests.Wait(); successCount.Load() != 1 {
		t.Errorf("%d changes succeeded", successCount.Load())
	}
}
