package oracle

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// minSuspiciousDuration is the time after which a failed call suggests that the network has dropped the connection.
const minSuspiciousDuration = time.Second

// session is one caller's use of a connection. Its methods return when their context ends or their timeout expires.
//
// The driver alone cannot guarantee that. It has no timeout for connect, commit, rollback and close, and after a
// statement has timed out, the client library spends another timeout on its cleanup. Each call therefore runs in a
// goroutine of its own, which the session can abandon.
type session struct {
	pool      *sessionPool
	heldSlots []chan struct{}
	timeout   time.Duration

	// While abandonedCall is set, its goroutine owns conn, tx and rows.
	conn *sql.Conn
	tx   *sql.Tx
	rows *sql.Rows

	// abandonedCall receives the result of a call for which the session has stopped waiting. That call was started with
	// abandonedDeadline.
	abandonedCall     <-chan error
	abandonedDeadline time.Time
	// isBroken is true if the state of the connection is unknown.
	isBroken bool
}

// callContext passes a timeout to the driver, which reads Deadline before each round trip and makes it the timeout of
// that round trip. Deadline advances with the clock, because all fetches of a query share one context.
type callContext struct {
	context.Context // is never cancelled, because database/sql would then use the connection concurrently
	callerDeadline  time.Time
	timeout         time.Duration
}

func (s *session) newCallContext(ctx context.Context) callContext {
	callerDeadline, _ := ctx.Deadline()
	return callContext{context.WithoutCancel(ctx), callerDeadline, s.timeout}
}

func (c callContext) Deadline() (time.Time, bool) {
	deadline := time.Now().Add(c.timeout)
	if !c.callerDeadline.IsZero() && c.callerDeadline.Before(deadline) {
		return c.callerDeadline, true
	}
	return deadline, true
}

var errSessionUnusable = errors.New("an earlier call on the connection has failed")

// callDriver runs call in a goroutine, and waits for it until ctx ends or s.timeout expires.
// call may outlive callDriver, so the caller must not read what call writes unless the result is nil.
func (s *session) callDriver(ctx context.Context, call func(context.Context) error) (err error) {
	if s.abandonedCall != nil || s.isBroken {
		return errSessionUnusable
	} else if err := ctx.Err(); err != nil {
		return err
	}
	callCtx, startedAt, result := s.newCallContext(ctx), time.Now(), make(chan error, 1)
	deadline, _ := callCtx.Deadline()
	go func() { result <- convertPanic(func() error { return call(callCtx) }) }()
	timer := time.NewTimer(s.timeout)
	defer timer.Stop()
	select {
	case err = <-result:
		s.isBroken = !isConnectionReusable(err)
	case <-ctx.Done():
		s.abandonedCall, s.abandonedDeadline, err = result, deadline, ctx.Err()
	case <-timer.C:
		s.abandonedCall, s.abandonedDeadline = result, deadline
		err = fmt.Errorf("the database did not respond within %s (see call_timeout): %w",
			s.timeout, context.DeadlineExceeded)
	}
	// A firewall drops idle connections too, and each of them would cost another timeout.
	if !isConnectionReusable(err) && !errors.Is(err, context.Canceled) && time.Since(startedAt) >= minSuspiciousDuration {
		s.pool.discardIdle()
	}
	return err
}

// convertPanic returns the result of call, or its panic as an error. The driver panics on some closed connections.
func convertPanic(call func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("the Oracle driver panicked: %v", value)
		}
	}()
	return call()
}

func (s *session) connect(ctx context.Context) error {
	// The caller's deadline is omitted, so that a connection that opens too late for this session serves the next one.
	connectCtx := s.newCallContext(context.WithoutCancel(ctx))
	err := s.callDriver(ctx, func(context.Context) (err error) {
		s.conn, err = s.pool.source.Conn(connectCtx)
		return err
	})
	if serverErr, found := errors.AsType[serverError](err); found {
		err = serverErr // the driver prefixes a dump of its C parameters
	}
	if err != nil {
		return fmt.Errorf("connect: %w", err)
	}
	return nil
}

// getExecutor returns the transaction or, if there is none, the connection, which commits each statement.
func (s *session) getExecutor() interface {
	ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, statement string, args ...any) (*sql.Rows, error)
} {
	if s.tx != nil {
		return s.tx
	}
	return s.conn
}

// begin starts a transaction, which is rolled back when the session ends unless commit has been called.
func (s *session) begin(ctx context.Context) error {
	return s.callDriver(ctx, func(ctx context.Context) (err error) {
		s.tx, err = s.conn.BeginTx(ctx, nil)
		return err
	})
}

func (s *session) commit(ctx context.Context) error {
	return s.callDriver(ctx, func(context.Context) error {
		tx := s.tx
		s.tx = nil
		if err := tx.Commit(); err != nil {
			return fmt.Errorf("commit: %w", err)
		}
		return nil
	})
}

// exec runs statement, and returns the number of rows that it affected.
func (s *session) exec(ctx context.Context, statement string, args ...any) (int64, error) {
	var rowCount int64
	err := s.callDriver(ctx, func(ctx context.Context) error {
		result, err := s.getExecutor().ExecContext(ctx, statement, args...)
		if err == nil {
			rowCount, err = result.RowsAffected()
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return rowCount, nil
}

// rollBack closes the open query and ends the transaction, if the session has them.
func (s *session) rollBack(context.Context) (err error) {
	if s.rows != nil {
		err = s.rows.Close()
	}
	if s.tx != nil {
		err = errors.Join(err, s.tx.Rollback())
	}
	s.rows, s.tx = nil, nil
	return err
}

// release ends the session. It waits only for the rollback on a healthy connection, whose failure affects no result.
func (s *session) release(ctx context.Context) {
	if s.abandonedCall == nil && (s.tx != nil || s.rows != nil) {
		_ = s.callDriver(ctx, s.rollBack)
	}
	if s.abandonedCall != nil || s.isBroken || s.tx != nil || s.rows != nil {
		go s.releaseInBackground(context.WithoutCancel(ctx))
		return
	}
	if s.conn != nil {
		s.pool.addIdle(s.conn)
	}
	freeSlots(s.heldSlots)
}

// releaseInBackground waits for the driver, and then reuses the connection if its state is known.
func (s *session) releaseInBackground(ctx context.Context) {
	// The call of a cancelled caller still loads the server, so it keeps its slots. An overdue call is presumed dead.
	slotDeadline := time.Now().Add(s.timeout)
	if s.abandonedCall != nil {
		slotDeadline = s.abandonedDeadline
	} else if s.isBroken {
		slotDeadline = time.Now()
	}
	timer := time.AfterFunc(time.Until(slotDeadline), func() { freeSlots(s.heldSlots) })
	defer func() {
		if timer.Stop() {
			freeSlots(s.heldSlots)
		}
	}()
	if s.abandonedCall != nil {
		s.isBroken = !isConnectionReusable(<-s.abandonedCall)
	}
	// database/sql does not close a connection that has an open query or transaction.
	switch err := convertPanic(func() error { return s.rollBack(ctx) }); {
	case s.conn == nil:
	case err != nil || s.isBroken:
		closeInBackground(s.conn)
	default:
		s.pool.addIdle(s.conn)
	}
}

func freeSlots(heldSlots []chan struct{}) {
	for _, slots := range heldSlots {
		<-slots
	}
}
