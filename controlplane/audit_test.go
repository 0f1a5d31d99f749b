package controlplane_test

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
)

func (f *fixture) listAuditPage(filter api.AuditFilter, cursor string, limit int) api.Page[api.AuditEntry] {
	return must.For(f.t).Get(api.NewSearchClient(f.api).ListAuditEntries(f.ctx, filter, cursor, limit))
}

// expectAuditedChanges compares the changed fields of the entry that has been added for name by applyChange.
func (f *fixture) expectAuditedChanges(name string, applyChange func(), expected ...string) {
	f.t.Helper()
	previous := f.listAuditPage(api.AuditFilter{Name: name}, "", 100).Items
	applyChange()
	added := slices.DeleteFunc(f.listAuditPage(api.AuditFilter{Name: name}, "", 100).Items, func(e api.AuditEntry) bool {
		return slices.ContainsFunc(previous, func(other api.AuditEntry) bool { return reflect.DeepEqual(e, other) })
	})
	require.Len(f.t, added, 1)
	var lines []string
	for _, change := range added[0].Changes {
		before, after := change.FormatValues()
		lines = append(lines, change.Field+": "+before+" -> "+after+map[bool]string{true: " (ineffective)"}[change.Ineffective])
	}
	assert.Equal(f.t, expected, lines)
}

func TestAuditLogHasEffectiveChanges(t *testing.T) {
	f := startParallelNode(t)
	apply := func(manifest string) func() { return func() { f.applyManifest(manifest) } }
	declareJob := func(cron string) func() {
		return func() {
			f.expectPost(http.StatusOK, "", "declare", `{"jobs": [{"name": "j", "function": "f", "cron": "`+cron+`"}]}`)
		}
	}
	f.expectAuditedChanges("f", apply("functions: [{name: f, timeout: 1m}]"), "timeout:  -> 1m")
	f.expectAuditedChanges("f", apply("functions: [{name: f, timeout: 1m, maxAttempts: 3}]"), "maxAttempts: 10 -> 3")
	f.expectAuditedChanges("j", declareJob("0 7 * * *"), "cron:  -> 0 7 * * *", "function:  -> f")
	f.expectAuditedChanges("j", apply("jobs: [{name: j, every: 1h, timeout: 2m}]"),
		"cron: 0 7 * * * -> ", "every:  -> 1h", "timeout: 1m -> 2m")
	f.expectAuditedChanges("j", declareJob("0 8 * * *"), "cron: 0 7 * * * -> 0 8 * * * (ineffective)")
	f.expectAuditedChanges("j", func() { must.For(t).Get(f.api.SetPaused[api.Job](f.ctx, "job", "j", true)) }, "paused: false -> true")

	f.applyManifest("workflows: [{name: w, steps: [{name: a, function: f}, {name: b, function: f}]}]")
	f.expectAuditedChanges("w", apply("workflows: [{name: w, steps: [{name: a, function: f, timeout: 5s}, {name: c, sleep: 1s}]}]"),
		"blocking: discard -> parallel", "maxRuns: 100 -> 1000000", // the defaults of a workflow that can wait
		"steps.a.timeout:  -> 5s", `steps.b: {"name":"b","function":"f"} -> `, `steps.c:  -> {"name":"c","sleep":"1s"}`)

	f.applyManifest("channels: [{name: c, type: slack, url: 'http://127.0.0.1:1/secret-1'}]")
	f.expectAuditedChanges("c", apply("channels: [{name: c, type: slack, url: 'http://127.0.0.1:1/secret-2'}]"),
		"url: (hidden) -> (hidden)")
	f.applyManifest("jobs: [{name: k, function: f, args: secret-3}]")
	f.applyManifest("jobs: [{name: k, function: f, args: secret-4}]")
	f.applyManifest("functions: [{name: h, executor: http, url: 'http://127.0.0.1:1/run?key=secret-5'}]")
	f.expectAuditedChanges("h", apply("functions: [{name: h, executor: http, url: 'http://127.0.0.1:1/run?key=secret-6'}]"),
		"url: (hidden) -> (hidden)")
	must.For(t).Get(f.api.DeleteResource(f.ctx, "function", "h"))
	assert.NotContains(t, string(api.MustEncodeJSON(f.listAuditPage(api.AuditFilter{}, "", 100))), "secret-")
}

