package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/rondo/rondo/internal/model"
)

// Task is the JSON document for a task. [NewTask] converts a [model.Task] to it, and [Task.IterateAttributes] uses the
// label tags.
type Task struct {
	ID       string `json:"id"`
	Function string `json:"function"`
	Kind     string `json:"kind" enum:"task,retry,callback,subscription,alert,publication,signal"`
	State    string `json:"state" enum:"scheduled,ready,running,retrying,waiting,suspended,succeeded,dead,cancelled,expired"`
	Attempt  int    `json:"attempt" doc:"The number of the running attempt, or of the last attempt if none is running."`

	Payload      json.RawMessage `json:"payload"`
	Result       json.RawMessage `json:"result"`
	ResultError  string          `json:"resultError,omitempty" doc:"The reason why a succeeded task has no result."`
	Error        string          `json:"error,omitempty" doc:"The error of the last attempt that ended."`
	Progress     *model.Progress `json:"progress,omitempty"`
	IdempotentID string          `json:"idempotentId,omitempty" label:"Idempotent id"`
	BizNo        string          `json:"bizNo,omitempty" label:"Biz no"`
	Key          string          `json:"key,omitempty" label:"Key"`
	Priority     int             `json:"priority,omitempty" label:"Priority"`
	RoutingKey   string          `json:"routingKey,omitempty" label:"Routing key"`
	TraceParent  string          `json:"traceparent,omitempty" label:"Traceparent" doc:"The W3C trace context of the submit request."`
	BatchID      string          `json:"batchId,omitempty"`
	ParentID     string          `json:"parentId,omitempty" doc:"The id of the task that invoked this task, or of the map task that emitted it."`
	Shard        *int            `json:"shard,omitempty" doc:"The zero-based index of the task in its batch."`

	Job         string      `json:"job,omitempty" doc:"The job of the task's batch. Omitted in listings."`
	RunID       string      `json:"runId,omitempty" doc:"The workflow run of which the task or its batch is a step. For a batch, omitted in listings."`
	Step        string      `json:"step,omitempty" label:"Workflow step" doc:"The function step of that run which has created the task."`
	HasChildren bool        `json:"hasChildren,omitempty" doc:"True if the filter parent may find tasks. For a map task, omitted in listings."`
	CallbackID  string      `json:"callbackId,omitempty" doc:"The callback task that the task's most recent end has created."`
	About       *TaskSource `json:"about,omitempty" doc:"In a callback, a subscription or a publication, what has ended."`
	CancelledBy string      `json:"cancelledBy,omitempty" label:"Cancelled by" doc:"The token that has cancelled the task. For a task that was cancelled with its batch, run or parent, that one and its reason."`

	Origin *model.MessageOrigin `json:"origin,omitempty" doc:"The messages from which a trigger created the task."`
	Depth  int                  `json:"depth,omitempty" label:"Depth" doc:"The Rondo-Depth of the message that caused the task."`

	HasJournal       bool     `json:"hasJournal,omitempty" doc:"True if the task has recorded steps or signals."`
	AwaitedSignals   []string `json:"awaitedSignals,omitempty" doc:"In the state waiting, the signals that resume the task."`
	AwaitsChildren   bool     `json:"awaitsChildren,omitempty" doc:"In the state waiting, true if the end of children resumes the task."`
	HasCompensations bool     `json:"hasCompensations,omitempty" doc:"True if a cancellation or a permanent failure runs compensations first."`
	CompensatingTo   string   `json:"compensatingTo,omitempty" enum:"dead,cancelled" doc:"The state in which the task ends once its compensations have succeeded. Set from their start until then."`

	CreatedAt   time.Time `json:"createdAt"`
	ScheduledAt time.Time `json:"scheduledAt" doc:"When the first attempt was due."`
	DueAt       time.Time `json:"dueAt,omitzero" doc:"When the next attempt is due. Omitted if only a signal or a child can resume the task."`
	ExpiresAt   time.Time `json:"expiresAt,omitzero"`
	EndedAt     time.Time `json:"endedAt,omitzero"`

	Attempts []Attempt `json:"attempts,omitempty" doc:"About the 100 most recent attempts. Omitted in listings."`
}

