package format1

import (
	"context"
	"fmt"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
)

// Check verifies a database that was created by [ListStatements] and then migrated. Every row must still exist, each
// group must accept Acquire and Commit, and the queues must contain exactly the queued tasks. Check cancels those
// tasks.
func Check(ctx context.Context, db dialect.Database) error {
	queuedByGroup := map[int64][]model.TaskID{}
	for _, r := range readRows() {
		if r.Table == "rondo_span" {
			continue // the migration rewrites these rows, and checkQueues verifies them
		}
		if err := checkRow(ctx, db, r); err != nil {
			return err
		}
		if r.Table == "rondo_task" && model.State(r.Columns["state"].Int).IsQueued() {
			group := r.Columns["group_no"].Int
			queuedByGroup[group] = append(queuedByGroup[group], model.TaskID(r.Columns["id"].Int))
		}
	}
	store := ledger.New(db)
	groups, err := store.ListGroups(ctx)
	for i := 0; i < len(groups) && err == nil; i++ {
		err = checkQueues(ctx, store, groups[i], queuedByGroup[groups[i].Number])
	}
	if err != nil {
		return err
	}
	rangeCount := 0
	err = db.View(ctx, func(q dialect.Querier) error {
		return q.Query(dialect.Select{SQL: "SELECT t.first_id FROM rondo_queue_range t"}, func(dialect.Row) bool {
			rangeCount++
			return true
		})
	})
	if err == nil && rangeCount > 0 {
		err = fmt.Errorf("%d queue ranges remain after all tasks have ended, expected 0", rangeCount)
	}
	return err
}

// checkQueues verifies that each task in expected is in its queue exactly once, and then cancels those tasks.
func checkQueues(ctx context.Context, store *ledger.Ledger, group ledger.GroupView, expected []model.TaskID) error {
	snapshot, err := store.Acquire(ctx, group.Group, ledger.AcquireRequest{Node: "upgraded", PreviousOwner: group.Owner})
	if err != nil {
		return err
	}
	if err := checkWaitCounts(ctx, store, group.Group, snapshot.TaskCounts); err != nil {
		return err
	}
	stored, err := store.Load(ctx, group.Group, &ledger.ReadSet{Tasks: expected})
	if err != nil {
		return err
	}
	changes := ledger.Changes{GroupState: snapshot.GroupState}
	for _, t := range stored.Tasks {
		queue := ledger.GetQueue(t)
		wholeQueue := ledger.QueueRange{Queue: queue, Until: model.Never, MaxBytes: 1 << 20}
		rows, err := store.Load(ctx, group.Group, &ledger.ReadSet{Queues: []ledger.QueueRange{wholeQueue}})
		if err != nil {
			return err
		}
		matches := slices.DeleteFunc(rows.Queues[0].Tasks, func(other *model.Task) bool { return other.ID != t.ID })
		if len(matches) != 1 {
			return fmt.Errorf("task %d is in its queue %+v %d times, expected once", t.ID, queue, len(matches))
		}
		changes.Dequeue(t)
		t.State = model.Cancelled
		changes.Tasks.Updated = append(changes.Tasks.Updated, t)
	}
	return store.Commit(ctx, snapshot.Fence, &changes)
}

// checkWaitCounts compares the counts that the migration has computed with the live tasks of group.
func checkWaitCounts(ctx context.Context, store *ledger.Ledger, group ledger.Group, stored []*model.TaskCounts) error {
	// With CreatedSince, the tasks are found only if the migration has indexed their times.
	rows, err := store.ListTasks(ctx, group, ledger.TaskFilter{Live: true, CreatedSince: 1, Limit: 1000}, 0)
	if err != nil {
		return err
	}
	for _, counts := range stored {
		countByKind := map[model.WaitKind]int{}
		for _, view := range rows.Tasks {
			t, err := store.GetTaskRow(ctx, group, view.ID)
			if err != nil {
				return err
			}
			if t.Function == counts.Function {
				countByKind[t.GetWaitKind()]++
			}
		}
		expected := model.WaitCounts{
			Timed:      countByKind[model.TimedWait],
			Held:       countByKind[model.HeldWait],
			Indefinite: countByKind[model.IndefiniteWait],
		}
		if counts.WaitCounts != expected {
			return fmt.Errorf("function %s has the wait counts %+v, expected %+v", counts.Function, counts.WaitCounts, expected)
		}
	}
	return nil
}
