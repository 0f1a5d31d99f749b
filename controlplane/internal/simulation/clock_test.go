package simulation

import (
	"slices"
	"time"

	"github.com/rondo/rondo/internal/model"
)

var clockOrigin = model.FromTime(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))

// clock holds the simulated monotonic time, the queue of scheduled events, and the wall clock that nodes read.
type clock struct {
	elapsed time.Duration
	// eventQueue is sorted by descending time, so the next event is last. Events with equal times run in FIFO order.
	eventQueue []event

	skew time.Duration
	// wallTimesBeforeSteps holds the wall time just before each clock step. forwardStepCount counts the forward steps.
	wallTimesBeforeSteps []model.Time
	forwardStepCount     int
}

type event struct {
	at       time.Duration
	callback func()
}

func (c *clock) getWallTime() model.Time { return clockOrigin.Add(c.elapsed + c.skew) }

func (c *clock) stepWallClock(offset time.Duration) {
	c.wallTimesBeforeSteps = append(c.wallTimesBeforeSteps, c.getWallTime())
	c.skew += offset
	if offset > 0 {
		c.forwardStepCount++
	}
}

func (c *clock) countBackwardSteps() int { return len(c.wallTimesBeforeSteps) - c.forwardStepCount }

func (c *clock) scheduleAfter(d time.Duration, callback func()) {
	at, i := c.elapsed+d, len(c.eventQueue)
	for i > 0 && c.eventQueue[i-1].at <= at {
		i--
	}
	c.eventQueue = slices.Insert(c.eventQueue, i, event{at, callback})
}

func (c *clock) advanceClock(d time.Duration) {
	end := c.elapsed + d
	for n := len(c.eventQueue) - 1; n >= 0 && c.eventQueue[n].at <= end; n = len(c.eventQueue) - 1 {
		next := c.eventQueue[n]
		c.eventQueue, c.elapsed = c.eventQueue[:n], next.at
		next.callback()
	}
	c.elapsed = end
}
