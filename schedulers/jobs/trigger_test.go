package jobs

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/proptest"
)

// The reference enumerates every firing, whereas planMissedFirings skips ahead.
func TestPlanMissedFiringsMatchesEnumeration(t *testing.T) {
	proptest.Check(t, func(t *rapid.T) {
		jitter := time.Duration(rapid.IntRange(0, 3).Draw(t, "jitterSeconds")) * time.Second
		spec := &model.JobSpec{Jitter: new(model.Duration(jitter))}
		if rapid.Bool().Draw(t, "isCron") {
			spec.Cron = "*/2 * * * * *"
		} else {
			interval := time.Duration(rapid.IntRange(700, 3000).Draw(t, "intervalMilliseconds")) * time.Millisecond
			spec.Every = new(model.Duration(interval))
		}
		trigger := must.For(t).Get(NewTrigger("j", spec))
		cursor := trigger.Next(2e15)
		now := cursor.Add(time.Duration(rapid.IntRange(0, 9000).Draw(t, "downtimeSeconds")) * time.Second)
		var missed []model.Time
		next := cursor
		for ; trigger.AddJitter(next) <= now; next = trigger.Next(next) {
			if jittered := trigger.AddJitter(next); jittered < next || jittered >= trigger.Next(next) {
				t.Fatalf("AddJitter(%d) = %d, expected a time in [%[1]d, %[3]d)", next, jittered, trigger.Next(next))
			}
			missed = append(missed, next)
		}
		runCount := rapid.IntRange(0, 5).Draw(t, "runCount")
		skippedCount := max(0, len(missed)-runCount)

		plan := trigger.planMissedFirings(cursor, now, runCount)

		require.Equal(t, next, plan.next)
		require.True(t, slices.Equal(missed[skippedCount:], plan.toRun), "toRun is %v", plan.toRun)
		if skippedCount > 0 {
			require.Equal(t, missed[skippedCount-1], plan.skipped.last)
		}
		if plan.skipped.isCountPartial {
			require.LessOrEqual(t, plan.skipped.count, skippedCount)
		} else {
			require.Equal(t, skippedCount, plan.skipped.count)
		}
	})
}
