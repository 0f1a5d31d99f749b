package cluster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
)

// groupSet starts and stops the groups of a node. Each start or stop is a transition with its own goroutine, so one
// that blocks delays no other.
type groupSet struct {
	nodeName string
	ledger   *ledger.Ledger
	logger   *slog.Logger
	host     Host
	// getPollCount returns [Member.pollCount].
	getPollCount func() int64
	writeLimiter ownerWriteLimiter

	// mu guards the following fields and all values of byName. It is never held during I/O.
	mu     sync.Mutex
	byName map[string]*localGroup
	// pastStalls has the stalls of the groups that the node has given up.
	pastStalls map[string]pastStall
	isClosed   bool
}

// localGroup is a group that the node runs, or is acquiring, stopping or releasing.
type localGroup struct {
	// stored is the group in the latest view that assigned it to this node. isAssigned is true if that view is the latest.
	stored     ledger.GroupView
	isAssigned bool
	// running is nil unless the group has started and is not stopping.
	running RunningGroup

	// transition is nil while none is in progress.
	transition *transition
	// changedAtPoll is the poll count at the end of the last transition. Views up to that poll may not reflect it.
	changedAtPoll int64

	// failingSince is the time since which all attempts to acquire or release the group have failed, or zero. lastErr is
	// the last of their errors. isBlocked is true if one of them has timed out.
	failingSince time.Time
	lastErr      error
	isBlocked    bool
}

// transition is one attempt to acquire and start a group, or to stop and release it.
type transition struct {
	// cancel ends its wait for the ledger. It does not interrupt the stop of a group.
	cancel context.CancelFunc
	done   chan struct{}
}

// applyPlan begins the transitions after which the node runs exactly the groups in assigned, which is a plan for view.
// It does not wait for them. A group that is in transition is handled by a later call.
func (s *groupSet) applyPlan(ctx context.Context, view *View, assigned []ledger.GroupView) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosed {
		return
	}
	isIsolated := model.OrZero(view.FindNode(s.nodeName)).IsIsolated
	assignedNames, storedByName := map[string]bool{}, map[string]ledger.GroupView{}
	for _, stored := range assigned {
		assignedNames[stored.Name] = true
	}
	for _, stored := range view.Groups {
		storedByName[stored.Name] = stored
		g := s.byName[stored.Name]
		isReplaced := g != nil && g.stored.Group != stored.Group && g.running == nil && g.transition == nil
		if (g == nil || isReplaced) && (assignedNames[stored.Name] || stored.Owner == s.nodeName) {
			s.byName[stored.Name] = &localGroup{stored: stored}
		}
	}
	for name, g := range s.byName {
		stored, exists := storedByName[name]
		exists = exists && stored.Group == g.stored.Group // otherwise it was deleted, and possibly created again
		if g.isAssigned = exists && assignedNames[name]; g.isAssigned {
			g.stored = stored
		}
		if g.transition != nil || view.pollNumber <= g.changedAtPoll {
			continue
		}
		isOwned := exists && stored.Owner == s.nodeName
		if !g.isAssigned || !isOwned && g.running != nil {
			s.rememberStall(g)
		}
		switch {
		case g.running != nil && !exists:
			s.beginStop(ctx, g, StopOwnershipLost, false)
		case g.running != nil && !isOwned:
			s.abortGroup(ctx, g)
		case g.isAssigned && g.running == nil:
			s.beginAcquisition(ctx, g)
		case g.isAssigned:
		case isOwned && (isIsolated || g.describeStall() != ""): // another node is already acquiring the group
			s.beginStop(ctx, g, StopOwnershipLost, true)
		case isOwned:
			s.beginStop(ctx, g, StopTransfer, true)
		default:
			delete(s.byName, name)
		}
	}
}

// abortAll begins to stop all groups without releasing them, and cancels all acquisitions.
func (s *groupSet) abortAll(ctx context.Context) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, g := range s.byName {
		if g.isAssigned, g.failingSince = false, (time.Time{}); g.transition != nil {
			g.transition.cancel()
		} else if g.running != nil {
			s.abortGroup(ctx, g)
		}
	}
}

// abortGroup begins to stop g, which another node may already own. The caller holds mu.
func (s *groupSet) abortGroup(ctx context.Context, g *localGroup) {
	s.logger.Warn("the node lost ownership of a group", "group", g.stored.Name)
	s.beginStop(ctx, g, StopOwnershipLost, false)
}

// beginTransition calls run in a new goroutine. The caller holds mu.
func (s *groupSet) beginTransition(ctx context.Context, g *localGroup, action string, run func(context.Context) error) {
	ctx, cancel := context.WithCancel(ctx)
	t, startedAt := &transition{cancel: cancel, done: make(chan struct{})}, time.Now()
	g.transition = t
	go func() {
		defer close(t.done)
		defer cancel()
		err := run(ctx)
		s.mu.Lock()
		defer s.mu.Unlock()
		g.transition, g.changedAtPoll = nil, s.getPollCount()
		if err == nil {
			g.failingSince, g.lastErr, g.isBlocked = time.Time{}, nil, false
		} else if ctx.Err() == nil {
			s.recordFailure(g, action, startedAt, err)
		}
	}()
}

