package functions

import (
	"context"
	"time"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// Priority sets the priority of the function's tasks, from -100 to 100. A free worker slot is assigned to the task with
// the highest priority, so low priorities can starve. The default is 0.
func Priority(n int) Setting { return Setting{func(s *model.Settings) { s.Priority = &n }} }

// TaskPriority sets a value from -100 to 100 that is added to the function's [Priority] for this task. The default is
// 0.
func TaskPriority(n int) SubmitOption {
	return submitOption(func(o *model.SubmitOptions) { o.Priority = n })
}

// MaxConcurrent limits the number of the function's tasks that run concurrently across all workers. Further tasks wait
// in the queue. By default there is no limit.
func MaxConcurrent(n int) Setting { return Setting{func(s *model.Settings) { s.Concurrency = &n }} }

// RateLimit limits attempt starts to n per period across all workers. Starts are evenly spaced, and further tasks wait
// in the queue. By default there is no limit.
func RateLimit(n int, period time.Duration) Setting { return RateLimitWithBurst(n, period, 0) }

// RateLimitWithBurst is like [RateLimit], but allows up to burst attempts to start together after an idle period.
func RateLimitWithBurst(n int, period time.Duration, burst int) Setting {
	return Setting{func(s *model.Settings) { s.RateLimit = &model.Rate{Count: n, Period: period, Burst: burst} }}
}

// Key sets the task's flow-control key, such as a customer ID. Keys are served round-robin, so the backlog of one key
// does not delay the others. [MaxConcurrentPerKey], [RateLimitPerKey], [Ordered] and [Debounce] apply to each key
// separately.
func Key(key string) SubmitOption { return submitOption(func(o *model.SubmitOptions) { o.Key = key }) }

// KeyFrom sets a CEL expression, such as args.customer, that computes the [Key] of a task submitted without one. If the
// expression fails on a payload, the submit returns [ErrInvalid].
func KeyFrom(expression string) Setting {
	return Setting{func(s *model.Settings) { s.Key = &expression }}
}

// MaxConcurrentPerKey is like [MaxConcurrent], but applies to each [Key] separately.
func MaxConcurrentPerKey(n int) Setting {
	return Setting{func(s *model.Settings) { s.KeyConcurrency = &n }}
}

// RateLimitPerKey is like [RateLimit], but applies to each [Key] separately.
func RateLimitPerKey(n int, period time.Duration) Setting {
	return Setting{func(s *model.Settings) { s.KeyRateLimit = &model.Rate{Count: n, Period: period} }}
}

// Ordered runs the tasks of each [Key] one at a time, in submission order. A failing task blocks the later tasks of its
// key until it succeeds or becomes dead.
func Ordered() Setting { return Setting{func(s *model.Settings) { s.Ordered = new(true) }} }

// Debounce coalesces the submits of each [Key] into one task, which has the last payload. The task starts when the key
// has had no submit for quietPeriod, or at the latest after maxWait. A maxWait of 0 means ten times quietPeriod.
//
// Submits that arrive after the task has started are coalesced into one more task, which runs after it.
func Debounce(quietPeriod, maxWait time.Duration) Setting {
	return Setting{func(s *model.Settings) {
		s.Debounce, s.DebounceMax = new(model.Duration(quietPeriod)), new(model.Duration(maxWait))
	}}
}

// Pause prevents the function's tasks from starting on any worker. Running tasks continue, and submits are still
// accepted. It returns [ErrNotFound] if the function has been neither declared nor registered by a worker.
func (f *Function[In, Out]) Pause(ctx context.Context, c *Client) error {
	return c.setFunctionPaused(ctx, f.Name(), true)
}

// Resume lets the function's tasks start again after [Function.Pause].
func (f *Function[In, Out]) Resume(ctx context.Context, c *Client) error {
	return c.setFunctionPaused(ctx, f.Name(), false)
}

// Pause is like [Function.Pause] for the scene's retries on workers. It does not affect in-process attempts.
func (s *Scene[In, Out]) Pause(ctx context.Context, c *Client) error { return s.function.Pause(ctx, c) }

// Resume lets the scene's retries start again after [Scene.Pause].
func (s *Scene[In, Out]) Resume(ctx context.Context, c *Client) error {
	return s.function.Resume(ctx, c)
}

func (c *Client) setFunctionPaused(ctx context.Context, name string, paused bool) error {
	_, err := c.callWithRetry(ctx, func(ctx context.Context) (api.Function, error) {
		return c.api.PatchFunction(ctx, name, api.FunctionPatch{Paused: &paused})
	})
	return err
}
