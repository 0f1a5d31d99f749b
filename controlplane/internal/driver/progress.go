package driver

import (
	"sync"
	"time"
)

// recoveryDuration is how long cycles without a commit must succeed before an earlier failure is disregarded. One such
// cycle proves little, because it follows every reload, also when all commits fail.
const recoveryDuration = 10 * time.Second

// Progress describes whether the cycles of a group succeed.
type Progress struct {
	// PendingSince is the start of the first of the cycles that are failing or still running, or zero if there is none.
	PendingSince time.Time
	// LastErr is the error of the last of those cycles that has failed, or nil.
	LastErr      error
	LastCommitAt time.Time
}

// progressTracker maintains the [Progress] of a driver.
type progressTracker struct {
	mu           sync.Mutex
	progress     Progress
	lastFailedAt time.Time
}

func (t *progressTracker) beginCycle(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.progress.PendingSince.IsZero() {
		t.progress.PendingSince = now
	}
}

func (t *progressTracker) recordCommit(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.progress = Progress{LastCommitAt: now}
}

func (t *progressTracker) endCycle(now time.Time, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		t.progress.LastErr, t.lastFailedAt = err, now
	} else if t.progress.LastErr == nil || now.Sub(t.lastFailedAt) >= recoveryDuration {
		t.progress.PendingSince, t.progress.LastErr = time.Time{}, nil
	}
}

// GetProgress returns the progress of the driver's cycles. It does not wait for a cycle.
func (d *Driver) GetProgress() Progress {
	d.progress.mu.Lock()
	defer d.progress.mu.Unlock()
	return d.progress.progress
}
