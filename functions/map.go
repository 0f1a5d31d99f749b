package functions

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/invocation/scope"
)

// Map starts each batch with one task. Any task of the batch can add child tasks to it with [Function.Emit].
func Map() JobOption { return jobOption(func(s *model.JobSpec) { s.Mode = model.ModeMap }) }

// Returning is a [Function] with the result type Out and any input type.
type Returning[Out any] interface {
	Name() string
	getZeroResult() Out
}

func (f *Function[In, Out]) getZeroResult() (out Out) { return out }

// MapReduce returns a copy of job that runs as a [Map] followed by one reducer task. After all other tasks have
// succeeded, reducer runs with the job's input and reads their results with [Function.Results]. The reducer's result is
// the result of the batch.
func MapReduce[In, Mapped, Out any](job *Job[In, Mapped], reducer Returning[Out]) *Job[In, Out] {
	reduced := Job[In, Out](*job)
	reduced.entry.Mode, reduced.entry.Reduce = model.ModeMapReduce, reducer.Name()
	return &reduced
}

// Emit adds a child task of the function to the running task's batch. ctx must be the context of a handler whose job is
// a [Map]; otherwise Emit returns an error.
//
// The children of an attempt are created only if the attempt succeeds, so a retry emits all of them again. Children are
// uploaded in chunks, and Emit blocks until each full chunk is stored, so a handler can emit any number of them with
// bounded memory. An input over [Client.MaxPayload] returns [ErrTooLarge], marked as [Permanent].
func (f *Function[In, Out]) Emit(ctx context.Context, in In) error {
	attempt := scope.FromContext(ctx)
	if attempt == nil {
		return errors.New("Emit requires a handler's context")
	}
	if _, assignment := attempt.GetAssignment(); !assignment.BatchPosition.GetCanEmit() {
		return Permanent(model.Invalid.Errorf("only a task of a job in mode map or map-reduce can emit; a reducer cannot"))
	}
	if ctx.Err() != nil {
		return context.Cause(ctx) // Emit would not wait for uploads, so the buffer would grow without bound
	}
	payload, err := encodeJSON("payload", in)
	if err = cmp.Or(err, model.ValidateName("function", f.Name())); err != nil {
		return Permanent(err)
	}
	return attempt.EmitChild(ctx, f.Name(), payload)
}

// Results iterates over the results of the function's tasks in the running task's batch. It is typically called by the
// reducer of a [MapReduce] job. Results are fetched in pages and yielded in task creation order. The iteration stops
// after the first error.
func (f *Function[In, Out]) Results(ctx context.Context) iter.Seq2[Out, error] {
	return func(yield func(Out, error) bool) {
		attempt := scope.FromContext(ctx)
		if attempt == nil || TaskInfo(ctx).BatchID == "" {
			yield(f.getZeroResult(), Permanent(errors.New("Results requires the context of a task in a batch")))
			return
		}
		for document, err := range attempt.ListResults(ctx, f.Name()) {
			var result Out
			if err == nil {
				result, err = decodeJSON[Out]("result", document)
				err = Permanent(err)
			}
			if !yield(result, err) || err != nil {
				return
			}
		}
	}
}
