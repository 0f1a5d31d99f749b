package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cycle"
	"github.com/rondo/rondo/schedulers/dispatch"
	"github.com/rondo/rondo/streams/wire"
)

// workerSession is the protocol state of one worker. It exists if the worker has contacted this engine, holds a stored
// claim, or is the target of a waiting broadcast task.
type workerSession struct {
	*dispatch.Worker
	connectionName string
	// owner is the [model.Caller.Owner] of the worker's token. It is empty until a message or a stored claim provides it.
	owner       string
	gracePeriod time.Duration

	// claims is sorted by id. A claim whose id is above lastSeenClaimID is still in transit.
	claims          []*claim
	lastSeenClaimID model.ClaimID
	// claimWatermark is a claim id up to which all envelopes have had time to arrive.
	claimWatermark model.ClaimID
	// revokedUpTo is a claim id up to which claims may have been revoked. The worker must receive it with its next
	// lease renewal, so that it does not start those envelopes.
	revokedUpTo        model.ClaimID
	lastStatusSequence int64
	// hasStopped is set by a final status that has a sequence number. The node's publishing workers number no status, and
	// do reuse their ids.
	hasStopped bool

	// leaseExtendedUntil is an uptime before which the worker may rely on its leases, whatever their length.
	leaseExtendedUntil time.Duration
	// hasConfirmedStop is set once the worker has confirmed the lease extension of this node's shutdown.
	hasConfirmedStop bool
}

func (w *workerSession) sendEnvelope(deliver func(Delivery), envelope *wire.Envelope) {
	deliver(Delivery{Worker: w.ID(), Owner: w.owner, Envelope: envelope})
}

// searchClaim returns the index of the first claim whose id is at least id.
func (w *workerSession) searchClaim(id model.ClaimID) (index int, found bool) {
	return slices.BinarySearchFunc(w.claims, id, func(c *claim, id model.ClaimID) int { return cmp.Compare(c.ID, id) })
}

func (w *workerSession) removeClaim(c *claim) {
	index, _ := w.searchClaim(c.ID)
	w.claims = slices.Delete(w.claims, index, index+1)
	if c.ID > w.lastSeenClaimID {
		w.ReleaseInTransitBytes(c.taskBytes)
	}
}

// acknowledgeClaims records that the envelopes up to lastSeenClaimID are no longer in transit.
func (w *workerSession) acknowledgeClaims(lastSeenClaimID model.ClaimID) {
	for i, _ := w.searchClaim(w.lastSeenClaimID + 1); i < len(w.claims) && w.claims[i].ID <= lastSeenClaimID; i++ {
		w.ReleaseInTransitBytes(w.claims[i].taskBytes)
	}
	w.lastSeenClaimID = max(w.lastSeenClaimID, lastSeenClaimID)
}

// sessionSet holds the sessions of all workers.
type sessionSet struct {
	cycle      *cycle.State
	dispatcher *dispatch.Dispatcher
	byID       map[string]*workerSession
	// ordered lists the sessions in order of creation, because map order is not deterministic.
	ordered []*workerSession
}

func newSessionSet(state *cycle.State, dispatcher *dispatch.Dispatcher) *sessionSet {
	return &sessionSet{cycle: state, dispatcher: dispatcher, byID: map[string]*workerSession{}}
}

// resolveSession returns the session of workerID, and creates it if necessary.
func (s *sessionSet) resolveSession(workerID string) *workerSession {
	w := s.byID[workerID]
	if w == nil {
		w = &workerSession{
			Worker: s.dispatcher.ResolveWorker(workerID), gracePeriod: model.DefaultGracePeriod,
			revokedUpTo: s.cycle.GroupState.LastClaim,
		}
		s.byID[workerID], s.ordered = w, append(s.ordered, w)
	}
	return w
}

// resolveOwnedSession is resolveSession for a message of owner, which is empty for the node.
// The first owner to use a worker id keeps it, and any other is rejected.
func (s *sessionSet) resolveOwnedSession(workerID, owner string) (*workerSession, error) {
	w, owner := s.resolveSession(workerID), cmp.Or(owner, model.NodeOwner)
	if w.owner = cmp.Or(w.owner, owner); w.owner != owner {
		return nil, model.Forbidden.Errorf("worker %s has connected with another token: use another worker id", workerID)
	}
	return w, nil
}

// deleteDisconnected deletes the sessions that are past [dispatch.DisconnectedAfter] and have no claim.
func (s *sessionSet) deleteDisconnected() {
	s.ordered = slices.DeleteFunc(s.ordered, func(w *workerSession) bool {
		if w.HeartbeatAge() <= dispatch.DisconnectedAfter || len(w.claims) > 0 {
			return false
		}
		delete(s.byID, w.ID())
		s.dispatcher.DeleteWorker(w.Worker)
		return true
	})
}
