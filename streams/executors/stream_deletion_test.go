package executors

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSuspendRoundsWaitsForOpenRound(t *testing.T) {
	x, doneCount := newTestLoop().pulls, 0
	busy, idle := &carrier{executor: x, isReady: true, round: new(round)}, &carrier{executor: x, isReady: true}
	x.openRoundCount = 1

	x.suspendRounds(func() { doneCount++ })
	assert.Zero(t, doneCount, "a round is still open")
	assert.False(t, idle.isIdle(), "no other round may start")
	busy.endRound()
	assert.Equal(t, 1, doneCount)

	x.resumeRounds()
	assert.True(t, idle.isIdle())
}
