package ledger

import "github.com/rondo/rondo/internal/model"

// Queue identifies one of the task queues of a function:
//
//   - its default queue, if only Function is set;
//   - the queue of one of its batches, if Batch is set;
//   - the keyed queue of one priority, if IsKeyed is set: see [NewKeyedQueue].
type Queue struct {
	Function string
	Batch    model.BatchID
	IsKeyed  bool
	// Priority is 0 unless IsKeyed is set.
	Priority int
}

// NewKeyedQueue returns the queue of the tasks of function that have a flow key or a priority, and whose priority is
// the given one. It includes such tasks of batches. Reading it returns only the metadata of each task: see
// [model.Task.UnloadedBytes].
func NewKeyedQueue(function string, priority int) Queue {
	return Queue{Function: function, IsKeyed: true, Priority: priority}
}

// GetQueue returns the queue that t belongs to.
func GetQueue(t *model.Task) Queue {
	if t.HasKeyOrPriority() {
		return NewKeyedQueue(t.Function, t.Priority)
	}
	return Queue{Function: t.Function, Batch: t.Batch}
}

// keyedQueueBaseID is the stored id of the keyed queue with priority 0. Its magnitude exceeds [model.MaxPriority], so
// the ids of all keyed queues are negative and cannot collide with batch ids.
const keyedQueueBaseID = -1000

// encodeQueueID returns the value of rondo_queue_range.queue_id for queue: 0 for the default queue, the batch id for
// the queue of a batch, and keyedQueueBaseID plus the priority for a keyed queue.
func encodeQueueID(queue Queue) int64 {
	if queue.IsKeyed {
		return keyedQueueBaseID + int64(queue.Priority)
	}
	return int64(queue.Batch)
}

// decodeQueueID is the inverse of [encodeQueueID].
func decodeQueueID(function string, id int64) Queue {
	if id < 0 {
		return NewKeyedQueue(function, int(id-keyedQueueBaseID))
	}
	return Queue{Function: function, Batch: model.BatchID(id)}
}
