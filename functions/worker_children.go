package functions

import (
	"context"
	"iter"
	"maps"
	"slices"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

// An attempt flushes its buffered children when they reach childFlushThresholdBytes. Each child counts as at least
// minChildBytes.
const childFlushThresholdBytes, minChildBytes = 256 << 10, 128

// childBuffer buffers the child tasks that an attempt has emitted. Worker.mu guards it.
type childBuffer struct {
	// payloadsByFunction contains the payloads that have not been flushed, and byteCount is their total size.
	payloadsByFunction map[string][][]byte
	byteCount          int
	// flushedCount is the number of children that have been moved to the outbox.
	flushedCount int
}

// EmitChild implements [scope.Attempt].
func (a *attempt) EmitChild(ctx context.Context, function string, payload []byte) error {
	w := a.worker
	if err := model.ValidateSize("payload", len(payload), w.client.MaxPayload()); err != nil {
		return Permanent(err)
	}
	storedCh, err := a.addChild(function, payload)
	if storedCh == nil {
		return err
	}
	select {
	case err := <-storedCh:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// addChild buffers one child. If that triggers a flush, it returns a channel that receives the result of storing the
// flushed children; otherwise the channel is nil.
func (a *attempt) addChild(function string, payload []byte) (<-chan error, error) {
	a.worker.mu.Lock()
	defer a.worker.mu.Unlock()
	if a.phase != phaseRunning {
		return nil, ErrSuperseded
	}
	if a.children == nil {
		a.children = &childBuffer{payloadsByFunction: map[string][][]byte{}}
	}
	c := a.children
	c.payloadsByFunction[function] = append(c.payloadsByFunction[function], payload)
	if c.byteCount += max(minChildBytes, len(payload)); c.byteCount < childFlushThresholdBytes {
		return nil, nil
	}
	storedCh := make(chan error, len(c.payloadsByFunction))
	a.flushChildren(storedCh)
	sendWakeup(a.worker.wakeCh)
	return storedCh, nil
}

func (a *attempt) flushChildren(storedCh chan<- error) {
	c := a.children
	for _, function := range slices.Sorted(maps.Keys(c.payloadsByFunction)) {
		chunk := &wire.ChildTaskChunk{
			FirstIndex: int64(c.flushedCount), Function: function, Payloads: c.payloadsByFunction[function],
		}
		a.worker.enqueueUpdate(a, &wire.AttemptUpdate{Children: chunk}, storedCh)
		c.flushedCount += len(chunk.Payloads)
	}
	clear(c.payloadsByFunction)
	c.byteCount = 0
}

// ListResults implements [scope.Attempt].
func (a *attempt) ListResults(ctx context.Context, function string) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		batchID := api.FormatID(a.assignment.BatchPosition.GetBatchId())
		for result, err := range a.worker.client.listResults(ctx, batchID, function) {
			if err == nil && result.ResultError != "" {
				err = Permanent(newNoResultError("task "+result.TaskID, result.ResultError))
			}
			// Skip tasks that an operator marked as done, which have no result.
			if (result.Result != nil || err != nil) && !yield(result.Result, err) {
				return
			}
		}
	}
}
