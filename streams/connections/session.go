package connections

import (
	"context"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/model"
)

// Session is one uninterrupted period of a connection. Messages in flight may be lost when it ends. Its users share
// Conn, and must not close it.
type Session struct {
	Conn *nats.Conn
	// JetStream uses the connection's domain.
	JetStream jetstream.JetStream
	// Definition contains secrets.
	Definition model.Connection

	ctx        context.Context
	end        context.CancelCauseFunc
	operations sync.Map // the set of *operation in progress
}

// operation is a use of a session that a permission violation can cancel.
type operation struct {
	usesSubject func(subject string) bool
	cancel      context.CancelCauseFunc
}

func newSession(conn *nats.Conn, definition model.Connection) (s *Session, err error) {
	s = &Session{Conn: conn, Definition: definition}
	if definition.Domain == "" {
		s.JetStream, err = jetstream.New(conn)
	} else {
		s.JetStream, err = jetstream.NewWithDomain(conn, definition.Domain)
	}
	s.ctx, s.end = context.WithCancelCause(context.Background())
	return s, err
}

// RunOperation calls run with a context that is also cancelled when the session ends, and when the server denies a
// publish to a subject for which usesSubject is true. If run then fails, the error is that cause and not a timeout.
func (s *Session) RunOperation(
	ctx context.Context, usesSubject func(subject string) bool, run func(context.Context) error,
) error {
	operationCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.ctx, func() { cancel(context.Cause(s.ctx)) })()
	current := &operation{usesSubject, cancel}
	s.operations.Store(current, nil)
	defer s.operations.Delete(current)
	err := run(operationCtx)
	if err != nil && ctx.Err() == nil && operationCtx.Err() != nil {
		return context.Cause(operationCtx)
	}
	return err
}

func (s *Session) reportDenial(subject string, err error) {
	for key := range s.operations.Range {
		if current := key.(*operation); current.usesSubject(subject) {
			current.cancel(err)
		}
	}
}
