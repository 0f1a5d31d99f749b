package driver

import (
	"time"

	"github.com/rondo/rondo/internal/model"
)

// CycleTimings holds the total duration of each phase of a driver's commit cycles. The phases never overlap.
type CycleTimings struct {
	ReadDuration, DecideDuration, CommitDuration time.Duration
	CommitLatencies                              model.Histogram
}

// GetTimings returns a snapshot of the driver's timings.
func (d *Driver) GetTimings() CycleTimings {
	d.timingsMu.Lock()
	defer d.timingsMu.Unlock()
	return d.timings
}

// recordTimings adds the durations of one cycle. commitDuration is 0 if the cycle had nothing to commit.
func (d *Driver) recordTimings(readDuration, decideDuration, commitDuration time.Duration) {
	d.timingsMu.Lock()
	defer d.timingsMu.Unlock()
	t := &d.timings
	t.ReadDuration += readDuration
	t.DecideDuration += decideDuration
	t.CommitDuration += commitDuration
	if commitDuration > 0 {
		t.CommitLatencies.Observe(commitDuration)
	}
}

type stopwatch struct{ lapStartedAt time.Time }

func (s *stopwatch) finishLap() time.Duration {
	startedAt := s.lapStartedAt
	s.lapStartedAt = time.Now()
	return s.lapStartedAt.Sub(startedAt)
}
