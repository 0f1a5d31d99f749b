package cycle_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
	"github.com/rondo/rondo/schedulers/cycle/cycletest"
)

// tracingComponent appends each call to calls.
type tracingComponent struct {
	name     string
	calls    *[]string
	wakeTime model.Time
	// afterCall, if set, receives the description of each call.
	afterCall func(call string)
}

func (c *tracingComponent) recordCall(call string) {
	*c.calls = append(*c.calls, c.name+" "+call)
	if c.afterCall != nil {
		c.afterCall(call)
	}
}

func (c *tracingComponent) PlanReads(*ledger.ReadSet)     { c.recordCall("plan") }
func (c *tracingComponent) ApplyReads(*ledger.ReadResult) { c.recordCall("apply") }
func (c *tracingComponent) RunTimers()                    { c.recordCall("timers") }
func (c *tracingComponent) Flush()                        { c.recordCall("flush") }
func (c *tracingComponent) NextWakeTime() model.Time      { return c.wakeTime }
func (c *tracingComponent) HandleEvent(event cycle.Event) {
	c.recordCall(event.(cycle.FunctionChanged).Name)
}

func newState() *cycle.State {
	return cycle.NewState(cycle.Config{Retention: time.Hour}, ledger.GroupState{}, cycletest.StartTime)
}

func TestLoopOrdersPhasesAndEvents(t *testing.T) {
	state, calls := newState(), []string(nil)
	publishAfter := func(eventsByCall map[string][]string) func(string) {
		return func(call string) {
			for _, name := range eventsByCall[call] {
				state.Publish(cycle.FunctionChanged{Name: name})
			}
		}
	}
	loop := cycle.NewLoop(state,
		&tracingComponent{name: "low", calls: &calls, afterCall: publishAfter(map[string][]string{
			"apply": {"event1", "event2"}, "event1": {"event3"},
		})},
		&tracingComponent{name: "high", calls: &calls, afterCall: publishAfter(map[string][]string{"timers": {"event4"}})},
	)

	state.Begin(state.Now, new(ledger.Changes))
	loop.PlanReads(new(ledger.ReadSet))
	loop.ApplyReads(new(ledger.ReadResult))
	loop.RunTimers()
	loop.Flush()

	assert.Equal(t, []string{
		"low plan", "high plan", "low apply", "high apply",
		"low event1", "high event1", "low event2", "high event2", "low event3", "high event3",
		"high timers", "low event4", "high event4", "low timers",
		"low flush", "high flush",
	}, calls)
}

func TestLoopFlushWritesGroupStateAfterComponents(t *testing.T) {
	state, changes := newState(), new(ledger.Changes)
	component := &tracingComponent{calls: new([]string), afterCall: func(string) { state.GroupState.LastEvent = 7 }}
	state.Begin(state.Now, changes)

	cycle.NewLoop(state, component).Flush()

	assert.Equal(t, model.EventID(7), changes.GroupState.LastEvent)
	assert.Nil(t, state.Changes)
}

func TestLoopWakesForEarliestComponentOrPendingEvent(t *testing.T) {
	state := newState()
	assert.Equal(t, model.Never, cycle.NewLoop(state, cycle.BaseComponent{}).NextWakeTime())

	loop := cycle.NewLoop(state,
		&tracingComponent{calls: new([]string), wakeTime: state.Now + 1},
		&tracingComponent{calls: new([]string), wakeTime: state.Now + 2})
	state.Publish(cycle.FunctionChanged{})
	assert.Equal(t, state.Now, loop.NextWakeTime())
	loop.DrainEvents()
	assert.Equal(t, state.Now+1, loop.NextWakeTime())
}
