package driver

import (
	"sync"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// TriggerStates has a copy of the committed state of each trigger. It is safe for concurrent use.
type TriggerStates struct {
	mu     sync.Mutex
	byName map[string]model.TriggerState
}

// GetState returns the state of the trigger with name, which is zero until it has received a message.
func (s *TriggerStates) GetState(name string) model.TriggerState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byName[name]
}

func (s *TriggerStates) replaceAll(states []model.TriggerState) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byName = map[string]model.TriggerState{}
	for _, state := range states {
		s.byName[state.Name] = state
	}
}

func (s *TriggerStates) applyChanges(changes ledger.DocumentChanges[model.TriggerState]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, state := range changes {
		if state == nil {
			delete(s.byName, name)
		} else {
			s.byName[name] = *state
		}
	}
}
