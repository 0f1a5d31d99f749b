package engine

import (
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/schedulers/cycle"
)

const (
	// maxRepliesPerClient bounds the replies that a client has not acknowledged.
	maxRepliesPerClient = 256
	// maxCachedClients bounds the clients whose rows stay in memory between cycles.
	maxCachedClients = 256
)

// frameLog makes it safe for an SDK to resend a frame of submissions. It keeps each client's unacknowledged replies
// in one row, which is committed with the tasks. It implements [cycle.Component].
type frameLog struct {
	cycle.BaseComponent
	cycle *cycle.State
	// clients caches the rows of the clients that submitted recently, so that a plain submit needs no read.
	clients map[string]*model.Client
}

func newFrameLog(state *cycle.State) *frameLog {
	return &frameLog{cycle: state, clients: map[string]*model.Client{}}
}

// evictClients empties the cache if it is too large, or if isCleanerDue, because the cleaner deletes no cached client.
// It must be called before any read is planned.
func (l *frameLog) evictClients(isCleanerDue bool) {
	if len(l.clients) > maxCachedClients || isCleanerDue {
		clear(l.clients)
	}
}

func (l *frameLog) isCached(clientID string) bool { return l.clients[clientID] != nil }

func (l *frameLog) planClientRead(reads *ledger.ReadSet, clientID string) {
	if !l.isCached(clientID) && !slices.Contains(reads.Clients, clientID) {
		reads.Clients = append(reads.Clients, clientID)
	}
}

// ApplyReads implements [cycle.Component].
func (l *frameLog) ApplyReads(rows *ledger.ReadResult) {
	for _, client := range rows.Clients {
		l.clients[client.ID] = client
	}
}

// processOnce calls createTasks the first time that it receives frame, and repeats those receipts for a resend.
func (l *frameLog) processOnce(
	frame model.Frame, submissionCount int, createTasks func() ([]model.Receipt, error),
) ([]model.Receipt, error) {
	client := l.recordAcknowledgement(frame)
	i := slices.IndexFunc(client.Replies, func(r model.FrameReply) bool { return r.Frame == frame.Sequence })
	switch {
	case i >= 0 && len(client.Replies[i].Receipts) == submissionCount:
		return client.Replies[i].Receipts, nil
	case i >= 0 || frame.Sequence <= client.AckedSequence:
		return nil, model.Conflict.Errorf("frame %d has been answered before", frame.Sequence)
	case len(client.Replies) >= maxRepliesPerClient && frame.Sequence > client.AckedSequence+maxRepliesPerClient:
		return nil, model.Overloaded.Errorf("the client has the limit of %d unacknowledged frames", maxRepliesPerClient)
	}
	receipts, err := createTasks()
	if err == nil {
		client.Replies = append(client.Replies, model.FrameReply{Frame: frame.Sequence, Receipts: receipts})
	}
	return receipts, err
}

// recordAcknowledgement returns the row of the frame's client, without the replies that the frame acknowledges.
func (l *frameLog) recordAcknowledgement(frame model.Frame) *model.Client {
	changes, client := &l.cycle.Changes.Clients, l.clients[frame.Client]
	if client == nil {
		client = &model.Client{ID: frame.Client}
		l.clients[client.ID] = client
		changes.Created = append(changes.Created, client)
	}
	changes.Updated = append(changes.Updated, client)
	client.LastSeenAt, client.AckedSequence = l.cycle.Now, max(client.AckedSequence, frame.AckedSequence)
	client.Replies = slices.DeleteFunc(client.Replies, func(r model.FrameReply) bool {
		return r.Frame <= client.AckedSequence
	})
	return client
}

// wasApplied reports whether admitInOrder has admitted frame before.
func (l *frameLog) wasApplied(frame model.Frame) bool {
	return frame.Sequence <= model.OrZero(l.clients[frame.Client]).AckedSequence
}

// admitInOrder reports whether frame is the next one of a client that needs no replies, and records it if so. For such
// a client, AckedSequence is the last frame that was applied.
func (l *frameLog) admitInOrder(frame model.Frame, hasEffects bool) (isNext bool, err error) {
	if cached := l.clients[frame.Client]; !hasEffects && cached != nil && frame.Sequence == cached.AckedSequence+1 {
		cached.AckedSequence++ // needs no commit: if it is lost, the client's own AckedSequence replaces it
		return true, nil
	}
	client := l.recordAcknowledgement(frame)
	if isNext, err = frame.CheckOrder(client.AckedSequence); isNext {
		client.AckedSequence = frame.Sequence
	}
	return isNext, err
}
