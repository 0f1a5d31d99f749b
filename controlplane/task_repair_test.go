package controlplane_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/retry"
)

func (f *fixture) submitJSON(kind, name, payload string) api.Receipt {
	submissions := []api.Submission{{Payload: []byte(payload), BizNo: "order-7"}}
	return must.For(f.t).Get(f.api.SubmitTasks(f.ctx, kind, name, submissions))[0]
}

func (f *fixture) retryWithPayload(id, payload string) (api.Task, error) {
	return api.NewTaskClient(f.api).RetryTask(f.ctx, id, api.RetryOptions{Payload: []byte(payload)})
}

func TestRetryReplacesPayloadAndKey(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest("functions: [{name: charge, key: args.customer}]")
	const original, edited = `{"customer":"ann"}`, `{"customer":"bob","n":9007199254740993,"secret":"<pin>"}`
	id := f.submitJSON("function", "charge", original).ID
	require.ErrorContains(t, getError(f.retryWithPayload(id, edited)), "has not ended")
	must.For(t).Get(f.api.ApplyTaskAction(f.ctx, model.ActionCancel, id))
	for payload, expected := range map[string]string{
		`{"n":1}`: "the key expression", `{"customer":"` + strings.Repeat("x", model.DefaultMaxPayloadBytes) + `"}`: "over the limit",
	} {
		require.ErrorContains(t, getError(f.retryWithPayload(id, payload)), expected)
	}
	submitter := api.NewTaskClient(f.newAPIClient("default", f.createToken("app", "submitter")))
	require.ErrorIs(t, getError(submitter.RetryTask(f.ctx, id, api.RetryOptions{Payload: []byte(edited)})), model.Forbidden)
	assert.Equal(t, original, string(f.getTask(id).Payload))

	must.For(t).Get(f.retryWithPayload(id, edited))
	f.restartNode()
	task := f.getTask(id)
	assert.Equal(t, []string{edited, "bob", "order-7", "ready"}, []string{string(task.Payload), task.Key, task.BizNo, task.State})
	audit := string(api.MustEncodeJSON(f.listAuditEntries(api.AuditFilter{})))
	assert.Contains(t, audit, fmt.Sprintf(`"payload":"(%d bytes, checksum`, len(edited)))
	assert.NotContains(t, audit, "pin")
}

func TestRetryRederivesIdempotentIDOfScene(t *testing.T) {
	f := startParallelNode(t)
	id, other := f.submitJSON("scene", "notify", `1`).ID, f.submitJSON("scene", "notify", `3`).ID
	must.For(t).Get(f.api.ApplyTaskAction(f.ctx, model.ActionCancel, id))
	require.ErrorContains(t, getError(f.retryWithPayload(id, `3`)), "task "+other+" now has its idempotentId")
	must.For(t).Get(f.retryWithPayload(id, `2`))
	assert.Equal(t, id, f.submitJSON("scene", "notify", `2`).ID)
	assert.False(t, f.submitJSON("scene", "notify", `1`).Duplicate)
}

func TestRetryWithPayloadKeepsStepsAndLinksCallback(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest("functions: [{name: echo, callback: report}]")
	startHandler(t, f.newSDKClient(), echo, func(ctx context.Context, text string) (string, error) {
		first, _ := functions.RunStep(ctx, "first", func(context.Context) (string, error) { return text, nil })
		result, err := functions.RunStep(ctx, "second", func(context.Context) (string, error) {
			if text == "bad" {
				return "", errors.New("rejected")
			}
			return first + " " + text, nil
		}, functions.StepRetry(2, retry.Fixed(time.Millisecond)))
		if err != nil {
			err = functions.Permanent(err)
		}
		return result, err
	})
	id := f.submitJSON("function", "echo", `"bad"`).ID
	firstCallback := must.For(t).Get(f.api.WaitForTask(f.ctx, id)).CallbackID
	must.For(t).Get(f.retryWithPayload(id, `"good"`))
	task := must.For(t).Get(f.api.WaitForTask(f.ctx, id))
	assert.Equal(t, `"bad good"`, string(task.Result))
	assert.Contains(t, fmt.Sprint(task.Attempts), "rejected")
	var failures []bool
	for _, try := range f.getJournal(id).Steps[1].Tries {
		failures = append(failures, try.Failed)
	}
	assert.Equal(t, []bool{true, true, false}, failures)
	assert.NotEqual(t, firstCallback, task.CallbackID)
	for _, callback := range []string{firstCallback, task.CallbackID} {
		assert.Equal(t, &api.TaskSource{TaskID: id}, f.getTask(callback).About)
	}
}

