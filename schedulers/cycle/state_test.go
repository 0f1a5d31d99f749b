package cycle_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/dialect"
	"github.com/rondo/rondo/schedulers/cycle"
)

func TestUptimeIgnoresStallsAndBackwardClockSteps(t *testing.T) {
	state := newState()
	for _, c := range []struct{ clockStep, expectedUptime time.Duration }{
		{300 * time.Millisecond, 300 * time.Millisecond},
		{time.Hour, 1300 * time.Millisecond},
		{-time.Minute, 1300 * time.Millisecond},
	} {
		state.Begin(state.Now.Add(c.clockStep), nil)
		assert.Equal(t, c.expectedUptime, state.Uptime, "after a step of %s", c.clockStep)
	}
}

func TestRowBudgetCountsDocumentsAndResetsEachCycle(t *testing.T) {
	state := newState()
	state.ConsumeRowBudget(cycle.MaxGeneratedRows - 3)
	assert.False(t, state.IsRowBudgetExhausted())
	state.ConsumeRowBudgetFor(make([]byte, 2<<10))
	assert.True(t, state.IsRowBudgetExhausted())
	state.Begin(state.Now, nil)
	assert.False(t, state.IsRowBudgetExhausted())
}

func TestStateHaltsAndRejectsWork(t *testing.T) {
	for name, c := range map[string]struct {
		state       cycle.State
		isHalted    bool
		expectedErr error
	}{
		"normal":    {},
		"stopping":  {cycle.State{IsStopping: true}, true, nil},
		"paused":    {cycle.State{Config: cycle.Config{Paused: true}}, true, nil},
		"disabled":  {cycle.State{GroupState: ledger.GroupState{Disabled: true}}, true, model.Conflict},
		"disk low":  {cycle.State{Disk: dialect.DiskLow}, false, model.NoSpace},
		"disk full": {cycle.State{Disk: dialect.DiskFull}, true, model.NoSpace},
	} {
		assert.Equal(t, c.isHalted, c.state.IsHalted(), name)
		assert.ErrorIs(t, c.state.CheckAcceptsWork(), c.expectedErr, name)
	}
}

func TestFailuresAreRetainedForThirtyDays(t *testing.T) {
	state := newState()
	assert.False(t, state.IsPastRetention(state.Now.Add(-time.Hour)))
	assert.True(t, state.IsPastRetention(state.Now.Add(-time.Hour)-1))
	assert.False(t, state.IsPastFailureRetention(state.Now.Add(-30*24*time.Hour)))
	assert.True(t, state.IsPastFailureRetention(state.Now.Add(-30*24*time.Hour)-1))
}
