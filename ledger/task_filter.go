package ledger

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/textsearch"
	"github.com/rondo/rondo/ledger/dialect"
)

// TaskFilter selects tasks. A field with its zero value matches all tasks.
type TaskFilter struct {
	Function string
	State    model.State
	// Live selects the tasks that have not ended.
	Live bool
	// Reports selects the tasks that were reported to a scene.
	Reports bool
	// Key is the flow key.
	IdempotentID, BizNo, Key string
	// Error selects the tasks whose last error contains this text, ignoring case.
	Error string
	// Cause selects the tasks for whose last error [model.ExtractCause] returns this text.
	Cause string
	// CreatedSince and EndedSince are inclusive bounds. CreatedUntil and EndedUntil are exclusive.
	CreatedSince, CreatedUntil, EndedSince, EndedUntil model.Time
	// From is the inclusive lower bound of the ids, and Before is the exclusive upper bound.
	From, Before model.TaskID
	// IDs, unless it is empty, lists the only tasks that can match.
	IDs []model.TaskID
	// Batch has no index, so From and Before should be set to the id range of the batch's tasks.
	Batch model.BatchID
	// Job selects the tasks of the batches of a job.
	Job string
	// Parent selects the children of a task. OnlyInvoked excludes those of a map task, which have no index.
	Parent      model.TaskID
	OnlyInvoked bool
	// AsOf, if set, excludes the tasks that have been created, or have begun to match the filter, since that time.
	AsOf model.Time

	OldestFirst bool
	// OnlySummaries loads only the id, the state and the batch of each task.
	OnlySummaries bool
	// Limit is the maximum number of tasks in the page, and must be positive.
	Limit int
	// Timeout, if positive, is the approximate maximum duration of the search. A page that ends because of it may have
	// fewer than Limit tasks although more pages follow.
	Timeout time.Duration
}

func (f *TaskFilter) hasTimedOut(startedAt time.Time) bool {
	return f.Timeout > 0 && time.Since(startedAt) > f.Timeout
}

// hasIndexedValue reports whether f selects one value of a secondary index that is ordered by id.
func (f *TaskFilter) hasIndexedValue() bool {
	return f.BizNo != "" || f.Reports && f.IdempotentID != "" || f.OnlyInvoked
}

// newErrorMatcher returns a function that reports whether the last error of a task meets f.Error and f.Cause. These are
// not evaluated in SQL, because the databases convert the case of different letters.
func (f *TaskFilter) newErrorMatcher() func(errorText string) bool {
	phrase := textsearch.ParsePhrase(f.Error)
	evaluate := func(text string) bool {
		return (f.Error == "" || phrase.Match(text)) && (f.Cause == "" || f.Cause == model.ExtractCause(text))
	}
	lastText, isMatch := "", evaluate("") // consecutive tasks often have the same error
	return func(text string) bool {
		if text != lastText {
			lastText, isMatch = text, evaluate(text)
		}
		return isMatch
	}
}

// chooseIDColumn returns the column whose index the query scans. Dead and suspended tasks each have a sparse index,
// which is smaller than the primary key.
func (f *TaskFilter) chooseIDColumn() string {
	switch {
	case f.hasIndexedValue() || len(f.IDs) > 0:
	case f.State == model.Dead:
		return "t.dead_id"
	case f.State == model.Suspended:
		return "t.suspended_id"
	}
	return "t.id"
}

// getEndID returns the exclusive upper bound of the ids that f can match.
func (f *TaskFilter) getEndID(g Group) model.TaskID {
	return min(model.TaskID(g.lastID()+1), cmp.Or(f.Before, math.MaxInt64))
}

// getStartID returns the first id in the order of f. It is not a valid id if f has no bound on that side.
func (f *TaskFilter) getStartID() model.TaskID {
	if f.OldestFirst {
		return f.From
	}
	return f.Before - 1
}

// buildIndexBounds returns a WHERE clause with only the conditions that delimit the scanned range of an index.
func (f *TaskFilter) buildIndexBounds(g Group) dialect.Select {
	first, last := max(int64(f.From), g.firstID()), f.getEndID(g)-1
	idBounds := newQuery("WHERE "+f.chooseIDColumn()+" BETWEEN ? AND ?", dialect.Int(first), dialect.Int(last))
	clause := conditionList{idBounds}
	clause.addIf(f.BizNo != "", "t.biz_no = ?", dialect.Text(f.BizNo))
	clause.addIf(f.Reports && f.IdempotentID != "", "t.idempotent_id = ? AND t."+isReportCondition,
		dialect.Text(f.IdempotentID))
	clause.addIf(f.OnlyInvoked, "t.parent_id = ? AND "+buildInvokedCondition("t."), dialect.Int(f.Parent))
	return clause.Select
}

// conditionList is a WHERE clause under construction.
type conditionList struct{ dialect.Select }

