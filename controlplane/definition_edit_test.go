package controlplane_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

func decodeDocument[T any](t *testing.T, text string) (document T) {
	t.Helper()
	require.NoError(t, api.Unmarshal([]byte(text), &document))
	return document
}

func TestPreviewScheduleEqualsTheSavedSchedule(t *testing.T) {
	f := startParallelNode(t)
	ctx, client := f.ctx, f.api
	must.For(t).Get(client.DeclareDefinitions(ctx, decodeDocument[api.Declarations](t,
		`{"jobs": [{"name": "j", "function": "f", "cron": "0 9 1 1 *", "timezone": "Europe/Berlin"}]}`)))
	for schedule, expected := range map[string][]string{
		`"start": "2090-01-01T09:00:00Z", "end": "2092-06-01T00:00:00Z", "jitter": "1h"`: {"2091-01-01T09:00:00+01:00", "2092-01-01T09:00:00+01:00"},
		`"every": "90m", "start": "2090-01-01T09:10:00Z", "end": "2090-01-01T11:00:00Z"`: {"2090-01-01T10:10:00+01:00", "2090-01-01T11:40:00+01:00"},
		`"at": ["2090-01-01 09:00:00", "2001-01-01 09:00:00"], "timezone": "UTC+8"`:      {"2090-01-01T09:00:00+08:00"},
		`"fixedDelay": "1m", "start": "2090-01-01T09:00:00Z", "jitter": "30s"`:           {"2090-01-01T10:00:00+01:00"},
		`"manual": true`: nil,
	} {
		request := api.PreviewRequest{Name: "j", Schedule: new(decodeDocument[api.Schedule](t, "{"+schedule+"}"))}
		preview := must.For(t).Get(api.NewDefinitionClient(client).PreviewSchedule(ctx, request))
		var actual []string
		for _, firing := range preview.Firings {
			actual = append(actual, firing.ScheduledAt.Format(time.RFC3339))
		}
		assert.Equal(t, expected, actual, schedule)

		f.applyManifest(`jobs: [{"name": "j", ` + schedule + `}]`)
		assert.Equal(t, preview, must.For(t).Get(api.NewDefinitionClient(client).PreviewSchedule(ctx, api.PreviewRequest{Name: "j"})))
		assert.Equal(t, preview.Description, must.For(t).Get(client.GetJob(ctx, "j")).Schedule)
		reason := "it has no trigger"
		if expected != nil {
			reason = "its next firing is at " + preview.Firings[0].FiresAt.UTC().Format(time.RFC3339Nano)
		}
		assert.Contains(t, fmt.Sprint(must.For(t).Get(client.ExplainJob(ctx, "j")).Reasons), reason)
	}
	_, err := api.NewDefinitionClient(client).PreviewSchedule(ctx, api.PreviewRequest{Name: "unknown"})
	assert.ErrorIs(t, err, model.NotFound)
	_, err = api.NewDefinitionClient(client).PreviewSchedule(ctx, api.PreviewRequest{Schedule: &api.Schedule{Cron: "61 * * * *"}})
	assert.ErrorContains(t, err, "cron: ")
	for _, count := range []int{-1, api.MaxPreviewCount + 1} {
		_, err = api.NewDefinitionClient(client).PreviewSchedule(ctx, api.PreviewRequest{Name: "j", Count: count})
		assert.ErrorContains(t, err, "count: ", count)
	}
}

func TestCopyJobKeepsTheEffectiveDefinitionAndIsPaused(t *testing.T) {
	f := startParallelNode(t)
	ctx, client := f.ctx, f.api
	must.For(t).Get(client.DeclareDefinitions(ctx, decodeDocument[api.Declarations](t, `{
		"jobs": [{"name": "j", "function": "f", "cron": "TZ=Asia/Tokyo 0 9 1 1 *", "shards": 3, "catchUp": 10, "timeout": "1m"}],
		"workflows": [{"name": "j", "context": {"a": 1}, "steps": [{"name": "s", "job": "j"}]}]}`)))
	f.applyManifest("jobs: [{name: j, misfire: skip, args: [1]}]\nworkflows: [{name: j, every: 1w, maxRuns: 3}]")
	definitions := api.NewDefinitionClient(client)

	job := must.For(t).Get(definitions.CopyJob[api.Job](ctx, model.JobRef{Name: "j"}, "k"))
	assert.Equal(t, must.For(t).Get(client.GetJob(ctx, "j")).Definition, job.Definition)
	assert.Nil(t, job.Override.MaxAttempts, "a default must not become an override")
	workflow := must.For(t).Get(definitions.CopyJob[api.Workflow](ctx, model.JobRef{Workflow: true, Name: "j"}, "k"))
	assert.Equal(t, must.For(t).Get(client.GetWorkflow(ctx, "j")).Definition, workflow.Definition)
	assert.True(t, job.Paused && workflow.Paused)

	assert.ErrorIs(t, getError(definitions.CopyJob[api.Job](ctx, model.JobRef{Name: "k"}, "j")), model.Conflict)
	assert.ErrorIs(t, getError(definitions.CopyJob[api.Job](ctx, model.JobRef{Name: "x"}, "y")), model.NotFound)
}

