package api

import (
	"encoding/json"

	"github.com/rondo/rondo/internal/model"
)

// Receipt is the response to one submission.
type Receipt struct {
	ID        string `json:"id,omitempty"`
	Duplicate bool   `json:"duplicate" doc:"True if id refers to an existing task, which has the same idempotentId or is debounced and received the payload."`
	Warning   string `json:"warning,omitempty" doc:"The reason why the task will wait, or the error of one of its scene's expressions."`
	Task      *Task  `json:"task,omitempty" doc:"The task at the end of the requested wait, in any state. Omitted once the response contains 8 MiB of tasks."`
	// Error is set, and all other fields are empty, if this entry of a bulk request was rejected.
	Error *Problem `json:"error,omitempty"`
}

// NewReceipt returns the document for r.
func NewReceipt(r model.Receipt, warning string) Receipt {
	return Receipt{ID: r.ID.String(), Duplicate: r.Duplicate, Warning: warning}
}

// BulkSubmitRequest submits several tasks of one function.
type BulkSubmitRequest struct {
	Tasks []Submission `json:"tasks"`
}

// Submission is one task of a [BulkSubmitRequest].
type Submission struct {
	Payload json.RawMessage `json:"payload,omitempty"`
	SubmitOptions
}

// UnmarshalJSON rejects unknown fields, so that a task with a misspelled delay does not run immediately.
func (r *BulkSubmitRequest) UnmarshalJSON(data []byte) error {
	type plain BulkSubmitRequest
	return UnmarshalStrict(data, (*plain)(r))
}

// BulkSubmitResponse has one receipt for each task of a [BulkSubmitRequest], in the same order.
type BulkSubmitResponse struct {
	Tasks []Receipt `json:"tasks"`
}
