package driver

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestProgressStaysPendingUntilCommitOrRecoveryDuration(t *testing.T) {
	var tracker progressTracker
	failedAt, errCommit := time.Now(), errors.New("the commit failed")
	runCycle := func(delay time.Duration, err error) {
		tracker.beginCycle(failedAt.Add(delay))
		tracker.endCycle(failedAt.Add(delay), err)
	}
	runCycle(0, errCommit)
	runCycle(time.Second, nil)
	assert.Equal(t, Progress{PendingSince: failedAt, LastErr: errCommit}, tracker.progress, "after a cycle without a commit")
	runCycle(recoveryDuration, nil)
	assert.Zero(t, tracker.progress)

	runCycle(0, errCommit)
	tracker.recordCommit(failedAt)
	assert.Equal(t, Progress{LastCommitAt: failedAt}, tracker.progress)
}
