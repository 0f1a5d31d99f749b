package workflows

import (
	"slices"
	"strings"

	"github.com/rondo/rondo/internal/model"
)

// While a step waits for a signal, its run has no unread signal of that name.

// SignalRun gives signal to the step of the run with row that has waited longest for it, or stores it for a step that
// has not started. It rejects a signal that no step can read. The cycle must have read the run, so that it is not
// parked.
func (r *Runner) SignalRun(row *model.Batch, signal *model.Signal) error {
	run := r.runs[row.ID]
	if s := run.findWaitingStep(signal.Name); s != nil {
		s.Result = signal.Payload
		r.endStep(step{s, run}, model.StepSucceeded)
		return nil
	}
	if err := r.checkSignalIsReadable(row, signal.Name); err != nil {
		return err
	}
	return r.signals.addSignal(row.ID, signal)
}

// findWaitingStep returns the step that has waited longest for the signal with name, or nil. run may be nil.
func (run *run) findWaitingStep(name string) (oldest *model.RunStep) {
	for number := 0; run != nil && number < len(run.steps); number++ {
		s := &run.steps[number]
		if s.State == model.StepWaiting && s.Signal == name && (oldest == nil || s.StartedAt < oldest.StartedAt) {
			oldest = s
		}
	}
	return oldest
}

// checkSignalIsReadable returns an error unless a pending step of the run with row may read the signal with name.
func (r *Runner) checkSignalIsReadable(row *model.Batch, name string) error {
	const prefix = "run %d did not accept signal %s: "
	run := r.runs[row.ID]
	switch {
	case row.State.IsTerminal():
		return model.Conflict.Errorf(prefix+"it has already ended as %s", row.ID, name, row.State)
	case run == nil:
		return checkSignalName(row.ID, r.batches.GetCurrentSteps(row), name)
	case run.hasStep(func(s *model.RunStep) bool { return s.Signal == name && run.mayStart(s) }):
		return nil
	}
	if err := checkSignalName(row.ID, run.graph.steps, name); err != nil {
		return err
	} else if row.Stopping || row.Failing {
		return model.Conflict.Errorf(prefix+"it is stopping (%s)", row.ID, name, row.Reason)
	}
	s := &run.steps[slices.IndexFunc(run.graph.steps, func(s model.Step) bool { return s.Signal == name })]
	return model.Conflict.Errorf(prefix+"its step %s has already ended as %s", row.ID, name, s.Name, s.State)
}

// checkSignalName returns an error unless one of steps, which belong to the run with id, waits for name.
func checkSignalName(id model.BatchID, steps []model.Step, name string) error {
	var names []string
	for i := range steps {
		if steps[i].Signal == name {
			return nil
		} else if steps[i].Signal != "" && !slices.Contains(names, steps[i].Signal) {
			names = append(names, steps[i].Signal)
		}
	}
	if len(names) == 0 {
		return model.Invalid.Errorf("run %d has no step that waits for a signal", id)
	}
	return model.Invalid.Errorf("run %d has no step that waits for signal %q: its signals are %s",
		id, name, model.TruncateText(strings.Join(names, ", "), model.MaxTextBytes/4))
}

// ensureSignalLoaded reports whether the payload that s would read is in memory, and requests it otherwise.
func (r *Runner) ensureSignalLoaded(s step) (isLoaded bool) {
	signal := r.signals.findOldest(s.Run, s.Signal)
	if signal == nil || len(signal.Payload) == signal.PayloadBytes {
		return true
	}
	r.requestLoad(s.run, &s.run.signalsToLoad, signal.Number)
	return false
}

// startSignalStep ends s with the oldest unread signal of its name, or lets it wait for one.
func (r *Runner) startSignalStep(s step) {
	signal := r.signals.findOldest(s.Run, s.Signal)
	if signal == nil {
		r.markStepWaiting(s)
		return
	}
	r.signals.deleteSignal(signal)
	s.Result = signal.Payload
	r.endStep(s, model.StepSucceeded)
}
