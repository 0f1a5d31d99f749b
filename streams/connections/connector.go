package connections

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/rondo/rondo/internal/wallclock"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/internal/model"
)

const (
	reconnectDelay = time.Second
	dialTimeout    = 5 * time.Second
	// An unreachable host is detected after three pingIntervals, or after a write has blocked for writeTimeout.
	pingInterval = 5 * time.Second
	writeTimeout = 10 * time.Second
)

var errDefinitionReplaced = errors.New("closed, because its definition changed or the group is stopping on this node")

// connector keeps one definition of a connection open.
type connector struct {
	definition model.Connection
	clientName string
	logger     *slog.Logger
	stop       context.CancelFunc
	// attempted is closed when the first attempt to connect has ended. From then on, either session or err is set.
	attempted chan struct{}

	mutex   sync.Mutex
	session *Session
	err     error
}

func (c *connector) getSession(ctx context.Context) (*Session, error) {
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-c.attempted:
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.session, c.err
}

// maintainConnection runs until ctx is cancelled. The NATS client reconnects by itself, but gives up after some errors
// of the server, so it is then replaced.
func (c *connector) maintainConnection(ctx context.Context) {
	for {
		err := c.runClient(ctx)
		if ctx.Err() == nil {
			c.recordFailure(err)
		}
		if !wallclock.Sleep(ctx, reconnectDelay) {
			_ = c.setState(nil, describeError(c.definition, errDefinitionReplaced))
			return
		}
	}
}

// runClient opens a NATS client, and returns the reason for which it was closed.
func (c *connector) runClient(ctx context.Context) error {
	options, err := buildSecurityOptions(c.definition)
	if err != nil {
		return err
	}
	closed := make(chan struct{})
	recordError := func(_ *nats.Conn, err error) {
		if err != nil {
			c.recordFailure(err)
		}
	}
	conn, err := nats.Connect(c.definition.URL.Reveal(), append(options,
		nats.Name(c.clientName), nats.Timeout(dialTimeout), nats.PingInterval(pingInterval),
		nats.FlusherTimeout(writeTimeout), nats.ReconnectOnFlusherError(),
		nats.MaxReconnects(-1), nats.ReconnectWait(reconnectDelay), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectBufSize(-1), // a publish fails while the connection is down, instead of being sent late
		nats.ConnectHandler(c.startSession), nats.ReconnectHandler(c.startSession),
		nats.DisconnectErrHandler(recordError), nats.ReconnectErrHandler(recordError),
		nats.ErrorHandler(c.handleServerError), nats.ClosedHandler(func(*nats.Conn) { close(closed) }),
	)...)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, conn.Close)()
	<-closed
	return cmp.Or(conn.LastError(), nats.ErrConnectionClosed)
}

func (c *connector) startSession(conn *nats.Conn) {
	session, err := newSession(conn, c.definition)
	if err != nil {
		c.recordFailure(err)
		return
	}
	c.logger.Info("connected to an outside NATS deployment")
	_ = c.setState(session, nil)
}

func (c *connector) recordFailure(cause error) {
	err := describeError(c.definition, cause)
	if previous := c.setState(nil, err); previous == nil {
		c.logger.Warn("an outside connection is down; reconnecting", "error", err)
	}
}

// setState ends the current session with err, and returns the previous error.
func (c *connector) setState(session *Session, err error) (previous error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.session != nil {
		c.session.end(err)
	} else if c.err == nil {
		close(c.attempted)
	}
	previous, c.session, c.err = c.err, session, err
	return previous
}

// handleServerError passes a permission violation, which NATS reports asynchronously, to the operations that caused it.
func (c *connector) handleServerError(conn *nats.Conn, _ *nats.Subscription, err error) {
	if subject, isDenied := parseDeniedPublish(err); isDenied {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		if c.session != nil {
			c.session.reportDenial(subject, describeError(c.definition, err))
		}
	} else if errors.Is(err, nats.ErrPermissionViolation) {
		// Every subscription is an inbox. The client subscribes to its inbox once, so only a new client can recover.
		c.recordFailure(err)
		conn.Close()
	}
}
