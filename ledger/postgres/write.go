package postgres

import (
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/rondo/rondo/ledger/dialect"
)

// statementBuilder collects the arguments of one write. A column whose value differs between rows is passed as an
// array, and unnest converts the arrays to rows.
type statementBuilder struct {
	args                 []any
	arrays, arrayAliases []string
}

func buildStatement(w *dialect.Write) (string, []any) {
	var s statementBuilder
	formatEqualities := func(columns []dialect.Column) (list []string) {
		for i := range columns {
			list = append(list, columns[i].Name+" = "+s.addColumn(&columns[i]))
		}
		return list
	}
	var text string
	switch w.Operation {
	case dialect.Insert:
		var names, values []string
		for i := range w.Columns {
			if value := s.addColumn(&w.Columns[i]); value != "NULL" {
				names, values = append(names, w.Columns[i].Name), append(values, value)
			}
		}
		prefix := "INSERT INTO " + w.Table + " (" + strings.Join(names, ", ") + ")"
		return prefix + " SELECT " + strings.Join(values, ", ") + s.formatUnnest("FROM"), s.args
	case dialect.Update:
		set, where := strings.Join(formatEqualities(w.Columns), ", "), strings.Join(formatEqualities(expandKeys(w)), " AND ")
		text = "UPDATE " + w.Table + " SET " + set + s.formatUnnest("FROM") + " WHERE " + where
	default:
		where := formatEqualities(expandKeys(w))
		text = "DELETE FROM " + w.Table + s.formatUnnest("USING") + " WHERE " + strings.Join(where, " AND ")
	}
	if w.Condition != "" {
		text += " AND " + w.Condition
	}
	if w.MustMatch {
		// A division by zero aborts the transaction on the server, which is necessary because the remaining statements of the
		// batch have already been sent.
		rows := s.addParameter(int64(w.RowCount), "bigint")
		text = "WITH matched AS (" + text + " RETURNING 1) SELECT 1 / (COUNT(*) = " + rows + ")::int FROM matched"
	}
	return text, s.args
}

// expandKeys returns w.Keys with every key as an array if any key is one. Given a scalar prefix of the key, the planner
// would read all rows with that prefix, such as the whole backlog of a queue, and join them to the arrays.
func expandKeys(w *dialect.Write) []dialect.Column {
	keys := slices.Clone(w.Keys)
	if slices.ContainsFunc(keys, func(key dialect.Column) bool { return len(key.Values) > 1 }) {
		for i, key := range keys {
			if len(key.Values) == 1 {
				keys[i].Values = slices.Repeat(key.Values, w.RowCount)
			}
		}
	}
	return keys
}

func (s *statementBuilder) addParameter(arg any, typeName string) string {
	s.args = append(s.args, arg)
	return "$" + strconv.Itoa(len(s.args)) + "::" + typeName
}

// addColumn adds the values of c as an argument, and returns the SQL expression for the value in each row.
func (s *statementBuilder) addColumn(c *dialect.Column) (expression string) {
	switch kind := c.Kind(); {
	case kind == dialect.Null:
		return "NULL"
	case len(c.Values) == 1:
		expression = s.addParameter(c.Values[0].DriverValue(), typeNames[kind])
	default:
		expression = "c" + strconv.Itoa(len(s.arrayAliases))
		s.arrays = append(s.arrays, s.addParameter(encodeArray(kind, c.Values), typeNames[kind]+"[]"))
		s.arrayAliases = append(s.arrayAliases, expression)
	}
	if c.IsTimestamp {
		expression += "::timestamptz"
	}
	return expression
}

func (s *statementBuilder) formatUnnest(keyword string) string {
	if len(s.arrays) == 0 {
		return ""
	}
	return " " + keyword + " unnest(" + strings.Join(s.arrays, ", ") + ") u(" + strings.Join(s.arrayAliases, ", ") + ")"
}

// encodeArray converts values to a pgx array without boxing each element.
func encodeArray(kind dialect.Kind, values []dialect.Value) any {
	switch kind {
	case dialect.Integer:
		return convertValues(values, func(v *dialect.Value) pgtype.Int8 {
			return pgtype.Int8{Int64: v.Int, Valid: v.Kind != dialect.Null}
		})
	case dialect.Characters:
		return convertValues(values, func(v *dialect.Value) pgtype.Text {
			return pgtype.Text{String: v.Text, Valid: v.Kind != dialect.Null}
		})
	default:
		return convertValues(values, func(v *dialect.Value) []byte { return v.Blob })
	}
}

func convertValues[T any](values []dialect.Value, convert func(*dialect.Value) T) pgtype.FlatArray[T] {
	list := make([]T, len(values))
	for i := range values {
		list[i] = convert(&values[i])
	}
	return list
}