func TestConvertToSceneKeepsTheWorkerAndTheSettings(t *testing.T) {
	f := startParallelNode(t)
	ctx, client, sdk := f.ctx, f.api, f.newSDKClient()
	echo := functions.Define[string, string]("echo", functions.MaxAttempts(4))
	startHandler(t, sdk, echo, returnInput)
	f.submitAndWait(sdk, echo, "before")
	f.applyManifest("name: shop\nfunctions: [{name: echo, concurrency: 2}]")

	scene := must.For(t).Get(api.NewDefinitionClient(client).ConvertToScene(ctx, "echo"))
	assert.True(t, scene.Scene)
	assert.Equal(t, []int{4, 2}, []int{*scene.Settings.MaxAttempts, *scene.Settings.Concurrency})
	assert.Contains(t, scene.Warning, "the manifest shop")
	receipts := must.For(t).Get(client.SubmitTasks(ctx, "scene", "echo", []api.Submission{{Payload: []byte(`"reported"`)}}))
	assert.JSONEq(t, `"reported"`, string(must.For(t).Get(client.WaitForTask(ctx, receipts[0].ID)).Result))

	must.For(t).Get(client.DeclareDefinitions(ctx, decodeDocument[api.Declarations](t, `{"functions": [{"name": "echo"}]}`)))
	scenes := must.For(t).Get(client.ListResources[api.Function](ctx, "scene")).Items
	require.Len(t, scenes, 1, "code that declares the function must not revert the conversion")
	assert.Equal(t, scene.Settings, scenes[0].Settings)
}

func TestConvertToSceneRejectsFunctionOfChannel(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest("functions: [{name: 'channel:ops'}]")
	_, err := api.NewDefinitionClient(f.api).ConvertToScene(f.ctx, "channel:ops")
	assert.ErrorContains(t, err, "cannot be converted to a scene")
}

func TestCheckStepsListsEveryProblemWithItsLine(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest("functions: [{name: pay}]")
	for text, expected := range map[string][]string{
		"- {name: a, function: pay}":           nil,
		"- {name: a, function: pay}\n- {name:": {"did not find expected"},
		"name: a":                              {"1 expected one list"},
		`- name: a
  function: pay
  afterr: [b]
  timeout: soon
- name: b
  function: pai
  after: [c, missing]
- {name: c, job: settle, after: b}
- name: d
  decide: [{when: "1 +", then: e}]
- {name: e}
- {name: a, sleep: 1s}`: {
			`3 step "a": unknown key "afterr"`, `4 step "a": timeout:`, `5 step "b": it is in a cycle: b after c after b`,
			`6 step "b": function: there is no function "pai": did you mean "pay"`, `7 step "b": after: there is no step "missing"`,
			`8 step "c": job: there is no job "settle"`, `10 step "d": condition 1:`, `step e requires exactly one of`,
			`12 step "a": it is listed twice`,
		},
	} {
		check := must.For(t).Get(api.NewDefinitionClient(f.api).CheckSteps(f.ctx, []byte(text)))
		require.Len(t, check.Problems, len(expected), text)
		for i, problem := range check.Problems {
			assert.Contains(t, fmt.Sprint(problem.Line, " ", problem.Describe()), expected[i])
		}
	}
}

func TestApplyManifestRejectsInternalFunctionAsScene(t *testing.T) {
	f := startParallelNode(t)
	for _, name := range []string{model.ChannelPrefix + "ops", model.Publish{Connection: "production"}.FunctionName()} {
		_, err := f.api.ApplyManifest(f.ctx, "rondo.yaml", fmt.Appendf(nil, "scenes: [{name: %q}]", name), false)
		assert.ErrorIs(t, err, model.Invalid, name)
		assert.ErrorContains(t, err, "the node runs it to deliver messages", name)
	}
}
