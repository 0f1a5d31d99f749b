package controlplane_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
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

func (f *fixture) listSteps(id string) (steps []string) {
	f.t.Helper()
	for _, s := range f.getJournal(id).Steps {
		steps = append(steps, strings.TrimSpace(fmt.Sprintf("%s: %s, %s %s", s.Name, s.DescribeTarget(), s.State, s.FormatResult())))
	}
	return steps
}

// waitForReason waits until the task with id is in state, and its explanation contains text.
func (f *fixture) waitForReason(id string, state model.State, text string) {
	f.t.Helper()
	waitUntil(f.t, fmt.Sprintf("task %s is %s: %s", id, state, text), func() bool {
		explanation, err := f.api.ExplainTask(f.ctx, id)
		return err == nil && strings.Contains(strings.Join(explanation.Reasons, "\n"), text) && f.getTask(id).State == state.String()
	})
}

func TestJournalAndExplanationFollowATaskThroughItsWaits(t *testing.T) {
	f := startParallelNode(t)
	ship := functions.Define[string, string]("ship")
	release := functions.Compensate("release", func(context.Context, string) error { return errors.New("offline") },
		functions.StepRetry(2, retry.Fixed(time.Hour)))
	startHandler(t, f.newSDKClient(), echo, func(ctx context.Context, _ string) (string, error) {
		_, err := functions.RunStep(ctx, "reserve", func(context.Context) (string, error) { return "seat", nil }, release)
		if err == nil {
			err = functions.Sleep(ctx, "cool-off", time.Hour)
		}
		if err == nil {
			_, err = ship.Invoke(ctx, "ship", "")
		}
		if err == nil {
			_, err = functions.WaitForSignal[string](ctx, "approval", time.Hour)
		}
		return "", err
	})
	task := must.For(t).Get(echo.Submit(f.ctx, f.newSDKClient(), ""))
	f.waitForReason("1", model.Waiting, `it sleeps in step "cool-off" until 20`)
	must.For(t).Get(f.api.ApplyTaskAction(f.ctx, model.ActionRunNow, "1"))
	f.waitForReason("1", model.Waiting, `step "ship" waits for its child, task 2 of function ship`)
	assert.Equal(t, "waits for children", f.getTask("1").SummarizeOutcome())
	assert.Equal(t, "1", f.getTask("2").ParentID)
	must.For(t).Get(f.api.MarkTaskDone(f.ctx, "2", []byte(`"parcel"`)))
	f.waitForReason("1", model.Waiting, "send it with `rondo task signal 1 approval")
	require.NoError(t, task.Signal(f.ctx, "approva", ""))
	f.waitForReason("1", model.Waiting, `signals that no step has read: "approva"`)
	listed := must.For(t).Get(f.api.ListTasks(f.ctx, api.TaskFilter{State: "waiting"}, "", 10)).Items
	require.Len(t, listed, 1)
	assert.Equal(t, []string{"approval"}, listed[0].AwaitedSignals)
	assert.Equal(t, listed[0].DueAt.Truncate(time.Second), f.getJournal("1").Steps[3].WakeAt.Truncate(time.Second))

	cancelled := must.For(t).Get(f.api.ApplyTaskAction(f.ctx, model.ActionCancel, "1"))
	assert.True(t, cancelled.IsCompensating())
	f.waitForReason("1", model.Waiting, "after the failure: offline\nit was cancelled, and ends once its compensations")
	assert.Equal(t, []string{
		`reserve: run, succeeded "seat"`, "cool-off: sleep, succeeded", `ship: task 2 of ship, succeeded "parcel"`,
		"approval: signal approval, interrupted", "release: undoes reserve, waiting",
	}, f.listSteps("1"))
	must.For(t).Get(f.api.ApplyTaskAction(f.ctx, model.ActionRunNow, "1"))
	f.waitForReason("1", model.Dead, "`rondo task retry 1` continues them")
	require.ErrorContains(t, task.RetryFromStep(f.ctx, "release"), `is a compensation: retry from the step "reserve"`)
}

func TestExplanationNamesTheWaitThatBlocksAnOrderedKey(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest("functions: [{name: echo, key: args, ordered: true}]")
	startHandler(t, f.newSDKClient(), echo, func(ctx context.Context, _ string) (string, error) {
		return functions.WaitForSignal[string](ctx, "approval", 0)
	})
	for range 2 {
		must.For(t).Get(f.api.SubmitTask(f.ctx, "echo", []byte(`"k"`), ""))
	}
	f.waitForReason("2", model.Ready, `task 1 with the key "k" comes first, and waits for the signal "approval"`)
}

