package expr

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/rondo/rondo/internal/model"
)

// jsonWriter encodes a CEL value as JSON. The conversion in package cel rounds large integers and has no size limit.
type jsonWriter struct {
	bytes.Buffer
	maxBytes int
}

func (w *jsonWriter) writeValue(value ref.Val) error {
	if w.Len() > w.maxBytes {
		return model.TooLarge.Errorf("the value is over the limit of %d bytes", w.maxBytes)
	}
	switch value := value.(type) {
	case *types.Err:
		return value
	case types.Null:
		return w.writeNative(nil)
	case types.Duration:
		return w.writeNative(model.Duration(value.Duration))
	case types.Bool, types.Int, types.Uint, types.Double, types.String, types.Bytes, types.Timestamp:
		return w.writeNative(value.Value())
	case traits.Mapper:
		return w.writeObject(value)
	case traits.Lister:
		return w.writeList(value)
	}
	return fmt.Errorf("a value of type %s cannot be encoded as JSON", value.Type().TypeName())
}

func (w *jsonWriter) writeNative(value any) error {
	text, err := model.EncodeJSON(value)
	w.Write(text)
	return err
}

// writeMember encodes container[index]. native is the Go value that backs container: a number that the expression has
// not modified is copied from it, and so keeps all its digits.
func (w *jsonWriter) writeMember(container traits.Indexer, native any, index ref.Val) error {
	switch native := native.(type) {
	case map[string]any:
		if number, isNumber := native[string(index.(types.String))].(json.Number); isNumber {
			return w.writeNative(number)
		}
	case []any:
		if number, isNumber := native[index.(types.Int)].(json.Number); isNumber {
			return w.writeNative(number)
		}
	}
	return w.writeValue(container.Get(index))
}

func (w *jsonWriter) writeList(list traits.Lister) error {
	w.WriteByte('[')
	for i, native := types.IntZero, list.Value(); i < list.Size().(types.Int); i++ {
		if i > 0 {
			w.WriteByte(',')
		}
		if err := w.writeMember(list, native, i); err != nil {
			return err
		}
	}
	return w.WriteByte(']')
}

func (w *jsonWriter) writeObject(object traits.Mapper) error {
	var keys []types.String
	for iterator := object.Iterator(); iterator.HasNext() == types.True; {
		key, isString := iterator.Next().(types.String)
		keys = append(keys, key)
		if !isString {
			return errors.New("the keys of a JSON object must be strings")
		}
	}
	slices.Sort(keys)
	w.WriteByte('{')
	for i, key := range keys {
		if i > 0 {
			w.WriteByte(',')
		}
		if err := cmp.Or(w.writeValue(key), w.WriteByte(':'), w.writeMember(object, object.Value(), key)); err != nil {
			return err
		}
	}
	return w.WriteByte('}')
}