func TestAuditLogHasEffectiveChangesOfScene(t *testing.T) {
	f := startParallelNode(t)
	declareFunction := func(settings string) {
		f.expectPost(http.StatusOK, "", "declare", `{"functions": [{"name": "f", `+settings+`}]}`)
	}
	declareFunction(`"concurrency": 2`)
	f.applyManifest("functions: [{name: f, timeout: 5s, backoff: {fixed: 1s}}]")
	f.expectAuditedChanges("f", func() { must.For(t).Get(api.NewDefinitionClient(f.api).ConvertToScene(f.ctx, "f")) },
		"maxAttempts: 10 -> 21")
	// The declaration of a function is merged into that of the scene, which stays a scene.
	f.expectAuditedChanges("f", func() { declareFunction(`"maxAttempts": 4`) }, "maxAttempts: 21 -> 4")
}

func TestAuditLogOmitsNothingOfALargeManifest(t *testing.T) {
	f := startParallelNode(t)
	var jobs, steps strings.Builder
	for i := range 1001 {
		fmt.Fprintf(&jobs, "{name: j%d, function: f}, ", i)
	}
	for i := range 40 {
		fmt.Fprintf(&steps, "{name: s%d, function: f, input: \"'%s'\"}, ", i, strings.Repeat("x", 2000))
	}
	f.applyManifest("jobs: [" + jobs.String() + "]\nworkflows: [{name: w, steps: [" + steps.String() + "]}]")
	assert.Len(t, f.listAuditPage(api.AuditFilter{Name: "j1000"}, "", 9).Items, 1)
	assert.Greater(t, len(f.listAuditPage(api.AuditFilter{Kind: "workflow"}, "", 9).Items[0].Changes[0].After), 80_000)
}

func TestAuditLogFiltersAndPagesInBothDirections(t *testing.T) {
	f := startParallelNode(t)
	ops, devops := f.newAPIClient("default", f.createToken("ops", "operator")), f.createToken("devops", "operator")
	f.applyManifest("jobs: [{name: Straße, function: f}, {name: b, function: f}]\nscenes: [{name: b}]")
	must.For(t).Get(ops.SetPaused[api.Job](f.ctx, "job", "b", true))
	must.For(t).Get(f.newAPIClient("default", devops).SetPaused[api.Job](f.ctx, "job", "Straße", true))
	for filter, expectedCount := range map[api.AuditFilter]int{
		{}: 7, {Actor: "OPS"}: 1, {Actor: "token devops"}: 1, {Action: "pause"}: 2, {Name: "b"}: 3, {Kind: "job", Name: "b"}: 2,
		{Kind: "function"}: 1, {Search: "STRASSE create"}: 1, {Since: "1h"}: 7, {Until: "1h"}: 0, {Name: "\x00"}: 0,
	} {
		assert.Len(t, f.listAuditPage(filter, "", 100).Items, expectedCount, "%+v", filter)
	}
	all, page := f.listAuditPage(api.AuditFilter{}, "", 100).Items, api.Page[api.AuditEntry]{}
	for offset := 0; offset < len(all); offset += 2 {
		page = f.listAuditPage(api.AuditFilter{}, page.Next, 2)
		require.Equal(t, all[offset:min(offset+2, len(all))], page.Items)
	}
	assert.Empty(t, page.Next)
	for offset := 4; offset >= 0; offset -= 2 {
		page = f.listAuditPage(api.AuditFilter{}, page.Previous, 2)
		require.Equal(t, all[offset:offset+2], page.Items)
	}
	assert.Empty(t, page.Previous)
}
