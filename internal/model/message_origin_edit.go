package model

import "encoding/json"

// AdaptMessageOrigin returns the [Task.Origin] of a task whose payload is replaced with payload, which must be valid
// JSON. A message keeps its encoding if its new body has that form, and otherwise becomes JSON. The payload of a batch
// of messages must keep an element for each.
func AdaptMessageOrigin(document, payload []byte) ([]byte, error) {
	origin := ParseMessageOrigin(document)
	if origin == nil || len(origin.Messages) == 0 {
		return document, nil
	}
	var bodies []json.RawMessage // must not refer to payload yet, because Unmarshal writes into existing elements
	if !origin.Batch {
		bodies = append(bodies, payload)
	} else if json.Unmarshal(payload, &bodies) != nil || len(bodies) != len(origin.Messages) {
		return nil, NewFieldError("payload",
			"the task has a batch of %[1]d messages, so its payload must be an array of %[1]d elements", len(origin.Messages))
	}
	for i, body := range bodies {
		var text *string
		isText := json.Unmarshal(body, &text) == nil // text stays nil for null
		switch m := &origin.Messages[i]; {
		case m.Encoding == BodyEmpty && isText && text == nil, m.Encoding == BodyText && isText && text != nil:
		case m.Encoding != BodyBase64 || !isText || text == nil:
			m.Encoding = BodyJSON
		case json.Unmarshal(body, new([]byte)) != nil:
			return nil, NewFieldError("payload", "message %d is binary, so a string in its place must be Base64", i+1)
		}
	}
	return EncodeJSON(origin)
}
