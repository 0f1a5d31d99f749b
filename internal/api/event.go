package api

import (
	"time"

	"github.com/rondo/rondo/internal/model"
)

// Event records that a batch, a run or a task has reached a state.
type Event struct {
	// ID does not change if the event is published again, so consumers can use it for deduplication.
	ID    string    `json:"id"`
	Time  time.Time `json:"time"`
	Kind  string    `json:"kind"`
	Name  string    `json:"name"`
	State string    `json:"state"`

	BatchID     string    `json:"batchId,omitempty"`
	RunID       string    `json:"runId,omitempty"`
	TaskID      string    `json:"taskId,omitempty"`
	ScheduledAt time.Time `json:"scheduledAt"`
	// Reason is the batch's reason, or a prefix of the task's last error.
	Reason       string            `json:"reason,omitempty"`
	Tasks        model.BatchCounts `json:"tasks,omitzero"`
	Attempts     int               `json:"attempts,omitempty"`
	IdempotentID string            `json:"idempotentId,omitempty"`
	BizNo        string            `json:"bizNo,omitempty"`
}
