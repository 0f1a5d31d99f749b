package service

import (
	"context"
	"time"

	"github.com/rondo/rondo/controlplane/internal/driver"
	"github.com/rondo/rondo/internal/model"
)

// MaxWaitDuration limits one wait for a task or a batch. To wait longer, a client repeats the request.
const MaxWaitDuration = time.Minute

var errGroupStopped = model.Unavailable.Errorf("the node is stopping, or the group is moving to another node")

// waitForCompletion returns the result of read when the task or batch id is complete or wait has elapsed. If convert is
// not nil, it builds the result from the watcher's notification, which avoids a second read.
func waitForCompletion[ID comparable, T, View any](
	ctx context.Context, g *Group, watchers *driver.Watchers[ID, T], id ID, wait time.Duration,
	convert func(*T) View, read func(context.Context) (v View, isComplete bool, err error),
) (zero View, _ error) {
	readCtx, cancel := withDelayedCancel(ctx)
	defer cancel()
	if wait > 0 {
		// The watch starts before the read, so that a completion between the two is not missed.
		ended, stop := watchers.Watch(id)
		defer stop()
		if v, isComplete, err := read(readCtx); err != nil || isComplete {
			return v, err
		}
		select {
		case <-ctx.Done():
			return zero, ctx.Err()
		case <-watchRevocation(ctx):
			return zero, errRevoked
		case <-g.driver.Done():
			return zero, errGroupStopped
		case completed, ok := <-ended:
			if ok && convert != nil {
				return convert(&completed), nil
			}
		case <-time.After(min(wait, MaxWaitDuration)):
		}
	}
	v, _, err := read(readCtx)
	return v, err
}

// returnUnchanged is the convert argument of [waitForCompletion] for a caller that needs no conversion.
func returnUnchanged[T any](value *T) *T { return value }

// withDelayedCancel returns a context that is cancelled one second after ctx, for a short read. The delay keeps the
// read from failing just because the node is stopping. The cancellation keeps thousands of queued reads from blocking
// the shutdown.
func withDelayedCancel(ctx context.Context) (readCtx context.Context, cancel func()) {
	readCtx, cancelRead := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, cancelRead) })
	return readCtx, func() {
		stop()
		cancelRead()
	}
}
