package ledger

import (
	"slices"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// journalEntries stores the steps and signals of tasks. A row is never updated, and is deleted with its task.
var journalEntries = defineTable(
	dialect.TableDefinition{Name: "rondo_journal", AddedIn: 2, PrimaryKey: []string{"task_id", "entry_no"}},
	newIntColumn("task_id", func(e *model.JournalEntry) *model.TaskID { return &e.Task }),
	newIntColumn("entry_no", func(e *model.JournalEntry) *int { return &e.Number }),
	newIntColumn("kind", func(e *model.JournalEntry) *model.EntryKind { return &e.Kind }),
	newTextColumn("name", maxNameBytes, func(e *model.JournalEntry) *string { return &e.Name }),
	newTextColumn("target", maxNameBytes, func(e *model.JournalEntry) *string { return &e.Target }),
	newTextColumn("compensation", maxKeyBytes, func(e *model.JournalEntry) *string { return &e.Compensation }),
	newOptionalIntColumn("attempt", func(e *model.JournalEntry) *int { return &e.Attempt }),
	newIntColumn("recorded_at", func(e *model.JournalEntry) *model.Time { return &e.At }),
	newOptionalIntColumn("run_duration", func(e *model.JournalEntry) *time.Duration { return &e.Duration }),
	newOptionalIntColumn("wake_at", func(e *model.JournalEntry) *model.Time { return &e.WakeAt }),
	newOptionalIntColumn("child_id", func(e *model.JournalEntry) *model.TaskID { return &e.Child }),
	newOptionalIntColumn("state", func(e *model.JournalEntry) *model.State { return &e.State }),
	newBoolColumn("is_final", func(e *model.JournalEntry) *bool { return &e.IsFinal }),
	newBoolColumn("is_concurrent", func(e *model.JournalEntry) *bool { return &e.IsConcurrent }),
	newTextColumn("error_text", maxTextBytes, func(e *model.JournalEntry) *string { return &e.Error }),
	newBlobColumn("result", func(e *model.JournalEntry) *[]byte { return &e.Result }),
)

// childEvents stores the consequences between a task and its children that a later cycle applies.
var childEvents = defineTable(
	dialect.TableDefinition{Name: "rondo_child_event", AddedIn: 2, PrimaryKey: []string{"parent_id", "child_id"}},
	newIntColumn("parent_id", func(e *model.ChildEvent) *model.TaskID { return &e.Parent }),
	newIntColumn("child_id", func(e *model.ChildEvent) *model.TaskID { return &e.Child }),
)

// JournalChanges are the changes to journals in one commit.
type JournalChanges struct {
	Entries []*model.JournalEntry
	// ChildEvents has no updates. Its deletes are applied before its inserts.
	ChildEvents RowChanges[model.ChildEvent]
}

func (c *JournalChanges) countRows() int { return len(c.Entries) + c.ChildEvents.countRows() }

// buildWrites returns the statements that apply c and delete the journals of deletedTasks.
func (c *JournalChanges) buildWrites(g Group, deletedTasks []*model.Task) []dialect.Write {
	var deletedIDs []model.TaskID
	for _, t := range deletedTasks {
		if t.Journal != nil {
			deletedIDs = append(deletedIDs, t.ID)
		}
	}
	if c.countRows()+len(deletedIDs) == 0 {
		return nil
	}
	return []dialect.Write{
		journalEntries.buildWrite(dialect.Insert, g, c.Entries),
		journalEntries.buildDeleteByID("task_id", deletedIDs),
		childEvents.buildWrite(dialect.Delete, g, c.ChildEvents.Deleted),
		childEvents.buildWrite(dialect.Insert, g, c.ChildEvents.Created),
	}
}

func readChildEvents(q dialect.Querier, g Group) ([]*model.ChildEvent, error) {
	return childEvents.readRows(q, newQuery("WHERE t.parent_id BETWEEN ? AND ? ORDER BY t.parent_id, t.child_id",
		dialect.Int(g.firstID()), dialect.Int(g.lastID())))
}

// ChildRange selects the live tasks that Parent has invoked, in id order from From. The result ends with the task whose
// size makes the total reach MaxBytes.
type ChildRange struct {
	Parent, From model.TaskID
	MaxBytes     int
}

// TaskParentIndex is the index of the tasks that other tasks have invoked.
const TaskParentIndex = "rondo_task_parent"

// buildInvokedCondition returns the predicate of the partial index [TaskParentIndex], for a table alias such as "t.".
func buildInvokedCondition(alias string) string {
	return alias + "parent_id IS NOT NULL AND " + alias + "batch_id IS NULL"
}

func (r *ReadResult) readChildren(q dialect.Querier, _ Group, readSet *ReadSet) error {
	for _, childRange := range readSet.Children {
		var page RangePage
		clause := newQuery("WHERE t.parent_id = ? AND t.id >= ? AND "+buildInvokedCondition("t.")+
			" AND "+isLiveCondition+" ORDER BY t.parent_id, t.id", dialect.Int(childRange.Parent), dialect.Int(childRange.From))
		clause.SparseIndex = TaskParentIndex
		if err := tasks.scanRows(q, withStreaming(0, clause), page.newCollector(&childRange.MaxBytes)); err != nil {
			return err
		}
		r.Children = append(r.Children, page)
	}
	return nil
}

// readAddressedTasks adds the tasks of readSet.Addressed to r.Tasks. It must run after readByKey and readAliases.
func (r *ReadResult) readAddressedTasks(q dialect.Querier, g Group, readSet *ReadSet) error {
	if len(readSet.Addressed) == 0 {
		return nil
	}
	isAddressed := map[model.IdempotencyKey]bool{}
	for _, key := range readSet.Addressed {
		isAddressed[key] = true
	}
	var ids []model.TaskID
	for _, holder := range r.KeyHolders {
		if isAddressed[holder.IdempotencyKey()] {
			ids = append(ids, holder.ID)
		}
	}
	for _, alias := range r.Aliases {
		if isAddressed[alias.Key] {
			ids = append(ids, alias.Task)
		}
	}
	slices.Sort(ids)
	rows, err := tasks.readByID(q, g, slices.Compact(ids))
	r.Tasks = append(r.Tasks, rows...)
	return err
}