func TestJournalPagesCoverEveryStepAndMarkOmittedResults(t *testing.T) {
	f := startParallelNode(t)
	const roundCount = 6
	largeText := strings.Repeat("x", api.MaxListedResultBytes)
	startHandler(t, f.newSDKClient(), echo, func(ctx context.Context, _ string) (_ string, err error) {
		for i := 0; i < roundCount && err == nil; i++ {
			var text string
			if text, err = functions.WaitForSignal[string](ctx, "s", 0); err == nil {
				_, err = functions.RunStep(ctx, fmt.Sprint("copy ", i), func(context.Context) (string, error) { return text, nil })
			}
		}
		return "", err
	})
	task := must.For(t).Get(echo.Submit(f.ctx, f.newSDKClient(), ""))
	for _, text := range []string{largeText, "1", "2", "3", "4", "5"} {
		require.NoError(t, task.Signal(f.ctx, "s", text))
	}
	must.For(t).Get(task.Wait(f.ctx))

	client, complete := api.NewJournalClient(f.api), f.getJournal("1")
	require.Len(t, complete.Steps, 2*roundCount)
	for _, limit := range []int{1, 2, 5, 17, 18} {
		paged := must.For(t).Get(client.GetJournal(f.ctx, "1", api.JournalFilter{}, "", limit))
		assert.Equal(t, limit, len(paged.Steps)+len(paged.Signals))
		for paged.Next != "" {
			paged.Prepend(must.For(t).Get(client.GetJournal(f.ctx, "1", api.JournalFilter{}, paged.Next, limit)))
		}
		assert.Equal(t, complete, paged, "limit %d", limit)
	}
	assert.Equal(t, []string{
		"s: signal s, succeeded (2050 bytes omitted)", "copy 0: run, succeeded (2050 bytes omitted)",
		`s#2: signal s, succeeded "1"`, `copy 1: run, succeeded "1"`,
	}, f.listSteps("1")[:4])
	assert.Equal(t, []any{2050, "s"}, []any{complete.Signals[0].OmittedPayloadBytes, complete.Signals[0].ReadBy})
	one := must.For(t).Get(client.GetJournal(f.ctx, "1", api.JournalFilter{Step: "s"}, "", 50))
	assert.Equal(t, `"`+largeText+`"`, string(one.Steps[0].Result))
	assert.Empty(t, must.For(t).Get(client.GetJournal(f.ctx, "1", api.JournalFilter{State: "failed"}, "", 50)).Steps)
	require.ErrorIs(t, getError(client.GetJournal(f.ctx, "1", api.JournalFilter{State: "dead"}, "", 50)), model.Invalid)
}

func TestRetryFromStepRunsOnlyThatStepAndLaterOnes(t *testing.T) {
	f := startParallelNode(t)
	var runCount atomic.Int64
	startHandler(t, f.newSDKClient(), echo, func(ctx context.Context, _ string) (string, error) {
		for _, name := range []string{"reserve", "charge", "ship"} {
			if _, err := functions.RunStep(ctx, name, func(context.Context) (int64, error) { return runCount.Add(1), nil }); err != nil {
				return "", err
			}
		}
		return "", functions.RunStepNoResult(ctx, "notify", func(context.Context) error { return functions.Permanent(errInjected) })
	})
	task := must.For(t).Get(echo.Submit(f.ctx, f.newSDKClient(), ""))
	f.waitForReason("1", model.Dead, "injected")
	f.expectPost(404, `no step \"chrage\": did you mean \"charge\"?`, "tasks/1/retry?fromStep=chrage", "")
	f.expectPost(400, "is empty", "tasks/1/retry?fromStep=", "")
	f.expectPost(200, `"id":"1"`, "tasks/1/retry?fromStep=charge", "")
	f.waitForReason("1", model.Dead, "injected")
	require.NoError(t, task.RetryFromStep(f.ctx, "ship"))
	f.waitForReason("1", model.Dead, "injected")
	assert.Equal(t, []string{
		"reserve: run, succeeded 1", "charge: run, succeeded 4", "ship: run, succeeded 6", "notify: run, failed",
	}, f.listSteps("1"))
	assert.True(t, slices.ContainsFunc(f.listAuditEntries(api.AuditFilter{}), func(e api.AuditEntry) bool {
		return e.Action == "retry" && strings.Contains(string(e.After), `"fromStep":"charge"`)
	}))
}

func TestLongJournalsAreCurrentAndSeparate(t *testing.T) {
	f := startParallelNode(t)
	const signalCount = 1000 // enough for the node to cache a journal
	conn := f.connectAdminNATS()
	for _, id := range []string{"1", "2"} {
		must.For(t).Get(f.api.SubmitTask(f.ctx, "f", nil, ""))
		for range signalCount {
			require.NoError(t, conn.Publish("rondo.default.signal.task."+id+".s"+id, nil))
		}
		waitUntil(t, "the signals are stored", func() bool { return f.getJournal(id).SignalCount == signalCount })
	}
	for i, id := range []string{"1", "1", "2", "1"} {
		f.expectPost(200, "taskId", "tasks/"+id+"/signals/last", fmt.Sprint(i))
		signals := f.listSignals(id)
		assert.Equal(t, []string{"s" + id + "=", fmt.Sprint("last=", i)}, []string{signals[0], signals[len(signals)-1]})
	}
	all := must.For(t).Get(api.NewJournalClient(f.api).GetJournal(f.ctx, "1", api.JournalFilter{}, "", 5000))
	assert.Len(t, all.Signals, signalCount+3)
}
