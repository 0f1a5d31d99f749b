package publishing

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/streams/connections"
)

const (
	// routeLifetime is how long routes are cached.
	routeLifetime = time.Minute
	lookupTimeout = 2 * time.Second
)

// outsideBroker is the [destination] for a connection.
type outsideBroker struct {
	pool       *connections.Pool
	connection string

	// routes caches, by subject, what was learned in session. It is discarded at routesExpireAt.
	routes         map[string]*route
	session        *connections.Session
	routesExpireAt time.Time
}

// route describes how the messages on one subject are confirmed.
type route struct {
	// stream is the stream that acknowledges the messages. If it is empty, a flush confirms them.
	stream string
	// isPermitted is true once the server has accepted a message on the subject.
	isPermitted bool
	// err is the reason why the subject cannot be used. A route with an error is kept only for the current batch.
	err error
}

func (b *outsideBroker) isReachable(ctx context.Context) bool {
	_, err := b.pool.GetSession(ctx, b.connection)
	return err == nil
}

func (b *outsideBroker) publishMessages(ctx context.Context, messages []*message, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	session, err := b.pool.GetSession(ctx, b.connection)
	if err != nil {
		return err
	}
	if session != b.session || time.Now().After(b.routesExpireAt) {
		b.routes, b.session, b.routesExpireAt = map[string]*route{}, session, time.Now().Add(routeLifetime)
	}
	batch := &outsideBatch{conn: session.Conn, messages: messages, routes: map[string]*route{}}
	defer func() {
		for subject, r := range batch.routes {
			if r.err != nil {
				delete(b.routes, subject)
			}
		}
	}()
	// The batch detects denied subjects itself, because a denial must not fail the messages on other subjects.
	return session.RunOperation(ctx, func(string) bool { return false }, func(ctx context.Context) error {
		for _, m := range messages {
			if b.routes[m.Subject] == nil {
				b.routes[m.Subject] = b.lookUpRoute(ctx, m.Subject)
			}
			batch.routes[m.Subject] = b.routes[m.Subject]
		}
		if err := batch.publishMessages(ctx); err != nil {
			return fmt.Errorf("connection %q did not confirm the message: %w", b.connection, err)
		}
		return nil
	})
}

// lookUpRoute asks the server whether a stream captures subject. A reply to a message cannot tell: without a stream,
// a plain subscriber leaves it unanswered, exactly as a stream without a leader does.
func (b *outsideBroker) lookUpRoute(ctx context.Context, subject string) *route {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	r, js := new(route), b.session.JetStream
	var name string
	var stream jetstream.Stream
	sendRequest := func(apiSuffix string, send func(context.Context) error) error {
		return b.session.RunOperation(ctx, func(denied string) bool { return strings.HasSuffix(denied, apiSuffix) }, send)
	}
	err := sendRequest(".STREAM.NAMES", func(ctx context.Context) (err error) {
		name, err = js.StreamNameBySubject(ctx, subject)
		return err
	})
	// A domain that does not respond is unreachable, whereas a server that does not respond has no JetStream.
	if errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) ||
		errors.Is(err, nats.ErrNoResponders) && js.Options().Domain == "" {
		return r
	}
	if err == nil {
		err = sendRequest(".STREAM.INFO."+name, func(ctx context.Context) (err error) {
			stream, err = js.Stream(ctx, name)
			return err
		})
	}
	if err != nil {
		r.err = fmt.Errorf("look up the stream that captures %s: %w", subject, err)
	} else if !stream.CachedInfo().Config.NoAck {
		r.stream = name
	}
	return r
}
