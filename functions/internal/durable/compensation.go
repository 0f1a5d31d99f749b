package durable

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/rondo/rondo/internal/journal"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/invocation/scope"
	"github.com/rondo/rondo/streams/wire"
)

// Compensation is a step that undoes another.
type Compensation struct {
	Name string
	// Options must have a Retry policy.
	Options Options
	// ResultType is the type into which Undo decodes the result.
	ResultType reflect.Type
	// Undo receives the step that it undoes.
	Undo func(ctx context.Context, step journal.Step) error
}

// compensator is the part of an [Execution] that concerns compensations.
type compensator struct {
	// compensations has those that the handler has registered, by the name of the step that each undoes.
	compensations             map[string]registeredCompensation
	hasAnnouncedCompensations bool
	// unreached has the steps to undo that the handler has not reached, by name. It is nil except in the second call of
	// the handler in a compensating attempt. lastUnreachedNumber is the highest of their start numbers.
	unreached           map[string]bool
	lastUnreachedNumber int
	// compensationErr has the outcome of [Execution.Compensate].
	compensationErr error
}

type registeredCompensation struct {
	*Compensation
	// ctx is that of the step, whose values the compensation gets too.
	ctx context.Context
}

func (c *Compensation) getName() string {
	if c == nil {
		return ""
	}
	return c.Name
}

// registerCompensation makes c, which may be nil, the compensation of the step name.
func (x *Execution) registerCompensation(ctx context.Context, name string, c *Compensation) error {
	if c == nil {
		return nil
	}
	if err := c.Options.validate(); err != nil {
		return NewPermanentError(c.Name, err)
	}
	if c.Options.Compensation != nil {
		return NewPermanentError(c.Name, model.Invalid.Errorf("a compensation cannot have a compensation"))
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.compensations == nil {
		x.compensations = map[string]registeredCompensation{}
	}
	x.compensations[name] = registeredCompensation{c, ctx}
	delete(x.unreached, name)
	return x.reserveName(journal.CompensationStep, c.Name)
}

// announceCompensations must succeed before a step with a compensation starts. A cancellation during that step
// would otherwise end the task at once.
func (x *Execution) announceCompensations() error {
	x.mu.Lock()
	isAnnounced := x.hasAnnouncedCompensations
	x.mu.Unlock()
	if isAnnounced {
		return nil
	}
	err := x.storeRecords(&wire.StepRecord{AnnouncesCompensations: true})
	x.mu.Lock()
	defer x.mu.Unlock()
	x.hasAnnouncedCompensations = x.hasAnnouncedCompensations || err == nil
	return err
}

// Compensate runs a compensating attempt. It calls handler to find the compensations, waits for the task's children,
// and then undoes the steps that have succeeded, the last one first. [Execution.GetCompensationOutcome] has the result.
func (x *Execution) Compensate(ctx context.Context, handler func() error) {
	err := x.runCompensations(ctx, handler)
	x.mu.Lock()
	defer x.mu.Unlock()
	x.compensationErr = err
}

// GetCompensationOutcome returns an error with the outcome of [Execution.Compensate], or nil if that was not called.
func (x *Execution) GetCompensationOutcome() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.compensationErr
}

// beginSecondCall reports whether the handler has left a step to undo unreached, typically because a deploy has added
// a step before it. If so, it prepares another call of the handler, in which mustSkip applies.
func (x *Execution) beginSecondCall() bool {
	steps := x.listStepsToUndo()
	x.mu.Lock()
	defer x.mu.Unlock()
	x.unreached = map[string]bool{}
	for _, step := range steps {
		if x.compensations[step.Name].Compensation == nil {
			x.unreached[step.Name], x.lastUnreachedNumber = true, max(x.lastUnreachedNumber, step.StartNumber())
		}
	}
	if len(x.unreached) > 0 {
		x.usedNames, x.waitCounts = map[string]bool{}, nil
	}
	return len(x.unreached) > 0
}

// mustSkip reports whether step, which has not succeeded, must return a zero result without running, so that the
// handler reaches the steps to undo. That applies to a step that did not exist yet when the last of those started.
func (x *Execution) mustSkip(step journal.Step) bool {
	if !x.assignment.IsCompensating {
		return false
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	return len(x.unreached) > 0 && (step.Name == "" || step.StartNumber() > x.lastUnreachedNumber)
}

// runCompensations always returns an error, which has the attempt's outcome.
func (x *Execution) runCompensations(ctx context.Context, handler func() error) error {
	handlerErr := handler()
	if err := x.beginCall(ctx, journal.CompensationStep); err != nil {
		return err
	}
	x.endCall()
	var childNames []string
	for _, step := range x.listSteps(func(s *journal.Step) bool { return s.Kind == journal.ChildStep }) {
		childNames = append(childNames, step.Name)
	}
	if _, err := x.WaitForChildren(ctx, childNames); err != nil {
		return err
	}
	if x.beginSecondCall() {
		handlerErr = handler()
	}
	var failures []error
	for _, step := range slices.Backward(x.listStepsToUndo()) {
		err := x.undoStep(ctx, step, handlerErr)
		_, hasFailed := errors.AsType[*FailureError](err)
		if hasFailed || errors.Is(err, errNotRegistered) && x.assignment.IsLastAttempt {
			failures = append(failures, err)
		} else if err != nil {
			return err
		}
	}
	if len(failures) > 0 {
		return &scope.OutcomeError{Outcome: model.OutcomePermanent, Err: errors.Join(failures...)}
	}
	return &scope.OutcomeError{Outcome: model.OutcomeCompensated, Err: errors.New("the compensations have succeeded")}
}

// listSteps returns copies of the steps that match. It must be called after the replica has been synchronized.
func (x *Execution) listSteps(matches func(*journal.Step) bool) (steps []journal.Step) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.endErr != nil {
		return nil
	}
	for _, step := range x.state.Steps {
		if matches(step) {
			steps = append(steps, *step)
		}
	}
	return steps
}

// listStepsToUndo returns the steps that have succeeded and have a compensation, in the order of their success.
func (x *Execution) listStepsToUndo() []journal.Step {
	steps := x.listSteps(func(s *journal.Step) bool {
		return s.StateAt(0) == journal.Succeeded && (s.Compensation != "" || x.compensations[s.Name].Compensation != nil)
	})
	slices.SortFunc(steps, func(a, b journal.Step) int { return a.EndNumber - b.EndNumber })
	return steps
}

var errNotRegistered = errors.New("the handler has not reached the step again, or no longer has its compensation")

func (x *Execution) undoStep(ctx context.Context, step journal.Step, handlerErr error) error {
	if err := x.enterCall(); err != nil {
		return err
	}
	defer x.endCall()
	x.mu.Lock()
	c := x.compensations[step.Name]
	x.mu.Unlock()
	if _, state, _ := x.getStep(step.Compensation); state == journal.Succeeded {
		return nil // also if a deploy has renamed the compensation since
	}
	if c.Compensation == nil {
		return fmt.Errorf("cannot undo %s: %w (it returned: %s)",
			journal.FormatStepTitle(step.Name), errNotRegistered, fmt.Sprint(handlerErr))
	}
	undo := func(ctx context.Context) ([]byte, error) { return nil, c.Undo(ctx, step) }
	undoCtx, cancel := context.WithCancelCause(context.WithoutCancel(c.ctx))
	defer cancel(nil)
	defer context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })()
	if err := context.Cause(ctx); err != nil {
		return err
	}
	_, err := x.completeStep(undoCtx, c.Name, step.Name, &c.Options, undo)
	return err
}
