package sqlite

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/rondo/rondo/ledger/dialect"
)

// Executing a statement costs SQLite about as much as writing a row, so each statement writes as many rows as possible.
// OR FAIL avoids a statement journal, which is not needed because any error rolls back the whole transaction.

// insertRowCounts are the numbers of rows for which a multi-row INSERT is prepared.
var insertRowCounts = []int{64, 8, 1}

// extraAssignments maps a table name to the assignments that every UPDATE adds for the SQLite-only columns in [Schema].
var extraAssignments = map[string]string{"rondo_task": ", padding = NULL"}

func (c *connection) executeWrites(writes []dialect.Write) error {
	for i := range writes {
		if err := c.executeWrite(&writes[i]); err != nil {
			return fmt.Errorf("write %s: %w", writes[i].Table, err)
		}
	}
	return nil
}

func (c *connection) executeWrite(w *dialect.Write) error {
	if w.Operation == dialect.Insert {
		return c.executeInsert(w)
	}
	return c.executeUpdateOrDelete(w)
}

// executeInsert inserts the rows of w. A column that has the same value in all rows is bound only once.
func (c *connection) executeInsert(w *dialect.Write) error {
	const typicalColumnCount = 16 // up to this many columns need no heap allocation
	constantColumns := make([]dialect.Column, 0, typicalColumnCount)
	varyingColumns := make([]dialect.Column, 0, typicalColumnCount)
	for _, column := range w.Columns {
		if len(column.Values) > 1 {
			varyingColumns = append(varyingColumns, column)
		} else if column.Values[0].Kind != dialect.Null {
			constantColumns = append(constantColumns, column)
		}
	}
	columnNames := joinColumnNames(append(constantColumns, varyingColumns...), "", ", ")
	prefix := "INSERT OR FAIL INTO " + w.Table + " (" + columnNames + ") VALUES "
	row := 0
	for _, rowsPerStatement := range insertRowCounts {
		if w.RowCount-row < rowsPerStatement {
			continue
		}
		cacheKey := prefix + strconv.Itoa(rowsPerStatement) + "/" + strconv.Itoa(len(varyingColumns))
		stmt, err := c.prepareCached(cacheKey, func() string {
			return prefix + formatValueTuples(rowsPerStatement, len(constantColumns), len(varyingColumns))
		})
		if err == nil {
			err = bindRow(stmt, 1, constantColumns, 0)
		}
		for err == nil && w.RowCount-row >= rowsPerStatement {
			for i := 0; i < rowsPerStatement && err == nil; i, row = i+1, row+1 {
				err = bindRow(stmt, 1+len(constantColumns)+i*len(varyingColumns), varyingColumns, row)
			}
			if err == nil {
				err = stmt.Exec()
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// formatValueTuples returns rowCount tuples of numbered parameters. Each tuple starts with the same constantCount
// parameters, followed by varyingCount parameters of its own.
func formatValueTuples(rowCount, constantCount, varyingCount int) string {
	tuples := make([]string, rowCount)
	for row := range tuples {
		parameters := make([]string, constantCount+varyingCount)
		for i := range parameters {
			n := i + 1
			if i >= constantCount {
				n += row * varyingCount
			}
			parameters[i] = "?" + strconv.Itoa(n)
		}
		tuples[row] = "(" + strings.Join(parameters, ",") + ")"
	}
	return strings.Join(tuples, ",")
}

// executeUpdateOrDelete updates or deletes the rows of w. Rows that have consecutive integer keys and otherwise equal
// values are written by one execution with BETWEEN.
func (c *connection) executeUpdateOrDelete(w *dialect.Write) error {
	prefix := "DELETE FROM " + w.Table
	if w.Operation == dialect.Update {
		prefix = "UPDATE OR FAIL " + w.Table + " SET " +
			joinColumnNames(w.Columns, " = ?", ", ") + extraAssignments[w.Table]
	}
	columns := slices.Concat(w.Columns, w.Keys)
	var varyingIndexes []int
	for i, column := range columns {
		if len(column.Values) > 1 {
			varyingIndexes = append(varyingIndexes, i)
		}
	}
	where := " WHERE " + joinColumnNames(w.Keys, " = ?", " AND ")
	useKeyRanges := len(w.Keys) == 1 && len(w.Keys[0].Values) > 1 && w.Keys[0].Values[0].Kind == dialect.Integer
	if useKeyRanges {
		where = " WHERE " + w.Keys[0].Name + " BETWEEN ? AND ?"
	}
	if w.Condition != "" {
		where += " AND " + w.Condition
	}
	stmt, err := c.prepareStatement(prefix + where)
	if err == nil {
		err = bindRow(stmt, 1, columns, 0)
	}
	var matchedRows int64
	for row := 0; row < w.RowCount && err == nil; row++ {
		for _, i := range varyingIndexes {
			if err = bindValue(stmt, i+1, &columns[i].Values[row]); err != nil {
				return err
			}
		}
		if useKeyRanges {
			row = findRangeEnd(columns, varyingIndexes, row)
			err = bindValue(stmt, len(columns)+1, &w.Keys[0].Values[row])
		}
		if err == nil {
			err = stmt.Exec()
		}
		if w.MustMatch {
			matchedRows += c.conn.Changes()
		}
	}
	if err == nil && w.MustMatch && matchedRows != int64(w.RowCount) {
		err = dialect.ErrNoMatch
	}
	return err
}

// findRangeEnd returns the index of the last row that one execution can write together with row. The last element of
// varyingIndexes is the index of the key column.
func findRangeEnd(columns []dialect.Column, varyingIndexes []int, row int) int {
	keys := columns[varyingIndexes[len(varyingIndexes)-1]].Values
	for ; row+1 < len(keys) && keys[row+1].Int == keys[row].Int+1; row++ {
		for _, i := range varyingIndexes[:len(varyingIndexes)-1] {
			if values := columns[i].Values; !values[row].Equal(&values[row+1]) {
				return row
			}
		}
	}
	return row
}

func bindRow(stmt *sqlite3.Stmt, firstParameter int, columns []dialect.Column, row int) error {
	for i := range columns {
		if err := bindValue(stmt, firstParameter+i, columns[i].ValueAt(row)); err != nil {
			return err
		}
	}
	return nil
}

func joinColumnNames(columns []dialect.Column, suffix, separator string) string {
	text := make([]byte, 0, 512)
	for i := range columns {
		if i > 0 {
			text = append(text, separator...)
		}
		text = append(append(text, columns[i].Name...), suffix...)
	}
	return string(text)
}
