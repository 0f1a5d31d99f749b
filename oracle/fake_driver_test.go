package oracle

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// fakeServer is a database/sql driver for tests in a synctest bubble. It injects the faults that H2 cannot, and is
// less cooperative than godror: no call reacts to its context.
type fakeServer struct {
	// testEnded unblocks the calls that hang.
	testEnded chan struct{}

	mu sync.Mutex
	// onCall, if set, determines the result of each call. It may block.
	onCall func(call string) error
	calls  []fakeCall
	conns  []*fakeConn
	// resultRowCount is the number of rows in the result of every query.
	resultRowCount int
}

type fakeCall struct {
	// name is a statement, or one of connect, fetch, commit, rollback and close.
	name string
	// timeout is the time until the deadline of the call's context, or 0.
	timeout time.Duration
	args    []driver.NamedValue
}

type fakeConn struct {
	server *fakeServer
	// Calls on a dropped connection hang. The driver knows that a reset connection is closed.
	isDropped, isReset bool
}

type fakeError int

func (e fakeError) Error() string { return fmt.Sprintf("ORA-%05d", int(e)) }
func (e fakeError) Code() int     { return int(e) }

func openFakeDatabase(t *testing.T, limits poolLimits) (*Database, *fakeServer) {
	server := &fakeServer{testEnded: make(chan struct{}), resultRowCount: 1}
	db := &Database{sessions: newSessionPool(sql.OpenDB(server), limits)}
	t.Cleanup(func() {
		close(server.testEnded)
		_ = db.Close()
	})
	return db, server
}

func (s *fakeServer) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// intercept makes the calls whose name contains namePart return the result of respond.
func (s *fakeServer) intercept(namePart string, respond func() error) {
	s.update(func() {
		s.onCall = func(call string) error {
			if strings.Contains(call, namePart) {
				return respond()
			}
			return nil
		}
	})
}

func (s *fakeServer) hang() error {
	<-s.testEnded
	return io.ErrUnexpectedEOF
}

func (s *fakeServer) updateConnections(change func(*fakeConn)) {
	s.update(func() {
		for _, conn := range s.conns {
			change(conn)
		}
	})
}

// listCalls returns the calls so far whose name contains namePart.
func (s *fakeServer) listCalls(namePart string) (calls []fakeCall) {
	s.update(func() { calls = slices.Clone(s.calls) })
	return slices.DeleteFunc(calls, func(c fakeCall) bool { return !strings.Contains(c.name, namePart) })
}

func (*fakeServer) Driver() driver.Driver { return nil }

func (s *fakeServer) Connect(ctx context.Context) (driver.Conn, error) {
	conn := &fakeConn{server: s}
	s.update(func() { s.conns = append(s.conns, conn) })
	return conn, conn.handleCall(ctx, "connect", nil)
}

func (c *fakeConn) handleCall(ctx context.Context, name string, args []driver.NamedValue) error {
	s, call := c.server, fakeCall{name: name, args: args}
	if deadline, hasDeadline := ctx.Deadline(); hasDeadline {
		call.timeout = time.Until(deadline)
	}
	s.mu.Lock()
	s.calls = append(s.calls, call)
	onCall, isDropped := s.onCall, c.isDropped
	s.mu.Unlock()
	switch {
	case isDropped:
		return s.hang()
	case onCall != nil:
		return onCall(name)
	}
	return nil
}

func (*fakeConn) Prepare(string) (driver.Stmt, error)      { return nil, errors.ErrUnsupported }
func (*fakeConn) CheckNamedValue(*driver.NamedValue) error { return nil }
func (c *fakeConn) Begin() (driver.Tx, error)              { return c, nil }
func (c *fakeConn) Commit() error                          { return c.handleCall(context.Background(), "commit", nil) }
func (c *fakeConn) Rollback() error                        { return c.handleCall(context.Background(), "rollback", nil) }
func (c *fakeConn) Close() error                           { return c.handleCall(context.Background(), "close", nil) }

func (c *fakeConn) IsValid() (isValid bool) {
	c.server.update(func() { isValid = !c.isReset })
	return isValid
}

// ExecContext affects one row for each element of the array binds.
func (c *fakeConn) ExecContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Result, error) {
	rowCount := 0
	if len(args) > 0 {
		rowCount = reflect.ValueOf(args[0].Value).Len()
	}
	return driver.RowsAffected(rowCount), c.handleCall(ctx, statement, args)
}

func (c *fakeConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	rows := &fakeRows{ctx: ctx, conn: c}
	c.server.update(func() { rows.remainingCount = c.server.resultRowCount })
	return rows, c.handleCall(ctx, query, args)
}

type fakeRows struct {
	ctx            context.Context
	conn           *fakeConn
	remainingCount int
}

func (*fakeRows) Columns() []string { return []string{"n"} }
func (*fakeRows) Close() error      { return nil }

func (r *fakeRows) Next(row []driver.Value) error {
	if r.remainingCount == 0 {
		return io.EOF
	}
	r.remainingCount--
	row[0] = "1"
	return r.conn.handleCall(r.ctx, "fetch", nil)
}
