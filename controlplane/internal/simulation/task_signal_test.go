package simulation

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/journal"
	"github.com/rondo/rondo/internal/model"
)

// sentSignal is the history of one signal to a task. Its payload is unique within the simulation.
type sentSignal struct {
	model.Signal
	// storedIn is the task in whose journal a commit has last stored it, or nil.
	storedIn *task
}

// generateTaskSignal returns a new signal with name and without a dedup id.
func (sim *simulation) generateTaskSignal(name string) *sentSignal {
	signals := sim.history.taskSignals
	signal := &sentSignal{Signal: model.Signal{Name: name, Payload: fmt.Appendf(nil, `"signal %d"`, len(signals))}}
	signals[string(signal.Payload)] = signal
	return signal
}

// sendTaskSignals sends signals to a random task, by its id or by an idempotent id.
func (sim *simulation) sendTaskSignals() {
	t := sim.pickDurableTask((*task).isLive)
	for i := sim.pickOne(1, 1, 2, 3); t != nil && i > 0; i-- {
		signal, address := sim.generateTaskSignal(sim.pickOne(taskSignalNames...)), model.TaskAddress{ID: t.ID}
		// The SDK draws a unique dedup id, an application may reuse one, and an HTTP client may send none.
		signal.DedupID = sim.pickOne(string(signal.Payload), string(signal.Payload), "reused", "")
		if sim.drawChance(40) && (t.IdempotentID != "" || t.Function == debouncedFunction) {
			address = model.TaskAddress{Key: t.IdempotencyKey()}
			if t.Function == debouncedFunction {
				// This is often the id of a coalesced submit, for which the dedup ids of other addresses are not reserved.
				address.Key.IdempotentID, signal.DedupID = fmt.Sprint(sim.IntN(8)), string(signal.Payload)
			}
		}
		buildCommand := func() *engine.SignalTask { return &engine.SignalTask{Address: address, Signal: signal.Signal} }
		if signal.DedupID == "" {
			sim.sendCommand(buildCommand())
		} else {
			sendWithRetry(&sim.pickOne(sim.clients...).peer, buildCommand, func(reply *engine.SignalTask, _ time.Duration) {
				sim.checker.checkSignalReceipt(reply)
			})
		}
	}
}

// retryFromStep retries a random task from one of its steps, or from where it has stopped. A live task is cancelled.
func (sim *simulation) retryFromStep() {
	t := sim.pickDurableTask(func(t *task) bool { return t.Journal != nil && t.State != model.Succeeded })
	if t == nil || len(t.program) == 0 {
		return
	}
	if t.isLive() {
		sim.sendTaskAction(model.ActionCancel, t)
	}
	fromStep := sim.pickOne("", sim.pickOne(sim.pickOne(t.program...)...).name)
	sim.scheduleAfter(sim.drawDuration(0, sim.pickOne(time.Millisecond, 5*sim.maxCommitTime, time.Second)), func() {
		sim.sendCommand(&engine.ApplyTaskAction{
			Action: model.ActionRetry, FromStep: fromStep, Tasks: []*model.Task{new(t.Task)},
		})
	})
}

// unblockWaitingTasks ends the long sleeps of waiting tasks, and their waits without a timeout. It acts only on steps
// that are open in the committed journal, so a task that has missed the end of its wait stays blocked.
func (sim *simulation) unblockWaitingTasks() {
	for _, t := range sim.history.tasks {
		if t.State != model.Waiting || t.deleted || t.grant != nil {
			continue
		}
		state, now := journal.NewState(), sim.getWallTime()
		for _, entry := range t.entries {
			state.Apply(entry)
		}
		for _, step := range state.Steps {
			switch {
			case step.StateAt(now) != journal.Waiting:
			case step.Kind == journal.SignalStep && step.WakeAt == 0:
				sim.sendCommand(&engine.SignalTask{
					Address: model.TaskAddress{ID: t.ID}, Signal: sim.generateTaskSignal(step.Target).Signal,
				})
			case step.Kind == journal.SleepStep && step.WakeAt.Sub(now) > 2*time.Second:
				sim.sendTaskAction(model.ActionRunNow, t)
			}
		}
	}
}

