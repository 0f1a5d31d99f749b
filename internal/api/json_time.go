package api

import (
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/rondo/rondo/internal/model"
)

// definitionZones holds the time zone keys of one job or workflow, or of each job and workflow in [Declarations].
type definitionZones struct {
	model.ZoneKeys
	Jobs, Workflows []model.ZoneKeys
}

// findKeys returns the time zone keys of the definition that contains the value at pointer.
func (z *definitionZones) findKeys(pointer jsontext.Pointer) model.ZoneKeys {
	if tokens := slices.Collect(pointer.Tokens()); len(tokens) > 2 {
		list := map[string][]model.ZoneKeys{"jobs": z.Jobs, "workflows": z.Workflows}[tokens[0]]
		if index, err := strconv.Atoi(tokens[1]); err == nil && index < len(list) {
			return list[index]
		}
	}
	return z.ZoneKeys
}

// unmarshalDefinitions is [UnmarshalStrict] for jobs and workflows. A time without a UTC offset is parsed in the time
// zone of the definition that contains it.
func unmarshalDefinitions(data []byte, target any) error {
	getZones := sync.OnceValue(func() *definitionZones {
		zones := new(definitionZones)
		_ = json.Unmarshal(data, zones) // the strict pass reports any error
		return zones
	})
	timeUnmarshaler := jsonv2.UnmarshalFromFunc(func(d *jsontext.Decoder, parsed *model.Time) error {
		if d.PeekKind() != '"' {
			return errors.ErrUnsupported
		}
		token, err := d.ReadToken()
		if err != nil {
			return err
		}
		text := token.String()
		if *parsed, err = model.ParseTime(text); err != nil {
			*parsed, err = getZones().findKeys(d.StackPointer()).ParseTime(text)
		}
		return err
	})
	unmarshalers := jsonv2.JoinUnmarshalers(numberUnmarshalers, timeUnmarshaler)
	return unmarshalStrictWith(data, target, jsonv2.WithUnmarshalers(unmarshalers))
}
