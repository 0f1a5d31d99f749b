package functionstest

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/journal"
	"github.com/rondo/rondo/internal/model"
)

// Task is a fake task for testing a handler with steps, sleeps, signals, children and compensations. It has a fake
// clock, and requires no node or worker. Each method that changes it calls the handler until the task waits or ends.
// Its methods must be called from the test's goroutine.
type Task[Out any] struct {
	runner *taskRunner
	result Out
}

// TaskOption configures [Start].
type TaskOption func(*taskRunner)

// CrashAfterEachStep ends every attempt as soon as it has recorded anything, as if its worker had been killed. A
// handler that keeps state outside its steps then gives another result.
func CrashAfterEachStep() TaskOption {
	return func(r *taskRunner) { r.journal.crashesAfterRecord = true }
}

// MaxAttempts sets the number of failed attempts after which the task fails permanently. The default is 10. A failed
// attempt is retried without a backoff.
func MaxAttempts(n int) TaskOption { return func(r *taskRunner) { r.maxAttempts = n } }

// FakeChild makes handler run the children of function. It is called once for each child, and an error makes that
// child dead. The test fails if the task starts a child of a function without a FakeChild.
func FakeChild[In, Out any](
	function *functions.Function[In, Out],
	handler func(context.Context, In) (Out, error),
) TaskOption {
	return func(r *taskRunner) {
		r.childHandlers[function.Name()] = func(ctx context.Context, payload []byte) ([]byte, error) {
			var in In
			if err := json.Unmarshal(payload, &in); err != nil && payload != nil {
				return nil, err
			}
			out, err := handler(ctx, in)
			if err != nil {
				return nil, err
			}
			return json.Marshal(out)
		}
	}
}

// Start creates a task that calls handler with in, and returns when the task waits or has ended.
func Start[In, Out any](
	t testing.TB,
	handler func(context.Context, In) (Out, error),
	in In,
	options ...TaskOption,
) *Task[Out] {
	t.Helper()
	task := new(Task[Out])
	task.runner = newTaskRunner(t, func(ctx context.Context) (err error) {
		task.result, err = handler(ctx, in)
		return err
	})
	for _, option := range options {
		option(task.runner)
	}
	task.runner.runUntilBlocked()
	return task
}

// Signal sends value to the task as the signal name. It fails the test if the task has ended.
func (t *Task[Out]) Signal[T any](name string, value T) {
	r := t.runner
	r.t.Helper()
	payload, err := json.Marshal(value)
	if err = errors.Join(err, r.checkLive()); err != nil {
		r.t.Fatalf("cannot send the signal %q: %v", name, err)
	}
	r.journal.appendEntry(
		&model.JournalEntry{Kind: model.EntrySignalReceived, Name: model.NormalizeName(name), Result: payload},
	)
	r.runUntilBlocked()
}

// AdvanceClock moves the task's clock forward by d. The handler is resumed at the end of each sleep, backoff and
// timeout on the way.
func (t *Task[Out]) AdvanceClock(d time.Duration) {
	r := t.runner
	r.t.Helper()
	end := r.journal.getTime().Add(d)
	for r.state == functions.Waiting && r.wakeAt != 0 && r.wakeAt <= end {
		r.journal.setTime(r.wakeAt)
		r.runUntilBlocked()
	}
	r.journal.setTime(end)
}

// Now returns the time of the task's clock, which starts at the time of [Start].
func (t *Task[Out]) Now() time.Time { return t.runner.journal.getTime().ToTime() }

// Cancel cancels the task, which runs its compensations. It fails the test if the task has ended.
func (t *Task[Out]) Cancel() {
	r := t.runner
	r.t.Helper()
	if err := r.checkLive(); err != nil {
		r.t.Fatalf("cannot cancel: %v", err)
	}
	if r.endState == "" {
		r.endOrCompensate(functions.Cancelled, "")
		r.runUntilBlocked()
	}
}

// State returns [functions.Waiting], [functions.Succeeded], [functions.Dead] or [functions.Cancelled].
func (t *Task[Out]) State() functions.State { return t.runner.state }

// Result returns what [functions.Task.Wait] would. It fails the test if the task is still waiting.
func (t *Task[Out]) Result() (result Out, err error) {
	r := t.runner
	r.t.Helper()
	switch r.state {
	case functions.Succeeded:
		return t.result, nil
	case functions.Waiting:
		r.t.Fatalf("the task has no result: it is waiting in the steps %q", t.listSteps(journal.Waiting))
	}
	return result, &functions.TaskError{ID: r.attempt.info.TaskID, State: r.state, Message: r.errorText}
}

// SucceededSteps returns the names of the steps and compensations that have succeeded, in the order of their start.
func (t *Task[Out]) SucceededSteps() []string { return t.listSteps(journal.Succeeded) }

// WaitingSteps returns the names of the steps in which the task waits.
func (t *Task[Out]) WaitingSteps() []string { return t.listSteps(journal.Waiting) }

func (t *Task[Out]) listSteps(state journal.StepState) (names []string) {
	for _, step := range t.runner.journal.buildState().Steps {
		if step.StateAt(t.runner.journal.getTime()) == state {
			names = append(names, step.Name)
		}
	}
	return names
}
