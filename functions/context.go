package functions

import (
	"context"
	"errors"
	"time"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/invocation/scope"
)

// Info describes the attempt that a handler is running. See [TaskInfo].
type Info struct {
	TaskID   string
	Function string
	// Attempt is the attempt number. It starts at 1 and only increases, so it can serve as a fencing token against an
	// earlier attempt that is still writing.
	Attempt int
	// LastAttempt is true if a failure of this attempt makes the task dead.
	LastAttempt bool
	// ScheduledAt is the time at which the first attempt was due. For a job's task, it is the scheduled time of the
	// firing, regardless of when the task runs.
	ScheduledAt  time.Time
	IdempotentID string
	BizNo        string
	// Key is the task's flow-control key. See [Key].
	Key string

	// Job and BatchID are empty unless a job created the task.
	Job, BatchID string
	// ShardIndex is in the range 0 to ShardTotal-1. A task that is not sharded has ShardIndex 0 and ShardTotal 1.
	ShardIndex, ShardTotal int
	// Emits is true if the handler may call [Function.Emit].
	Emits bool

	// Workflow, RunID and Step are empty unless the task belongs to a workflow step.
	Workflow, RunID, Step string

	// Origin is nil unless a trigger created the task.
	Origin *MessageOrigin
	// Depth is the Rondo-Depth header of the message that caused the task. A handler that publishes a message itself
	// sets that header to Depth+1, so that a loop of triggers is stopped.
	Depth int
}

// MessageOrigin describes the NATS messages from which a trigger created a task. If its Batch is true, the payload is
// an array with an element for each of its Messages. Otherwise there is one message.
type MessageOrigin = model.MessageOrigin

// MessageInfo has the subject and the headers of a message. Its Encoding tells how the payload represents the body:
// "json" (unchanged), "text" (a string), "base64" (a string that decodes into a []byte) or "empty" (null).
type MessageInfo = model.MessageInfo

// TaskInfo returns the description of the running attempt, or the zero Info if ctx is not a handler's context.
func TaskInfo(ctx context.Context) Info {
	attempt := scope.FromContext(ctx)
	if attempt == nil {
		return Info{}
	}
	function, assignment := attempt.GetAssignment()
	position, step := assignment.BatchPosition, assignment.Step
	return Info{
		TaskID:       model.TaskID(assignment.Id).String(),
		Function:     function,
		Attempt:      int(assignment.Attempt),
		LastAttempt:  assignment.IsLastAttempt,
		ScheduledAt:  model.Time(assignment.ScheduledAt).ToTime(),
		IdempotentID: assignment.IdempotentId,
		BizNo:        assignment.BizNo,
		Key:          assignment.Key,
		Job:          position.GetJob(),
		BatchID:      api.FormatID(position.GetBatchId()),
		ShardIndex:   int(position.GetIndex()),
		ShardTotal:   max(1, int(position.GetTotal())),
		Emits:        position.GetCanEmit(),
		Workflow:     step.GetWorkflow(),
		RunID:        api.FormatID(step.GetRunId()),
		Step:         step.GetName(),
		Origin:       model.ParseMessageOrigin(assignment.Origin),
		Depth:        int(assignment.Depth),
	}
}

// Progress records the handler's progress, which [Task.Status] returns. percent is clamped to the range 0 to 100.
// Progress does not wait for the node and only the latest value is stored, so frequent calls are cheap. It has no
// effect if ctx is not a handler's context.
func Progress(ctx context.Context, percent int, note string) {
	if attempt := scope.FromContext(ctx); attempt != nil {
		attempt.SetProgress(max(0, min(percent, 100)), model.SanitizeText(note))
	}
}

// SaveCheckpoint stores state as JSON for the task's next attempt, which reads it with [Checkpoint]. It returns after
// the checkpoint is on disk. ctx must be a handler's context.
//
// It returns [ErrSuperseded] if this attempt is no longer the task's current attempt, and [ErrTooLarge] if the JSON
// exceeds [Client.MaxPayload].
func SaveCheckpoint[T any](ctx context.Context, state T) error {
	attempt := scope.FromContext(ctx)
	if attempt == nil {
		return errors.New("SaveCheckpoint requires a handler's context")
	}
	document, err := encodeJSON("checkpoint", state)
	if err != nil {
		return err
	}
	return attempt.SaveCheckpoint(ctx, document)
}

// Checkpoint returns the last state that an earlier attempt of the task passed to [SaveCheckpoint], or the zero value
// if there is none. It returns [ErrInvalid] if the stored JSON does not decode as T.
func Checkpoint[T any](ctx context.Context) (state T, err error) {
	if attempt := scope.FromContext(ctx); attempt != nil {
		_, assignment := attempt.GetAssignment()
		return decodeJSON[T]("checkpoint", assignment.Checkpoint)
	}
	return state, nil
}
