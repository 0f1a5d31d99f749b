package ledger

import (
	"cmp"
	"math"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// BatchFilter selects batches. A field with its zero value matches all batches, except for Runs and Limit.
type BatchFilter struct {
	// Runs selects the runs of workflows instead of the batches of jobs.
	Runs bool
	// Job is the name of a job, or of a workflow if Runs is set.
	Job                 string
	State               model.BatchState
	BizNo, IdempotentID string
	// CreatedSince is an inclusive and CreatedUntil an exclusive bound of the creation time.
	CreatedSince, CreatedUntil model.Time
	// EndedSince and EndedUntil bound the end time likewise. Either one excludes the batches that have not ended.
	EndedSince, EndedUntil model.Time
	// From is the inclusive lower bound of the ids, and Before is the exclusive upper bound.
	From, Before model.BatchID

	OldestFirst bool
	// Limit is the maximum number of batches in the page, and must be positive.
	Limit int
	// Timeout is as in [TaskFilter].
	Timeout time.Duration
}

// hasKeyIndex reports whether the query scans rondo_batch_biz_no or rondo_batch_idempotent, which are the most
// selective indexes and are ordered by id.
func (f *BatchFilter) hasKeyIndex() bool { return f.BizNo != "" || f.IdempotentID != "" }

// chooseIDColumn returns the column whose index the query scans. Live batches, failed batches and runs each have a
// sparse index, which is smaller than the primary key.
func (f *BatchFilter) chooseIDColumn() string {
	switch {
	case f.hasKeyIndex():
	case f.State == model.BatchFailed:
		return "t.failed_id"
	case f.State != 0 && !f.State.IsTerminal():
		return "t.live_id"
	case f.Runs && f.Job == "":
		return "t.run_id"
	}
	return "t.id"
}

func (f *BatchFilter) usesJobIndex() bool {
	return f.Job != "" && !f.hasKeyIndex() && f.chooseIDColumn() == "t.id"
}

// narrowIDs restricts f to the ids from minID to maxID.
func (f *BatchFilter) narrowIDs(minID, maxID model.BatchID) {
	f.From, f.Before = max(f.From, minID), min(cmp.Or(f.Before, math.MaxInt64), maxID+1)
}

// buildIDBounds returns a WHERE clause with only the id bounds of f, both of which must be set.
func (f *BatchFilter) buildIDBounds() dialect.Select {
	return newQuery("WHERE "+f.chooseIDColumn()+" BETWEEN ? AND ?", dialect.Int(f.From), dialect.Int(f.Before-1))
}

// buildWhere requires that the ids of f are within one bucket if it uses the index of jobs.
func (f *BatchFilter) buildWhere() dialect.Select {
	clause := conditionList{f.buildIDBounds()}
	if f.hasTimeRange() {
		// The addition keeps planners from choosing the index of times, whose rows they would have to sort.
		clause.Select = f.addTimeRange(clause.Select, "t.created_at + 0")
	}
	clause.addIf(f.EndedSince != 0, "t.ended_at >= ?", dialect.Int(f.EndedSince))
	clause.addIf(f.EndedUntil != 0, "t.ended_at < ?", dialect.Int(f.EndedUntil))
	clause.addIf(f.State != 0, "t.state = ?", dialect.Int(f.State))
	clause.addIf(f.BizNo != "", "t.biz_no = ?", dialect.Text(f.BizNo))
	clause.addIf(f.IdempotentID != "", "t.idempotent_id = ?", dialect.Text(f.IdempotentID))
	clause.addIf(f.usesJobIndex(), "t.bucket = ?", dialect.Int(f.From/batchesPerBucket))
	clause.addIf(f.Job != "", "t.job_name = ?", encodeJobRef(model.JobRef{Workflow: f.Runs, Name: f.Job}))
	clause.addIf(f.Job == "" && f.Runs, "t.run_id IS NOT NULL")
	clause.addIf(f.Job == "" && !f.Runs, "t.run_id IS NULL")
	return clause.Select
}

func (f *BatchFilter) addOrder(clause dialect.Select) dialect.Select {
	return orderByID(clause, f.chooseIDColumn(), f.OldestFirst)
}

func (f *BatchFilter) hasTimeRange() bool { return f.CreatedSince != 0 || f.CreatedUntil != 0 }

// getMaxTime returns the latest creation time that f can match.
func (f *BatchFilter) getMaxTime() model.Time { return cmp.Or(f.CreatedUntil, model.Never) - 1 }

func (f *BatchFilter) addTimeRange(clause dialect.Select, timeExpression string) dialect.Select {
	return addCondition(clause, timeExpression+" BETWEEN ? AND ?",
		dialect.Int(f.CreatedSince), dialect.Int(f.getMaxTime()))
}
