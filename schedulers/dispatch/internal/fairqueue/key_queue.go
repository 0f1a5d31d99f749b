package fairqueue

import (
	"encoding/binary"
	"slices"

	"github.com/rondo/rondo/internal/model"
)

// taskRef stands for a task in a keyQueue. It is stale if the task has since left the queue, which is discovered
// when the task is read.
type taskRef struct {
	position  model.QueuePosition
	taskBytes int
}

// keyQueue is the FIFO of the due tasks that have one key and one priority.
type keyQueue struct {
	key   *keyState
	level *priorityLevel
	// isScheduled is set while the queue is in a ring of its level.
	isScheduled bool

	// head has the first reference, and those that were put back.
	head []taskRef
	// tail has the other references as varints, each relative to its predecessor, which takes about 4 bytes.
	// beforeTail is the position that precedes the first of them, and tailEnd the position of the last.
	tail                []byte
	beforeTail, tailEnd model.QueuePosition
	length              int
}

func (q *keyQueue) pushBack(ref taskRef) {
	if q.length++; q.length == 1 {
		q.head, q.beforeTail, q.tailEnd = append(q.head, ref), ref.position, ref.position
		return
	}
	q.tail = binary.AppendVarint(q.tail, int64(ref.position.At-q.tailEnd.At))
	q.tail = binary.AppendVarint(q.tail, int64(ref.position.ID-q.tailEnd.ID))
	q.tail = binary.AppendVarint(q.tail, int64(ref.taskBytes))
	q.tailEnd = ref.position
}

func decodeTaskRef(encoded []byte, previous model.QueuePosition) (ref taskRef, remainder []byte) {
	var fields [3]int64
	for i := range fields {
		value, length := binary.Varint(encoded)
		fields[i], encoded = value, encoded[length:]
	}
	position := model.QueuePosition{At: previous.At + model.Time(fields[0]), ID: previous.ID + model.TaskID(fields[1])}
	return taskRef{position, int(fields[2])}, encoded
}

// insertInOrder inserts a reference that was removed earlier at its position. That position is before all references
// that were never removed, unless the task started under another key.
func (q *keyQueue) insertInOrder(ref taskRef) {
	for len(q.tail) > 0 && q.head[len(q.head)-1].position.Before(ref.position) {
		next, remainder := decodeTaskRef(q.tail, q.beforeTail)
		if !next.position.Before(ref.position) {
			break
		}
		q.head, q.tail, q.beforeTail = append(q.head, next), remainder, next.position
	}
	index := len(q.head)
	for index > 0 && ref.position.Before(q.head[index-1].position) {
		index--
	}
	q.head, q.length = slices.Insert(q.head, index, ref), q.length+1
}

func (q *keyQueue) popFront() {
	q.length--
	if len(q.head) > 1 || len(q.tail) == 0 {
		q.head = q.head[1:]
		return
	}
	q.head[0], q.tail = decodeTaskRef(q.tail, q.beforeTail)
	q.beforeTail = q.head[0].position
}

// allRefs yields the references in queue order.
func (q *keyQueue) allRefs(yield func(taskRef) bool) {
	for _, ref := range q.head {
		if !yield(ref) {
			return
		}
	}
	for ref, remainder := (taskRef{position: q.beforeTail}), q.tail; len(remainder) > 0; {
		ref, remainder = decodeTaskRef(remainder, ref.position)
		if !yield(ref) {
			return
		}
	}
}
