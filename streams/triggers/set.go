// Package triggers connects NATS messages to functions. A [Set] finds the triggers of a subject, and a [Trigger]
// evaluates its expressions over a message, before the engine's commit cycle. It is not a public API.
package triggers

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/nats-io/nats-server/v2/server/gsl"

	"github.com/rondo/rondo/internal/model"
)

// Set is the compiled triggers of a group. It is safe for concurrent use.
type Set struct {
	byName map[string]*Trigger
	// embedded has the triggers on the embedded broker, by subject.
	embedded *gsl.GenericSublist[*Trigger]
}

// NewSet compiles definitions, which are effective and valid. It reuses the unchanged triggers of previous, which may
// be nil.
func NewSet(definitions []model.MessageTrigger, previous *Set, maxPayloadBytes int) *Set {
	s := &Set{byName: make(map[string]*Trigger, len(definitions)), embedded: gsl.NewSublist[*Trigger]()}
	for _, definition := range definitions {
		t := previous.Find(definition.Name)
		if t == nil || !reflect.DeepEqual(t.MessageTrigger, definition) {
			t = compileTrigger(definition, maxPayloadBytes)
		}
		if s.byName[t.Name] = t; t.Stream == "" {
			_ = s.embedded.Insert(t.Subject, t) // fails only for an invalid subject
		}
	}
	return s
}

// Find returns the trigger with name, or nil.
func (s *Set) Find(name string) *Trigger {
	if s == nil {
		return nil
	}
	return s.byName[name]
}

// Match returns the triggers on the embedded broker that receive subject, in order of name. Those that send a
// signal come last, so that they reach a task that the same message creates.
func (s *Set) Match(subject string) (matches []*Trigger) {
	s.embedded.Match(subject, func(t *Trigger) { matches = append(matches, t) })
	slices.SortFunc(matches, func(a, b *Trigger) int {
		return cmp.Or(cmp.Compare(min(len(a.Signal), 1), min(len(b.Signal), 1)), cmp.Compare(a.Name, b.Name))
	})
	return matches
}
