package fairshare

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rondo/rondo/internal/model"
)

func mustAcquire(t *testing.T, l *Limiter, group string, amount int64) *Permit {
	t.Helper()
	permit, err := l.TryAcquire(group, amount)
	if err != nil {
		t.Fatal(err)
	}
	return permit
}

// startAcquire returns once the call has been granted or is blocked. The channel gets nil if ctx ends first.
func startAcquire(ctx context.Context, l *Limiter, group string, amount int64) chan *Permit {
	result := make(chan *Permit, 1)
	go func() {
		permit, _ := l.Acquire(ctx, group, amount)
		result <- permit
	}()
	synctest.Wait()
	return result
}

func TestLimiterRejectsOnlyGroupOverShare(t *testing.T) {
	l := NewLimiter("bytes", 64)
	first, second := mustAcquire(t, l, "a", 40), mustAcquire(t, l, "a", 8)
	_, err := l.TryAcquire("a", 1)
	if !errors.Is(err, model.Overloaded) || !strings.Contains(err.Error(), `group "a" is over its share`) {
		t.Fatal("expected a rejection beyond three quarters of the capacity:", err)
	}
	third := mustAcquire(t, l, "b", 16)
	if _, err := l.TryAcquire("c", 1); err == nil || !strings.Contains(err.Error(), `group "c" holds none`) {
		t.Fatal("expected a rejection beyond the capacity:", err)
	}
	for _, permit := range []*Permit{first, first, second, third, nil} {
		permit.Release()
	}
	if l.used != 0 || len(l.groups)+len(l.waiting) != 0 {
		t.Fatalf("state remains after all releases: %+v", l)
	}
}

func TestLimiterGrantsLeastUsageFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := NewLimiter("bytes", 100)
		mustAcquire(t, l, "a", 20)
		mustAcquire(t, l, "b", 10)
		blocker := mustAcquire(t, l, "c", 70)
		a, b := startAcquire(t.Context(), l, "a", 40), startAcquire(t.Context(), l, "b", 40)
		blocker.Release()
		if synctest.Wait(); len(a) != 0 || len(b) != 1 {
			t.Fatalf("a has %d grants and b has %d, expected 0 and 1", len(a), len(b))
		}
	})
}

func TestLimiterGrantsEqualUsageRoundRobin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := NewLimiter("manifests", 1)
		permit := mustAcquire(t, l, "a", 1)
		start := func(group string) chan *Permit { return startAcquire(t.Context(), l, group, 1) }
		a1, a2, b1, b2 := start("a"), start("a"), start("b"), start("b")
		for i, expected := range []chan *Permit{b1, a1, b2, a2} {
			permit.Release()
			if synctest.Wait(); len(expected) != 1 {
				t.Fatalf("grant %d went to another waiter", i)
			}
			permit = <-expected
		}
	})
}

func TestLimiterReservesCapacityForLargeWaiter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := NewLimiter("bytes", 100)
		mustAcquire(t, l, "a", 1)
		ctx, cancel := context.WithCancel(t.Context())
		large, small := startAcquire(ctx, l, "b", 100), startAcquire(t.Context(), l, "a", 1)
		if len(small) != 0 {
			t.Error("a group with usage was granted before a group without usage")
		}
		cancel()
		if synctest.Wait(); len(large) != 1 || len(small) != 1 {
			t.Fatal("a waiter is still blocked after the cancellation")
		}
		if <-large != nil || <-small == nil {
			t.Error("the cancelled waiter was granted, or the other was not")
		}
	})
}
