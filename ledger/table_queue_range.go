package ledger

import (
	"fmt"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// queueIndexRange is an entry of the index over queued tasks. It covers the tasks of one queue that have the ids from
// firstID to lastID and are due at dueAt, so that one row indexes many tasks.
//
// Every queued task is in exactly one range that has its DueAt and includes its id. A range is deleted by the commit
// that dequeues its last task.
type queueIndexRange struct {
	function        string
	queueID         int64
	dueAt           model.Time
	firstID, lastID model.TaskID

	// payloadBytes and isSealed are not stored. They determine whether Enqueue may extend the range.
	payloadBytes int
	isSealed     bool
}

// Testing whether a range is empty reads its tasks, so the size of a range is limited.
const (
	maxQueueRangeTasks = 256
	maxQueueRangeBytes = 256 << 10
)

var queueRanges = defineTable(
	dialect.TableDefinition{
		Name: "rondo_queue_range", RenamedIn: 2, FormerName: "rondo_span",
		PrimaryKey: []string{"group_no", "function_name", "queue_id", "due_at", "first_id"},
	},
	newGroupColumn[queueIndexRange](),
	newNameColumn("function_name", func(r *queueIndexRange) *string { return &r.function }),
	newIntColumn("queue_id", func(r *queueIndexRange) *int64 { return &r.queueID }).renamedIn(2, "batch_id"),
	newIntColumn("due_at", func(r *queueIndexRange) *model.Time { return &r.dueAt }),
	newIntColumn("first_id", func(r *queueIndexRange) *model.TaskID { return &r.firstID }),
	newIntColumn("last_id", func(r *queueIndexRange) *model.TaskID { return &r.lastID }),
)

// queueRangeOrder is the order of the primary key.
const queueRangeOrder = "ORDER BY t.group_no, t.function_name, t.queue_id, t.due_at, t.first_id"

// queueRangeBounds reads the columns that determine which tasks a range of a known queue covers.
var queueRangeBounds = queueRanges.withSelection(queueRanges.findColumns("due_at", "first_id", "last_id"))

func (r *queueIndexRange) countIDs() int { return int(r.lastID-r.firstID) + 1 }

// isQueueRangeEmptyCondition is evaluated only for a range from which a task was just dequeued. If that range covers
// a single id, it is empty, and no task is read.
var isQueueRangeEmptyCondition = "(rondo_queue_range.first_id = rondo_queue_range.last_id OR NOT EXISTS (" +
	"SELECT 1 FROM rondo_task t WHERE " + buildTaskInRangeCondition("rondo_queue_range") + "))"

// Enqueue adds t to its queue at t.DueAt, and sets t.QueueRangeID. DueAt must differ from the task's previous DueAt
// and, unless the task is new, from its ScheduledAt. A task that is delayed again gets a range of its own, which is
// deleted when the task is dequeued, so that the task can later be enqueued at the same time again.
func (c *Changes) Enqueue(t *model.Task) {
	c.hasRequeuedTask = c.hasRequeuedTask || t.QueueRangeID != 0
	queueID := encodeQueueID(GetQueue(t))
	needsOwnRange := t.State != model.Ready && t.DueAt != t.ScheduledAt
	if n := len(c.createdRanges); n > 0 && !needsOwnRange {
		r := c.createdRanges[n-1]
		isAdjacent := r.lastID+1 == t.ID && r.dueAt == t.DueAt && r.queueID == queueID && r.function == t.Function
		if isAdjacent && !r.isSealed && t.ID-r.firstID < maxQueueRangeTasks && r.payloadBytes < maxQueueRangeBytes {
			r.lastID, t.QueueRangeID = t.ID, r.firstID
			r.payloadBytes += len(t.Payload)
			return
		}
	}
	t.QueueRangeID = t.ID
	c.createdRanges = append(c.createdRanges, &queueIndexRange{
		function: t.Function, queueID: queueID, dueAt: t.DueAt, firstID: t.ID, lastID: t.ID,
		payloadBytes: len(t.Payload), isSealed: needsOwnRange,
	})
}

// Dequeue removes t from its queue. It must be called before the task ends or its DueAt changes.
func (c *Changes) Dequeue(t *model.Task) {
	// Tasks finish nearly in id order, so most duplicates are among the last entries. A missed one is harmless.
	for _, r := range c.dequeuedRanges[max(0, len(c.dequeuedRanges)-4):] {
		if r.firstID == t.QueueRangeID && r.dueAt == t.DueAt {
			return
		}
	}
	c.dequeuedRanges = append(c.dequeuedRanges, &queueIndexRange{
		function: t.Function, queueID: encodeQueueID(GetQueue(t)), dueAt: t.DueAt, firstID: t.QueueRangeID,
	})
}

// buildTaskInRangeCondition returns the predicate that t is a queued task of the row rangeAlias of rondo_queue_range.
func buildTaskInRangeCondition(rangeAlias string) string {
	return fmt.Sprintf("t.id BETWEEN %[1]s.first_id AND %[1]s.last_id AND t.due_at = %[1]s.due_at AND %[2]s",
		rangeAlias, isQueuedCondition)
}

// readQueueRanges returns the first limit ranges of queue from position from, in queue order. The first range is
// shortened so that it starts at from.
func readQueueRanges(
	q dialect.Querier, g Group, queue Queue, from model.QueuePosition, limit int,
) (ranges []*queueIndexRange, err error) {
	inQueue := newQuery("WHERE t.group_no = ? AND t.function_name = ? AND t.queue_id = ?",
		dialect.Int(g.Number), dialect.Text(queue.Function), dialect.Int(encodeQueueID(queue)))
	// Oracle cannot start an index scan at a pair of values, so the ranges that are due at from.At need their own query.
	lastDueAt := from.At - 1
	if from.ID > 0 {
		clause := addCondition(inQueue, "t.due_at = ? AND t.first_id > ? AND t.last_id >= ? "+queueRangeOrder,
			dialect.Int(from.At), dialect.Int(from.ID-maxQueueRangeTasks), dialect.Int(from.ID))
		if ranges, err = queueRangeBounds.readRows(q, withLimit(limit, clause)); len(ranges) > 0 {
			ranges[0].firstID = max(ranges[0].firstID, from.ID)
		}
		lastDueAt = from.At
	}
	if err != nil || len(ranges) == limit {
		return ranges, err
	}
	clause := addCondition(inQueue, "t.due_at > ? "+queueRangeOrder, dialect.Int(lastDueAt))
	later, err := queueRangeBounds.readRows(q, withLimit(limit-len(ranges), clause))
	return append(ranges, later...), err
}

// readPriorities makes one index lookup for each keyed queue that has tasks, and one more for each function.
func (r *ReadResult) readPriorities(q dialect.Querier, g Group, readSet *ReadSet) error {
	r.Priorities = make([][]int, len(readSet.Priorities))
	for i, function := range readSet.Priorities {
		lastQueueID := encodeQueueID(NewKeyedQueue(function, model.MaxPriority))
		for priority := -model.MaxPriority; ; priority++ {
			clause := newQuery(
				"WHERE t.group_no = ? AND t.function_name = ? AND t.queue_id BETWEEN ? AND ? "+queueRangeOrder,
				dialect.Int(g.Number), dialect.Text(function),
				dialect.Int(encodeQueueID(NewKeyedQueue(function, priority))), dialect.Int(lastQueueID))
			rows, err := queueRanges.readRows(q, withLimit(1, clause))
			if err != nil {
				return err
			}
			if len(rows) == 0 {
				break
			}
			priority = decodeQueueID(function, rows[0].queueID).Priority
			r.Priorities[i] = append(r.Priorities[i], priority)
		}
	}
	return nil
}
