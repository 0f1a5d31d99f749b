package simulation

import (
	"cmp"
	"slices"
	"time"

	"github.com/rondo/rondo/internal/journal"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

// concurrentIdleTimeout is how long a handler with concurrent steps waits on its worker before it is suspended.
const concurrentIdleTimeout = 100 * time.Millisecond

// callStatus is the state of one call of a step. A stage has the highest status of its calls.
type callStatus uint8

const (
	callSucceeded callStatus = iota
	callFailed
	// callRejected is for a step that a compensating attempt must not start.
	callRejected
	callWaiting
	// callBusy means that the step's function runs, or that its record has not been acknowledged.
	callBusy
)

// handler runs a program against the journal of its execution, by the rules of the SDK.
type handler struct {
	*execution
	// stageIndex is that of the first stage that has not ended.
	stageIndex int
	// isBusy is by step name. lastCallAt is when a call last stopped being busy.
	isBusy     map[string]bool
	lastCallAt time.Duration
	// condition collects the events for which the calls of the current pass wait.
	condition *wire.ResumeCondition

	// compensations has those of the steps that the handler has reached, by the name of the step that each undoes.
	compensations             map[string]*programStep
	hasAnnouncedCompensations bool
}

// runUntilBlocked continues the program and, in a compensating attempt, the compensations after it.
func (h *handler) runUntilBlocked() {
	h.condition = &wire.ResumeCondition{JournalLength: int32(h.state.Length)}
	for h.stageIndex < len(h.task.program) {
		switch status, failed := h.callStage(h.task.program[h.stageIndex]); {
		case status >= callWaiting:
			h.suspendIfIdle(status)
			return
		case status == callSucceeded:
			h.stageIndex++
		case h.IsCompensating:
			h.stageIndex = len(h.task.program)
		default:
			h.failAttempt(failed)
			return
		}
	}
	switch sim := h.sim; {
	case h.IsCompensating:
		h.runCompensations()
	case sim.faultsEnabled && sim.drawChance(sim.handlerErrorPercent):
		h.finishHandler(sim.pickOne(model.OutcomeFailed, model.OutcomeFailed, model.OutcomePermanent, model.OutcomeSnoozed))
	default:
		h.finishHandler(model.OutcomeSucceeded)
	}
}

// callStage also returns the first step whose failure the handler returns, or nil.
func (h *handler) callStage(stage []*programStep) (status callStatus, failed *journal.Step) {
	openChildCount := 0
	for _, step := range stage {
		if step.compensation != "" {
			h.compensations[step.name] = &programStep{
				name: step.compensation, kind: journal.CompensationStep, undoneStep: step.name, maxAttempts: 2,
			}
		}
		switch stepStatus := h.callStep(step); {
		case stepStatus == callFailed && (step.isFailureIgnored || step.isDetached):
		case stepStatus == callWaiting && step.isDetached:
		case stepStatus == callFailed:
			status, failed = max(status, stepStatus), cmp.Or(failed, h.state.FindStep(step.name))
		case stepStatus == callWaiting && step.kind == journal.ChildStep:
			openChildCount++
			fallthrough
		default:
			status = max(status, stepStatus)
		}
	}
	h.awaitChildren(openChildCount)
	return status, failed
}

func (h *handler) awaitChildren(openChildCount int) {
	if openChildCount > 0 {
		h.condition.EndedChildCount = int32(h.state.EndedChildCount + openChildCount)
	}
}

// suspendIfIdle ends the attempt with h.condition, unless status shows that a call is busy.
func (h *handler) suspendIfIdle(status callStatus) {
	remaining := max(h.lastCallAt, h.startedAt) + concurrentIdleTimeout - h.sim.elapsed
	switch {
	case status == callBusy:
	case h.state.HasConcurrentSteps && remaining > 0:
		h.sim.scheduleAfter(remaining, h.resumeHandler)
	default:
		h.finishHandler(model.OutcomeWaiting)
		h.result.Error, h.result.ResumeConditions = "", []*wire.ResumeCondition{h.condition}
	}
}

func (h *handler) failAttempt(failed *journal.Step) {
	outcome := model.OutcomeFailed
	if failed.IsFinal {
		outcome = model.OutcomePermanent
	}
	h.finishHandler(outcome)
	h.result.Error = journal.FormatStepTitle(failed.Name) + ": " + failed.Error
}

// runCompensations waits for all children, and then undoes the steps that have succeeded, the last one first.
func (h *handler) runCompensations() {
	isOpenChild := func(s *journal.Step) bool { return s.Kind == journal.ChildStep && s.StateAt(0) == journal.Waiting }
	if openChildCount := countMatching(h.state.Steps, isOpenChild); openChildCount > 0 {
		h.awaitChildren(openChildCount)
		h.suspendIfIdle(callWaiting)
		return
	}
	stepsToUndo := slices.DeleteFunc(slices.Clone(h.state.Steps), func(s *journal.Step) bool {
		return s.Compensation == "" || s.StateAt(0) != journal.Succeeded
	})
	slices.SortFunc(stepsToUndo, func(a, b *journal.Step) int { return b.EndNumber - a.EndNumber })
	outcome := model.OutcomeCompensated
	for _, step := range stepsToUndo {
		compensation := h.compensations[step.Name]
		if compensation == nil {
			h.sim.checker.checkUnreachedStep(h.execution, step.Name)
			h.finishHandler(model.OutcomeFailed)
			return
		}
		if status := h.callStep(compensation); status == callFailed {
			outcome = model.OutcomePermanent
		} else if status != callSucceeded {
			h.suspendIfIdle(status)
			return
		}
	}
	h.finishHandler(outcome)
}
