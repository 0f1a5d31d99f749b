package driver_test

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane/internal/driver"
	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/ledger/sqlite"
	"github.com/rondo/rondo/streams/wire"
)

// gatedLedger is a real ledger whose commits of new tasks block until the test sends their outcome.
type gatedLedger struct {
	*ledger.Ledger
	commitStarted chan struct{}
	outcomes      chan commitOutcome
	// isLeaseExpired simulates the expiry of the node's lease.
	isLeaseExpired atomic.Bool
}

type commitOutcome struct{ stored, acknowledged bool }

func (g *gatedLedger) Commit(ctx context.Context, fence ledger.Fence, changes *ledger.Changes) error {
	if len(changes.Tasks.Created) == 0 {
		return g.Ledger.Commit(ctx, fence, changes)
	}
	g.commitStarted <- struct{}{}
	var outcome commitOutcome
	select {
	case outcome = <-g.outcomes:
	case <-ctx.Done(): // lets the driver stop after a failed test
		return ctx.Err()
	}
	var err error
	if outcome.stored {
		err = g.Ledger.Commit(ctx, fence, changes)
	}
	if !outcome.acknowledged {
		return errors.New("injected connection failure")
	}
	return err
}

// receiveOrFail returns the next value of ch, or fails the test if none arrives within a minute.
func receiveOrFail[T any](t *testing.T, ch <-chan T, description string) (value T) {
	t.Helper()
	select {
	case value = <-ch:
	case <-time.After(time.Minute):
		t.Fatalf("timed out waiting for %s", description)
	}
	return value
}

// executeWithTimeout returns the result of command, or a deadline error if there is none within a minute.
func executeWithTimeout(t *testing.T, d *driver.Driver, command engine.Command) error {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return d.Execute(ctx, command)
}

