package conformance

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestDrainWaitsForRunningHandler(t *testing.T) {
	runScenario(t, func(t *testing.T, f *fixture) {
		w, _, running, queued := f.prefetchTasks(f.newBreakpoint(), object{"drainTimeout": hourMillis})
		w.startDrain()
		waitUntil(t, "the worker is draining", func() bool { return f.getWorker(w).State == "draining" })
		require.Empty(t, w.run.reply, "the worker has stopped before its handler returned")

		running.continueWith(newValue("finished"))
		w.run.waitForValue()
		requireJSONKeys(
			t,
			object{"state": "succeeded", "result": list{list{"finished"}}},
			f.getStoredTask(running.info.TaskID),
		)
		require.Equal(t, "ready", queued.getStatus().State)
		f.requireOutcomes(queued)
		require.Empty(t, running.getCancellationReason())
	})
}

func TestDrainTimeoutRequeuesRunningTask(t *testing.T) {
	runScenario(t, func(_ *testing.T, f *fixture) {
		w := f.startWorker(object{"drainTimeout": 100, "gracePeriod": 500})
		cooperative, uncancellable := f.newBreakpoint(), f.newUncancellableBreakpoint()
		tasks := []task{f.submitScript(cooperative.action), f.submitScript(uncancellable.action)}
		hits := []hit{cooperative.waitForHit(), uncancellable.waitForHit()}
		w.startDrain()
		w.run.waitForValue()
		for i, k := range tasks {
			hits[i].waitForCancellation("shutdown")
			f.requireOutcomes(k, "interrupted")
		}
		hits[1].continueWith()

		f.startWorker()
		for i, k := range tasks {
			hits[i].breakpoint.waitForHit().continueWith()
			k.waitForResult()
		}
	})
}

func TestDrainReportsUnacknowledgedResults(t *testing.T) {
	runScenario(t, func(t *testing.T, f *fixture) {
		c, p := f.connectThroughProxy(object{"requestTimeout": shortRequestTimeoutMillis})
		w, b := f.startWorkerOn(c), f.newBreakpoint()
		f.submitScript(b.action)
		h := b.waitForHit()
		p.disconnect()
		h.continueWith()
		w.startDrain()
		require.Regexp(t, ` 1 (attempt|result)`, w.run.waitForError("unavailable").Message)
	})
}

func TestDrainStartsOnSIGTERM(t *testing.T) {
	runScenario(t, func(t *testing.T, f *fixture) {
		p := f.startOwnProcess("RONDO_TOKEN=" + f.node.adminToken)
		c := f.connectClientIn(p, object{"url": f.node.getURL(), "group": f.group})
		w, b := f.startWorkerOn(c, object{"untilSignal": true, "drainTimeout": hourMillis}), c.newBreakpoint()
		k := f.submitScript(b.action)
		h := b.waitForHit()
		require.NoError(t, p.child.Process.Signal(syscall.SIGTERM))
		waitUntil(t, "the worker is draining", func() bool { return f.getWorker(w).State == "draining" })

		// The process may exit before it has replied to this command.
		p.sendCommand(object{"command": "continue", "breakpoint": h.number, "actions": script{}})
		receiveValue(t, "the exit of the process", p.child.Done())
		f.requireOutcomes(k, "succeeded")
	})
}

func TestDrainKeepsResultReturnedAfterCancellation(t *testing.T) {
	runScenario(t, func(t *testing.T, f *fixture) {
		w, b := f.startWorker(object{"gracePeriod": hourMillis}), f.newUncancellableBreakpoint()
		k := f.submitScript(b.action)
		h := b.waitForHit()
		w.startDrain()
		h.waitForCancellation("shutdown")
		h.continueWith(newValue(1))
		w.run.waitForValue()
		requireJSONKeys(t, object{"state": "succeeded", "result": list{list{1}}}, f.getStoredTask(k.TaskID))
	})
}
