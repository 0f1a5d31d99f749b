package natsapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

// validateHeaderSize returns an error if the headers of msg exceed [model.MaxHeaderBytes].
func validateHeaderSize(msg *nats.Msg) error {
	headerBytes := msg.Size() - len(msg.Data) - len(msg.Subject) - len(msg.Reply)
	return model.ValidateSize("block of headers", headerBytes, model.MaxHeaderBytes)
}

// headerField binds a header name to the variable that receives its value.
type headerField struct {
	name  string
	value *string
}

// readHeaders stores the values of header in fields, matching names case-insensitively. It rejects an unknown Rondo-
// header, because a task with a misspelled delay header would otherwise run immediately.
func readHeaders(header nats.Header, fields ...headerField) error {
	var seenFields uint64 // bit i is set once fields[i] has been read
	for name, values := range header {
		i := slices.IndexFunc(fields, func(field headerField) bool { return strings.EqualFold(name, field.name) })
		switch {
		case i >= 0 && (len(values) != 1 || seenFields&(1<<i) != 0):
			return model.Invalid.Errorf("the header %s is given more than once", fields[i].name)
		case i >= 0:
			*fields[i].value, seenFields = values[0], seenFields|1<<i
		case strings.EqualFold(name, "Idempotency-Key"):
			return model.Invalid.Errorf("the header %s is for HTTP: over NATS, use %s", name, streams.HeaderIdempotentID)
		case strings.HasPrefix(strings.ToLower(name), "rondo-"):
			var names []string
			for _, field := range fields {
				names = append(names, field.name)
			}
			return model.Invalid.Errorf("unknown header %.100q%s The headers are: %s",
				name, model.SuggestNearest(name, names), strings.Join(names, ", "))
		default:
			if err := validateExpectation(name, values); err != nil {
				return err
			}
		}
	}
	return nil
}

// validateExpectation rejects a header with which a JetStream publisher sets a condition that the node cannot check.
func validateExpectation(name string, values []string) error {
	isOwnStream := name == jetstream.ExpectedStreamHeader && slices.Equal(values, []string{acknowledgedStream})
	if isOwnStream || !strings.HasPrefix(name, "Nats-Expected-") {
		return nil
	}
	return model.Invalid.Errorf(
		"the header %.100s cannot be met: tasks have no sequence to expect, and their stream is %s",
		name, acknowledgedStream)
}

// parseHeaders returns the options of a submit or a failure report.
func parseHeaders(header nats.Header, isReport bool) (model.SubmitOptions, error) {
	if len(header) == 0 {
		return model.SubmitOptions{Report: isReport}, nil
	}
	values := make([]string, len(api.AllSubmitOptions))
	fields := make([]headerField, len(values), len(values)+3)
	for i := range values {
		fields[i] = headerField{api.AllSubmitOptions[i].Header, &values[i]}
	}
	var messageID, traceParent, traceState string
	fields = append(fields, headerField{jetstream.MsgIDHeader, &messageID},
		headerField{"traceparent", &traceParent}, headerField{"tracestate", &traceState})
	if err := readHeaders(header, fields...); err != nil {
		return model.SubmitOptions{}, err
	}
	var text api.SubmitOptions
	for i, value := range values {
		if err := api.AllSubmitOptions[i].SetValue(&text, value); err != nil {
			return model.SubmitOptions{}, err
		}
	}
	// Without an explicit idempotent id, the message id is used as one, which avoids a separate alias row.
	if messageID != "" && text.IdempotentID == "" {
		text.IdempotentID, messageID = messageID, ""
		text.DedupFor = cmp.Or(text.DedupFor, model.MessageIDWindow.String())
	}
	options, err := text.Parse(isReport)
	options.MessageID, options.Trace = messageID, model.JoinTrace(traceParent, traceState)
	return options, err
}
