package model

import (
	"encoding/json"
	"time"
)

// Completion is the payload that a callback or a subscriber receives when a task, a batch or a run has ended.
type Completion struct {
	// Kind is "retry", "task", "callback", "batch" or "workflow". Name is the name of the scene, function, job or
	// workflow.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Outcome is the name of the terminal state.
	Outcome string    `json:"outcome"`
	Time    time.Time `json:"time"`
	TaskID  string    `json:"taskId,omitempty"`
	BatchID string    `json:"batchId,omitempty"`
	RunID   string    `json:"runId,omitempty"`
	// ScheduledAt is set only for a batch or a run.
	ScheduledAt time.Time `json:"scheduledAt,omitzero"`

	BizNo        string `json:"bizNo,omitempty"`
	IdempotentID string `json:"idempotentId,omitempty"`
	Attempts     int    `json:"attempts"`
	// Error is the error of a task's last attempt, or of the preceding attempt if the task succeeded. For a batch or a
	// run, it is [Batch.Reason].
	Error string      `json:"error,omitempty"`
	Tasks BatchCounts `json:"tasks,omitzero"`

	Args   json.RawMessage `json:"args,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	// ResultError is [Task.ResultError].
	ResultError string `json:"resultError,omitempty"`
}

// BatchCounts holds the number of tasks in a batch, in total and by terminal state.
type BatchCounts struct {
	Total     int `json:"total"`
	Succeeded int `json:"succeeded"`
	Dead      int `json:"dead"`
	Cancelled int `json:"cancelled"`
}

// CountLive returns the number of tasks that have not ended.
func (c BatchCounts) CountLive() int { return c.Total - c.Succeeded - c.Dead - c.Cancelled }

// Counts returns the task counts of b.
func (b *Batch) Counts() BatchCounts {
	return BatchCounts{Total: b.Tasks, Succeeded: b.Succeeded, Dead: b.Dead, Cancelled: b.Cancelled}
}