func TestTasksNameWhoCancelledThem(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest(`{jobs: [{name: j, function: idle}], workflows: [{name: w, steps: [{name: a, function: idle}, {name: b, job: j}]}]}`)
	operator := f.newAPIClient("default", f.createToken("ann", "operator"))
	listCancellations := func(filter api.TaskFilter, expectedCount int) (texts []string) {
		filter.State = "cancelled"
		waitUntil(t, "the tasks are cancelled", func() bool {
			texts = nil
			for _, task := range must.For(t).Get(f.api.ListTasks(f.ctx, filter, "", 10)).Items {
				texts = append(texts, task.CancelledBy)
			}
			return len(texts) == expectedCount
		})
		return texts
	}
	startHandler(t, f.newSDKClient(), echo, func(ctx context.Context, text string) (string, error) {
		if text == "" {
			return functions.Define[string, string]("leaf").Invoke(ctx, "leaf", "")
		}
		return echo.Invoke(ctx, "child", "")
	})
	f.submitJSON("function", "echo", `"root"`)
	waitUntil(t, "the grandchild exists", func() bool { return len(f.listTasks()) == 3 })
	assert.True(t, f.getTask("1").HasChildren)
	must.For(t).Get(operator.ApplyActionToPage(f.ctx, model.ActionCancel, api.TaskFilter{IDs: "1"}, api.ActionPage{Limit: 1}))
	assert.Equal(t, []string{"ancestor task 1 (cancelled by token ann)", "parent task 1 (cancelled by token ann)", "token ann"},
		listCancellations(api.TaskFilter{}, 3))
	assert.Len(t, listCancellations(api.TaskFilter{Parent: "1"}, 1), 1)

	run := must.For(t).Get(f.api.TriggerWorkflow(f.ctx, "w", api.TriggerRequest{}))
	waitUntil(t, "the steps have tasks", func() bool { return len(f.listTasks()) == 5 })
	must.For(t).Get(operator.CancelRun(f.ctx, run.ID))
	assert.Contains(t, listCancellations(api.TaskFilter{Function: "idle"}, 2), "run 1 (cancelled by token ann)")
	assert.Equal(t, []string{"batch 2 (run 1 has stopped: cancelled by token ann)"}, listCancellations(api.TaskFilter{Job: "j"}, 1))
	for _, id := range []string{"4", "5"} {
		assert.Equal(t, run.ID, f.getTask(id).RunID)
	}
}

func TestTaskFilterAppliesUpperTimeBounds(t *testing.T) {
	f := startParallelNode(t)
	id := f.submitJSON("function", "idle", `1`).ID
	task := must.For(t).Get(f.api.ApplyTaskAction(f.ctx, model.ActionCancel, id))
	// At asOf, the task is younger than minAge.
	asOf := task.EndedAt.Add(time.Microsecond)
	minAge := asOf.Sub(task.CreatedAt).Truncate(time.Millisecond) + time.Millisecond
	age, asOfText := fmt.Sprint(minAge.Milliseconds(), "ms"), asOf.Format(time.RFC3339Nano)
	countTasks := func(filter api.TaskFilter) int {
		return len(must.For(t).Get(f.api.ListTasks(f.ctx, filter, "", 10)).Items)
	}
	waitUntil(t, "the task is older than minAge", func() bool { return countTasks(api.TaskFilter{EndedUntil: age}) == 1 })
	assert.Equal(t, 1, countTasks(api.TaskFilter{AsOf: asOfText}))
	for _, filter := range []api.TaskFilter{
		{Until: age, AsOf: asOfText}, {EndedUntil: age, AsOf: asOfText}, {Until: "0001-01-01T00:00:00Z"},
	} {
		assert.Zero(t, countTasks(filter), "%+v", filter)
	}
}

func TestSubmitterDoesNotSeeWhoElseCancelled(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest(`{functions: [{name: idle}], workflows: [{name: w, steps: [{name: a, function: idle}]}]}`)
	operator := f.newAPIClient("default", f.createToken("ann", "operator"))
	submitter := f.newAPIClient("default", f.createToken("shop", "submitter"))
	for canceller, expected := range map[*api.Client]string{operator: "another token", submitter: "token shop"} {
		id := must.For(t).Get(submitter.SubmitTask(f.ctx, "idle", []byte("1"), "")).ID
		must.For(t).Get(canceller.ApplyTaskAction(f.ctx, model.ActionCancel, id))
		assert.Equal(t, expected, must.For(t).Get(submitter.GetTask(f.ctx, id, 0)).CancelledBy)

		id = must.For(t).Get(submitter.TriggerWorkflow(f.ctx, "w", api.TriggerRequest{})).ID
		must.For(t).Get(canceller.CancelRun(f.ctx, id))
		run := must.For(t).Get(submitter.GetRun(f.ctx, id, time.Minute))
		assert.Equal(t, "cancelled by "+expected, run.Reason)
		assert.NotContains(t, fmt.Sprint(run), "token ann")
	}
}

func TestMarkDoneStoresResult(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	receipts := must.For(t).Get(f.api.SubmitTasks(ctx, "function", "f", make([]api.Submission, 3)))
	markDone := "tasks/" + receipts[0].ID + "/mark-done"
	f.expectPost(422, "reslut", markDone, `{"reslut": 1}`)
	f.expectPost(200, `"result":{"paid":true}`, markDone, `{"result": {"paid":true}}`)
	f.expectPost(409, "another result", markDone, `{"result": 2}`)
	f.expectPost(200, `"done":2`, "tasks/mark-done?state=ready", `{"result": {"paid":true}}`)
	for _, task := range f.listTasks() {
		if task.State != "succeeded" || string(task.Result) != `{"paid":true}` {
			t.Errorf("task %s is %s with the result %s", task.ID, task.State, task.Result)
		}
	}
}
