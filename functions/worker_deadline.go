package functions

import (
	"context"
	"time"
)

// sharedDeadlines provides the timeout contexts for the attempts of one claim. Attempts that start within the same
// millisecond share one context, because creating a timer costs more than running a fast handler.
type sharedDeadlines struct {
	latestCtx      context.Context
	latestDeadline time.Time
	cancelFuncs    []context.CancelFunc
}

// withDeadline returns a child of parent that times out at deadline or up to 1 ms later. deadline must not decrease
// between calls.
func (d *sharedDeadlines) withDeadline(parent context.Context, deadline time.Time) context.Context {
	if deadline.After(d.latestDeadline) {
		var cancel context.CancelFunc
		d.latestDeadline = deadline.Add(time.Millisecond)
		d.latestCtx, cancel = context.WithDeadlineCause(parent, d.latestDeadline, ErrTimedOut)
		d.cancelFuncs = append(d.cancelFuncs, cancel)
	}
	return d.latestCtx
}

func (d *sharedDeadlines) releaseTimers() {
	for _, cancel := range d.cancelFuncs {
		cancel()
	}
}
