package fairshare

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// Limiter is a weighted semaphore that admits each group only up to its share (see [CanAcquire]).
// Waiting groups are served in order of least usage, and round-robin when their usage is equal.
// Within a group, waiters are served in order of arrival.
type Limiter struct {
	// resource is the plural name of the limited resource, for error messages.
	resource string
	capacity int64

	mu sync.Mutex
	// used is the sum of the groups' usage, and never exceeds capacity.
	used int64
	// groups has exactly the groups with a permit or a waiter. waiting has exactly the groups with a waiter.
	groups       map[string]*groupState
	waiting      map[*groupState]struct{}
	lastSequence uint64
}

type groupState struct {
	name    string
	used    int64
	waiters []*Permit
	// sequence is the round-robin position. It is renewed on each release.
	sequence uint64
}

// Permit is an amount of a limiter's capacity that a group holds.
type Permit struct {
	limiter *Limiter
	group   *groupState
	amount  int64
	// isGranted is set when the permit is granted. granted, unless nil, is closed at the same time.
	isGranted bool
	granted   chan struct{}
}

// NewLimiter returns a limiter with all of capacity free. resource is the plural name of the limited resource.
func NewLimiter(resource string, capacity int64) *Limiter {
	return &Limiter{
		resource: resource, capacity: capacity,
		groups: map[string]*groupState{}, waiting: map[*groupState]struct{}{},
	}
}

// Acquire blocks until group may hold amount more. amount must be positive and at most the capacity. If ctx is
// cancelled first, Acquire returns the error of [NewOverloadError].
func (l *Limiter) Acquire(ctx context.Context, group string, amount int64) (*Permit, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.enqueueWaiter(group, amount)
	if !p.isGranted {
		p.granted = make(chan struct{})
		l.mu.Unlock()
		select {
		case <-p.granted:
		case <-ctx.Done():
		}
		l.mu.Lock()
	}
	return l.finishAcquire(p)
}

// TryAcquire is [Limiter.Acquire] without blocking.
func (l *Limiter) TryAcquire(group string, amount int64) (*Permit, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.finishAcquire(l.enqueueWaiter(group, amount))
}

// enqueueWaiter adds a waiter, and grants it immediately if possible.
func (l *Limiter) enqueueWaiter(group string, amount int64) *Permit {
	g := l.groups[group]
	if g == nil {
		g = &groupState{name: group, sequence: l.allocateSequence()}
		l.groups[group] = g
	}
	p := &Permit{limiter: l, group: g, amount: amount}
	g.waiters = append(g.waiters, p)
	l.waiting[g] = struct{}{}
	l.grantWaiters()
	return p
}

// finishAcquire returns p if it has been granted, and otherwise removes it from its queue.
func (l *Limiter) finishAcquire(p *Permit) (*Permit, error) {
	if p.isGranted {
		return p, nil
	}
	g := p.group
	err := NewOverloadError(l.resource, g.name, g.used)
	l.removeWaiter(g, slices.Index(g.waiters, p))
	l.deleteIfUnused(g)
	l.grantWaiters() // p may have blocked other waiters
	return nil, err
}

func (l *Limiter) grantWaiters() {
	for g := l.findNextGroup(); g != nil; g = l.findNextGroup() {
		p := g.waiters[0]
		l.removeWaiter(g, 0)
		p.isGranted, g.used, l.used = true, g.used+p.amount, l.used+p.amount
		if p.granted != nil {
			close(p.granted)
		}
	}
}

// findNextGroup returns the group whose first waiter should be granted now, or nil. A group that is over its share is
// skipped. A group that holds nothing is never skipped, so capacity accumulates for its request, however large.
func (l *Limiter) findNextGroup() (next *groupState) {
	for g := range l.waiting {
		if g.used > 0 && !l.canGrantFirstWaiter(g) {
			continue
		}
		if next == nil || cmp.Or(cmp.Compare(g.used, next.used), cmp.Compare(g.sequence, next.sequence)) < 0 {
			next = g
		}
	}
	if next == nil || !l.canGrantFirstWaiter(next) {
		return nil
	}
	return next
}

func (l *Limiter) canGrantFirstWaiter(g *groupState) bool {
	return CanAcquire(l.capacity, l.used-g.used, g.used, g.waiters[0].amount)
}

func (l *Limiter) removeWaiter(g *groupState, index int) {
	if g.waiters = slices.Delete(g.waiters, index, index+1); len(g.waiters) == 0 {
		delete(l.waiting, g)
	}
}

func (l *Limiter) deleteIfUnused(g *groupState) {
	if g.used == 0 && len(g.waiters) == 0 {
		delete(l.groups, g.name)
	}
}

func (l *Limiter) allocateSequence() uint64 {
	l.lastSequence++
	return l.lastSequence
}

// Release returns the permit's amount to its limiter. It does nothing for a nil or released permit.
func (p *Permit) Release() { p.Shrink(0) }

// Shrink returns all but amount to the limiter. It does nothing if p is nil or holds no more than amount.
func (p *Permit) Shrink(amount int64) {
	if p == nil {
		return
	}
	l, g := p.limiter, p.group
	l.mu.Lock()
	defer l.mu.Unlock()
	surplus := p.amount - amount
	if surplus <= 0 {
		return
	}
	p.amount, g.used, l.used, g.sequence = amount, g.used-surplus, l.used-surplus, l.allocateSequence()
	l.deleteIfUnused(g)
	l.grantWaiters()
}
