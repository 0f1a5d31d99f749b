// Package cycletest runs components without the engine, with a manual clock and in-memory dependencies.
// It is not a public API.
package cycletest

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
)

// StartTime is the initial time of a [Driver]'s clock: 2030-01-01T00:00:00Z.
const StartTime model.Time = 1_893_456_000_000_000

// BuildFunc creates the components under test from snapshot, and returns them lowest layer first.
type BuildFunc func(state *cycle.State, snapshot *ledger.Snapshot, tasks *Tasks) []cycle.Component

// Driver runs the cycles of some components in the order in which the engine does.
type Driver struct {
	State  *cycle.State
	Ledger *Ledger
	Tasks  *Tasks
	// Clock is the time of the next cycle.
	Clock model.Time
	// CommandReads is the rows that the commands of the next cycle need. That cycle resets it.
	CommandReads ledger.ReadSet

	t        testing.TB
	build    BuildFunc
	loop     *cycle.Loop
	recorder eventRecorder
}

// Cycle is what one cycle has read and written.
type Cycle struct {
	Reads   ledger.ReadSet
	Changes ledger.Changes
}

type eventRecorder struct {
	cycle.BaseComponent
	events []cycle.Event
}

func (r *eventRecorder) HandleEvent(event cycle.Event) { r.events = append(r.events, event) }

// NewDriver returns a driver for the components that build creates, with an empty ledger.
func NewDriver(t testing.TB, build BuildFunc) *Driver {
	tasks := newTasks()
	d := &Driver{Ledger: newLedger(tasks), Tasks: tasks, Clock: StartTime, t: t, build: build}
	d.Restart()
	return d
}

// Restart replaces State and the components with new ones that have only the committed rows.
func (d *Driver) Restart() {
	snapshot := d.Ledger.takeSnapshot()
	config := cycle.Config{Group: model.DefaultGroup, Retention: time.Hour, MaxPayload: model.DefaultMaxPayloadBytes}
	d.State = cycle.NewState(config, snapshot.GroupState, d.Clock)
	d.Tasks.state = d.State
	d.loop = cycle.NewLoop(d.State, append(d.build(d.State, snapshot, d.Tasks), &d.recorder)...)
}

// AdvanceClock moves Clock forward by duration. It runs no cycle.
func (d *Driver) AdvanceClock(duration time.Duration) { d.Clock = d.Clock.Add(duration) }

// NextWakeTime returns the earliest wake time of the components.
func (d *Driver) NextWakeTime() model.Time { return d.loop.NextWakeTime() }

// RunCycle runs one cycle with commands at Clock, and commits its changes to Ledger.
func (d *Driver) RunCycle(commands ...func()) *Cycle {
	result := &Cycle{Reads: d.CommandReads}
	d.CommandReads = ledger.ReadSet{}
	d.State.Begin(d.Clock, &result.Changes)
	d.loop.PlanReads(&result.Reads)
	d.loop.ApplyReads(d.Ledger.loadRows(&result.Reads))
	for _, command := range commands {
		command()
		d.loop.DrainEvents()
	}
	d.loop.RunTimers()
	d.loop.Flush()
	d.Ledger.commitChanges(&result.Changes)
	return result
}

// RunUntilIdle runs a cycle with commands, and then further cycles while the wake time is not after Clock.
// It fails the test if the components do not become idle.
func (d *Driver) RunUntilIdle(commands ...func()) {
	d.t.Helper()
	const maxCycles = 1000
	d.RunCycle(commands...)
	for cycleCount := 1; d.NextWakeTime() <= d.Clock; cycleCount++ {
		require.Less(d.t, cycleCount, maxCycles, "expected the components to become idle")
		d.RunCycle()
	}
}

// RunCommand runs a cycle with command, and returns the error of command.
func (d *Driver) RunCommand(command func() error) (err error) {
	d.RunCycle(func() { err = command() })
	return err
}

// PublishEvents runs a cycle in which events are published.
func (d *Driver) PublishEvents(events ...cycle.Event) *Cycle {
	return d.RunCycle(func() {
		for _, event := range events {
			d.State.Publish(event)
		}
	})
}

// EndTasks runs a cycle in which each task with one of ids is started and then ends in state.
func (d *Driver) EndTasks(state model.State, ids ...model.TaskID) *Cycle {
	var commands []func()
	for _, id := range ids {
		commands = append(commands, func() { d.Tasks.StartAttempt(id) }, func() { d.Tasks.EndAttempt(id, state) })
	}
	return d.RunCycle(commands...)
}

// TakeEvents returns the events of type E that were published since the last call for that type.
func (d *Driver) TakeEvents[E cycle.Event]() (events []E) {
	d.recorder.events = slices.DeleteFunc(d.recorder.events, func(event cycle.Event) bool {
		matching, isMatch := event.(E)
		if isMatch {
			events = append(events, matching)
		}
		return isMatch
	})
	return events
}