// NewTask returns the document for t, without its attempts. attemptNumber is the number of the running attempt, or of
// the last attempt if none is running.
func NewTask(t *model.Task, attemptNumber int) Task {
	document := Task{
		ID:           t.ID.String(),
		Function:     t.Function,
		State:        t.State.String(),
		Attempt:      attemptNumber,
		Error:        t.LastAttempt.Error,
		IdempotentID: t.IdempotentID,
		Kind:         t.Kind.String(),
		BizNo:        t.BizNo,
		Key:          t.FlowKey,
		Priority:     t.Priority,
		RoutingKey:   t.RoutingKey,
		BatchID:      FormatID(t.Batch),
		TraceParent:  strings.Split(t.Trace, " ")[0],
		ParentID:     FormatID(t.Parent),
		Origin:       model.ParseMessageOrigin(t.Origin),
		Depth:        t.Depth,
		CallbackID:   FormatID(t.Callback),
		About:        findTaskSource(t),
		CreatedAt:    t.CreatedAt.ToTime(),
		ScheduledAt:  t.ScheduledAt.ToTime(),
		ExpiresAt:    t.ExpiresAt.ToTime(),
		EndedAt:      t.EndedAt.ToTime(),
	}
	if t.Batch != 0 {
		document.Shard = &t.Shard
	}
	if step := t.WorkflowStep; step != nil {
		document.RunID, document.Step = step.Run.String(), step.Name
	}
	if t.State == model.Cancelled || t.GetJournal().EndState == model.Cancelled {
		document.CancelledBy = t.CancelledBy
	}
	if len(t.Payload) > 0 {
		document.Payload = t.Payload
	}
	if document.ResultError = t.ResultError(); document.ResultError != "" {
		document.Error = ""
	}
	if len(t.Result) > 0 {
		document.Result = t.Result
	}
	if t.State.IsQueued() && t.State != model.Running && t.NextStartTime() < model.NoDeadline {
		document.DueAt = t.NextStartTime().ToTime()
	}
	if t.Progress != (model.Progress{}) {
		document.Progress = new(t.Progress)
	}
	if j := t.Journal; j != nil {
		document.HasJournal, document.HasCompensations, document.HasChildren = j.Length > 0, j.HasCompensations, j.HasChildren
		if t.State == model.Waiting {
			document.AwaitedSignals, document.AwaitsChildren = j.AwaitedSignals, j.AwaitedChildCount > 0
		}
		if t.State != model.Succeeded { // mark-done abandons the compensations
			document.CompensatingTo = j.EndState.String()
		}
	}
	return document
}

// IsCompensating reports whether the task is live only to run its compensations.
func (t Task) IsCompensating() bool { return t.CompensatingTo != "" && !t.IsTerminal() }

// DescribeWait returns what a task in the state waiting waits for, such as "signal approval". It is empty in any other
// state.
func (t Task) DescribeWait() string {
	var causes []string
	if len(t.AwaitedSignals) > 0 {
		causes = append(causes, "signal "+model.QuoteNames(t.AwaitedSignals, " or "))
	}
	if t.AwaitsChildren {
		causes = append(causes, "children")
	}
	if len(causes) == 0 && t.State == model.Waiting.String() {
		return "a timer"
	}
	return strings.Join(causes, ", ")
}

// SummarizeOutcome returns the text for t in a listing: what it waits for, its error or its result.
func (t Task) SummarizeOutcome() string {
	if wait := t.DescribeWait(); wait != "" {
		return "waits for " + wait
	}
	return cmp.Or(t.Error, t.ResultError, strings.TrimPrefix(string(t.Result), "null"))
}

// ListNotableAttempts returns t.Attempts without those that ended in a wait, and the number of those.
// A task has one of them for each wait, and its steps describe them better.
func (t Task) ListNotableAttempts() (attempts []Attempt, omittedCount int) {
	attempts = slices.DeleteFunc(slices.Clone(t.Attempts), func(a Attempt) bool {
		return a.Outcome == model.OutcomeWaiting.String()
	})
	return attempts, len(t.Attempts) - len(attempts)
}

// IsTerminal reports whether the task is in a terminal state.
func (t Task) IsTerminal() bool { return !t.EndedAt.IsZero() }

// CheckSucceeded returns nil if the task has succeeded, and otherwise an error with its state and last error.
func (t Task) CheckSucceeded() error { return checkSucceeded("task", t.ID, t.State, t.Error) }

// Attempt is one execution of a task. Outcome is empty while the attempt is running.
type Attempt struct {
	Number    int       `json:"number"`
	Worker    string    `json:"worker"`
	Version   string    `json:"version,omitempty" doc:"The version of the worker."`
	StartedAt time.Time `json:"startedAt"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	Outcome   string    `json:"outcome,omitempty"`
	Error     string    `json:"error,omitempty"`
}

// MarkDoneRequest is the optional body of the action mark-done.
type MarkDoneRequest struct {
	Result json.RawMessage `json:"result,omitempty" doc:"The task's result, which callbacks and later steps receive."`
}

// UnmarshalJSON rejects unknown fields.
func (r *MarkDoneRequest) UnmarshalJSON(data []byte) error {
	type plain MarkDoneRequest
	return UnmarshalStrict(data, (*plain)(r))
}

// IterateAttributes yields the label and the value of each field of t that has a label tag and is set.
// The CLI and the console display these fields without further formatting.
func (t Task) IterateAttributes() iter.Seq2[string, string] {
	return func(yield func(label, value string) bool) {
		for field, value := range reflect.ValueOf(t).Fields() {
			label := field.Tag.Get("label")
			if label != "" && !value.IsZero() && !yield(label, fmt.Sprint(value)) {
				return
			}
		}
	}
}
