package oracle

import (
	"bufio"
	"context"
	"database/sql/driver"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
)

// h2Conn is a connection to testdata/Bridge.java, which documents the protocol.
type h2Conn struct {
	connector *h2Connector
	socket    net.Conn
	reader    *bufio.Reader
	isBroken  bool
}

func (*h2Conn) Prepare(string) (driver.Stmt, error) { return nil, errors.ErrUnsupported }
func (*h2Conn) Begin() (driver.Tx, error)           { return nil, errors.ErrUnsupported }
func (c *h2Conn) IsValid() bool                     { return !c.isBroken }

func (c *h2Conn) Close() error {
	_ = c.socket.Close() // a cancelled call has closed it already
	return nil
}

// CheckNamedValue drops godror's options, which are functions, and leaves all other arguments unconverted.
func (*h2Conn) CheckNamedValue(arg *driver.NamedValue) error {
	if reflect.ValueOf(arg.Value).Kind() == reflect.Func {
		return driver.ErrRemoveArgument
	}
	return nil
}

func (c *h2Conn) BeginTx(ctx context.Context, _ driver.TxOptions) (driver.Tx, error) {
	return c, c.execControl(ctx, "SET AUTOCOMMIT OFF")
}

func (c *h2Conn) Commit() error {
	return c.execControl(context.Background(), "COMMIT; SET AUTOCOMMIT ON")
}

func (c *h2Conn) Rollback() error {
	return c.execControl(context.Background(), "ROLLBACK; SET AUTOCOMMIT ON")
}

// execControl executes a statement in H2's own syntax.
func (c *h2Conn) execControl(ctx context.Context, statement string) error {
	_, err := c.callBridge(ctx, statement, [][]driver.Value{nil})
	return err
}

func (c *h2Conn) ExecContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Result, error) {
	response, err := c.executeStatement(ctx, statement, args)
	return driver.RowsAffected(response.affectedRows), err
}

func (c *h2Conn) QueryContext(ctx context.Context, statement string, args []driver.NamedValue) (driver.Rows, error) {
	return c.executeStatement(ctx, statement, args)
}

func (c *h2Conn) executeStatement(ctx context.Context, statement string, args []driver.NamedValue) (*h2Response, error) {
	c.connector.recordStatement(statement)
	if err := validateOracleRules(statement, args); err != nil {
		return new(h2Response), fmt.Errorf("statement violates an Oracle rule: %w\n%s", err, statement)
	}
	binds := [][]driver.Value{nil}
	for _, arg := range args {
		if !isArray(arg.Value) {
			binds[0] = append(binds[0], arg.Value)
			continue
		}
		for row, list := 0, reflect.ValueOf(arg.Value); row < list.Len(); row++ {
			if row == len(binds) {
				binds = append(binds, nil)
			}
			value, _ := driver.DefaultParameterConverter.ConvertValue(list.Index(row).Interface())
			binds[row] = append(binds[row], value)
		}
	}
	return c.callBridge(ctx, translateForH2(statement), binds)
}

func isArray(value driver.Value) bool {
	_, isBlob := value.([]byte)
	return !isBlob && reflect.ValueOf(value).Kind() == reflect.Slice
}

// callBridge executes statement once for each row of binds. If ctx ends first, it closes the connection, which
// interrupts the statement and rolls back the transaction.
func (c *h2Conn) callBridge(ctx context.Context, statement string, binds [][]driver.Value) (*h2Response, error) {
	if err := ctx.Err(); err != nil {
		return new(h2Response), err
	}
	stopInterrupt := context.AfterFunc(ctx, func() { _ = c.socket.Close() })
	response, err := c.exchangeMessages(statement, binds)
	if !stopInterrupt() {
		c.isBroken = true
		return new(h2Response), ctx.Err()
	}
	return response, err
}

