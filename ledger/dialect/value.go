package dialect

import (
	"bytes"
	"database/sql/driver"
)

// Kind is the SQL type of a [Value].
type Kind uint8

// The values of [Kind]. Times are stored as integers, and so are booleans, because Oracle has no boolean type.
const (
	Null Kind = iota
	Integer
	Characters
	Bytes
)

// Value is a typed statement argument. The zero Value is NULL.
type Value struct {
	Kind Kind
	Int  int64
	Text string
	Blob []byte
}

// Equal reports whether v and other are the same value. NULL equals NULL.
func (v *Value) Equal(other *Value) bool {
	return v.Kind == other.Kind && v.Int == other.Int && v.Text == other.Text && bytes.Equal(v.Blob, other.Blob)
}

// Int returns an integer value.
func Int[T ~int | ~int64 | ~uint8](n T) Value { return Value{Kind: Integer, Int: int64(n)} }

// OptionalInt returns an integer value, or NULL if n is 0.
func OptionalInt[T ~int | ~int64 | ~uint8](n T) Value {
	if n == 0 {
		return Value{}
	}
	return Int(n)
}

// Text returns a text value, or NULL if text is empty. Oracle stores empty text as NULL, so every dialect does.
func Text[T ~string](text T) Value {
	if text == "" {
		return Value{}
	}
	return Value{Kind: Characters, Text: string(text)}
}

// Blob returns a binary value, or NULL if blob is empty.
func Blob(blob []byte) Value {
	if len(blob) == 0 {
		return Value{}
	}
	return Value{Kind: Bytes, Blob: blob}
}

// DriverValue converts v to the type that a SQL driver accepts as an argument.
func (v *Value) DriverValue() driver.Value {
	switch v.Kind {
	case Integer:
		return v.Int
	case Characters:
		return v.Text
	case Bytes:
		return v.Blob
	default:
		return nil
	}
}

// ReadValue returns the value at index column of row, which is NULL or has the given kind.
func ReadValue(row Row, column int, kind Kind) Value {
	switch {
	case row.IsNull(column):
		return Value{}
	case kind == Integer:
		return Int(row.Int(column))
	case kind == Characters:
		return Text(row.Text(column))
	}
	return Blob(row.Blob(column))
}