func startDriver(t *testing.T) (*driver.Driver, *gatedLedger, chan engine.Delivery) {
	db, err := sqlite.Open(filepath.Join(t.TempDir(), "ledger.db"))
	require.NoError(t, err)
	store := &gatedLedger{Ledger: ledger.New(db), commitStarted: make(chan struct{}, 100), outcomes: make(chan commitOutcome, 100)}
	group, err := store.EnsureGroup(t.Context(), "default", model.GroupSettings{})
	require.NoError(t, err)
	delivered := make(chan engine.Delivery, 100)
	d, err := driver.Start(t.Context(), driver.Config{
		Store: store, Group: group, AcquireRequest: ledger.AcquireRequest{Node: "a"}, HasLease: func() bool { return !store.isLeaseExpired.Load() },
		Engine: engine.Config{Retention: time.Hour}, NodeResources: driver.NewNodeResources(store.GetDiskLevel, slog.New(slog.DiscardHandler)),
		Deliver: func(delivery engine.Delivery) { delivered <- delivery }, OnEventsCommitted: func() {}, OnCatalogChanged: func() {},
		Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	t.Cleanup(func() {
		d.Stop(false)
		require.NoError(t, store.Close())
	})
	return d, store, delivered
}

func newSubmit(sequence int64, payloadBytes int) *engine.Submit {
	return &engine.Submit{
		Frame:       model.Frame{Client: "c", Sequence: sequence},
		Submissions: []model.Submission{{Function: "f", Payload: make([]byte, payloadBytes)}},
	}
}

func TestEnginePanicFailsOnlyItsCycle(t *testing.T) {
	d, store, _ := startDriver(t)
	panicking := engine.Audited{Command: newSubmit(1, 0), Entries: func() []*model.AuditEntry { panic("a bug") }}
	if err := executeWithTimeout(t, d, panicking); !errors.Is(err, model.Unavailable) {
		t.Fatal(err)
	}
	store.outcomes <- commitOutcome{stored: true, acknowledged: true}
	next := newSubmit(2, 0)
	if require.NoError(t, executeWithTimeout(t, d, next)); next.Receipts[0].ID != 1 {
		t.Error("the cycle that panicked created a task")
	}
}

func TestFailedCommitSendsNoReceiptOrEnvelope(t *testing.T) {
	for name, stored := range map[string]bool{"commit rolled back": false, "commit stored but not acknowledged": true} {
		t.Run(name, func(t *testing.T) {
			d, store, delivered := startDriver(t)
			require.NoError(t, executeWithTimeout(t, d, &engine.JoinWorker{Worker: "w", Slots: 1, Functions: []model.Declaration{{Name: "f"}}}))
			store.outcomes <- commitOutcome{stored: stored}
			if err := executeWithTimeout(t, d, newSubmit(1, 0)); !errors.Is(err, model.Unavailable) || len(delivered) > 0 {
				t.Fatalf("the submit returned %v and %d envelopes, expected an unavailable error and none", err, len(delivered))
			}
			store.outcomes <- commitOutcome{true, true}
			store.outcomes <- commitOutcome{true, true}
			resent, next := newSubmit(1, 0), newSubmit(2, 0)
			require.NoError(t, errors.Join(executeWithTimeout(t, d, resent), executeWithTimeout(t, d, next)))
			if resent.Receipts[0].ID != 1 || next.Receipts[0].ID != 2 {
				t.Fatalf("the resent submit returned %v and the next submit %v, expected ids 1 and 2", resent.Receipts, next.Receipts)
			}
		})
	}
}

func TestCommandsQueuedDuringCommitShareOneCycle(t *testing.T) {
	d, store, _ := startDriver(t)
	replies := make(chan error, 51)
	for sequence := range int64(51) {
		if d.Enqueue(newSubmit(sequence+1, 0), func(err error) { replies <- err }); sequence == 0 {
			receiveOrFail(t, store.commitStarted, "the first commit to start")
		}
	}
	if len(replies) > 0 {
		t.Error("a command received its reply before its commit")
	}
	for range 51 {
		store.outcomes <- commitOutcome{true, true}
	}
	for range 51 {
		require.NoError(t, receiveOrFail(t, replies, "a reply to a submit"))
	}
	if commits := len(store.commitStarted); commits != 1 {
		t.Errorf("50 commands took %d commits, expected 1", commits)
	}
}

func TestOverloadRejectsSubmitsButAcceptsWorkerCommands(t *testing.T) {
	d, store, _ := startDriver(t)
	replies := make(chan error, 100)
	for sequence := int64(1); len(replies) == 0 && sequence < 100; sequence++ {
		if d.Enqueue(newSubmit(sequence, 1<<20), func(err error) { replies <- err }); sequence == 1 {
			receiveOrFail(t, store.commitStarted, "the first commit to start")
		}
	}
	joined := make(chan error, 1)
	d.Enqueue(&engine.JoinWorker{Worker: "w", Slots: 1}, func(err error) { joined <- err })
	for range 100 {
		store.outcomes <- commitOutcome{true, true}
	}
	if err := receiveOrFail(t, replies, "a reply to a submit"); !errors.Is(err, model.Overloaded) {
		t.Errorf("the first reply is %v, expected an overload error", err)
	}
	require.NoError(t, receiveOrFail(t, joined, "the reply to the join"))
}

func TestExpiredNodeLeaseRejectsWorkerLeaseRenewal(t *testing.T) {
	d, store, _ := startDriver(t)
	sendHeartbeat := func() error {
		return executeWithTimeout(t, d, &engine.ReportWorkerStatus{Status: &wire.WorkerStatus{WorkerId: "w", IsHeartbeat: true}})
	}
	require.NoError(t, errors.Join(sendHeartbeat(), d.PingWorker("w", "")))
	store.isLeaseExpired.Store(true)
	if !errors.Is(sendHeartbeat(), model.Unavailable) || !errors.Is(d.PingWorker("w", ""), model.Unavailable) {
		t.Error("a heartbeat or ping was accepted after the node's lease expired")
	}
	store.isLeaseExpired.Store(false)
	require.NoError(t, sendHeartbeat())
}
