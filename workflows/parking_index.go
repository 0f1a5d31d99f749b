package workflows

import (
	"container/list"
	"slices"
	"strings"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
)

// maxRunsLoadedPerCycle bounds the parked runs that one cycle loads because they are due.
const maxRunsLoadedPerCycle = 256

// residency is the part of a run that [parkingIndex] owns.
type residency struct {
	element *list.Element
	// parkedRow is the row with which the run was unparked in this cycle. It is deleted unless the run keeps it.
	parkedRow *model.ParkedRun
	// isIdleCandidate is set while the run is in parkingIndex.idleCandidates.
	isIdleCandidate bool
	// hasUnlinkedTask is set if a task of ledger format 1 was running, whose end could not wake a parked run.
	hasUnlinkedTask bool
}

// parkingIndex owns the rows of parked runs, and knows which runs in memory may be parked next.
type parkingIndex struct {
	cycle *cycle.State
	// nextWakeAt is a lower bound on the WakeAt of every parked run.
	nextWakeAt model.Time
	// countByTargets counts the parked runs by their PendingTargets. It has no zero.
	countByTargets map[string]int

	// residents has the runs in memory, in the order in which they are examined when there are too many.
	residents list.List
	// idleCandidates lists the runs that have changed in this cycle, and unparked those that it has loaded.
	idleCandidates, unparked []*run
}

func newParkingIndex(state *cycle.State, counts []ledger.ParkedRunCount) *parkingIndex {
	p := &parkingIndex{cycle: state, nextWakeAt: model.Never, countByTargets: map[string]int{}}
	for _, parked := range counts {
		p.countByTargets[parked.PendingTargets] += parked.Count
		p.nextWakeAt = model.WakeNow
	}
	return p
}

func (p *parkingIndex) addResident(run *run) { run.element = p.residents.PushBack(run) }

func (p *parkingIndex) removeResident(run *run) { p.residents.Remove(run.element) }

func (p *parkingIndex) markIdleCandidate(run *run) {
	if !run.isIdleCandidate {
		run.isIdleCandidate, p.idleCandidates = true, append(p.idleCandidates, run)
	}
}

func (p *parkingIndex) planDueRead(reads *ledger.ReadSet) {
	if p.nextWakeAt <= p.cycle.Now {
		reads.Runs.Due = &ledger.DueRunRange{Until: p.cycle.Now, Limit: maxRunsLoadedPerCycle, MaxBytes: cycle.MaxReadBytes}
	}
}

// wakeRun makes a later cycle load the run with id, if it is parked.
func (p *parkingIndex) wakeRun(id model.BatchID) {
	if len(p.countByTargets) > 0 {
		changes := &p.cycle.Changes.ParkedRuns
		changes.Woken, p.nextWakeAt = append(changes.Woken, &model.ParkedRun{Run: id, WakeAt: model.WakeNow}), model.WakeNow
	}
}

// stopRuns makes later cycles load and cancel the parked runs of a workflow.
func (p *parkingIndex) stopRuns(event cycle.ParkedRunsStopping) {
	changes := &p.cycle.Changes.ParkedRuns
	row := &model.ParkedRun{JobID: event.JobID, WakeAt: model.WakeNow, StopReason: event.Reason}
	changes.Stopped, p.nextWakeAt = append(changes.Stopped, row), model.WakeNow
}

// recordUnparked records that run was loaded with row.
func (p *parkingIndex) recordUnparked(run *run, row *model.ParkedRun) {
	if p.countByTargets[row.PendingTargets]--; p.countByTargets[row.PendingTargets] == 0 {
		delete(p.countByTargets, row.PendingTargets)
	}
	run.parkedRow, p.unparked = row, append(p.unparked, run)
}

// recordParked stores row for run. If the run was only read in this cycle, nothing is written.
func (p *parkingIndex) recordParked(run *run, row *model.ParkedRun) {
	p.countByTargets[row.PendingTargets]++
	p.nextWakeAt = min(p.nextWakeAt, row.WakeAt)
	if run.parkedRow != nil && *run.parkedRow == *row {
		run.parkedRow = nil
	} else {
		p.cycle.Changes.ParkedRuns.Created = append(p.cycle.Changes.ParkedRuns.Created, row)
	}
}

// flush deletes the outdated rows, and discards the state of the cycle.
func (p *parkingIndex) flush() {
	for _, run := range p.unparked {
		if changes := &p.cycle.Changes.ParkedRuns; run.parkedRow != nil {
			changes.Deleted, run.parkedRow = append(changes.Deleted, run.parkedRow), nil
		}
	}
	for _, run := range p.idleCandidates {
		run.isIdleCandidate = false
	}
	p.idleCandidates, p.unparked = nil, nil
}

// jobTargetPrefix distinguishes a job from a function in [model.ParkedRun.PendingTargets]. No function name starts with
// it.
const jobTargetPrefix = "@"

// encodePendingTargets returns the functions and jobs that the pending steps name, sorted and separated by spaces.
func encodePendingTargets(steps []model.RunStep) string {
	var names []string
	for number := range steps {
		switch s := &steps[number]; {
		case s.State != model.StepPending:
		case s.Function != "":
			names = append(names, s.Function)
		case s.Job != "":
			names = append(names, jobTargetPrefix+s.Job)
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

// countRunsWithPendingStep counts the parked runs with a pending step that matches. matches receives a step that has
// only its Function or its Job.
func (p *parkingIndex) countRunsWithPendingStep(matches func(model.Step) bool) (total int) {
	isMatch := func(target string) bool {
		if job, isJob := strings.CutPrefix(target, jobTargetPrefix); isJob {
			return matches(model.Step{Job: job})
		}
		return matches(model.Step{Function: target})
	}
	for targets, count := range p.countByTargets {
		if slices.ContainsFunc(strings.Fields(targets), isMatch) {
			total += count
		}
	}
	return total
}
