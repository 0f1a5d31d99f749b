package engine

import (
	"bytes"
	"maps"
	"slices"

	"github.com/rondo/rondo/controlplane/internal/catalog"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
)

// triggerStates has the stream position, the held range and the counts of each trigger, and caches the definitions.
// It implements [cycle.Component], and must precede the components that call it when the catalog changes.
type triggerStates struct {
	cycle.BaseComponent
	cycle   *cycle.State
	catalog *catalog.Catalog
	// byName has a state for a deleted trigger only while that has held messages.
	byName map[string]*model.TriggerState
	// withHeldMessages has the names of the triggers that have held messages.
	withHeldMessages map[string]bool
	// definitions caches findDefinition, which is called for each message.
	definitions map[string]*model.MessageTrigger
}

func newTriggerStates(state *cycle.State, definitions *catalog.Catalog, stored []model.TriggerState) *triggerStates {
	s := &triggerStates{
		cycle: state, catalog: definitions, withHeldMessages: map[string]bool{},
		byName: map[string]*model.TriggerState{}, definitions: map[string]*model.MessageTrigger{},
	}
	for _, triggerState := range stored {
		s.byName[triggerState.Name] = &triggerState
		s.trackHeldMessages(&triggerState)
	}
	return s
}

// HandleEvent implements [cycle.Component]. A trigger that is created again starts without a position or counts.
func (s *triggerStates) HandleEvent(event cycle.Event) {
	if _, isCatalogChange := event.(cycle.CatalogChanged); !isCatalogChange {
		return
	}
	clear(s.definitions)
	for _, name := range slices.Sorted(maps.Keys(s.byName)) {
		if s.findDefinition(name) == nil {
			s.saveState(s.byName[name])
		}
	}
}

// findDefinition returns the effective definition of the trigger with name, or nil.
func (s *triggerStates) findDefinition(name string) *model.MessageTrigger {
	if s.definitions[name] == nil {
		if definition, found := s.catalog.FindTrigger(name); found {
			s.definitions[name] = new(definition)
		}
	}
	return s.definitions[name]
}

func (s *triggerStates) isPaused(name string) bool {
	definition := s.findDefinition(name)
	return definition != nil && model.OrZero(definition.Paused)
}

// getState returns the state of the trigger with name. A caller that changes it must call saveState.
func (s *triggerStates) getState(name string) *model.TriggerState {
	if state := s.byName[name]; state != nil {
		return state
	}
	return &model.TriggerState{Name: name}
}

func (s *triggerStates) hasHeldMessages(name string) bool { return s.withHeldMessages[name] }

func (s *triggerStates) trackHeldMessages(state *model.TriggerState) {
	if state.CountHeldMessages() > 0 {
		s.withHeldMessages[state.Name] = true
	} else {
		delete(s.withHeldMessages, state.Name)
	}
}

// saveState stores state. Of a deleted trigger's state, it keeps only the held messages.
func (s *triggerStates) saveState(state *model.TriggerState) {
	s.byName[state.Name] = state
	s.trackHeldMessages(state)
	if s.findDefinition(state.Name) == nil {
		*state = model.TriggerState{Name: state.Name, LastReleasedID: state.LastReleasedID, LastHeldID: state.LastHeldID}
		if state.CountHeldMessages() == 0 {
			delete(s.byName, state.Name)
		}
	}
	s.cycle.Changes.Messages.States.Set(state.Name, s.byName[state.Name])
}

// updateState applies update to the state of the trigger with name, and stores it.
func (s *triggerStates) updateState(name string, update func(*model.TriggerState)) {
	state := s.getState(name)
	update(state)
	s.saveState(state)
}

// countReceived counts a new message of the trigger with name. errorText is set if the message has failed.
func (s *triggerStates) countReceived(name string, isFiltered bool, errorText string) {
	s.updateState(name, func(state *model.TriggerState) {
		state.Received, state.LastMessageAt = state.Received+1, s.cycle.Now
		if isFiltered {
			state.Filtered++
		}
	})
	if errorText != "" {
		s.countFailed(name, errorText)
	}
}

func (s *triggerStates) countFailed(name, errorText string) {
	s.updateState(name, func(state *model.TriggerState) {
		state.Failed, state.LastError, state.LastErrorAt = state.Failed+1, errorText, s.cycle.Now
	})
}

func (s *triggerStates) countSignal(name string) {
	s.updateState(name, func(state *model.TriggerState) { state.Signals++ })
}

func (s *triggerStates) countDuplicate(name string) {
	s.updateState(name, func(state *model.TriggerState) { state.Duplicates++ })
}

func (s *triggerStates) countTask(name string) {
	s.updateState(name, func(state *model.TriggerState) { state.Tasks++ })
}

func (s *triggerStates) setStagedCount(name string, count int) {
	s.updateState(name, func(state *model.TriggerState) { state.Staged = int64(count) })
}

// checkSource rejects a source that the trigger with name does not read now.
func (s *triggerStates) checkSource(name string, source model.StreamSource) error {
	switch d := s.findDefinition(name); {
	case d == nil:
		return model.NotFound.Errorf("trigger %q has been deleted", name)
	case d.Connection != source.Connection || d.Stream != source.Stream || d.Subject != source.Filter:
		return model.Conflict.Errorf("trigger %q now has another connection, stream or subject", name)
	}
	return nil
}

// setPosition replaces the position of the trigger with name.
func (s *triggerStates) setPosition(name string, position model.StreamPosition) error {
	err := s.checkSource(name, position.Source)
	if state := s.getState(name); err == nil {
		state.Position = position
		s.saveState(state)
	}
	return err
}

// advancePosition moves the position of the page's trigger to the end of page. It returns the sequence up to which
// messages had been stored before.
func (s *triggerStates) advancePosition(page *model.StreamPage) (storedBefore uint64, err error) {
	name, state := page.Trigger, s.getState(page.Trigger)
	stored := state.Position
	switch err := s.checkSource(name, page.Source); {
	case err != nil:
		return 0, err
	case s.isPaused(name):
		return 0, model.Conflict.Errorf("trigger %q is paused", name)
	case stored.Source != page.Source:
		return 0, model.Conflict.Errorf("the position of trigger %q belongs to another stream", name)
	case stored.Sequence < page.After:
		return 0, model.Conflict.Errorf("the page of trigger %q follows sequence %d, but the stored position is %d",
			name, page.After, stored.Sequence)
	}
	if page.ReaderState != nil && stored.Sequence <= page.Last {
		state.Position.ReaderState = page.ReaderState
	}
	if stored.Sequence < page.Last || !bytes.Equal(stored.ReaderState, state.Position.ReaderState) {
		state.Position.Sequence = page.Last
		s.saveState(state)
	}
	return stored.Sequence, nil
}
