package engine

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cron"
	"github.com/rondo/rondo/schedulers/jobs"
)

// computeRetryTime returns when the backoff of policy makes t due again, or [model.Never].
// The jitter is seeded by the task and its attempt, so the result is deterministic.
func computeRetryTime(t *model.Task, policy *model.Policy, now model.Time) model.Time {
	backoff, failureCount := policy.Backoff, t.Failures
	if t.Kind == model.RetryTask && t.RetriedAt == 0 && t.ScheduledAt != t.CreatedAt {
		failureCount++ // the reported failure has used the first delay
	}
	random := rand.New(rand.NewPCG(uint64(t.ID), uint64(t.LastAttempt.Number))).Float64()
	if backoff.Cron == "" {
		return now.Add(backoff.Delay(max(1, failureCount), random))
	}
	trigger, _ := jobs.NewTrigger("", &model.JobSpec{ // the expression was validated, and the zero trigger never fires
		Cron: backoff.Cron, Dialect: cron.Dialect(backoff.Dialect), TimeZone: backoff.TimeZone,
	})
	next := trigger.Next(now)
	if next != model.Never {
		next = next.Add(time.Duration(float64(next.Sub(now)) * backoff.Jitter * random))
	}
	return next
}

// mayRetry reports whether policy allows t, after failureCount failures, another attempt at retryAt.
func mayRetry(t *model.Task, policy *model.Policy, failureCount int, retryAt model.Time) bool {
	firstDueAt := cmp.Or(t.RetriedAt, max(t.ScheduledAt, t.CreatedAt))
	if t.Journal != nil {
		firstDueAt = max(firstDueAt, t.Journal.ResumedAt)
	}
	return failureCount < policy.MaxAttempts && retryAt != model.Never &&
		(policy.RetryFor == 0 || retryAt.Sub(firstDueAt) <= policy.RetryFor)
}
