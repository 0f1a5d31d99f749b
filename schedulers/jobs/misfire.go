package jobs

import (
	"time"

	"github.com/rondo/rondo/internal/model"
)

const (
	// misfireThreshold is how late a firing may be and still count as on time.
	misfireThreshold = 5 * time.Second
	// maxEnumeratedSkips bounds the missed firings that are computed one by one.
	maxEnumeratedSkips = 200
)

// skippedFirings is a sequence of consecutive firings that create no batch.
type skippedFirings struct {
	first, last model.Time
	count       int
	// isCountPartial is set if count is only a lower bound.
	isCountPartial bool
}

// firingPlan is what to do about the firings of one job that are due.
type firingPlan struct {
	// In order of time, skipped precedes toRun, which precedes next.
	skipped skippedFirings
	toRun   []model.Time
	next    model.Time
	// isCatchUp is set if toRun were missed and must all get a batch, whatever the blocking strategy.
	isCatchUp bool
}

// planDueFirings applies the misfire policy of spec. next is the job's cursor, which must be due,
// and schedulingSince is when the engine began to fire jobs.
func (t *Trigger) planDueFirings(spec *model.JobSpec, next, schedulingSince, now model.Time) firingPlan {
	isOnTime := func(scheduled model.Time) bool { return now.Sub(t.AddJitter(scheduled)) <= misfireThreshold }
	if isOnTime(next) && t.AddJitter(next) >= schedulingSince || t.IsFixedDelay() {
		return firingPlan{toRun: []model.Time{next}, next: t.Next(next)}
	}
	if spec.Misfire == model.MisfireCatchUp {
		plan := t.planMissedFirings(next, now, *spec.CatchUp)
		plan.isCatchUp = true
		return plan
	}
	plan := t.planMissedFirings(next, now, 1)
	if spec.Misfire == model.MisfireSkip && len(plan.toRun) > 0 && !isOnTime(plan.toRun[0]) {
		plan.skipFirstFiring()
	}
	return plan
}

// planResume skips the firings from next up to now. A fixed delay that has elapsed fires immediately.
func (t *Trigger) planResume(next, now model.Time) firingPlan {
	if t.IsFixedDelay() {
		return firingPlan{next: t.applyBounds(max(next, now))}
	}
	return t.planMissedFirings(next, now, 0)
}

// planMissedFirings runs the last runCount of the firings from next up to now, and skips the others.
func (t *Trigger) planMissedFirings(next, now model.Time, runCount int) firingPlan {
	plan := firingPlan{next: next}
	for t.AddJitter(plan.next) <= now {
		plan.toRun = append(plan.toRun, plan.next)
		plan.next = t.Next(plan.next)
		if len(plan.toRun) <= runCount {
			continue
		}
		plan.skipFirstFiring()
		if plan.skipped.count == maxEnumeratedSkips {
			t.fastForward(&plan, now, runCount)
		}
	}
	return plan
}

func (p *firingPlan) skipFirstFiring() {
	if p.skipped.count == 0 {
		p.skipped.first = p.toRun[0]
	}
	p.skipped.last, p.toRun = p.toRun[0], p.toRun[1:]
	p.skipped.count++
}

// fastForward moves plan.next to a time shortly before now from which more than runCount firings remain.
func (t *Trigger) fastForward(plan *firingPlan, now model.Time, runCount int) {
	for lookback := time.Second; now.Sub(plan.next) > lookback && lookback < model.MaxDelay; lookback *= 2 {
		times := t.ListUpcoming(t.Next(now.Add(-lookback)), runCount+2)
		if len(times) < runCount+2 || times[runCount+1] > now {
			continue
		}
		if t.interval > 0 {
			// The quotient is rounded, because a calendar day may have 23 or 25 hours.
			plan.skipped.count += int(times[0].Sub(plan.next).Round(t.interval) / t.interval)
		} else {
			plan.skipped.isCountPartial = times[0] > plan.next
		}
		plan.next = times[0]
		return
	}
}
