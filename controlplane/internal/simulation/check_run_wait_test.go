package simulation

import (
	"bytes"
	"slices"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
)

// runRecord is the part of the history that only a run has.
type runRecord struct {
	// parked is nil while the run is in memory or has ended.
	parked *model.ParkedRun
	// unreadSignals lists the accepted signals that no step has read, oldest first.
	unreadSignals []model.Signal
	// dedupIDs lists the name and the dedup id of each accepted signal that has one.
	dedupIDs []string
}

// recordRunChanges applies the changes to definitions of steps and to parked runs.
func (h *history) recordRunChanges(c *commit) {
	for _, written := range c.Changes.Steps.Redefined {
		h.getBatch(written.Run).steps[written.Number].Step = written.Step
	}
	edits := &c.Changes.ParkedRuns
	for _, written := range slices.Concat(edits.Stopped, edits.Woken) {
		for _, run := range h.batches {
			if run.parked != nil && (run.ID == written.Run || run.JobID == written.JobID) {
				run.parked.WakeAt = written.WakeAt
			}
		}
	}
	for _, removed := range edits.Deleted {
		h.getBatch(removed.Run).parked = nil
	}
	for _, written := range edits.Created {
		h.getBatch(written.Run).parked = new(*written)
	}
}

// checkStepTimers verifies that no sleep ends early and that no step times out early.
func (ic invariantChecker) checkStepTimers(c *commit, s, before *model.RunStep) {
	run := ic.history.getBatch(s.Run)
	if s.IsTimingOut && !before.IsTimingOut && (s.Timeout == 0 || c.now < s.Deadline ||
		s.Deadline < s.StartedAt.Add(time.Duration(s.Timeout)) && len(ic.wallTimesBeforeSteps) == 0) {
		ic.failf("never early: step %s of run %d timed out before its timeout of %s", s.Name, s.Run, s.Timeout)
	}
	if !s.IsSleep() || s.State != model.StepSucceeded || before.State == model.StepSucceeded {
		return
	}
	wakeAt := run.ScheduledAt.Add(sleepUntilOffset)
	if s.Sleep != nil {
		wakeAt = s.StartedAt.Add(time.Duration(*s.Sleep))
	}
	if ic.coverage["sleep ended"]++; c.now < wakeAt {
		ic.failf("never early: step %s of run %d woke before %s", s.Name, s.Run, wakeAt.FormatRFC3339())
	}
}

// checkRunSignals verifies that steps read each accepted signal at most once and in order of arrival, and that no step
// waits for a signal that its run has.
func (ic invariantChecker) checkRunSignals(c *commit) {
	ic.coverage["run parked"] += len(c.Changes.ParkedRuns.Created)
	ic.coverage["run woken by its task"] += len(c.Changes.ParkedRuns.Woken)
	ic.coverage["stored signal of a run read"] += len(c.Changes.RunSignals.Deleted)
	for _, command := range c.commands {
		if command, isSignal := command.(*engine.SignalRun); isSignal && command.Err == nil {
			ic.recordRunSignal(command)
		}
	}
	for _, change := range c.runs {
		var readers []model.RunStep
		for n, s := range change.row.steps {
			// A resume can repeat a failure step within one commit.
			isNew := n >= len(change.before) || change.before[n].State != s.State || change.before[n].EndedAt != s.EndedAt
			if s.Signal != "" && s.State == model.StepSucceeded && isNew {
				readers = append(readers, s)
			}
		}
		ic.consumeRunSignals(change.row, readers)
	}
	for _, run := range ic.history.batches {
		for _, signal := range run.unreadSignals {
			if slices.ContainsFunc(run.steps, func(s model.RunStep) bool {
				return s.State == model.StepWaiting && s.Signal == signal.Name
			}) {
				ic.failf("signals: run %d waits for signal %s, which it has accepted", run.ID, signal.Name)
			}
		}
	}
}

func (ic invariantChecker) recordRunSignal(command *engine.SignalRun) {
	run, signal := ic.history.getBatch(command.Run), command.Signal
	dedupID := signal.Name + " " + signal.DedupID
	if isKnown := slices.Contains(run.dedupIDs, dedupID); command.Duplicate && !isKnown {
		ic.failf("signals: run %d dropped the new signal %s as a duplicate", run.ID, dedupID)
	} else if isKnown && !command.Duplicate && ic.forwardStepCount == 0 {
		ic.failf("signals: run %d accepted signal %s twice", run.ID, dedupID)
	}
	if command.Duplicate {
		ic.coverage["duplicate signal of a run"]++
		return
	}
	if run.unreadSignals = append(run.unreadSignals, signal); signal.DedupID != "" {
		run.dedupIDs = append(run.dedupIDs, dedupID)
	}
}

// consumeRunSignals removes the signals that readers have read in one commit, which must be the oldest of their names.
func (ic invariantChecker) consumeRunSignals(run *batch, readers []model.RunStep) {
	for len(readers) > 0 {
		name := readers[0].Signal
		oldest := slices.IndexFunc(run.unreadSignals, func(signal model.Signal) bool { return signal.Name == name })
		reader := slices.IndexFunc(readers, func(s model.RunStep) bool {
			return oldest >= 0 && s.Signal == name && bytes.Equal(s.Result, run.unreadSignals[oldest].Payload)
		})
		if reader < 0 {
			ic.failf("signals: step %s of run %d did not read the oldest unread signal %s", readers[0].Name, run.ID, name)
		}
		readers = slices.Delete(readers, reader, reader+1)
		run.unreadSignals = slices.Delete(run.unreadSignals, oldest, oldest+1)
	}
}

// checkStoredSignals verifies that the ledger has each signal that run has accepted and not read.
func (ic invariantChecker) checkStoredSignals(run *batch, stored []*model.RunSignal) {
	if !slices.EqualFunc(stored, run.unreadSignals, func(row *model.RunSignal, signal model.Signal) bool {
		return row.Name == signal.Name && row.PayloadBytes == len(signal.Payload)
	}) {
		ic.failf("signals: the ledger has %d unread signals of run %d, expected %d",
			len(stored), run.ID, len(run.unreadSignals))
	}
}
