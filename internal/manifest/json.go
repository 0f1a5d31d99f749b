package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// ToJSON converts text, a single value in JSON or YAML, to JSON.
func ToJSON(text string) ([]byte, error) {
	if err := model.ValidateSize("value", len(text), model.MaxPayloadBytes); err != nil {
		return nil, err
	}
	if json.Valid([]byte(text)) {
		return []byte(text), nil
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return nil, convertSyntaxError("line", []byte(text), err)
	} else if len(document.Content) == 0 {
		return nil, errors.New("the text contains no value")
	}
	return newDecoder("line").appendJSON(nil, document.Content[0], "", 0)
}

// appendJSON appends node to out as JSON. It preserves the order of keys and all digits of numbers.
func (d *decoder) appendJSON(out []byte, node *yaml.Node, path string, depth int) ([]byte, error) {
	node, err := d.resolveValue(node, path)
	switch {
	case err != nil:
		return nil, err
	case depth > model.MaxJSONDepth: // an alias inside its own anchor would recurse forever
		return nil, d.errorf(node, path, "the value is nested more than %d deep", model.MaxJSONDepth)
	case node.Kind == yaml.MappingNode:
		return d.appendObject(out, node, path, depth)
	case node.Kind == yaml.ScalarNode:
		return d.appendScalar(out, node, path)
	}
	out = append(out, '[')
	for i := 0; i < len(node.Content) && err == nil; i++ {
		out, err = d.appendJSON(out, node.Content[i], path, depth+1)
		out = append(out, ',')
	}
	return append(bytes.TrimSuffix(out, []byte(",")), ']'), err
}

func (d *decoder) appendObject(out []byte, node *yaml.Node, path string, depth int) ([]byte, error) {
	pairs, err := d.listPairs(node, path, 0)
	out = append(out, '{')
	for i := 0; i < len(pairs) && err == nil; i++ {
		out, err = d.appendJSON(append(appendString(out, pairs[i].key.Value), ':'), pairs[i].value, path, depth+1)
		out = append(out, ',')
	}
	return append(bytes.TrimSuffix(out, []byte(",")), '}'), err
}

func (d *decoder) appendScalar(out []byte, node *yaml.Node, path string) ([]byte, error) {
	switch {
	case node.Tag == "!!null":
		return append(out, "null"...), nil
	case node.Style == 0 && (node.Tag == "!!bool" || json.Valid([]byte(node.Value))):
		return append(out, strings.ToLower(node.Value)...), nil
	case node.Tag == "!!int" || node.Tag == "!!float":
		return nil, d.errorf(node, path,
			"%.40s is ambiguous: quote it if it is text, or write the number as JSON does", node.Value)
	}
	return appendString(out, node.Value), nil
}

func appendString(out []byte, text string) []byte {
	return append(out, api.MustEncodeJSON(text)...)
}
