package oracle

import (
	"database/sql"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rondo/rondo/ledger/dialect"
)

// maxVarcharBytes is the length of the longest bind value that is not sent as a LOB.
const maxVarcharBytes = 4000

// textExpansion is the factor by which the driver's buffer for a text exceeds its length.
const textExpansion = 4

// The limits of one statement, so that it finishes well within the call timeout, and its buffers stay small.
const maxStatementRows, maxStatementBytes = 1000, 4 << 20

// splitWrite returns w as consecutive writes that are within the limits of one statement, or have a single row.
func splitWrite(w *dialect.Write) iter.Seq[*dialect.Write] {
	return func(yield func(*dialect.Write) bool) {
		for start, end := 0, 0; start < w.RowCount; start = end {
			end = findStatementEnd(w, start)
			part := *w
			part.Keys, part.Columns = sliceRows(w.Keys, start, end), sliceRows(w.Columns, start, end)
			if part.RowCount = end - start; !yield(&part) {
				return
			}
		}
	}
}

// findStatementEnd returns the index after the last row that fits in a statement that begins with row start.
// The driver allocates, for every row, the size of the largest value in the column.
func findStatementEnd(w *dialect.Write, start int) int {
	end, columnBytes, rowBytes := min(w.RowCount, start+maxStatementRows), make([]int, len(w.Columns)), 0
	for row := start; row < end; row++ {
		for i := range w.Columns {
			value := w.Columns[i].ValueAt(row)
			if size := textExpansion*len(value.Text) + len(value.Blob); size > columnBytes[i] {
				columnBytes[i], rowBytes = size, rowBytes+size-columnBytes[i]
			}
		}
		if row > start && (row-start+1)*rowBytes > maxStatementBytes {
			return row
		}
	}
	return end
}

func sliceRows(columns []dialect.Column, start, end int) []dialect.Column {
	columns = slices.Clone(columns)
	for i := range columns {
		if values := columns[i].Values; len(values) > 1 {
			columns[i].Values = values[start:end]
		}
	}
	return columns
}

// buildStatement returns w as array DML: each element of args is a slice with one element per row.
func buildStatement(w *dialect.Write) (statement string, args []any) {
	bindColumn := func(c *dialect.Column) string {
		if c.Kind() == dialect.Null {
			return "NULL"
		}
		args = append(args, encodeArray(c, w.RowCount))
		placeholder := ":" + strconv.Itoa(len(args))
		if c.IsTimestamp {
			return `FROM_TZ(TO_TIMESTAMP(` + placeholder + `, 'YYYY-MM-DD"T"HH24:MI:SS.FF"Z"'), 'UTC')`
		}
		return placeholder
	}
	formatEqualities := func(columns []dialect.Column, separator string) string {
		list := make([]string, len(columns))
		for i := range columns {
			list[i] = columns[i].Name + " = " + bindColumn(&columns[i])
		}
		return strings.Join(list, separator)
	}
	// LOB columns are moved to the end, because Oracle rejects a buffer of over 4,000 bytes after a LOB (ORA-24816).
	// The keys still follow them, but are too short for that.
	columns := slices.Clone(w.Columns)
	slices.SortStableFunc(columns, func(a, b dialect.Column) int { return getBindOrder(&a) - getBindOrder(&b) })

	switch w.Operation {
	case dialect.Insert:
		names, values := make([]string, len(columns)), make([]string, len(columns))
		for i := range columns {
			names[i], values[i] = columns[i].Name, bindColumn(&columns[i])
		}
		prefix := "INSERT INTO " + w.Table + " (" + strings.Join(names, ", ") + ")"
		return prefix + " VALUES (" + strings.Join(values, ", ") + ")", args
	case dialect.Update:
		statement = "UPDATE " + w.Table + " SET " + formatEqualities(columns, ", ")
	default:
		statement = "DELETE FROM " + w.Table
	}
	statement += " WHERE " + formatEqualities(w.Keys, " AND ")
	if w.Condition != "" {
		statement += " AND " + w.Condition
	}
	return statement, args
}

func getBindOrder(c *dialect.Column) int {
	if c.Kind() == dialect.Bytes ||
		slices.ContainsFunc(c.Values, func(v dialect.Value) bool { return len(v.Text) > maxVarcharBytes }) {
		return 1
	}
	return 0
}

// encodeArray returns the values of c as a slice of rowCount elements, in which a single value is repeated.
// Empty text and empty bytes are NULL.
func encodeArray(c *dialect.Column, rowCount int) any {
	switch c.Kind() {
	case dialect.Integer:
		return convertValues(c, rowCount, func(v *dialect.Value) sql.NullInt64 {
			return sql.NullInt64{Int64: v.Int, Valid: v.Kind != dialect.Null}
		})
	case dialect.Characters:
		if c.IsTimestamp {
			return convertValues(c, rowCount, func(v *dialect.Value) string { return normalizeTimestamp(v.Text) })
		}
		return convertValues(c, rowCount, func(v *dialect.Value) string { return v.Text })
	default:
		return convertValues(c, rowCount, func(v *dialect.Value) []byte { return v.Blob })
	}
}

func convertValues[T any](c *dialect.Column, rowCount int, convert func(*dialect.Value) T) []T {
	list := make([]T, rowCount)
	for i := range list {
		list[i] = convert(c.ValueAt(i))
	}
	return list
}

// normalizeTimestamp converts RFC 3339 text to the one format that the statement parses: UTC, with a fraction.
// Other text is returned unchanged, for the server to reject.
func normalizeTimestamp(text string) string {
	instant, err := time.Parse(time.RFC3339, strings.ToUpper(strings.Replace(text, " ", "T", 1)))
	if err != nil {
		return text
	}
	return instant.UTC().Format("2006-01-02T15:04:05.000000Z")
}
