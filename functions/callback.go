package functions

import (
	"encoding/json"
	"time"

	"github.com/rondo/rondo/internal/model"
)

// Ended is the input of a callback or a subscription. It describes a task, batch or workflow run that reached a
// terminal state. In is the input type of that task, batch or run.
type Ended[In any] struct {
	// Kind is "retry", "task", "callback", "batch" or "workflow". Name is the name of the scene, function, job or
	// workflow.
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Outcome is the terminal state. For a batch it can also be "failed" or "skipped".
	Outcome State     `json:"outcome"`
	Time    time.Time `json:"time"`
	TaskID  string    `json:"taskId"`
	BatchID string    `json:"batchId"`
	RunID   string    `json:"runId"`
	// ScheduledAt is the scheduled time of a batch or a run.
	ScheduledAt time.Time `json:"scheduledAt"`

	Args         In     `json:"args"`
	BizNo        string `json:"bizNo"`
	IdempotentID string `json:"idempotentId"`
	// Attempts is the number of attempts that workers ran. It excludes a scene's in-process attempts.
	Attempts int `json:"attempts"`
	// Error is the error of a task's last attempt or, if that attempt succeeded, of the previous one. For a batch it is
	// [BatchStatus.Reason].
	Error  string          `json:"error"`
	Result json.RawMessage `json:"result"`
	// ResultError is the reason why a succeeded task has no Result. See [OmitResult].
	ResultError string `json:"resultError"`
}

// DefineCallback defines a function for use as the [Callback] of scenes and functions with the input type In. The
// callback's settings and retries are independent of theirs.
func DefineCallback[In any](name string, settings ...Setting) NoResult[Ended[In]] {
	return DefineNoResult[Ended[In]](name, settings...)
}

// Callback sets the function that receives an [Ended] when a task succeeds or becomes dead. As a [JobOption], it
// applies to each batch that succeeds or fails. By default there is no callback.
//
// The callback task is created in the transaction that stores the terminal state, so exactly one is created.
func Callback(function string) Setting {
	return Setting{func(s *model.Settings) { s.Callback = &function }}
}

// Webhook is like [Callback], but sends the [Ended] to a channel that an admin created with `rondo channel set`.
func Webhook(channel string) Setting { return Callback(model.ChannelPrefix + channel) }

// Events publishes an event for every terminal state of the function's directly submitted tasks. By default, only a
// dead task publishes an event. See [DefineSubscription].
func Events() Setting { return Setting{func(s *model.Settings) { s.Events = new(true) }} }

// DefineSubscription defines a function that receives an [Ended] for each event that matches one of patterns. A pattern
// has the form kind.name.state, in which * matches any value, for example "retry.notify.*". If the matching events have
// different input types, use [json.RawMessage] for In.
//
// The subscription is durable. After a worker first registers it, each matching event creates a task in the transaction
// that stores the terminal state, even while no worker is connected. Each task runs on one of the subscription's
// workers. To remove the subscription, run `rondo function delete`.
func DefineSubscription[In any](name string, patterns []string, settings ...Setting) NoResult[Ended[In]] {
	f := DefineCallback[In](name, settings...)
	f.declaration.Subscribe = append([]string{}, patterns...)
	return f
}
