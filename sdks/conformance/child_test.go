package conformance

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/streams/wire"
)

// The worker has one slot, so each child can run only after its parent has released that.
func TestChildReturnsResult(t *testing.T) {
	runScenario(t, func(t *testing.T, f *fixture) {
		f.startWorker(object{"concurrency": 1})
		k := f.submitScript(newInvoke("one", "echo", sampleDocument),
			newAction("invokeAll", object{"name": "all", "function": "echo", "payloads": list{1, sampleText, 3}}),
			newAction("invokeAll", object{"name": "none", "function": "echo", "payloads": list{}}),
			newAction("startChild", object{"name": "started", "function": "echo", "payload": 4, "wait": true}))
		result, children := k.waitForResult(), f.listStoredTasks("echo")
		require.Len(t, children, 5)
		requireJSON(
			t,
			list{sampleDocument, list{1, sampleText, 3}, list{}, object{"taskId": children[4].ID, "result": 4}},
			result,
		)
		require.Equal(t, k.TaskID, children[0].ParentID)
		f.requireSteps(k, "one", "all[0]", "all[1]", "all[2]", "started")
	})
}

func TestChildIsStartedOnceWithOptions(t *testing.T) {
	runScenario(t, func(t *testing.T, f *fixture) {
		f.startWorker()
		options := object{"bizNo": sampleText, "key": "客户", "routingKey": "région", "priority": 7}
		k := f.submitScript(newAction("startChild", object{
			"name": "child", "function": "echo", "payload": 1, "options": mergeObjects(options, object{"delay": hourMillis}),
		}), newSignalWait("go"))
		f.waitForSuspension(k)
		k.sendSignal("go", 2)
		result, child := k.waitForResult(), f.waitForOnlyTask("echo")
		require.Equal(t, child.ID, convertJSON[receipt](t, convertJSON[list](t, result)[0]).TaskID)
		requireJSONKeys(t, mergeObjects(options, object{"state": "scheduled"}), child)
		require.WithinDuration(t, child.CreatedAt.Add(time.Hour), child.DueAt, 0)
	})
}

func TestChildFailureReachesParent(t *testing.T) {
	runScenario(t, func(t *testing.T, f *fixture) {
		f.startWorker(withQuickRetries(3))
		failing := script{newFailure("permanent", sampleText)}
		invokeAll := newAction("invokeAll", object{"name": "all", "function": "script", "payloads": []script{{}, failing}})
		caught := f.submitScript(newCatch(newInvoke("one", "script", failing)), newCatch(invokeAll))
		values := convertJSON[list](t, caught.waitForResult())
		require.Len(t, values, 2)
		for _, value := range values {
			require.Contains(t, requireCaughtError(t, "step_failed", value).Message, sampleText)
		}

		uncaught := f.submitScript(newInvoke("one", "script", failing))
		require.Contains(t, uncaught.waitForFailure("dead"), sampleText)
		attempts := f.getStoredTask(uncaught.TaskID).Attempts
		require.Equal(t, "failed-permanently", attempts[len(attempts)-1].Outcome)
	})
}

