package functions

import (
	"context"

	"github.com/rondo/rondo/internal/model"
)

var (
	errClientClosed = model.Unavailable.Errorf("the client is closed")
	errDisconnected = model.Unavailable.Errorf("the connection to the node is down")
)

// session is a period during which the connection is open and the group has the same owner. Ending a session cancels
// its requests, so that they do not wait for replies that cannot arrive.
type session struct {
	ctx    context.Context
	cancel context.CancelFunc
	// replaced is closed when the next session begins.
	replaced chan struct{}
}

func (c *connection) beginSession() {
	next := &session{replaced: make(chan struct{})}
	next.ctx, next.cancel = context.WithCancel(c.lifetime)
	c.unresponsiveSince.Store(nil)
	if previous := c.session.Swap(next); previous != nil {
		previous.cancel()
		close(previous.replaced)
	}
}

func (c *connection) isDisconnected() bool { return c.session.Load().ctx.Err() != nil }

// waitForSession blocks until the connection is open, and returns the context of the current session.
func (c *connection) waitForSession(ctx context.Context) (context.Context, error) {
	for {
		s := c.session.Load()
		if s.ctx.Err() == nil {
			return s.ctx, nil
		}
		select {
		case <-s.replaced:
		case <-c.lifetime.Done():
			return nil, errClientClosed
		case <-ctx.Done():
			return nil, errDisconnected
		}
	}
}
