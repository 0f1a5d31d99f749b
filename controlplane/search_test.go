package controlplane_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

// listJobNames returns the names of the jobs that query selects, separated by spaces.
func (f *fixture) listJobNames(query api.DefinitionQuery) string {
	page := must.For(f.t).Get(api.NewSearchClient(f.api).ListJobs(f.ctx, query))
	return strings.Join(api.ConvertPage(page, func(j api.Job) string { return j.Name }).Items, " ")
}

func TestJobSearchFollowsEachChange(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	f.applyManifest(`
jobs:
- {name: a, function: other, at: "2101-01-01T00:00:00Z", description: "Straße 100%", labels: {team: payments}}
- {name: b, function: echo, at: "2100-01-01T00:00:00Z", labels: {team: payments}}
- {name: c, function: echo, at: "2099-01-01T00:00:00Z", paused: true}
- {name: отчёт, function: echo}
workflows: [{name: w, labels: {team: payments}, steps: [{name: s, function: echo}]}]`)
	must.For(t).Get(f.api.CancelBatch(ctx, must.For(t).Get(f.api.TriggerJob(ctx, "c", api.TriggerRequest{})).ID))
	waiting := must.For(t).Get(f.api.TriggerJob(ctx, "b", api.TriggerRequest{}))
	for _, phase := range []string{"before a restart", "after a restart"} {
		for query, expected := range map[api.DefinitionQuery]string{
			{Search: "TEAM=pay"}: "a b", {Search: "payments STRASSE"}: "a", {Search: "%"}: "a", {Search: "ОТЧ"}: "отчёт",
			{Paused: "true"}: "c", {Paused: "false", Function: "echo"}: "b отчёт",
			{LastState: "cancelled"}: "c", {LastState: "none"}: "a отчёт",
			{Sort: "-name", Limit: 2}: "отчёт c", {Sort: "next"}: "b a c отчёт", {Sort: "-next"}: "a b c отчёт",
			{Sort: "lastState"}: "c b a отчёт",
		} {
			assert.Equal(t, expected, f.listJobNames(query), "%+v %s", query, phase)
		}
		f.restartNode()
	}
	workflows := must.For(t).Get(api.NewSearchClient(f.api).ListWorkflows(ctx, api.DefinitionQuery{Search: "payments", Function: "echo"}))
	assert.Equal(t, 1, *workflows.Total)

	startHandler(t, f.newSDKClient(), echo, returnInput)
	must.For(t).Get(f.api.WaitForBatch(ctx, waiting.ID))
	must.For(t).Get(f.api.SetPaused[api.Job](ctx, "job", "b", true))
	assert.Equal(t, "b", f.listJobNames(api.DefinitionQuery{LastState: "succeeded", Paused: "true"}))
	must.For(t).Get(f.api.DeleteResource(ctx, "job", "a"))
	f.applyManifest("jobs: [{name: c, function: echo, description: PAYMENTS}]")
	assert.Equal(t, "b c", f.listJobNames(api.DefinitionQuery{Search: "payments"}))

	for _, query := range []api.DefinitionQuery{
		{Sort: "size"}, {Sort: "next", Cursor: "b"}, {Paused: "yes"}, {LastState: "dead"}, {Search: strings.Repeat("a", 401)},
	} {
		expectErrorClass(t, fmt.Sprintf("listing %+v", query), getError(api.NewSearchClient(f.api).ListJobs(ctx, query)), model.Invalid)
	}
}

func TestFunctionSearchSortsByTaskCounts(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest("functions: [{name: a, description: Mail}, {name: b, paused: true}]\nscenes: [{name: mailer}]")
	for _, function := range []string{"b", "b", "undefined"} {
		f.expectPost(http.StatusOK, "", "functions/"+function+"/tasks", "1")
	}
	for query, expected := range map[api.DefinitionQuery][]string{
		{}: {"a", "b", "mailer"}, {Search: "MAIL"}: {"a", "mailer"}, {Search: "mail", ExcludeScenes: true}: {"a"},
		{Name: "a"}: {"a"}, {Name: "a", WithStatus: true}: {"a"}, {Name: "undefined", WithStatus: true}: {"undefined"},
		{Paused: "true"}: {"b"}, {Sort: "-due", Limit: 1}: {"b"}, {Sort: "-due", WithStatus: true, Paused: "false"}: {"undefined", "a", "mailer"},
	} {
		page := must.For(t).Get(api.NewSearchClient(f.api).ListFunctions(f.ctx, query))
		assert.Equal(t, expected, api.ConvertPage(page, func(f api.Function) string { return f.Name }).Items, "%+v", query)
	}
}

