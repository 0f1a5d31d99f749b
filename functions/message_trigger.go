package functions

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// MessageTrigger is the definition of a trigger, which creates a task of a function for each NATS message. It has no
// effect until [Client.Declare] stores it.
type MessageTrigger struct {
	entry         model.MessageTrigger
	definitionErr error
}

// OnSubject defines a trigger that runs the function for each message that an application publishes to the embedded
// broker on subject, which may have wildcards. The message's body is the function's input.
//
// A token with a scope can declare the trigger only after an operator has set it with the same subject.
func (f *Function[In, Out]) OnSubject(name, subject string, options ...MessageOption) *MessageTrigger {
	return f.defineTrigger(model.MessageTrigger{Name: name, Subject: subject}, options)
}

// OnStream defines a trigger that runs the function once for each message of a JetStream stream. connection names the
// outside NATS deployment that has the stream; an admin sets it with `rondo connection set`.
//
// A token without the role operator or admin can declare the trigger only after an operator has set it with the same
// connection, stream, subject and start.
func (f *Function[In, Out]) OnStream(name, connection, stream string, options ...MessageOption) *MessageTrigger {
	return f.defineTrigger(model.MessageTrigger{Name: name, Connection: connection, Stream: stream}, options)
}

func (f *Function[In, Out]) defineTrigger(entry model.MessageTrigger, options []MessageOption) *MessageTrigger {
	t := &MessageTrigger{entry: entry}
	t.entry.Name, t.entry.Function = model.NormalizeName(entry.Name), f.Name()
	for _, option := range options {
		t.definitionErr = cmp.Or(t.definitionErr, option.applyToMessageTrigger(&t.entry))
	}
	if input := reflect.TypeFor[In](); t.entry.Batch != nil && t.entry.Signal == "" && !canDecodeArray(input) {
		t.definitionErr = model.NewFieldError("batch",
			"the input of a task is a list of messages, but function %s has the input type %v: use a slice", f.Name(), input)
	}
	return t
}

// canDecodeArray reports whether a JSON array can be decoded into a value of type t.
func canDecodeArray(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		return canDecodeArray(t.Elem())
	}
	return t.Kind() == reflect.Slice || t.Kind() == reflect.Interface ||
		reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
}

// Name returns the trigger's name.
func (t *MessageTrigger) Name() string { return t.entry.Name }

func (t *MessageTrigger) addDeclaration(declarations *api.Declarations) error {
	declarations.Triggers = append(declarations.Triggers, t.entry)
	if err := cmp.Or(t.definitionErr, t.entry.Validate()); err != nil {
		return model.EntryError{Kind: "trigger", Name: t.Name(), Err: err}
	}
	return nil
}

// Pause stops the creation of tasks. The messages wait until [MessageTrigger.Resume].
func (t *MessageTrigger) Pause(ctx context.Context, c *Client) error {
	return c.setPaused(ctx, "trigger", t.Name(), true)
}

// Resume ends a pause. It returns [ErrForbidden] if an operator has paused the trigger and the token is a worker's.
func (t *MessageTrigger) Resume(ctx context.Context, c *Client) error {
	return c.setPaused(ctx, "trigger", t.Name(), false)
}

// Delete deletes the trigger and keeps its tasks. It returns nil if the trigger does not exist.
func (t *MessageTrigger) Delete(ctx context.Context, c *Client) error {
	return c.deleteDefinition(ctx, "trigger", t.Name(), nil)
}
