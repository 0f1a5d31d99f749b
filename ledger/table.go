package ledger

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rondo/rondo/ledger/dialect"
)

// table maps values of type T to the rows of a SQL table. In queries the table has the alias t.
// Methods such as withProjection, withKey and withUpdates derive variants that use a subset of the columns.
type table[T any] struct {
	definition dialect.TableDefinition
	// columns are written by an insert, updatedColumns by an update, and selectedColumns are read by a query.
	// keyColumns identify the rows of an update or a delete.
	columns, keyColumns, updatedColumns, selectedColumns []column[T]
	// selectPrefix is "SELECT <selectedColumns> FROM <name> t".
	selectPrefix string
}

// defineTable returns the table with the given columns, which it also stores in definition.Columns.
func defineTable[T any](definition dialect.TableDefinition, columns ...column[T]) *table[T] {
	t := &table[T]{definition: definition, columns: columns}
	for _, c := range columns {
		c.NotNull = c.NotNull || slices.Contains(definition.PrimaryKey, c.Name)
		t.definition.Columns = append(t.definition.Columns, c.ColumnDefinition)
		if c.isMutable {
			t.updatedColumns = append(t.updatedColumns, c)
		}
	}
	t.keyColumns = t.findColumns(definition.PrimaryKey...)
	return t.withSelection(columns)
}

// findColumns returns the columns with the given names. It is called while the package is initialized, so the panic
// for an unknown name fails every test.
func (t *table[T]) findColumns(names ...string) []column[T] {
	return mapSlice(names, func(name string) column[T] {
		i := slices.IndexFunc(t.columns, func(c column[T]) bool { return c.Name == name })
		if i < 0 {
			panic(fmt.Sprintf("table %s has no column %q", t.definition.Name, name))
		}
		return t.columns[i]
	})
}

// withSelection returns a copy of t whose queries read columns. A column's name may be a SQL expression, which is
// recognized by its parentheses.
func (t table[T]) withSelection(columns []column[T]) *table[T] {
	t.selectedColumns = slices.DeleteFunc(slices.Clone(columns), func(c column[T]) bool { return c.decode == nil })
	expressions := mapSlice(t.selectedColumns, func(c column[T]) string {
		if strings.Contains(c.Name, "(") {
			return c.Name
		}
		return "t." + c.Name
	})
	t.selectPrefix = "SELECT " + strings.Join(expressions, ", ") + " FROM " + t.definition.Name + " t"
	return &t
}

// withExtraSelection returns a copy of t whose queries also read expression.
func (t table[T]) withExtraSelection(expression column[T]) *table[T] {
	return t.withSelection(append(slices.Clone(t.selectedColumns), expression))
}

// withProjection returns a copy of t whose queries read only the key and the named columns.
func (t table[T]) withProjection(names ...string) *table[T] {
	return t.withSelection(slices.Concat(t.keyColumns, t.findColumns(names...)))
}

// withKey returns a copy of t whose updates and deletes match the named columns instead of the primary key.
func (t table[T]) withKey(names ...string) *table[T] {
	t.keyColumns = t.findColumns(names...)
	return &t
}

// withUpdates returns a copy of t whose updates write exactly the named columns.
func (t table[T]) withUpdates(names ...string) *table[T] {
	t.updatedColumns = t.findColumns(names...)
	return &t
}

// withoutUpdates returns a copy of t whose updates do not write the named columns.
func (t table[T]) withoutUpdates(names ...string) *table[T] {
	t.updatedColumns = slices.DeleteFunc(slices.Clone(t.updatedColumns), func(c column[T]) bool {
		return slices.Contains(names, c.Name)
	})
	return &t
}

// scanRows calls visit for each row that clause selects, until visit returns false.
func (t *table[T]) scanRows(q dialect.Querier, clause dialect.Select, visit func(*T) bool) error {
	clause.SQL = t.selectPrefix + " " + clause.SQL
	return q.Query(clause, func(row dialect.Row) bool {
		v := new(T)
		for i := range t.selectedColumns {
			t.selectedColumns[i].decode(v, row, i)
		}
		return visit(v)
	})
}

// readRows returns all rows that clause selects.
func (t *table[T]) readRows(q dialect.Querier, clause dialect.Select) ([]*T, error) {
	var rows []*T
	err := t.scanRows(q, clause, func(row *T) bool {
		rows = append(rows, row)
		return true
	})
	return rows, err
}

// inListLengths are the only lengths of an IN list, which limits the number of distinct prepared statements.
var inListLengths = []int{1, 8, 64, 512}

// readRowsIn returns the rows in which columnName has one of values. The IN predicate is appended to wherePrefix,
// which must end with WHERE or AND.
func (t *table[T]) readRowsIn(
	q dialect.Querier, wherePrefix dialect.Select, columnName string, values []dialect.Value,
) ([]*T, error) {
	var allRows []*T
	for chunk := range slices.Chunk(values, slices.Max(inListLengths)) {
		i, _ := slices.BinarySearch(inListLengths, len(chunk))
		padding := slices.Repeat(chunk[:1], inListLengths[i]-len(chunk)) // a repeated value matches no further row
		predicate := "t." + columnName + " IN (?" + strings.Repeat(",?", inListLengths[i]-1) + ")"
		args := slices.Concat(wherePrefix.Args, chunk, padding)
		rows, err := t.readRows(q, newQuery(wherePrefix.SQL+" "+predicate, args...))
		if err != nil {
			return nil, err
		}
		allRows = append(allRows, rows...)
	}
	return allRows, nil
}

// readByID returns the rows with the given ids. It ignores the ids that do not belong to g.
func (t *table[T]) readByID[ID ~int64](q dialect.Querier, g Group, ids []ID) ([]*T, error) {
	var values []dialect.Value
	for _, id := range ids {
		if g.containsID(id) {
			values = append(values, dialect.Int(id))
		}
	}
	return t.readRowsIn(q, newQuery("WHERE"), "id", values)
}

// buildWrite returns the statement that applies operation to rows, which belong to g.
func (t *table[T]) buildWrite(operation dialect.Operation, g Group, rows []*T) dialect.Write {
	w := dialect.Write{Operation: operation, Table: t.definition.Name, RowCount: len(rows)}
	switch {
	case len(rows) == 0:
	case operation == dialect.Insert:
		w.Columns = encodeColumns(t.columns, g, rows)
	case operation == dialect.Update:
		w.Keys, w.Columns = encodeColumns(t.keyColumns, g, rows), encodeColumns(t.updatedColumns, g, rows)
	default:
		w.Keys = encodeColumns(t.keyColumns, g, rows)
	}
	return w
}

// buildDeleteByID returns the statement that deletes the rows in which columnName has one of ids.
func (t *table[T]) buildDeleteByID[ID ~int64](columnName string, ids []ID) dialect.Write {
	keys := []dialect.Column{{Name: columnName, Values: mapSlice(ids, dialect.Int)}}
	return dialect.Write{Operation: dialect.Delete, Table: t.definition.Name, Keys: keys, RowCount: len(ids)}
}

func encodeColumns[T any](columns []column[T], g Group, rows []*T) []dialect.Column {
	encoded := make([]dialect.Column, len(columns))
	for i := range columns {
		encoded[i] = dialect.Column{Name: columns[i].Name, Values: columns[i].encode(g, rows)}
	}
	return encoded
}
