// Package wallclock reads the system clock as a [model.Time].
//
// It is separate from package model because the engine and its components import model and must be deterministic:
// they receive the current time as an argument. The test of this package enforces that.
package wallclock

import (
	"context"
	"time"

	"github.com/rondo/rondo/internal/model"
)

// Now returns the current time, rounded down to a microsecond.
func Now() model.Time { return model.Time(time.Now().UnixMicro()) }

// Sleep waits for delay or until ctx is done, and reports whether ctx is still active.
func Sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(delay):
	}
	return ctx.Err() == nil
}
