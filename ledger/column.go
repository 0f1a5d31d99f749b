package ledger

import (
	"slices"
	"strings"

	"github.com/rondo/rondo/ledger/dialect"
)

// column maps a SQL column to the Go type T. One declaration serves the DDL, reading and writing.
// The constructors below choose the type and the encoding, and the methods add the other properties.
type column[T any] struct {
	dialect.ColumnDefinition
	// isMutable is true if an update of the row writes the column. Otherwise only an insert writes it.
	isMutable bool
	// encode returns the [dialect.Column.Values] for the given rows.
	encode func(Group, []*T) []dialect.Value
	// decode stores the value at an index of a result row in a T. It is nil for a column that is never read.
	decode func(*T, dialect.Row, int)
}

// mutable makes updates write the column.
func (c column[T]) mutable() column[T] {
	c.isMutable = true
	return c
}

// notNull declares the column NOT NULL. Empty text and empty bytes are stored as NULL, so it rejects those too.
func (c column[T]) notNull() column[T] {
	c.NotNull = true
	return c
}

// addedIn records the format version that added the column to an existing table. The column must be nullable.
func (c column[T]) addedIn(version int) column[T] {
	c.AddedIn = version
	return c
}

// renamedIn records the format version that renamed the column from formerName.
func (c column[T]) renamedIn(version int, formerName string) column[T] {
	c.RenamedIn, c.FormerName = version, formerName
	return c
}

// widenedIn records the format version that last increased the length of a text column.
func (c column[T]) widenedIn(version int) column[T] {
	c.WidenedIn = version
	return c
}

func (c column[T]) withMaxBytes(maxBytes int) column[T] {
	c.MaxBytes = maxBytes
	return c
}

type integer interface{ ~int | ~int64 | ~uint8 }

// nullValues is the encoding of a column that is NULL in all rows, as most columns of a typical task are.
var nullValues = make([]dialect.Value, 1)

// encodeField encodes a field of each row. If the field is equal in all rows, it returns a single value.
func encodeField[T any, V comparable](rows []*T, field func(*T) *V, encode func(V) dialect.Value) []dialect.Value {
	first := *field(rows[0])
	for _, row := range rows[1:] {
		if *field(row) != first {
			return mapSlice(rows, func(row *T) dialect.Value { return encode(*field(row)) })
		}
	}
	if value := encode(first); value.Kind != dialect.Null {
		return []dialect.Value{value}
	}
	return nullValues
}

// newIntColumn stores an integer field, and is NOT NULL.
func newIntColumn[T any, N integer](name string, field func(*T) *N) column[T] {
	return column[T]{
		Name: name, Kind: dialect.Integer, NotNull: true,
		encode: func(_ Group, rows []*T) []dialect.Value { return encodeField(rows, field, dialect.Int) },
		decode: func(v *T, row dialect.Row, i int) { *field(v) = N(row.Int(i)) },
	}
}

// newOptionalIntColumn stores an integer field, with 0 as NULL, which keeps the row out of a sparse index.
func newOptionalIntColumn[T any, N integer](name string, field func(*T) *N) column[T] {
	c := newIntColumn(name, field)
	c.NotNull = false
	c.encode = func(_ Group, rows []*T) []dialect.Value { return encodeField(rows, field, dialect.OptionalInt) }
	return c
}

// newTextColumn stores a string field of up to maxBytes, with "" as NULL.
func newTextColumn[T any, S ~string](name string, maxBytes int, field func(*T) *S) column[T] {
	return column[T]{
		Name: name, Kind: dialect.Characters, MaxBytes: maxBytes,
		encode: func(_ Group, rows []*T) []dialect.Value { return encodeField(rows, field, dialect.Text) },
		decode: func(v *T, row dialect.Row, i int) { *field(v) = S(row.Text(i)) },
	}
}

// newNameColumn stores the name of a function or another definition. Format 1 allowed only 100 bytes.
func newNameColumn[T any](name string, field func(*T) *string) column[T] {
	return newTextColumn(name, maxNameBytes, field).widenedIn(2)
}

