// Package functionstest supports testing handlers, in isolation with [NewAttempt] or, if they wait, with [Start], or
// against a real in-process node with [Connect] and [Run].
package functionstest

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/invocation/scope"
	"github.com/rondo/rondo/streams/wire"
)

// Attempt is a fake attempt for unit tests. Pass [Attempt.Context] to a handler, then inspect the logs, progress,
// checkpoint and children that the handler recorded. It requires no node or worker.
type Attempt struct {
	t    testing.TB
	info functions.Info
	// initialCheckpoint is the checkpoint from the previous attempt, which functions.Checkpoint returns.
	initialCheckpoint []byte
	steps             *attemptSteps

	mu         sync.Mutex
	logs       []string
	progress   model.Progress
	checkpoint []byte
	// children and results are keyed by function name.
	children, results map[string][]json.RawMessage
}

// NewAttempt returns an attempt in whose context [functions.TaskInfo] returns info. TaskID defaults to "1", Attempt to
// 1, and ScheduledAt to the current time. It fails t if TaskID, BatchID or RunID is not a valid ID.
func NewAttempt(t testing.TB, info functions.Info) *Attempt {
	t.Helper()
	info.TaskID, info.Attempt = cmp.Or(info.TaskID, "1"), cmp.Or(info.Attempt, 1)
	info.ScheduledAt = cmp.Or(info.ScheduledAt, time.Now())
	_, taskErr := model.ParseTaskID(info.TaskID)
	_, batchErr := model.ParseBatchID(cmp.Or(info.BatchID, "1"))
	_, runErr := model.ParseRunID(cmp.Or(info.RunID, "1"))
	if err := cmp.Or(taskErr, batchErr, runErr); err != nil {
		t.Fatal(err)
	}
	a := &Attempt{t: t, info: info, children: map[string][]json.RawMessage{}, results: map[string][]json.RawMessage{}}
	a.steps = newAttemptSteps(a, &memoryJournal{now: model.FromTime(info.ScheduledAt)})
	return a
}

// Context returns the context to pass to the handler. It is cancelled when the test finishes.
func (a *Attempt) Context() context.Context {
	return scope.NewContext(a.steps.ctx, attemptRecorder{a})
}

// Next returns the next attempt of the same task. It starts with this attempt's last checkpoint and its succeeded
// steps, and with no logs, progress or children.
func (a *Attempt) Next() *Attempt {
	a.steps.journal.appendEntry(&model.JournalEntry{Kind: model.EntryAttemptFailed, Attempt: a.info.Attempt})
	return a.createNext()
}

func (a *Attempt) createNext() *Attempt {
	a.mu.Lock()
	defer a.mu.Unlock()
	next := &Attempt{t: a.t, info: a.info, initialCheckpoint: a.checkpoint, checkpoint: a.checkpoint}
	next.children, next.results = map[string][]json.RawMessage{}, maps.Clone(a.results)
	next.info.Attempt++
	next.steps = newAttemptSteps(next, a.steps.journal)
	return next
}

// Logs returns the lines that the handler wrote to [functions.Log], each as the message followed by key=value pairs.
func (a *Attempt) Logs() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.logs)
}

// Progress returns the values that the handler last passed to [functions.Progress].
func (a *Attempt) Progress() (percent int, note string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.progress.Percent, a.progress.Note
}

// Checkpoint returns the JSON of the last checkpoint that this or an earlier attempt saved, or nil if there is none.
func (a *Attempt) Checkpoint() json.RawMessage {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.checkpoint
}

// attemptRecorder implements [scope.Attempt]. It is a separate type so that those methods are not part of the API of
// [Attempt].
type attemptRecorder struct{ attempt *Attempt }

func (r attemptRecorder) GetAssignment() (string, *wire.TaskAssignment) {
	info := r.attempt.info
	taskID, _ := model.ParseTaskID(info.TaskID)
	batchID, _ := model.ParseBatchID(info.BatchID)
	runID, _ := model.ParseRunID(info.RunID)
	var origin []byte
	if info.Origin != nil {
		origin, _ = model.EncodeJSON(info.Origin) // cannot fail: it has only strings and numbers
	}
	return info.Function, &wire.TaskAssignment{
		Id: int64(taskID), Attempt: int64(info.Attempt), IsLastAttempt: info.LastAttempt,
		Checkpoint:  r.attempt.initialCheckpoint,
		ScheduledAt: int64(model.FromTime(info.ScheduledAt)), IdempotentId: info.IdempotentID, BizNo: info.BizNo,
		Key: info.Key, Origin: origin, Depth: int32(info.Depth),
		Step: &wire.WorkflowStep{Workflow: info.Workflow, RunId: int64(runID), Name: info.Step},
		BatchPosition: &wire.BatchPosition{
			Job: info.Job, BatchId: int64(batchID), Index: int32(info.ShardIndex), Total: int32(info.ShardTotal),
			CanEmit: info.Emits,
		},
	}
}

func (r attemptRecorder) AppendLog(_ time.Time, _ int, text string) {
	r.attempt.mu.Lock()
	defer r.attempt.mu.Unlock()
	r.attempt.logs = append(r.attempt.logs, text)
}

func (r attemptRecorder) SetProgress(percent int, note string) {
	r.attempt.mu.Lock()
	defer r.attempt.mu.Unlock()
	r.attempt.progress = model.Progress{Percent: percent, Note: note}
}

func (r attemptRecorder) SaveCheckpoint(_ context.Context, state []byte) error {
	if err := model.ValidateSize("checkpoint", len(state), model.DefaultMaxPayloadBytes); err != nil {
		return err
	}
	r.attempt.mu.Lock()
	defer r.attempt.mu.Unlock()
	r.attempt.checkpoint = state
	return nil
}

// Verdict describes how a worker treats a handler's error. It is the zero value for nil and for an ordinary error.
// Permanent is true for [functions.Permanent], and Snoozed for [functions.Snooze] and [functions.Throttled].
type Verdict struct {
	Permanent bool
	Snoozed   bool
	// Delay is the delay from [functions.RetryAfter], [functions.Snooze] or [functions.Throttled].
	Delay time.Duration
}

// Judge classifies a handler's error in the same way as a worker.
func Judge(err error) Verdict {
	outcome, delay := scope.ClassifyError(err)
	verdict := Verdict{Permanent: outcome == model.OutcomePermanent, Snoozed: outcome == model.OutcomeSnoozed}
	if delay != nil {
		verdict.Delay = *delay
	}
	return verdict
}