// The children end one at a time, while a running step prevents a suspension. The last one ends after the suspension.
func TestConcurrentInvokesSendLinearNumberOfCalls(t *testing.T) {
	runScenario(t, func(t *testing.T, f *fixture) {
		const childCount = 24
		c, p := f.connectThroughProxy()
		f.startWorkerOn(c)
		running := c.newBreakpoint()
		branches := []script{{newStep("running", running.action)}}
		expected := list{list{list{list{}}}}
		for i := range childCount {
			invoke := mergeObjects(newInvoke(fmt.Sprint("child ", i), "echo", i), object{"options": object{"delay": hourMillis}})
			branches = append(branches, script{invoke, newStep(fmt.Sprint("after ", i))})
			expected = append(expected, list{i, list{}})
		}
		k := f.submitScript(newParallel(branches...))
		h := running.waitForHit()
		waitUntil(t, "all children exist", func() bool { return len(f.listStoredTasks("echo")) == childCount })
		children := f.listStoredTasks("echo")
		for i, child := range children[1:] {
			must.For(t).Get(f.api.ApplyTaskAction(t.Context(), model.TaskAction("run-now"), child.ID))
			waitUntil(t, "the child's branch continues", func() bool { return len(f.getJournal(k).Steps) > childCount+i })
		}
		h.continueWith()
		f.waitForSuspension(k)

		resultCalls, conditions := inspectFirstAttempt(p, wire.StepKind_STEP_KIND_CHILD_RESULT)
		require.LessOrEqual(t, len(resultCalls), 6*childCount, "resending all waits at each notice takes over 300 calls")
		require.EqualValues(t, childCount, wire.MergeResumeConditions(conditions).GetEndedChildCount(),
			"the children that have already ended must not resume the task")
		must.For(t).Get(f.api.ApplyTaskAction(t.Context(), model.TaskAction("run-now"), children[0].ID))
		requireJSON(t, list{expected}, k.waitForResult())
	})
}

// The children end one at a time, while a running step prevents a suspension.
func TestInvokeAllIsNotResentForEachChild(t *testing.T) {
	runScenario(t, func(t *testing.T, f *fixture) {
		const childCount = 12
		c, p := f.connectThroughProxy()
		f.startWorkerOn(c)
		running, afterChildren := c.newBreakpoint(), c.newBreakpoint()
		invokeAll := newAction("invokeAll", object{"name": "all", "function": "manual", "payloads": make([]int, childCount)})
		k := f.submitScript(newParallel(
			script{newStep("running", running.action)}, script{invokeAll, newStep("after", afterChildren.action)}))
		runningHit := running.waitForHit()
		waitUntil(t, "all children exist", func() bool { return len(f.listStoredTasks("manual")) == childCount })
		for _, child := range f.listStoredTasks("manual") {
			must.For(t).Get(f.api.ApplyTaskAction(t.Context(), model.TaskAction("mark-done"), child.ID))
		}
		afterChildren.waitForHit().continueWith()
		runningHit.continueWith()
		k.waitForResult()

		calls, _ := inspectFirstAttempt(p, wire.StepKind_STEP_KIND_CHILDREN_ENDED)
		require.LessOrEqual(t, len(calls), 3, "calls that wait for all children")
	})
}

// One reply has at most about 4,100 results. A running step prevents a suspension, after which they would be listed.
func TestInvokeAllReturnsResultsOfSeveralReplies(t *testing.T) {
	runScenario(t, func(t *testing.T, f *fixture) {
		f.startWorker(object{"concurrency": 64})
		payloads := make([]int, 4400)
		for i := range payloads {
			payloads[i] = i
		}
		running, afterChildren := f.newBreakpoint(), f.newBreakpoint()
		invokeAll := newAction("invokeAll", object{"name": "all", "function": "echo", "payloads": payloads})
		k := f.submitScript(newParallel(
			script{newStep("running", running.action)}, script{invokeAll, newStep("after", afterChildren.action)}))
		runningHit := running.waitForHit()
		afterChildren.waitForHit().continueWith()
		runningHit.continueWith()
		requireJSON(t, list{list{list{list{list{}}}, list{payloads, list{list{}}}}}, k.waitForResult())
	})
}

// inspectFirstAttempt returns the numbers of the calls of kind that have passed p before the first suspension, and the
// conditions of that suspension.
func inspectFirstAttempt(p *proxy, kind wire.StepKind) (callNumbers map[int32]bool, _ []*wire.ResumeCondition) {
	callNumbers = map[int32]bool{}
	for _, request := range p.listRequests("report") {
		status := request.decodeStatus()
		for _, update := range status.GetUpdates() {
			if update.GetStepCall().GetKind() == kind {
				callNumbers[update.GetStepCall().GetNumber()] = true
			}
		}
		for _, result := range status.GetResults() {
			if result.GetOutcome() == wire.Outcome_OUTCOME_WAITING {
				return callNumbers, result.GetResumeConditions()
			}
		}
	}
	return callNumbers, nil
}