// newCustomColumn stores the result of encode in the rows for which hasValue is true, and NULL in the others.
func newCustomColumn[T any](
	name string, kind dialect.Kind, hasValue func(*T) bool,
	encode func(Group, *T) dialect.Value, decode func(*T, dialect.Row, int),
) column[T] {
	return column[T]{Name: name, Kind: kind, decode: decode, encode: func(g Group, rows []*T) []dialect.Value {
		if !slices.ContainsFunc(rows, hasValue) {
			return nullValues
		}
		return mapSlice(rows, func(row *T) (value dialect.Value) {
			if hasValue(row) {
				value = encode(g, row)
			}
			return value
		})
	}}
}

// returnTrue is the hasValue argument of a [newCustomColumn] that is never NULL.
func returnTrue[T any](*T) bool { return true }

// newBoolColumn stores true as 1 and false as NULL.
func newBoolColumn[T any](name string, field func(*T) *bool) column[T] {
	return newCustomColumn(name, dialect.Integer,
		func(v *T) bool { return *field(v) },
		func(Group, *T) dialect.Value { return dialect.Int(1) },
		func(v *T, row dialect.Row, i int) { *field(v) = row.Int(i) != 0 })
}

// newBlobColumn stores a byte slice, with an empty one as NULL.
func newBlobColumn[T any](name string, field func(*T) *[]byte) column[T] {
	return newCustomColumn(name, dialect.Bytes,
		func(v *T) bool { return len(*field(v)) > 0 },
		func(_ Group, v *T) dialect.Value { return dialect.Blob(*field(v)) },
		func(v *T, row dialect.Row, i int) { *field(v) = row.Blob(i) })
}

// newNameListColumn stores a list of names, separated by spaces.
func newNameListColumn[T any, S ~string](name string, maxBytes int, field func(*T) *[]S) column[T] {
	return newCustomColumn(name, dialect.Characters,
		func(v *T) bool { return len(*field(v)) > 0 },
		func(_ Group, v *T) dialect.Value {
			return dialect.Text(strings.Join(mapSlice(*field(v), func(name S) string { return string(name) }), " "))
		},
		func(v *T, row dialect.Row, i int) { *field(v) = splitNames[S](row.Text(i)) },
	).withMaxBytes(maxBytes)
}

func splitNames[S ~string](text string) (names []S) {
	for name := range strings.FieldsSeq(text) {
		names = append(names, S(name))
	}
	return names
}

// newPackedColumn stores a list as one blob, using the functions pack and unpack.
func newPackedColumn[T, E any](
	name string, field func(*T) *[]E, pack func([]E) []byte, unpack func(varintReader) []E,
) column[T] {
	return newCustomColumn(name, dialect.Bytes,
		func(v *T) bool { return len(*field(v)) > 0 },
		func(_ Group, v *T) dialect.Value { return dialect.Blob(pack(*field(v))) },
		func(v *T, row dialect.Row, i int) { *field(v) = unpack(row.Blob(i)) })
}

// newConstantColumn stores the result of getValue in all rows of a write. It is never read.
func newConstantColumn[T any](name string, getValue func(Group) int64) column[T] {
	return column[T]{
		Name: name, Kind: dialect.Integer, NotNull: true,
		encode: func(g Group, _ []*T) []dialect.Value { return []dialect.Value{dialect.Int(getValue(g))} },
	}
}

// newGroupColumn is group_no, the number of the group that a row belongs to.
func newGroupColumn[T any]() column[T] {
	return newConstantColumn[T]("group_no", func(g Group) int64 { return g.Number })
}

// newSparseIDColumn stores a copy of the row's id while isIndexed is true, and is never read. An index on it is a
// partial index that works in every database, and that is not written when other rows change.
func newSparseIDColumn[T any, ID integer](name string, getID func(*T) ID, isIndexed func(*T) bool) column[T] {
	return newCustomColumn(name, dialect.Integer, isIndexed,
		func(_ Group, v *T) dialect.Value { return dialect.Int(getID(v)) }, nil)
}

// newSparseIndex defines an index on the single column columnName that omits the rows in which that is NULL.
func newSparseIndex(name, columnName string) dialect.IndexDefinition {
	return dialect.IndexDefinition{Name: name, Columns: []string{columnName}, SparseColumn: columnName}
}