// checkSignalEntry verifies that the new entry of t is that of a signal that has not been stored before.
func (ic invariantChecker) checkSignalEntry(t *task, entry *model.JournalEntry) {
	signal := ic.history.taskSignals[string(entry.Result)]
	switch {
	case signal == nil || signal.Name != entry.Name:
		ic.failf("signals: task %d has stored signal %s with payload %s, which was not sent", t.ID, entry.Name, entry.Result)
	case ic.mayDedupWindowHaveExpired():
	case signal.storedIn != nil && !signal.storedIn.deleted: // deleting a task releases its dedup ids
		ic.failf("signals: %s is stored in task %d, and again in task %d", signal.Payload, signal.storedIn.ID, t.ID)
	case ic.history.hasDedupID(t, &signal.Signal):
		ic.failf("signals: task %d has stored two signals %s with the dedup id %s", t.ID, signal.Name, signal.DedupID)
	}
	signal.storedIn = t
}

func (ic invariantChecker) mayDedupWindowHaveExpired() bool {
	return ic.forwardStepCount > 0 && ic.getWallTime().Sub(clockOrigin) > model.SignalDedupWindow-time.Hour
}

// hasDedupID reports whether the journal of t has a signal with the name and the non-empty dedup id of signal.
func (h *history) hasDedupID(t *task, signal *model.Signal) bool {
	return signal.DedupID != "" && slices.ContainsFunc(t.entries, func(e *model.JournalEntry) bool {
		return e.Kind == model.EntrySignalReceived && e.Name == signal.Name &&
			h.taskSignals[string(e.Result)].DedupID == signal.DedupID
	})
}

// checkSignalCommands verifies the outcome of each signal to a task in c.
func (ic invariantChecker) checkSignalCommands(c *commit) {
	for _, command := range c.commands {
		command, isSignal := command.(*engine.SignalTask)
		if !isSignal {
			continue
		}
		ic.checkSignalReceipt(command)
		isAddressed := func(t *task) bool {
			return t.ID == command.Address.ID || t.IdempotentID != "" && t.IdempotencyKey() == command.Address.Key
		}
		wasLiveThroughout := func(t *task) bool {
			before := c.getTaskBefore(t)
			return isAddressed(t) && t.isLive() && before.ID != 0 && !before.State.IsTerminal() && c.actions[t.ID] == nil
		}
		if command.Err != nil && !ic.history.groupState.Disabled && !c.Changes.GroupStateChanged &&
			slices.ContainsFunc(ic.history.tasks, wasLiveThroughout) {
			ic.failf("signals: a signal to the live task at %+v was rejected: %v", command.Address, command.Err)
		}
	}
}

// checkSignalReceipt verifies that an acknowledged signal, or the one that it duplicates, is in its task's journal.
func (ic invariantChecker) checkSignalReceipt(command *engine.SignalTask) {
	if command.Err != nil {
		return
	}
	t, address, signal := ic.history.getTask(command.Receipt.ID), command.Address, &command.Signal
	isStored := slices.ContainsFunc(t.entries, func(e *model.JournalEntry) bool {
		return bytes.Equal(e.Result, signal.Payload)
	})
	switch {
	case address.ID != t.ID && (address.Key.Function != t.Function ||
		address.Key.IdempotentID != t.IdempotentID && t.Function != debouncedFunction):
		ic.failf("signals: a signal to %+v was acknowledged for task %d", address, t.ID)
	case !isStored && (!command.Receipt.Duplicate || !ic.history.hasDedupID(t, signal)):
		ic.failf("signals: %s was acknowledged, but is not in the journal of task %d", signal.Payload, t.ID)
	case command.Receipt.Duplicate:
		ic.coverage["duplicate signal"]++
	case address.ID == 0:
		ic.coverage["signal by idempotent id"]++
	}
}