func (c *conditionList) addIf(isSet bool, condition string, args ...dialect.Value) {
	if isSet {
		c.Select = addCondition(c.Select, condition, args...)
	}
}

// startTimeExpression is [model.Task.NextStartTime].
const startTimeExpression = "COALESCE(t.not_before, t.due_at)"

// buildWhere returns a WHERE clause with all conditions of f except State, IDs and the text of the error.
func (f *TaskFilter) buildWhere(g Group) dialect.Select {
	clause := conditionList{f.buildIndexBounds(g)}
	clause.addIf(f.Function != "", "t.function_name = ?", dialect.Text(f.Function))
	clause.addIf(f.Batch != 0, "t.batch_id = ?", dialect.Int(f.Batch))
	clause.addIf(f.Job != "",
		"t.batch_id IS NOT NULL AND (SELECT b.job_name FROM rondo_batch b WHERE b.id = t.batch_id) = ?",
		encodeJobRef(model.JobRef{Name: f.Job}))
	clause.addIf(f.Parent != 0 && !f.OnlyInvoked, "t.parent_id = ?", dialect.Int(f.Parent))
	clause.addIf(f.Live, isLiveCondition)
	clause.addIf(f.Reports && f.IdempotentID == "", "t."+isReportCondition)
	clause.addIf(!f.Reports && f.IdempotentID != "", "t.idempotent_id = ?", dialect.Text(f.IdempotentID))
	clause.addIf(f.Key != "", "t.flow_key = ?", dialect.Text(f.Key))
	clause.addIf(f.Error != "", "t.error_text IS NOT NULL")
	clause.addIf(f.CreatedSince != 0, "t.created_at >= ?", dialect.Int(f.CreatedSince))
	clause.addIf(f.CreatedUntil != 0, "t.created_at < ?", dialect.Int(f.CreatedUntil))
	clause.addIf(f.EndedSince != 0, "t.ended_at >= ?", dialect.Int(f.EndedSince))
	clause.addIf(f.EndedUntil != 0, "t.ended_at < ?", dialect.Int(f.EndedUntil))
	if f.AsOf != 0 {
		f.addAsOfConditions(&clause)
	}
	return clause.Select
}

// addAsOfConditions excludes the tasks that have changed since f.AsOf in a way on which the other conditions depend.
// A later attempt is no change if one before f.AsOf had the same outcome, so that a task that keeps failing matches.
func (f *TaskFilter) addAsOfConditions(clause *conditionList) {
	asOf, isLiveState := dialect.Int(f.AsOf), f.State != 0 && !f.State.IsTerminal()
	clause.addIf(true, "t.created_at < ?", asOf)
	clause.addIf(f.State.IsTerminal() || f.EndedSince != 0 || f.EndedUntil != 0, "t.ended_at < ?", asOf)
	clause.addIf(isLiveState || f.Live, "COALESCE(t.retried_at, 0) < ?", asOf)
	clause.addIf(isLiveState, "COALESCE(t.last_action_at, 0) < ?", asOf)
	clause.addIf(f.State == model.Ready, startTimeExpression+" < ?", asOf)
	isRepeat := "a.outcome = t.outcome"
	hasErrorCondition := f.Error != "" || f.Cause != ""
	if hasErrorCondition {
		isRepeat = "a.error_text = t.error_text"
	}
	clause.addIf(hasErrorCondition || isLiveState && f.State.IsQueued(),
		"(COALESCE(t.stopped_at, 0) < ? OR EXISTS (SELECT 1 FROM rondo_attempt a "+
			"WHERE a.task_id = t.id AND a.stopped_at < ? AND "+isRepeat+"))", asOf, asOf)
}

// buildClause returns the WHERE and ORDER BY clauses for f at time now. It ignores claims, so it also selects running
// tasks by their stored state, and the caller must remove those.
func (f *TaskFilter) buildClause(g Group, now model.Time) dialect.Select {
	clause := f.buildWhere(g)
	switch f.State {
	case 0:
	case model.Ready:
		clause = addCondition(clause, fmt.Sprintf("(t.state = %d OR t.state IN (%d, %d, %d) AND %s <= ?)",
			model.Ready, model.Scheduled, model.Retrying, model.Waiting, startTimeExpression), dialect.Int(now))
	case model.Scheduled, model.Retrying, model.Waiting:
		clause = addCondition(clause, buildStateEquality(f.State)+" AND "+startTimeExpression+" > ?", dialect.Int(now))
	default:
		clause = addCondition(clause, buildStateEquality(f.State))
	}
	return f.addOrder(clause)
}

// addOrder appends the ORDER BY clause of f to clause.
func (f *TaskFilter) addOrder(clause dialect.Select) dialect.Select {
	return orderByID(clause, f.chooseIDColumn(), f.OldestFirst)
}
