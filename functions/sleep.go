package functions

import (
	"context"
	"time"

	"github.com/rondo/rondo/functions/internal/durable"
	"github.com/rondo/rondo/internal/model"
)

// Sleep is a step that ends when d has elapsed on the node's clock since it was first called. name is as in [RunStep].
//
// Unless other goroutines of the handler are running steps, Sleep returns [ErrWaiting], which the handler must return.
// The task then holds no slot, goroutine or lease, and uses none of its [MaxAttempts]. When the time has come, the
// handler is called again, its recorded steps return their results, and Sleep returns nil.
func Sleep(ctx context.Context, name string, d time.Duration) error {
	execution, err := durable.FromContext(ctx)
	if err != nil {
		return err
	}
	return execution.SleepFor(ctx, name, d)
}

// SleepUntil is like [Sleep], and ends at the time t of its first call.
func SleepUntil(ctx context.Context, name string, t time.Time) error {
	execution, err := durable.FromContext(ctx)
	if err != nil {
		return err
	}
	return execution.SleepUntil(ctx, name, model.FromTime(t))
}
