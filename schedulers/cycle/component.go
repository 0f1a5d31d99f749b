package cycle

import (
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// Component is a part of the engine with private state. The methods are listed in the order in which a cycle calls
// them.
type Component interface {
	// PlanReads adds the rows that the component needs in this cycle to reads.
	PlanReads(reads *ledger.ReadSet)
	// ApplyReads receives those rows before any command runs, while they are still current.
	ApplyReads(rows *ledger.ReadResult)
	// HandleEvent receives every event that any component publishes, in order of publication.
	HandleEvent(event Event)
	// RunTimers does the work that is due at [State.Now]. It is called after the commands.
	RunTimers()
	// Flush adds buffered writes to [State.Changes] and discards per-cycle state. It must not publish an event.
	Flush()
	// NextWakeTime returns when the component needs a cycle even if no command arrives, or [model.Never].
	NextWakeTime() model.Time
}

// BaseComponent implements [Component] with methods that do nothing. A component embeds it and overrides the methods
// that it needs.
type BaseComponent struct{}

// PlanReads implements [Component].
func (BaseComponent) PlanReads(*ledger.ReadSet) {}

// ApplyReads implements [Component].
func (BaseComponent) ApplyReads(*ledger.ReadResult) {}

// HandleEvent implements [Component].
func (BaseComponent) HandleEvent(Event) {}

// RunTimers implements [Component].
func (BaseComponent) RunTimers() {}

// Flush implements [Component].
func (BaseComponent) Flush() {}

// NextWakeTime implements [Component].
func (BaseComponent) NextWakeTime() model.Time { return model.Never }

// Loop takes a list of components through the phases of a cycle, and delivers their events.
type Loop struct {
	state *State
	// components is in dependency order: a component calls only those that precede it.
	components []Component
}

// NewLoop returns the loop of components, which must be in dependency order, lowest layer first.
func NewLoop(state *State, components ...Component) *Loop { return &Loop{state, components} }

// PlanReads collects the rows that the components need.
func (l *Loop) PlanReads(reads *ledger.ReadSet) {
	for _, component := range l.components {
		component.PlanReads(reads)
	}
}

// ApplyReads passes rows to each component, lowest layer first. Events are delivered only afterwards,
// so that no event handler can outdate a row before its component has received it.
func (l *Loop) ApplyReads(rows *ledger.ReadResult) {
	for _, component := range l.components {
		component.ApplyReads(rows)
	}
	l.DrainEvents()
}

// DrainEvents delivers the pending events, and those that their handlers publish, to every component.
// When it returns, all consequences of the preceding change have been applied.
func (l *Loop) DrainEvents() {
	for i := 0; i < len(l.state.events); i++ {
		for _, component := range l.components {
			component.HandleEvent(l.state.events[i])
		}
	}
	clear(l.state.events)
	l.state.events = l.state.events[:0]
}

// RunTimers runs the timers of each component, highest layer first, so that a lower layer processes in this cycle
// the work that a higher one gives it.
func (l *Loop) RunTimers() {
	for _, component := range slices.Backward(l.components) {
		component.RunTimers()
		l.DrainEvents()
	}
}

// Flush ends the cycle. [State.Changes] is complete afterwards, and the state no longer refers to it.
func (l *Loop) Flush() {
	for _, component := range l.components {
		component.Flush()
	}
	l.state.Changes.GroupState = l.state.GroupState
	l.state.Changes = nil
}

// NextWakeTime returns the earliest wake time of any component.
func (l *Loop) NextWakeTime() model.Time {
	if len(l.state.events) > 0 { // published during recovery, before the first cycle
		return l.state.Now
	}
	wakeTime := model.Never
	for _, component := range l.components {
		wakeTime = min(wakeTime, component.NextWakeTime())
	}
	return wakeTime
}
