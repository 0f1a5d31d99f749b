package functions

import (
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cron"
)

// JobOption configures a job. Every [Setting] is also a JobOption, and overrides the function's setting. If neither the
// job nor the function sets them, a job's task has no timeout, one attempt and a backoff of 10 s.
type JobOption interface{ applyToJob(*model.JobSpec) }

type jobOption func(*model.JobSpec)

func (o jobOption) applyToJob(spec *model.JobSpec) { o(spec) }

func (s Setting) applyToJob(spec *model.JobSpec) { s.apply(&spec.Settings) }

// Cron fires the job according to a Unix, Quartz or Spring cron expression. An expression that those dialects interpret
// differently requires a [CronDialect]. expression may start with CRON_TZ=ZONE or TZ=ZONE, and may be a descriptor such
// as @daily or @every 1h30m.
func Cron(expression string) JobOption {
	return jobOption(func(s *model.JobSpec) { s.Cron = expression })
}

// CronDialect sets the dialect in which the [Cron] expression is interpreted.
func CronDialect(dialect cron.Dialect) JobOption {
	return jobOption(func(s *model.JobSpec) { s.Dialect = dialect })
}

// TimeZone sets the time zone of a [Cron] expression, or of an [Every] interval of whole days. name is an IANA name or
// an offset such as GMT+8. The default is UTC.
func TimeZone(name string) JobOption { return jobOption(func(s *model.JobSpec) { s.TimeZone = name }) }

// Every fires the job at each multiple of d after [Start] or, without Start, after the Unix epoch, so the schedule does
// not drift. d must be at least 100 ms. A multiple of 24 hours counts calendar days in the [TimeZone], which preserves
// the local time of day.
func Every(d time.Duration) JobOption {
	return jobOption(func(s *model.JobSpec) { s.Every = new(model.Duration(d)) })
}

// FixedDelay fires the job immediately, and then d after the end of each batch.
func FixedDelay(d time.Duration) JobOption {
	return jobOption(func(s *model.JobSpec) { s.FixedDelay = new(model.Duration(d)) })
}

// At fires the job once at each of times.
func At(times ...time.Time) JobOption {
	return jobOption(func(s *model.JobSpec) {
		for _, t := range times {
			s.At = append(s.At, model.FromTime(t))
		}
	})
}

// Start prevents scheduled firings before t.
func Start(t time.Time) JobOption {
	return jobOption(func(s *model.JobSpec) { s.Start = model.FromTime(t) })
}

// End prevents scheduled firings after t.
func End(t time.Time) JobOption {
	return jobOption(func(s *model.JobSpec) { s.End = model.FromTime(t) })
}

// Jitter delays each firing by up to d, but never beyond the next firing. [Info.ScheduledAt] does not include the
// delay.
func Jitter(d time.Duration) JobOption {
	return jobOption(func(s *model.JobSpec) { s.Jitter = new(model.Duration(d)) })
}

// SkipMissed skips all firings that were missed while the node was down. By default, the last missed firing runs.
func SkipMissed() JobOption {
	return jobOption(func(s *model.JobSpec) { s.Misfire = model.MisfireSkip })
}

// CatchUp runs the last n firings that were missed while the node was down, oldest first. By default, only the last
// missed firing runs.
func CatchUp(n int) JobOption {
	return jobOption(func(s *model.JobSpec) { s.Misfire, s.CatchUp = model.MisfireCatchUp, &n })
}

// Broadcast creates one task per batch for each worker that handles the function when the batch starts. If a worker
// disconnects, its task becomes dead and is not reassigned.
func Broadcast() JobOption { return jobOption(func(s *model.JobSpec) { s.Mode = model.ModeBroadcast }) }

// Shards creates n tasks per batch, distributed round-robin over the workers. A handler reads its shard from
// [Info.ShardIndex]. To give each shard its own input, use [Job.WithShards].
func Shards(n int) JobOption {
	return jobOption(func(s *model.JobSpec) { s.Shards = &model.Shards{Count: n} })
}

// Parallelism limits the number of tasks of one batch that run concurrently across all workers. By default there is no
// limit.
func Parallelism(n int) JobOption { return jobOption(func(s *model.JobSpec) { s.Parallelism = &n }) }

// BlockingStrategy determines what happens to a firing while an earlier batch of the same job is unfinished.
type BlockingStrategy = model.Blocking

// The blocking strategies.
const (
	// Discard skips the new firing. It is the default.
	Discard = model.BlockingDiscard
	// Overwrite cancels the earlier batch, and starts the new batch after the earlier one has stopped.
	Overwrite = model.BlockingOverwrite
	// Parallel runs the batches concurrently.
	Parallel = model.BlockingParallel
	// Serial queues the new batch until the earlier batches have finished.
	Serial = model.BlockingSerial
)

// Blocking sets the job's [BlockingStrategy]. The default is [Discard].
func Blocking(strategy BlockingStrategy) JobOption {
	return jobOption(func(s *model.JobSpec) { s.Blocking = strategy })
}

// MaxBatches limits the number of unfinished batches under [Serial] and [Parallel]. Firings beyond the limit are
// skipped. The default is 100.
func MaxBatches(n int) JobOption { return jobOption(func(s *model.JobSpec) { s.MaxBatches = &n }) }