func TestBatchesPageInBothDirections(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest("jobs: [{name: j, function: echo, blocking: parallel}]")
	for range 5 {
		must.For(t).Get(f.api.TriggerJob(f.ctx, "j", api.TriggerRequest{}))
	}
	requirePage := func(cursor string, expectedIDs ...string) api.Page[api.Batch] {
		page := must.For(t).Get(f.api.ListBatches(f.ctx, api.FiringFilter{Name: "j", Since: "1h"}, cursor, 2))
		require.Equal(t, expectedIDs, api.ConvertPage(page, func(b api.Batch) string { return b.ID }).Items)
		return page
	}
	last := requirePage(requirePage(requirePage("", "5", "4").Next, "3", "2").Next, "1")
	assert.Empty(t, last.Next)
	assert.Empty(t, requirePage(requirePage(last.Previous, "3", "2").Previous, "5", "4").Previous)
	assert.Empty(t, must.For(t).Get(f.api.ListBatches(f.ctx, api.FiringFilter{Until: "1h"}, "", 2)).Items)
}

func TestFindTakesAnyIDOrName(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest(`
functions: [{name: settle}]
jobs: [{name: settle-eu, function: settle}, {name: Straße, function: settle, labels: {team: payments}}]
workflows: [{name: payout, steps: [{name: s, sleep: 1h}]}]
triggers: [{name: orders, subject: orders.created, function: settle}]
channels: [{name: ops, type: slack, url: "http://127.0.0.1:1/"}]
alerts: [{name: ops-dead, on: task-dead, channels: [ops]}]`)
	f.expectPost(http.StatusOK, "", "functions/settle/tasks?bizNo=%2377&idempotentId=ended", "1")
	must.For(t).Get(f.api.ApplyTaskAction(f.ctx, model.ActionCancel, "1"))
	f.expectPost(http.StatusOK, "", "jobs/settle-eu/trigger?bizNo=order-9", "")
	f.expectPost(http.StatusOK, "", "workflows/payout/trigger?idempotentId=once", "")
	find := func(text string) (result api.FindResult, matches []string) {
		result = must.For(t).Get(api.NewSearchClient(f.api).Find(f.ctx, text))
		for _, m := range result.Matches {
			if m.Kind != "worker" { // the node's worker has a random name
				matches = append(matches, m.Kind+" "+m.Name+" "+m.Field)
			}
		}
		return result, matches
	}
	for text, expected := range map[string][]string{
		" #1 ": {"batch 1 id", "task 1 id"}, "2": {"run 2 id", "task 2 id"}, "Task #2": {"task 2 id"},
		"task 2.": {"task 2 id"}, "ｒｕｎ ２": {"run 2 id"}, "http://h/console/default/batches/1": {"batch 1 id"},
		`"payout"`: {"workflow payout name"}, "“ended”": {"task 1 idempotentId"}, "1.2": nil,
		"#77": {"task 1 bizNo"}, "# order-9": {"batch 1 bizNo", "task 2 bizNo"},
		"ended": {"task 1 idempotentId"}, "once": {"run 2 idempotentId"},
		"SETTLE": {"function settle name", "job settle-eu search"}, "strasse": {"job Straße name"},
		"team=payments": {"job Straße search"}, "payout": {"workflow payout name"}, "orders": {"trigger orders name"},
		"ops": {"channel ops name", "alert ops-dead search"}, "99999999999999999999": nil, "%": nil, "\x00\xff": nil,
	} {
		_, matches := find(text)
		assert.Equal(t, expected, matches, "%q", text)
	}
	expectErrorClass(t, "finding spaces", getError(api.NewSearchClient(f.api).Find(f.ctx, " ")), model.Invalid)

	var manifest strings.Builder
	for i := range 12 {
		fmt.Fprintf(&manifest, "- {name: a%d-sync, function: settle}\n", i)
	}
	f.applyManifest("jobs:\n- {name: sync, function: settle}\n" + manifest.String())
	result, matches := find("sync")
	assert.Len(t, matches, 11)
	assert.Equal(t, "job sync name", matches[0])
	assert.Equal(t, []api.Match{{Kind: "job", Field: "search", Value: "sync"}}, result.Truncated)
}
