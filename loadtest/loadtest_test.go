package loadtest_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/loadtest"
)

// fakeSystem is a System with configurable defects and delays, which the harness must detect. Task numbers start at 1,
// so 0 disables lostTaskNumber and repeatedTaskNumber.
type fakeSystem struct {
	handle                             func(loadtest.Payload)
	lostTaskNumber, repeatedTaskNumber int
	// startOffset is added to each delayed task's due time. storeDelay is the time to store the completions.
	startOffset, storeDelay time.Duration
	firstPolledAt           time.Time
}

func (f *fakeSystem) start(
	_ context.Context, _ loadtest.Config, handle func(loadtest.Payload),
) (loadtest.System, error) {
	f.handle = handle
	return f, nil
}

func (f *fakeSystem) Submit(_ context.Context, p loadtest.Payload, _ string) error {
	if p.N+1 != f.lostTaskNumber {
		f.handle(p)
	}
	if p.N+1 == f.repeatedTaskNumber {
		f.handle(p)
	}
	return nil
}

func (f *fakeSystem) SubmitMany(
	_ context.Context, payloads []loadtest.Payload, due func(loadtest.Payload) time.Time,
) error {
	for _, p := range payloads {
		time.AfterFunc(time.Until(due(p))+f.startOffset, func() { f.handle(p) })
	}
	return nil
}

func (f *fakeSystem) AreCompletionsStored(context.Context) (bool, error) {
	if f.firstPolledAt.IsZero() {
		f.firstPolledAt = time.Now()
	}
	return time.Since(f.firstPolledAt) >= f.storeDelay, nil
}

func (f *fakeSystem) Close(context.Context) error { return nil }

func TestRunCountsLostAndRepeatedTasks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		system := &fakeSystem{lostTaskNumber: 3, repeatedTaskNumber: 5}
		result, err := loadtest.Run(t.Context(), system.start, loadtest.Config{Workload: "single", Tasks: 100})
		require.Error(t, err)
		assert.Equal(t, 1, result.Lost)
		assert.Equal(t, 1, result.Repeated)
	})
}

func TestRunMeasuresUntilCompletionsAreStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		system := &fakeSystem{storeDelay: 2 * time.Second}
		result, err := loadtest.Run(t.Context(), system.start, loadtest.Config{Workload: "single", Tasks: 100})
		require.NoError(t, err)
		assert.InDelta(t, 50, result.TasksPerSecond, 0)
	})
}

func TestRunMeasuresLatencyFromDueTime(t *testing.T) {
	for offset, expectedEarly := range map[time.Duration]int{7 * time.Millisecond: 0, -time.Millisecond: 100} {
		synctest.Test(t, func(t *testing.T) {
			system := &fakeSystem{startOffset: offset}
			result, err := loadtest.Run(t.Context(), system.start, loadtest.Config{Workload: "delayed", Tasks: 100})
			require.NoError(t, err)
			assert.Equal(t, expectedEarly, result.Early)
			assert.InDelta(t, offset.Milliseconds(), result.P99, 0)
		})
	}
}

// profiledSystem reports 25% of the time since startedAt as ledger time and 10% as engine time.
type profiledSystem struct {
	fakeSystem
	startedAt time.Time
}

func (p *profiledSystem) GetBusyTime(context.Context) (ledger, engine time.Duration, _ error) {
	return time.Since(p.startedAt) / 4, time.Since(p.startedAt) / 10, nil
}

func (p *profiledSystem) MeasureRoundTrip() (time.Duration, error) { return 3 * time.Millisecond, nil }

func TestRunReportsUtilizationAndProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		system := &profiledSystem{startedAt: time.Now().Add(-time.Hour)}
		start := func(_ context.Context, _ loadtest.Config, handle func(loadtest.Payload)) (loadtest.System, error) {
			system.handle = handle
			return system, nil
		}
		var lastProgress loadtest.Progress
		result, err := loadtest.Run(t.Context(), start, loadtest.Config{
			Workload: "single", Tasks: 100, Submitters: 4, Concurrency: 5, HandlerTime: 100 * time.Millisecond,
			Progress: func(progress loadtest.Progress) { lastProgress = progress },
		})
		require.NoError(t, err)
		expected := &loadtest.Utilization{Ledger: 0.25, Engine: 0.1, Handlers: 0.8, BrokerRoundTripMillis: 3}
		assert.Equal(t, expected, result.Utilization)
		assert.Equal(t, loadtest.Progress{Elapsed: 2500 * time.Millisecond, Finished: 100, Tasks: 100}, lastProgress)
	})
}
