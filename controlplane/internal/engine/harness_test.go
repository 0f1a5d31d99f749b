package engine_test

import (
	"context"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/sqlite"
	"github.com/rondo/rondo/schedulers"
)

// maxLoopIterations bounds the loops that depend on the engine to terminate, so that a test fails instead of hanging.
const maxLoopIterations = 10_000

// failureReporter is the subset of [testing.TB] that the harness uses. *rapid.T also implements it.
type failureReporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

// harness runs an engine on a SQLite ledger, with a fake clock and fake workers that the test controls.
type harness struct {
	t      failureReporter
	ctx    context.Context
	store  *ledger.Ledger
	group  ledger.Group
	config engine.Config
	fence  ledger.Fence
	engine *engine.Engine
	now    model.Time

	workers []*fakeWorker
	// onCommit, if set, is called with the decision of each cycle after its commit.
	onCommit func(*engine.Decision)
	// singleCycle makes runCycles return after the first cycle, even if the engine has more work.
	singleCycle bool
	// boundsDispatchPasses adds an [engine.RunBoundedDispatch] command to each cycle.
	boundsDispatchPasses bool
}

// startTime is the initial value of every harness's clock.
var startTime = model.FromTime(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))

func openLedger(t testing.TB) *ledger.Ledger {
	db, err := sqlite.Open(filepath.Join(t.TempDir(), "ledger.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return ledger.New(db)
}

func newHarness(t testing.TB) *harness { return newHarnessWithBuffer(t, 1<<20) }

func newHarnessWithBuffer(t testing.TB, bufferBytes int) *harness {
	return newHarnessOnLedger(t.Context(), t, openLedger(t), "default", bufferBytes)
}

func newHarnessOnLedger(
	ctx context.Context, t failureReporter, store *ledger.Ledger, group string, bufferBytes int,
) *harness {
	h := &harness{
		t: t, ctx: ctx, store: store, now: startTime,
		config: engine.Config{
			Retention: time.Hour, BufferBytes: bufferBytes, MaxPayload: 1000, Routes: schedulers.WithBuiltInRoutes(nil),
		},
	}
	var err error
	h.group, err = store.EnsureGroup(ctx, group, model.GroupSettings{CreateScenes: true})
	h.requireNoError(err)
	h.restartEngine()
	return h
}

func (h *harness) requireNoError(err error) {
	if err != nil {
		h.t.Helper()
		h.t.Fatalf("unexpected error: %v", err)
	}
}

// repeatWhile calls action while condition is true. It fails the test with a message that names expected if condition
// is still true after maxLoopIterations calls.
func (h *harness) repeatWhile(expected string, condition func() bool, action func()) {
	h.t.Helper()
	for iteration := 0; condition(); iteration++ {
		if iteration == maxLoopIterations {
			h.t.Fatalf("expected %s within %d iterations", expected, maxLoopIterations)
		}
		action()
	}
}

// restartEngine replaces the engine with one that is restored from the ledger.
func (h *harness) restartEngine() {
	h.engine = engine.New(h.readSnapshot(), h.config, h.now)
}

// runCycles runs one cycle with commands, and then further cycles until the engine's next wake time is in the future.
func (h *harness) runCycles(commands ...engine.Command) {
	h.t.Helper()
	for range maxLoopIterations {
		h.now++
		if h.boundsDispatchPasses {
			commands = append(commands, engine.RunBoundedDispatch{MaxPasses: maxLoopIterations, FailTest: h.t.Fatalf})
		}
		rows, err := h.store.Load(h.ctx, h.group, h.engine.BeginCycle(h.now, commands))
		h.requireNoError(err)
		decision := h.engine.Decide(rows)
		if !decision.Changes.IsEmpty() {
			h.requireNoError(h.store.Commit(h.ctx, h.fence, &decision.Changes))
		}
		if h.onCommit != nil {
			h.onCommit(decision)
		}
		h.deliverEnvelopes(decision)
		commands = nil
		if h.singleCycle || h.engine.NextWakeTime() > h.now+1 {
			return
		}
	}
	h.t.Fatalf("the engine is not idle after %d consecutive cycles", maxLoopIterations)
}

func (h *harness) deliverEnvelopes(decision *engine.Decision) {
	for _, delivery := range decision.Deliveries {
		i := slices.IndexFunc(h.workers, func(w *fakeWorker) bool { return w.id == delivery.Worker })
		h.workers[i].receiveEnvelope(delivery.Envelope)
	}
}

// advanceClock advances the clock by d. It runs a cycle at each wake time of the engine, and sends the workers'
// heartbeats every [model.HeartbeatInterval].
func (h *harness) advanceClock(d time.Duration) {
	h.t.Helper()
	for end := h.now.Add(d); h.now < end; {
		nextHeartbeatAt := min(end, h.now.Add(model.HeartbeatInterval))
		for h.engine.NextWakeTime() < nextHeartbeatAt && h.now < nextHeartbeatAt {
			h.now = max(h.now, h.engine.NextWakeTime()-1)
			h.runCycles()
		}
		h.now = max(h.now, nextHeartbeatAt)
		h.runCycles()
		for _, w := range h.workers {
			if !w.dropsHeartbeats {
				w.sendHeartbeat()
			}
		}
	}
}

// advanceAndCompleteTasks advances the clock by d, and reports all in-flight attempts as succeeded every 100 ms.
func (h *harness) advanceAndCompleteTasks(d time.Duration) {
	for step := 100 * time.Millisecond; d > 0; d -= step {
		h.advanceClock(min(d, step))
		for _, w := range h.workers {
			w.completeUntilIdle(model.OutcomeSucceeded)
		}
	}
}

// restartAfter simulates a node outage: it advances the clock by d without running a cycle, restarts the engine and
// sends the workers' heartbeats. A negative d simulates a new owner whose clock is behind.
func (h *harness) restartAfter(d time.Duration) {
	h.now = h.now.Add(d)
	h.restartEngine()
	h.runCycles()
	for _, w := range h.workers {
		if !w.dropsHeartbeats {
			w.sendHeartbeat()
		}
	}
}

func (h *harness) rewindClock(d time.Duration) { h.now = h.now.Add(-d) }

// readSnapshot returns the ledger's state, without a restart of the engine.
func (h *harness) readSnapshot() *ledger.Snapshot {
	snapshot, err := h.store.Acquire(h.ctx, h.group, ledger.AcquireRequest{Node: "a"})
	h.requireNoError(err)
	h.fence = snapshot.Fence
	return snapshot
}
