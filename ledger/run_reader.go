package ledger

import (
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// RunReads selects workflow runs. Their rows are added to [ReadResult.Batches]. Each one that is parked is also added
// to ParkedRuns, RunSteps and RunSignals, and the tasks of its running steps to Tasks.
type RunReads struct {
	IDs []model.BatchID
	// Keys selects the runs to which these aliases refer. Each key must also be in [ReadSet.Aliases].
	Keys []model.IdempotencyKey
	// OldestOf selects the oldest parked run of each of these workflows.
	OldestOf []model.JobID
	// Due selects parked runs in order of WakeAt.
	Due *DueRunRange
	// SignalPayloads selects no run, but the payloads of these signals.
	SignalPayloads []RunSignalID
}

// DueRunRange selects up to Limit parked runs whose WakeAt is not after Until. The result ends with the run whose size
// makes the total reach MaxBytes.
type DueRunRange struct {
	Until           model.Time
	Limit, MaxBytes int
}

func (r *RunReads) isEmpty() bool {
	return len(r.IDs)+len(r.Keys)+len(r.OldestOf)+len(r.SignalPayloads) == 0 && r.Due == nil
}

// readRuns must follow readAliases.
func (r *ReadResult) readRuns(q dialect.Querier, g Group, readSet *ReadSet) (err error) {
	reads := &readSet.Runs
	if reads.isEmpty() {
		return nil
	}
	ids := slices.Concat(reads.IDs, r.resolveRunKeys(reads.Keys))
	ids = slices.DeleteFunc(ids, func(id model.BatchID) bool { return !g.containsID(id) })
	parked, err := parkedRuns.readRowsIn(q, newQuery("WHERE"), "run_id", mapSlice(ids, dialect.Int))
	for i := 0; i < len(reads.OldestOf) && err == nil; i++ {
		var oldest []*model.ParkedRun
		clause := newQuery("WHERE t.job_id = ? ORDER BY t.job_id, t.run_id", dialect.Int(reads.OldestOf[i]))
		oldest, err = parkedRuns.readRows(q, withLimit(1, clause))
		parked = append(parked, oldest...)
	}
	if reads.Due != nil && err == nil {
		var due []*model.ParkedRun
		due, r.NextRunWakeAt, err = reads.Due.readPage(q, g)
		parked = append(parked, due...)
	}
	if err != nil {
		return err
	}
	r.ParkedRuns = sortDistinctParkedRuns(parked)
	rows, err := batches.readByID(q, g, append(ids, mapSlice(r.ParkedRuns, getParkedRunID)...))
	r.Batches = append(r.Batches, rows...)
	return err
}

// resolveRunKeys returns the runs to which those of r.Aliases with one of keys refer.
func (r *ReadResult) resolveRunKeys(keys []model.IdempotencyKey) (ids []model.BatchID) {
	if len(keys) == 0 {
		return nil
	}
	r.RunIDsByKey = map[model.IdempotencyKey]model.BatchID{}
	for _, key := range keys {
		r.RunIDsByKey[key] = 0
	}
	for _, alias := range r.Aliases {
		if _, isSelected := r.RunIDsByKey[alias.Key]; isSelected {
			r.RunIDsByKey[alias.Key], ids = alias.Batch, append(ids, alias.Batch)
		}
	}
	return ids
}

// readPage returns the selected runs, and the WakeAt of the first run that it did not select or [model.Never].
func (d *DueRunRange) readPage(q dialect.Querier, g Group) (page []*model.ParkedRun, next model.Time, err error) {
	next, totalBytes := model.Never, 0
	clause := newQuery("WHERE t.group_no = ? ORDER BY t.group_no, t.wake_at, t.run_id", dialect.Int(g.Number))
	err = parkedRuns.scanRows(q, withStreaming(d.Limit+1, clause), func(p *model.ParkedRun) bool {
		if p.WakeAt > d.Until || len(page) == d.Limit || totalBytes >= d.MaxBytes {
			next = p.WakeAt
			return false
		}
		page, totalBytes = append(page, p), totalBytes+p.SizeBytes
		return true
	})
	return page, next, err
}

// readTasksOfParkedRuns must follow readRunSteps.
func (r *ReadResult) readTasksOfParkedRuns(q dialect.Querier, g Group, _ *ReadSet) error {
	var ids []model.TaskID
	for _, parked := range r.ParkedRuns {
		for _, s := range r.RunSteps[parked.Run] {
			if s.State == model.StepRunning {
				ids = append(ids, s.Task)
			}
		}
	}
	if len(ids) == 0 {
		return nil
	}
	rows, err := tasks.readByID(q, g, ids)
	r.Tasks = append(r.Tasks, rows...)
	return err
}

// readRuns fills the fields of s for batches and runs.
func (s *Snapshot) readRuns(q dialect.Querier, g Group) (err error) {
	// The subquery needs only live_id, so that the row of a parked run is not read.
	clause := newQuery("WHERE t.live_id BETWEEN ? AND ? "+
		"AND NOT EXISTS (SELECT 1 FROM rondo_parked_run p WHERE p.run_id = t.live_id) ORDER BY t.live_id",
		dialect.Int(g.firstID()), dialect.Int(g.lastID()))
	if s.Batches, err = batches.readRows(q, clause); err != nil {
		return err
	}
	runRows := slices.DeleteFunc(slices.Clone(s.Batches), func(b *model.Batch) bool { return !b.IsRun() })
	runs := mapSlice(runRows, getBatchID)
	if s.RunSteps, err = readSteps(q, runs); err != nil {
		return err
	}
	if s.RunSignals, err = readRunSignals(q, runs); err != nil {
		return err
	}
	s.ParkedRuns, err = countParkedRuns(q, g)
	return err
}
