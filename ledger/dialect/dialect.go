// Package dialect defines the interface that a SQL database implements to store a ledger. Queries and table
// definitions are shared by all databases; a dialect supplies its DDL syntax, its bulk writes and its error handling.
//
// It is not a public API: applications only pass a [Database] from one of the dialects to controlplane.Config.
package dialect

import (
	"context"
	"errors"
)

// ErrNoMatch is returned by [Database.Commit] when a [Write] with MustMatch affects fewer rows than its RowCount.
var ErrNoMatch = errors.New("a required row did not match")

// Database is one SQL database. It is safe for concurrent use.
type Database interface {
	// Load runs the queries of a commit cycle. They observe every earlier commit.
	Load(ctx context.Context, read func(Querier) error) error
	// View runs queries on one snapshot, without blocking commits.
	View(ctx context.Context, read func(Querier) error) error
	// Commit applies writes in order in one transaction, and returns once that is durable.
	Commit(ctx context.Context, writes []Write) error
	// CommitLocked is Commit for writes that depend on rows of table, which other programs write too. It begins a
	// transaction, calls buildWrites at most once, and commits the result. Each query of buildWrites observes every
	// earlier commit. It fails instead of waiting if another transaction has locked the whole table.
	CommitLocked(ctx context.Context, table string, buildWrites func(Querier) ([]Write, error)) error
	// IsShared reports whether other nodes can have the database open at the same time.
	IsShared() bool
	Close() error
}

// Querier runs queries, one at a time.
type Querier interface {
	// Query calls visit for each row until visit returns false. The Row is valid only during that call.
	Query(query Select, visit func(Row) bool) error
}

// Select is a query with a ? placeholder for each element of Args.
type Select struct {
	SQL  string
	Args []Value
	// Limit is the maximum number of rows, or 0 for no limit.
	Limit int
	// Streaming asks the dialect to prefetch few rows, because rows may be large and the caller may stop early.
	Streaming bool
	// SparseIndex, if set, names the index with an [IndexDefinition.SparseColumn] and other columns that the query scans.
	SparseIndex string
	// SkipLocked locks the selected rows until the end of [Database.CommitLocked], and omits the rows that another
	// transaction has locked. The query must select from one table, without Limit or Streaming.
	SkipLocked bool
}

// Row is one row of a query result. NULL is read as the zero value.
type Row interface {
	IsNull(column int) bool
	Int(column int) int64
	Text(column int) string
	Blob(column int) []byte
}

// Operation is the kind of SQL statement that a [Write] executes.
type Operation uint8

// The values of [Operation].
const (
	Insert Operation = iota
	Update
	Delete
)

// Write is one statement applied to RowCount rows.
type Write struct {
	Operation Operation
	Table     string
	// Keys select the rows to update or delete, by equality.
	Keys []Column
	// Columns are the values to insert or set.
	Columns []Column
	// Condition is an additional SQL predicate, without placeholders, on the rows to update or delete.
	Condition string
	RowCount  int
	// MustMatch makes the commit fail with [ErrNoMatch] unless the statement affects RowCount rows.
	MustMatch bool
}

// Column is one column of a [Write]. Values has one element per row, or a single element that applies to all rows.
type Column struct {
	Name   string
	Values []Value
	// IsTimestamp marks a column of a SQL timestamp type. Its Values are RFC 3339 text.
	IsTimestamp bool
}

// ValueAt returns the column's value in the row with the given index.
func (c *Column) ValueAt(row int) *Value { return &c.Values[min(row, len(c.Values)-1)] }

// Kind returns the kind of the first value that is not NULL, or [Null] if all values are NULL.
func (c *Column) Kind() Kind {
	for i := range c.Values {
		if c.Values[i].Kind != Null {
			return c.Values[i].Kind
		}
	}
	return Null
}
