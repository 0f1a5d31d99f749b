package natsapi

import (
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/controlplane/internal/forwarding"
	"github.com/rondo/rondo/internal/model"
)

// subscriberOwner implements [forwarding.Owner] for the messages of subscribers. Those are safe to repeat on a new
// owner, so their frames are deduplicated only in memory, and are confirmed without a commit.
type subscriberOwner struct {
	*Server
	handle func(token string, msg *nats.Msg)

	mu        sync.Mutex
	isStopped bool
	// lastSequences has the last frame that was handled from each queue.
	lastSequences map[string]int64
}

// ServeSubscribers calls handle with the acknowledgements, replies, updates, consumer requests and pulls that the
// clients of any node publish in the group of s, until stop is called. handle must not block.
func (in *Intake) ServeSubscribers(s *Server, handle func(token string, msg *nats.Msg)) (stop func(), err error) {
	owner := &subscriberOwner{Server: s, handle: handle, lastSequences: map[string]int64{}}
	subscription, err := forwarding.Serve(s.conn, subscriberForwardSubject, owner)
	if err != nil {
		return nil, err
	}
	in.updateLocalOwners(s.groupName, func(owners *localOwners) { owners.subscribers = owner })
	return func() {
		in.updateLocalOwners(s.groupName, func(owners *localOwners) { owners.subscribers = nil })
		_ = subscription.Unsubscribe() // fails only if the connection is closed
		owner.mu.Lock()
		defer owner.mu.Unlock()
		owner.isStopped = true
	}, nil
}

func (o *subscriberOwner) HandleMessage(m forwarding.Message) { o.handle(m.Token, o.restoreMessage(m)) }

func (o *subscriberOwner) HandleFrame(frame forwarding.Frame, done func(error)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.isStopped {
		done(model.Unavailable.Errorf("the group has stopped"))
		return
	}
	isNext, err := frame.ID.CheckOrder(o.lastSequences[frame.ID.Client])
	if isNext {
		o.lastSequences[frame.ID.Client] = frame.ID.Sequence
		for _, m := range frame.Messages {
			o.HandleMessage(m)
		}
	}
	done(err)
}
