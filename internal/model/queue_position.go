package model

import "math"

// QueuePosition is a sort key that orders by time, and then by task id.
type QueuePosition struct {
	At Time
	ID TaskID
}

// EndOfQueue sorts after the position of every task.
var EndOfQueue = QueuePosition{At: Never, ID: math.MaxInt64}

// Before reports whether p sorts before q.
func (p QueuePosition) Before(q QueuePosition) bool {
	return p.At < q.At || p.At == q.At && p.ID < q.ID
}

// QueuePosition returns the task's position in its function's queue.
func (t *Task) QueuePosition() QueuePosition { return QueuePosition{At: t.DueAt, ID: t.ID} }

// ExpiryPosition returns the task's position among the tasks that can expire.
func (t *Task) ExpiryPosition() QueuePosition { return QueuePosition{At: t.ExpiresAt, ID: t.ID} }
