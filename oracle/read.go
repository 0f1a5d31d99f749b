package oracle

import (
	"context"
	"strconv"

	"github.com/rondo/rondo/ledger/dialect"
)

// The number of rows per round trip. The driver transfers whole BLOBs, and cannot change that number during a query.
const defaultFetchRows, streamingFetchRows = 100, 16

type querier struct {
	ctx           context.Context
	session       *session
	prefix        dialect.Prefix
	hasVisitedRow bool
}

// buildQuery returns the statement and the bind values for query.
func buildQuery(query dialect.Select) (statement string, args []any) {
	for i := range query.Args {
		args = append(args, query.Args[i].DriverValue())
	}
	if query.SQL = adaptToIndexes(query); query.Limit > 0 {
		// ROWNUM makes the optimizer plan for the first rows, and stop an index range scan after them. FETCH FIRST is
		// rewritten to a window function, for which it may read and sort the whole range.
		query.SQL, args = "SELECT * FROM ("+query.SQL+") WHERE ROWNUM <= ?", append(args, int64(query.Limit))
	}
	if query.SkipLocked {
		query.SQL += " FOR UPDATE SKIP LOCKED"
	}
	return dialect.NumberPlaceholders(query.SQL, ":"), args
}

func chooseFetchRows(query dialect.Select) int {
	rowCount := defaultFetchRows
	if query.Streaming {
		rowCount = streamingFetchRows
	}
	if query.Limit > 0 {
		return min(rowCount, query.Limit+1) // the extra row lets the same round trip report the end of the result
	}
	return rowCount
}

// Query implements [dialect.Querier].
func (q *querier) Query(query dialect.Select, visit func(dialect.Row) bool) error {
	s, fetchRows := q.session, chooseFetchRows(query)
	statement, args := buildQuery(query)
	statement, args = q.prefix.Apply(statement), append(args, buildFetchOptions(fetchRows)...)
	for isFirstFetch := true; isFirstFetch || s.rows != nil; isFirstFetch = false {
		var rows []textRow
		err := s.callDriver(q.ctx, func(ctx context.Context) (err error) {
			if isFirstFetch {
				if s.rows, err = s.getExecutor().QueryContext(ctx, statement, args...); err != nil {
					return err
				}
			}
			rows, err = s.fetchRows(fetchRows)
			return err
		})
		if err != nil {
			return err
		}
		for _, row := range rows {
			if q.hasVisitedRow = true; !visit(row) {
				return q.closeQuery()
			}
		}
	}
	return nil
}

func (q *querier) closeQuery() error {
	s := q.session
	if s.rows == nil {
		return nil
	}
	return s.callDriver(q.ctx, func(context.Context) error {
		rows := s.rows
		s.rows = nil
		return rows.Close()
	})
}

// fetchRows reads up to maxRows rows of the open query. At the end of the result it sets s.rows to nil.
func (s *session) fetchRows(maxRows int) (rows []textRow, err error) {
	columns, err := s.rows.Columns()
	targets := make([]any, len(columns))
	for err == nil && len(rows) < maxRows {
		if !s.rows.Next() { // Next has closed the query
			err, s.rows = s.rows.Err(), nil
			break
		}
		row := make(textRow, len(columns))
		for i := range row {
			targets[i] = &row[i]
		}
		rows, err = append(rows, row), s.rows.Scan(targets...)
	}
	return rows, err
}

// textRow has a copy of each column as bytes, because the driver returns a NUMBER(19) as decimal text.
type textRow [][]byte

func (r textRow) IsNull(column int) bool { return len(r[column]) == 0 }
func (r textRow) Text(column int) string { return string(r[column]) }

func (r textRow) Int(column int) int64 {
	n, _ := strconv.ParseInt(r.Text(column), 10, 64) // NULL is read as 0
	return n
}

func (r textRow) Blob(column int) []byte {
	if r.IsNull(column) {
		return nil
	}
	return r[column]
}
