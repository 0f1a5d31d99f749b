package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rondo/rondo/internal/journal"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

// callStep starts step or its next part if that is necessary, and returns its status.
func (h *handler) callStep(step *programStep) callStatus {
	recorded, state, now := h.state.FindStep(step.name), journal.Reopened, h.getNodeTime()
	if recorded != nil {
		state = recorded.StateAt(now)
	}
	isRejected := h.IsCompensating && step.kind != journal.CompensationStep
	switch {
	case h.isBusy[step.name]:
	case state == journal.Succeeded:
		if step.kind == journal.SleepStep {
			h.sim.checker.checkWakeTime(h.task, recorded)
		}
		return callSucceeded
	case isRejected && step.kind == journal.SleepStep && recorded != nil && h.state.HasHandlerPassed(recorded):
		return callSucceeded
	case state == journal.Failed, isRejected && state == journal.Reopened && recorded != nil:
		return callFailed
	case state == journal.Waiting && step.kind == journal.ChildStep:
		return callWaiting
	case isRejected:
		return callRejected
	case state == journal.Waiting && (recorded.WakeAt == 0 || recorded.WakeAt > now):
		h.awaitStep(recorded)
		return callWaiting
	case state == journal.Waiting && step.kind == journal.SignalStep:
		h.sim.checker.checkWakeTime(h.task, recorded)
		h.storeEntry(step, model.EntryWaitTimedOut, new(wire.StepRecord))
	default:
		h.startStep(step, cmp.Or(recorded, new(journal.Step)))
	}
	return callBusy
}

// awaitStep adds the wake time and the signal of the waiting step to h.condition.
func (h *handler) awaitStep(step *journal.Step) {
	if wakeAt := int64(step.WakeAt); wakeAt != 0 {
		h.condition.WakeAt = min(cmp.Or(h.condition.WakeAt, wakeAt), wakeAt)
	}
	if step.Kind == journal.SignalStep && !slices.Contains(h.condition.Signals, step.Target) {
		h.condition.Signals = append(h.condition.Signals, step.Target)
	}
}

// startStep starts step. recorded is its state in the journal, which is zero at its first start.
func (h *handler) startStep(step *programStep, recorded *journal.Step) {
	switch record := new(wire.StepRecord); {
	case step.kind == journal.SleepStep:
		record.WakeAfterMicros = new(wire.ToMicros(step.duration))
		h.storeEntry(step, model.EntrySleepStarted, record)
	case step.kind == journal.SignalStep:
		if step.duration != 0 {
			record.WakeAfterMicros = new(wire.ToMicros(step.duration))
		}
		h.storeEntry(step, model.EntryWaitStarted, record)
	case step.kind == journal.ChildStep:
		record.Entry, record.Child = &wire.JournalEntry{ChildId: int64(recorded.Child)}, h.generateChild(step.target)
		record.AnnouncesCompensations = step.compensation != ""
		h.storeEntry(step, model.EntryChildStarted, record)
	case step.compensation != "" && !h.hasAnnouncedCompensations:
		h.isBusy[step.name], record.AnnouncesCompensations = true, true
		h.sendRecord(record, func() { h.isBusy[step.name], h.hasAnnouncedCompensations = false, true })
	default:
		h.runStepFunction(step, recorded.FailureCount)
	}
}

func (h *handler) generateChild(function string) *wire.Submission {
	s := h.sim.generateSubmission(function)
	s.IdempotentID, s.DedupFor = "", 0
	return wire.NewSubmission(s.Payload, &s.SubmitOptions)
}

// runStepFunction calls the function of step, which has failed failureCount times, and then records its outcome.
func (h *handler) runStepFunction(step *programStep, failureCount int) {
	sim := h.sim
	sim.checker.checkStepFunctionStart(h.execution, step)
	duration := sim.drawDuration(0, time.Millisecond)
	hasFailed := sim.faultsEnabled && sim.drawChance(sim.handlerErrorPercent)
	if sim.faultsEnabled {
		duration = sim.drawDuration(0, sim.pickOne(time.Millisecond, sim.maxHandlerTime/2))
	}
	h.isBusy[step.name] = true
	sim.scheduleAfter(duration, func() {
		record := &wire.StepRecord{Entry: new(wire.JournalEntry)}
		switch {
		case h.phase == phaseEnded || h.worker.dead || hasFailed && h.phase == phaseStopping:
		case !hasFailed:
			record.Entry.Result = fmt.Appendf(nil, "%d", h.Attempt)
			h.storeEntry(step, model.EntryStepSucceeded, record)
		default:
			record.Entry.Error, record.Entry.IsFinal = "it failed", failureCount+1 == step.maxAttempts || sim.drawChance(15)
			if step.maxAttempts > 0 && !record.Entry.IsFinal {
				record.WakeAfterMicros = new(wire.ToMicros(sim.pickOne(time.Millisecond, 300*time.Millisecond)))
			}
			h.storeEntry(step, model.EntryStepFailed, record)
		}
	})
}

// storeEntry completes record with an entry of kind for step, and sends it. step is busy until the acknowledgement.
func (h *handler) storeEntry(step *programStep, kind model.EntryKind, record *wire.StepRecord) {
	entry := cmp.Or(record.Entry, new(wire.JournalEntry))
	entry.Kind, entry.Name, entry.Compensation = wire.EntryKind(kind), step.name, step.compensation
	entry.Target = cmp.Or(step.target, step.undoneStep)
	entry.IsConcurrent = slices.ContainsFunc(h.task.program, func(stage []*programStep) bool {
		return slices.Index(stage, step) > 0
	})
	record.Entry, h.isBusy[step.name] = entry, true
	h.sendRecord(record, func() { h.isBusy[step.name], h.lastCallAt = false, h.sim.elapsed })
}
