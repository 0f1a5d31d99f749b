package controlplane_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

func (f *fixture) getDeclaredSettings(name string) string {
	f.t.Helper()
	page := must.For(f.t).Get(f.api.ListResources[api.Function](f.ctx, "function"))
	i := slices.IndexFunc(page.Items, func(function api.Function) bool { return function.Name == name })
	require.NotEqual(f.t, -1, i, "the function %s is not listed", name)
	return string(api.MustEncodeJSON(page.Items[i].Declared))
}

func TestWorkerDeclarationsUpdateSettingsAndAreAudited(t *testing.T) {
	f := startParallelNode(t)
	client := f.newSDKClient(functions.Token(f.createToken("app", "worker")))
	expectDeclared := func(expected string) {
		t.Helper()
		if declared := f.getDeclaredSettings("f"); declared != expected {
			t.Errorf("the declared settings are %s, expected %s", declared, expected)
		}
	}
	require.NoError(t, joinWorker(t, client, "f", functions.Ordered(), functions.KeyFrom("args.k")))
	require.NoError(t, joinWorker(t, client, "f"))
	expectDeclared(`{"key":"args.k","ordered":true}`)

	partial := functions.NewWorker(client, functions.KeepOtherSettings())
	functions.Define[string, string]("f", functions.MaxAttempts(2)).Handle(partial, returnInput)
	functionstest.Run(t, partial)
	expectDeclared(`{"maxAttempts":2,"key":"args.k","ordered":true}`)

	require.NoError(t, joinWorker(t, client, "f", functions.MaxAttempts(3)))
	expectDeclared(`{"maxAttempts":3}`)
	require.NoError(t, client.Declare(f.ctx, functions.Define[string, string]("f")))
	expectDeclared(`{}`)

	expected := []string{`-> {"name":"f","key"`, `-> {"name":"f","maxAttempts":2`, `-> {"name":"f","maxAttempts":3}`, `-> {"name":"f"}`}
	if lines := f.listAuditLines("function"); !slices.EqualFunc(lines, expected, strings.Contains) || !strings.HasPrefix(lines[0], "token app declare") {
		t.Errorf("the audit log has\n%s", strings.Join(lines, "\n"))
	}
}

func TestDeleteRejectsDefinitionWithDependents(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	f.applyManifest(`
channels: [{name: ops, type: slack, url: "http://127.0.0.1:1/"}]
functions:
  - {name: paused, paused: true, callback: notified}
  - {name: notified, callback: "channel:ops"}
  - {name: listener, subscribe: [workflow.w.failed]}
  - {name: step}
  - {name: unused}
jobs: [{name: named, function: step}, {name: busy, function: other}]
workflows: [{name: w, steps: [{name: a, function: step}, {name: b, job: named, after: [a]}]}]
alerts: [{name: late, on: batch-failed, job: named, channels: [ops]}]`)
	must.For(t).Get(f.api.SubmitTasks(ctx, "function", "paused", make([]api.Submission, 2)))
	must.For(t).Get(f.api.TriggerJob(ctx, "busy", api.TriggerRequest{}))
	must.For(t).Get(f.api.TriggerWorkflow(ctx, "w", api.TriggerRequest{}))

	for target, expected := range map[string]string{
		"function paused":   "live tasks (2)",
		"function notified": "function paused",
		"function step":     "live tasks (1), job named, workflow w",
		"channel ops":       "alert late, function notified",
		"job named":         "unfinished run 2, alert late, workflow w",
		"job busy":          "unfinished batch 1",
		"workflow w":        "unfinished run 2, function listener",
	} {
		kind, name, _ := strings.Cut(target, " ")
		if _, err := f.api.DeleteResource(ctx, kind, name); !errors.Is(err, model.Conflict) || !strings.Contains(err.Error(), ": "+expected+". ") {
			t.Errorf("delete %s: got %v, expected a conflict that names %s", target, err, expected)
		}
	}
	must.For(t).Get(f.api.DeleteResource(ctx, "function", "unused"))
	must.For(t).Get(f.api.ForceDeleteResource(ctx, "function", "paused"))
	require.NoError(t, echo.Job("busy").Delete(ctx, f.newSDKClient(), functions.Force()))
	if batch, err := f.api.WaitForBatch(ctx, "1"); err != nil || batch.State != "cancelled" {
		t.Errorf("the batch of a force-deleted job is %+v (%v), expected the state cancelled", batch, err)
	}
}

func TestApplyWarnsAboutUnknownTarget(t *testing.T) {
	f := startParallelNode(t)
	applied := f.applyManifest(`
channels: [{name: ops, type: slack, url: "http://127.0.0.1:1/"}]
functions: [{name: notify}, {name: a, callback: notfy}, {name: b, callback: notify}]
jobs: [{name: settle, function: a, callback: missing}, {name: typo, function: notiffy}]
alerts:
  - {name: c, on: batch-failed, job: setle, channels: [ops]}
  - {name: d, on: task-dead, function: gone, channels: [ops]}
  - {name: e, on: batch-failed, job: settle, channels: [ops]}`)
	expected := map[string]string{"a": `"notfy" yet (the nearest known name is "notify")`, "settle": `"missing"`, "c": `"setle"`, "d": `"gone"`, "typo": `"notiffy"`}
	for _, change := range applied.Changes {
		if (change.Warning == "") != (expected[change.Name] == "") || !strings.Contains(change.Warning, expected[change.Name]) {
			t.Errorf("%s %s has the warning %q, expected %q", change.Kind, change.Name, change.Warning, expected[change.Name])
		}
	}
	if function, err := f.api.PatchFunction(f.ctx, "b", api.FunctionPatch{Callback: new("missing")}); err != nil || function.Warning == "" {
		t.Errorf("PATCH got %+v (%v), expected a warning", function, err)
	}
	status, declared := f.sendAdminPost("declare", `{"jobs": [{"name": "early", "function": "unregistered"}]}`)
	require.Equal(t, 200, status, declared)
	assert.NotContains(t, declared, "warning", "code declares a job before its worker registers the function")
	f.expectPost(400, "paused", "declare", `{"jobs": [{"name": "j", "function": "a", "paused": true}]}`)
}