func (c *h2Conn) exchangeMessages(statement string, binds [][]driver.Value) (*h2Response, error) {
	request := appendValue(nil, statement)
	request = binary.BigEndian.AppendUint32(request, uint32(len(binds)))
	request = binary.BigEndian.AppendUint32(request, uint32(len(binds[0])))
	for _, row := range binds {
		for _, value := range row {
			request = appendValue(request, value)
		}
	}
	_, err := c.socket.Write(request)
	readInt := func() (n int32) {
		err = errors.Join(err, binary.Read(c.reader, binary.BigEndian, &n))
		return n
	}
	readValue := func() driver.Value {
		tag, _ := c.reader.ReadByte()
		data := make([]byte, readInt())
		_, _ = io.ReadFull(c.reader, data) // the next readInt reports the error
		return map[byte]driver.Value{'s': string(data), 'b': data}[tag]
	}
	code, message := readInt(), readValue()
	response := &h2Response{affectedRows: readInt()}
	rows, columns := readInt(), readInt()
	for response.columns = make([]string, columns); len(response.values) < int(rows*columns); {
		response.values = append(response.values, readValue())
	}
	if code != 0 {
		err = &h2Error{int(code), message.(string)}
	}
	return response, err
}

// appendValue encodes value for the bridge. Empty text and empty bytes become NULL, as in Oracle.
func appendValue(request []byte, value driver.Value) []byte {
	tag, data := byte('n'), []byte(nil)
	switch value := value.(type) {
	case int64:
		tag, data = 'i', fmt.Append(nil, value)
	case string:
		tag, data = 's', []byte(value)
	case []byte:
		tag, data = 'b', value
	}
	if len(data) == 0 {
		tag = 'n'
	}
	return append(binary.BigEndian.AppendUint32(append(request, tag), uint32(len(data))), data...)
}

type h2Response struct {
	affectedRows int32
	columns      []string
	values       []driver.Value
}

func (r *h2Response) Columns() []string { return r.columns }
func (r *h2Response) Close() error      { return nil }

func (r *h2Response) Next(row []driver.Value) error {
	if len(r.values) == 0 {
		return io.EOF
	}
	r.values = r.values[copy(row, r.values):]
	return nil
}

type h2Error struct {
	code    int
	message string
}

func (e *h2Error) Error() string { return e.message[:min(len(e.message), 1000)] }

// Code returns the ORA- number that corresponds to the H2 error code.
func (e *h2Error) Code() int {
	// A second RENAME COLUMN fails on the old name in H2, and on the new name in Oracle.
	if e.code == 42122 && strings.Contains(e.message, "RENAME COLUMN") {
		return duplicateColumn
	}
	return map[int]int{
		23505: duplicateKey, 42101: nameInUse, 42111: nameInUse, 42102: noSuchTable, 42104: noSuchTable,
		42112: noSuchIndex, 42121: columnExists, 42122: noSuchColumn, 90096: insufficientPrivileges,
	}[e.code]
}

func TestH2BridgeInterruptsLockWaitAtDeadline(t *testing.T) {
	t.Parallel()
	pool, ctx := startH2Pool(t), t.Context()
	resetDatabase(t, pool, "CREATE TABLE a (id NUMBER(19) PRIMARY KEY, n NUMBER(19))",
		"INSERT INTO a (id) VALUES (1)", "INSERT INTO a (id) VALUES (2)")
	const update = "UPDATE a SET n = 1 WHERE id = :1"
	holder, waiter := must.For(t).Get(pool.BeginTx(ctx, nil)), must.For(t).Get(pool.BeginTx(ctx, nil))
	must.For(t).Get(holder.ExecContext(ctx, update, int64(1), func() {}))
	must.For(t).Get(waiter.ExecContext(ctx, update, int64(2)))

	shortCtx, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
	defer cancel()
	_, err := waiter.ExecContext(shortCtx, update, int64(1))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	_ = waiter.Rollback() // fails if the connection is closed
	must.For(t).Get(holder.ExecContext(ctx, update, int64(2)))
	require.NoError(t, holder.Commit())
}
