package postgres

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/rondo/rondo/ledger/dialect"
)

// statement is one SQL statement with its arguments.
type statement struct {
	sql  string
	args []any
	// visit, if set, is called for each row of the result until it returns false.
	visit func(dialect.Row) bool
	// isSingleUse prevents the statement from being prepared.
	isSingleUse bool
}

// statementKey identifies a prepared statement, whose parameter types are fixed.
type statementKey struct {
	sql, parameterTypes string
}

// encodedStatement is a statement as it is sent.
type encodedStatement struct {
	key      statementKey
	typeOIDs []uint32
	values   [][]byte
	// newName is set if the statement is prepared in this round trip.
	newName string
}

// binaryFormat applies to all parameters and result columns, so that no setting affects their representation.
var binaryFormat = []int16{pgtype.BinaryFormatCode}

// runPipeline runs statements in one round trip, which also prepares them if the connection allows that.
// It returns the number of statements that have succeeded.
func (c *connection) runPipeline(ctx context.Context, statements []statement) (completedCount int, err error) {
	encoded := make([]encodedStatement, len(statements))
	for i := range statements {
		if encoded[i], err = encodeStatement(c.typeMap, &statements[i]); err != nil {
			return 0, err
		}
	}
	pipeline := c.pg.StartPipeline(ctx)
	evictedCount := c.evictStatements(pipeline)
	for i := range encoded {
		c.queueStatement(pipeline, &encoded[i], statements[i].isSingleUse)
	}
	err = pipeline.Sync()
	for ; evictedCount > 0 && err == nil; evictedCount-- {
		_, err = pipeline.GetResults()
	}
	for completedCount < len(statements) && err == nil {
		if err = c.readResult(pipeline, &encoded[completedCount], statements[completedCount].visit); err == nil {
			completedCount++
		}
	}
	return completedCount, cmp.Or(err, pipeline.Close())
}

// evictStatements deallocates random prepared statements until the limit is met, and returns their number.
func (c *connection) evictStatements(pipeline *pgconn.Pipeline) (evictedCount int) {
	for key, description := range c.prepared {
		if len(c.prepared) <= c.maxPreparedStatements {
			break
		}
		pipeline.SendDeallocate(description.Name)
		delete(c.prepared, key)
		evictedCount++
	}
	return evictedCount
}

func (c *connection) queueStatement(pipeline *pgconn.Pipeline, s *encodedStatement, isSingleUse bool) {
	switch description := c.prepared[s.key]; {
	case description != nil:
		pipeline.SendQueryStatement(description, s.values, binaryFormat, binaryFormat)
	case isSingleUse || c.maxPreparedStatements == 0:
		pipeline.SendQueryParams(s.key.sql, s.values, s.typeOIDs, binaryFormat, binaryFormat)
	default:
		c.preparedCount++
		s.newName = "s" + strconv.Itoa(c.preparedCount)
		pipeline.SendPrepare(s.newName, s.key.sql, s.typeOIDs)
		pipeline.SendQueryPrepared(s.newName, s.values, binaryFormat, binaryFormat)
	}
}

func (c *connection) readResult(pipeline *pgconn.Pipeline, s *encodedStatement, visit func(dialect.Row) bool) error {
	result, err := pipeline.GetResults()
	if description, isPrepared := result.(*pgconn.StatementDescription); isPrepared {
		description.Name = s.newName
		if c.prepared[s.key] != nil {
			s.key.parameterTypes = s.newName // the round trip has prepared it twice, and this copy awaits eviction
		}
		c.prepared[s.key] = description
		result, err = pipeline.GetResults()
	}
	if err != nil {
		return err
	}
	rows := result.(*pgconn.ResultReader)
	for row, shouldContinue := new(binaryRow), visit != nil; shouldContinue && rows.NextRow(); {
		row.values = rows.Values()
		c.isWaiting.Store(false) // visit may be slow: in a copy, it commits to another database
		shouldContinue = visit(row)
		c.isWaiting.Store(true)
	}
	_, err = rows.Close()
	return err
}

func encodeStatement(typeMap *pgtype.Map, s *statement) (encoded encodedStatement, err error) {
	encoded.typeOIDs, encoded.values = make([]uint32, len(s.args)), make([][]byte, len(s.args))
	parameterTypes := make([]byte, 0, 2*len(s.args))
	for i, arg := range s.args {
		if encoded.typeOIDs[i], encoded.values[i], err = encodeArgument(typeMap, arg); err != nil {
			return encoded, err
		}
		parameterTypes = binary.AppendUvarint(parameterTypes, uint64(encoded.typeOIDs[i]))
	}
	encoded.key = statementKey{s.sql, string(parameterTypes)}
	return encoded, nil
}

// encodeArgument returns the type and the binary format of arg. For nil, the server infers the type.
func encodeArgument(typeMap *pgtype.Map, arg any) (typeOID uint32, value []byte, err error) {
	switch arg := arg.(type) {
	case nil:
		return 0, nil, nil
	case int64:
		return pgtype.Int8OID, binary.BigEndian.AppendUint64(nil, uint64(arg)), nil
	case string:
		return pgtype.TextOID, []byte(arg), nil
	case []byte:
		return pgtype.ByteaOID, arg, nil
	case pgtype.FlatArray[pgtype.Int8]:
		typeOID = pgtype.Int8ArrayOID
	case pgtype.FlatArray[pgtype.Text], []string:
		typeOID = pgtype.TextArrayOID
	case pgtype.FlatArray[[]byte]:
		typeOID = pgtype.ByteaArrayOID
	default:
		return 0, nil, fmt.Errorf("an argument has the unsupported type %T", arg)
	}
	value, err = typeMap.Encode(typeOID, pgtype.BinaryFormatCode, arg, nil)
	return typeOID, value, err
}

// binaryRow is a result row in PostgreSQL's binary format. Its columns must be integers, text or bytea.
type binaryRow struct {
	values [][]byte
}

func (r *binaryRow) IsNull(column int) bool { return r.values[column] == nil }
func (r *binaryRow) Text(column int) string { return string(r.values[column]) }
func (r *binaryRow) Blob(column int) []byte { return bytes.Clone(r.values[column]) }

// Int decodes a signed big-endian integer of any width.
func (r *binaryRow) Int(column int) (n int64) {
	for i, b := range r.values[column] {
		if i == 0 {
			n = int64(int8(b))
		} else {
			n = n<<8 | int64(b)
		}
	}
	return n
}

func (r *binaryRow) countBytes() (total int) {
	for _, value := range r.values {
		total += len(value)
	}
	return total
}
