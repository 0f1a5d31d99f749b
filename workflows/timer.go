package workflows

import (
	"cmp"

	"github.com/rondo/rondo/internal/model"
)

// findStepTimer returns when the sleep of s ends or s times out, whichever is first, or [model.Never].
func findStepTimer(s *model.RunStep) model.Time {
	if !s.State.IsActive() || s.IsTimingOut {
		return model.Never
	}
	return min(cmp.Or(s.WakeAt, model.Never), cmp.Or(s.Deadline, model.Never))
}

// findNextTimer returns the earliest of the run's deadline and the timers of its steps, or [model.Never].
func (run *run) findNextTimer() model.Time {
	if run.Stopping {
		return model.Never
	}
	next := cmp.Or(run.Deadline, model.Never)
	for number := range run.steps {
		next = min(next, findStepTimer(&run.steps[number]))
	}
	return next
}

// fireTimers ends the sleeps of run that are over, and stops the steps or the run if their deadlines have passed.
// After an outage, a timer of a step counts only if it would have expired before the run's deadline.
func (r *Runner) fireTimers(run *run) {
	until := min(r.cycle.Now, cmp.Or(run.Deadline, model.Never))
	for number := range run.steps {
		s := step{&run.steps[number], run}
		switch expiresAt := findStepTimer(s.RunStep); {
		case expiresAt > until:
		case expiresAt == s.WakeAt:
			r.endStep(s, model.StepSucceeded)
		default:
			s.IsTimingOut = true
			r.saveStep(s.RunStep)
			r.stopStep(s)
		}
	}
	if run.isPastDeadline(r.cycle.Now) {
		r.batches.TimeOutRun(run.ID)
	}
	r.scheduleAdvance(run)
}
