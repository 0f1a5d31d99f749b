package jobs

import (
	"slices"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/timezone"
	"github.com/rondo/rondo/schedulers/cron"
	"github.com/rondo/rondo/schedulers/internal/stablehash"
)

// Trigger computes a job's scheduled times. They depend only on the definition, so they do not drift,
// and saving the job again does not change them. The zero Trigger never fires.
type Trigger struct {
	cron                         *cron.Schedule
	calendar                     *calendarInterval
	zone                         *time.Location
	interval, fixedDelay, jitter time.Duration
	// fixedTimes is sorted.
	fixedTimes []model.Time
	start, end model.Time
	jitterSeed uint64
}

// NewTrigger returns the trigger of spec, which is an effective definition. jitterKey seeds the jitter.
func NewTrigger(jitterKey string, spec *model.JobSpec) (t Trigger, err error) {
	spec = spec.ExpandCron()
	t = Trigger{
		interval: toDuration(spec.Every), fixedDelay: toDuration(spec.FixedDelay), jitter: toDuration(spec.Jitter),
		fixedTimes: slices.Sorted(slices.Values(spec.At)), start: spec.Start, end: spec.End,
		jitterSeed: stablehash.HashString(jitterKey),
	}
	if t.zone, err = timezone.Load(spec.TimeZone); err == nil && spec.Cron != "" {
		t.cron, err = cron.Parse(spec.Cron, spec.Dialect)
	}
	if err != nil {
		return Trigger{}, model.Invalid.Errorf("%v", err)
	}
	if days := spec.CountCalendarDays(); days > 0 && t.zone != time.UTC {
		t.calendar = newCalendarInterval(days, t.start, t.zone)
	}
	return t, nil
}

func toDuration(d *model.Duration) time.Duration { return time.Duration(model.OrZero(d)) }

// Zone returns the job's time zone.
func (t *Trigger) Zone() *time.Location { return t.zone }

// IsFixedDelay reports whether the next time depends on when the previous batch ends.
func (t *Trigger) IsFixedDelay() bool { return t.fixedDelay > 0 }

// Next returns the first scheduled time later than after, or [model.Never], which it always is for a fixed delay.
func (t *Trigger) Next(after model.Time) model.Time {
	after = max(after, t.start-1)
	switch {
	case after == model.Never:
	case t.cron != nil:
		if next := t.cron.Next(time.UnixMicro(int64(after)).In(t.zone)); !next.IsZero() {
			return t.applyBounds(model.FromTime(next))
		}
	case t.calendar != nil && after < t.start:
		// The start fires even if it is the second of two instants with its local time.
		return t.applyBounds(t.start)
	case t.calendar != nil:
		return t.applyBounds(t.calendar.findNext(after, t.zone))
	case t.interval > 0:
		step := model.Time(0).Add(t.interval)
		return t.applyBounds(t.start + (after-t.start+step)/step*step)
	default:
		if i, _ := slices.BinarySearch(t.fixedTimes, after+1); i < len(t.fixedTimes) {
			return t.applyBounds(t.fixedTimes[i])
		}
	}
	return model.Never
}

// applyBounds raises scheduled to t.start, and returns [model.Never] if it is past t.end.
func (t *Trigger) applyBounds(scheduled model.Time) model.Time {
	if scheduled = max(scheduled, t.start); t.end != 0 && scheduled > t.end || scheduled >= model.MaxTime {
		return model.Never
	}
	return scheduled
}

// fixedTimeGracePeriod lets one of fixedTimes fire although it passed while the job was being saved.
const fixedTimeGracePeriod = time.Minute

// ComputeFirstTime returns the first scheduled time of a trigger that is set at now.
// lastScheduled is the latest time that the job has run or skipped, or 0.
func (t *Trigger) ComputeFirstTime(now, lastScheduled model.Time) model.Time {
	switch {
	case t.IsFixedDelay() && lastScheduled == 0:
		return t.applyBounds(now)
	case t.IsFixedDelay():
		return t.computeTimeAfterBatch(now, lastScheduled)
	case len(t.fixedTimes) > 0:
		now = now.Add(-fixedTimeGracePeriod)
	}
	return t.Next(max(now, lastScheduled))
}

// computeTimeAfterChange is [Trigger.ComputeFirstTime] for a trigger that replaces old.
// A fixed delay is credited with the time already waited.
func (t *Trigger) computeTimeAfterChange(old *Trigger, cursor model.JobCursor, now model.Time) model.Time {
	isWaitingOutDelay := cursor.LastAt != 0 && cursor.NextAt != model.Never && cursor.NextAt != old.start
	if t.IsFixedDelay() && old.IsFixedDelay() && isWaitingOutDelay {
		return t.applyBounds(max(now, cursor.LastAt+1, cursor.NextAt.Add(t.fixedDelay-old.fixedDelay)))
	}
	return t.ComputeFirstTime(now, cursor.LastAt)
}

// computeTimeAfterBatch returns the next time of a fixed delay whose last batch has ended at now.
func (t *Trigger) computeTimeAfterBatch(now, lastScheduled model.Time) model.Time {
	return t.applyBounds(max(now, lastScheduled).Add(t.fixedDelay))
}

// AddJitter returns when the batch for scheduled is created. The result is before the next scheduled time.
func (t *Trigger) AddJitter(scheduled model.Time) model.Time {
	if t.jitter == 0 || scheduled == model.Never {
		return scheduled
	}
	maxJitter := min(t.jitter, t.Next(scheduled).Sub(scheduled))
	random := stablehash.HashPair(t.jitterSeed, uint64(scheduled))
	return scheduled + model.Time(random%uint64(max(1, maxJitter.Microseconds())))
}

// ListUpcoming returns up to maxCount scheduled times, starting with next.
func (t *Trigger) ListUpcoming(next model.Time, maxCount int) (times []model.Time) {
	for ; next != model.Never && len(times) < maxCount; next = t.Next(next) {
		times = append(times, next)
	}
	return times
}

// FindFirstOnDate returns the first time of a calendar day, in the job's zone, at which the trigger would fire if it
// had no start and no end. If there is none, it returns the start of that day.
func (t *Trigger) FindFirstOnDate(year int, month time.Month, day int) model.Time {
	findDayStart := func(day int) model.Time {
		return model.FromTime(timezone.FindFirstInstant(time.Date(year, month, day, 0, 0, 0, 0, time.UTC), t.zone))
	}
	unbounded := *t
	unbounded.start, unbounded.end = 0, 0
	if t.interval > 0 && t.calendar == nil {
		unbounded.start = t.start % model.Time(0).Add(t.interval)
	}
	if first := unbounded.Next(findDayStart(day) - 1); first < findDayStart(day+1) {
		return first
	}
	return findDayStart(day)
}
