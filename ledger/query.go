package ledger

import (
	"slices"

	"github.com/rondo/rondo/ledger/dialect"
)

// newQuery returns a query, or a clause that a [table] appends to its SELECT.
func newQuery(text string, args ...dialect.Value) dialect.Select {
	return dialect.Select{SQL: text, Args: args}
}

// addCondition appends "AND condition" to clause.
func addCondition(clause dialect.Select, condition string, args ...dialect.Value) dialect.Select {
	return newQuery(clause.SQL+" AND "+condition, slices.Concat(clause.Args, args)...)
}

// orderByID appends the ORDER BY clause for idColumn to clause.
func orderByID(clause dialect.Select, idColumn string, isOldestFirst bool) dialect.Select {
	if !isOldestFirst {
		idColumn += " DESC"
	}
	return newQuery(clause.SQL+" ORDER BY "+idColumn, clause.Args...)
}

func withLimit(limit int, query dialect.Select) dialect.Select {
	query.Limit = limit
	return query
}

// withStreaming is [withLimit] for a caller that may stop before the limit. A limit of 0 means none.
func withStreaming(limit int, query dialect.Select) dialect.Select {
	query.Limit, query.Streaming = limit, true
	return query
}

// selectByName returns the clause that selects all rows of g in name order.
func selectByName(g Group) dialect.Select {
	return newQuery("WHERE t.group_no = ? ORDER BY t.name", dialect.Int(g.Number))
}

// selectIDRange returns the clause that selects the rows of g in idRange, in id order.
func selectIDRange(g Group, idRange IDRange) dialect.Select {
	return withLimit(idRange.Limit, newQuery("WHERE t.id BETWEEN ? AND ? ORDER BY t.id",
		dialect.Int(max(idRange.After+1, g.firstID())), dialect.Int(g.lastID())))
}

// readIntegers returns the first and the last of the columnCount columns of the first row of query. They are 0 if there
// is no row or the value is NULL.
func readIntegers[T integer](q dialect.Querier, query dialect.Select, columnCount int) (first, last T, err error) {
	err = q.Query(query, func(row dialect.Row) bool {
		first, last = T(row.Int(0)), T(row.Int(columnCount-1))
		return false
	})
	return first, last, err
}

// readInteger is [readIntegers] for a query with one column.
func readInteger[T integer](q dialect.Querier, query dialect.Select) (T, error) {
	value, _, err := readIntegers[T](q, query, 1)
	return value, err
}

func mapSlice[From, To any](input []From, convert func(From) To) []To {
	output := make([]To, len(input))
	for i, v := range input {
		output[i] = convert(v)
	}
	return output
}