// recordFailure logs err unless the previous transition of g had the same error. The caller holds mu.
func (s *groupSet) recordFailure(g *localGroup, action string, startedAt time.Time, err error) {
	if g.lastErr == nil || g.lastErr.Error() != err.Error() {
		s.logger.Error("the node failed to "+action+" a group; retrying", "group", g.stored.Name, "error", err)
	}
	if g.lastErr = err; g.failingSince.IsZero() {
		g.failingSince = startedAt
	}
	g.isBlocked = g.isBlocked || errors.Is(err, ledger.ErrBlocked)
}

// beginAcquisition begins to acquire and start g. The caller holds mu.
func (s *groupSet) beginAcquisition(ctx context.Context, g *localGroup) {
	isBlocked := g.isBlocked
	s.beginTransition(ctx, g, "acquire", func(ctx context.Context) error {
		return s.writeLimiter.runWrite(ctx, isBlocked, func(writeTimeout time.Duration) error {
			s.mu.Lock()
			stored, isAssigned := g.stored, g.isAssigned // the plan may have changed during the wait for the limiter
			s.mu.Unlock()
			if !isAssigned {
				return nil
			}
			request := ledger.AcquireRequest{Node: s.nodeName, PreviousOwner: stored.Owner, WriteTimeout: writeTimeout}
			running, err := s.host.Run(ctx, stored.Group, request)
			if errors.Is(err, ledger.ErrFenced) {
				return nil // another node acquired the group first
			} else if err != nil {
				return err
			}
			if s.ledger.IsShared() {
				s.logger.Info("the node acquired a group", "group", stored.Name)
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			g.running = running
			delete(s.pastStalls, stored.Name)
			return nil
		})
	})
}

// beginStop begins to stop g if it is running, and then to release it if shouldRelease is true. The caller holds mu.
func (s *groupSet) beginStop(ctx context.Context, g *localGroup, reason StopReason, shouldRelease bool) {
	running, stored, isBlocked := g.running, g.stored.Group, g.isBlocked
	g.running = nil
	s.beginTransition(ctx, g, "release", func(ctx context.Context) error {
		if running != nil {
			running.Stop(reason)
		}
		if !shouldRelease {
			return nil
		}
		return s.releaseGroup(ctx, stored, isBlocked)
	})
}

func (s *groupSet) releaseGroup(ctx context.Context, stored ledger.Group, isBlocked bool) error {
	return s.writeLimiter.runWrite(ctx, isBlocked, func(writeTimeout time.Duration) error {
		return s.ledger.Release(ctx, stored, s.nodeName, writeTimeout)
	})
}

// waitForTransitions waits for the current transitions of the groups for which isSelected is true, or until ctx ends.
func (s *groupSet) waitForTransitions(ctx context.Context, isSelected func(name string) bool) {
	var transitions []*transition
	s.mu.Lock()
	for name, g := range s.byName {
		if g.transition != nil && isSelected(name) {
			transitions = append(transitions, g.transition)
		}
	}
	s.mu.Unlock()
	for _, t := range transitions {
		select {
		case <-ctx.Done():
		case <-t.done:
		}
	}
}

// getAcquisitionError returns the errors of the assigned groups for which isSelected is true. It omits blocked groups,
// because their fault is not this node's.
func (s *groupSet) getAcquisitionError(isSelected func(name string) bool) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, g := range s.byName {
		if g.isAssigned && g.lastErr != nil && !g.isBlocked && isSelected(name) {
			err = errors.Join(err, fmt.Errorf("start group %s: %w", name, g.lastErr))
		}
	}
	return err
}

func selectAllGroups(string) bool { return true }

// closeGroups cancels all acquisitions, stops all groups concurrently, and returns when they have stopped. It tries to
// release each group as soon as that has stopped, so that it need not wait for the others.
func (s *groupSet) closeGroups(ctx context.Context, reason StopReason) {
	var stopping sync.WaitGroup
	s.mu.Lock()
	s.isClosed = true
	for _, g := range s.byName {
		t := g.transition
		stopping.Go(func() {
			if t != nil {
				t.cancel()
				<-t.done
			}
			s.mu.Lock()
			running := g.running
			g.running = nil
			s.mu.Unlock()
			if running == nil {
				return
			}
			running.Stop(reason)
			ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
			defer cancel()
			if err := s.releaseGroup(ctx, g.stored.Group, false); err != nil {
				s.logger.Warn("the node failed to release a group; the group is free once the node has stopped",
					"group", g.stored.Name, "error", err)
			}
		})
	}
	s.mu.Unlock()
	stopping.Wait()
}
