package ledgertest

import (
	"context"
	"errors"
	"fmt"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
)

// fixture is the state of a check that has acquired a group.
type fixture struct {
	ctx        context.Context
	open       Open
	db         dialect.Database
	ledger     *ledger.Ledger
	group      ledger.Group
	snapshot   *ledger.Snapshot
	groupState ledger.GroupState
}

func (f *fixture) failf(format string, args ...any) { panic(checkFailure{fmt.Errorf(format, args...)}) }

func (f *fixture) acquireGroup(name string) *fixture {
	group, err := f.ledger.EnsureGroup(f.ctx, name, model.GroupSettings{})
	f.requireNoError(err)
	snapshot, err := f.ledger.Acquire(f.ctx, group, ledger.AcquireRequest{Node: "a"})
	f.requireNoError(err)
	return &fixture{f.ctx, f.open, f.db, f.ledger, group, snapshot, snapshot.GroupState}
}

func (f *fixture) requireNoError(err error) {
	if err != nil {
		f.failf("%w", err)
	}
}

func (f *fixture) requireFenced(err error) {
	if !errors.Is(err, ledger.ErrFenced) {
		f.failf("the error is %v, expected: %w", err, ledger.ErrFenced)
	}
}

func (f *fixture) requireErrorCode(expected model.Code, err error) {
	if !errors.Is(err, expected) {
		f.failf("the error is %v, expected the code %s", err, expected)
	}
}

func requireEqual[T any](f *fixture, expected, actual T) {
	asText := cmp.Transformer("text", func(b []byte) string { return string(b) })
	options := cmp.Options{asText, cmpopts.IgnoreUnexported(ledger.Fence{}), cmpopts.EquateComparable(model.Secret{})}
	if diff := cmp.Diff(expected, actual, options); diff != "" {
		f.failf("mismatch (-expected +actual):\n%s", diff)
	}
}

// createTask adds a copy of t with the next id to c, and enqueues it if its state is a queued one. The default state is
// [model.Ready].
func (f *fixture) createTask(c *ledger.Changes, t model.Task) *model.Task {
	f.groupState.LastTask++
	t.ID = f.groupState.LastTask
	if t.State == 0 {
		t.State = model.Ready
	}
	c.Tasks.Created = append(c.Tasks.Created, &t)
	if t.State.IsQueued() {
		c.Enqueue(&t)
	}
	return &t
}

// createBatch adds a new batch of job to c.
func (f *fixture) createBatch(c *ledger.Changes, job model.JobRef, state model.BatchState) *model.Batch {
	f.groupState.LastBatch++
	b := &model.Batch{
		ID: f.groupState.LastBatch, JobID: 1, Job: job, Function: "f",
		Trigger: model.TriggerManual, Mode: model.ModeCluster, State: state,
	}
	c.Batches.Created = append(c.Batches.Created, b)
	return b
}

// tryCommit commits c with f.groupState, and resets c for the next commit.
func (f *fixture) tryCommit(c *ledger.Changes) error {
	c.GroupState = f.groupState
	defer func() { *c = ledger.Changes{} }()
	return f.ledger.Commit(f.ctx, f.snapshot.Fence, c)
}

func (f *fixture) commitChanges(c *ledger.Changes) {
	f.requireNoError(f.tryCommit(c))
}

func (f *fixture) loadRows(readSet ledger.ReadSet) *ledger.ReadResult {
	rows, err := f.ledger.Load(f.ctx, f.group, &readSet)
	f.requireNoError(err)
	return rows
}

func (f *fixture) countRows(table string) (rowCount int64) {
	f.requireNoError(f.db.View(f.ctx, func(q dialect.Querier) error {
		return q.Query(dialect.Select{SQL: "SELECT COUNT(*) FROM " + table}, func(row dialect.Row) bool {
			rowCount = row.Int(0)
			return false
		})
	}))
	return rowCount
}
