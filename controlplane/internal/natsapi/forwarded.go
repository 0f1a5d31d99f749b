package natsapi

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/controlplane/internal/forwarding"
	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/model"
)

// ID implements [forwarding.Owner].
func (s *Server) ID() string { return s.id }

// restoreMessage returns m as a message whose replies are sent on s.conn.
func (s *Server) restoreMessage(m forwarding.Message) *nats.Msg {
	return &nats.Msg{Subject: m.Subject, Reply: m.Reply, Header: m.Header, Data: m.Data, Sub: s.replySubscription}
}

// publishOwner implements [forwarding.Owner] for the submits, triggers and signals of plain NATS clients.
type publishOwner struct{ *Server }

func (o publishOwner) HandleMessage(m forwarding.Message) {
	ctx, err := o.authorizeToken(o.ctx, m.Token, model.PermissionSubmit)
	o.dispatchPublish(ctx, m, err)
}

func (o publishOwner) HandleFrame(frame forwarding.Frame, done func(error)) {
	o.group.ApplyForwardedFrame(o.ctx, frame.ID, func(frameCtx context.Context) {
		// Each token is authorized once, because the lookup of a revoked token reads the ledger.
		type authorization struct {
			ctx context.Context
			err error
		}
		byToken := map[string]authorization{}
		for _, m := range frame.Messages {
			result, isKnown := byToken[m.Token]
			if !isKnown {
				result.ctx, result.err = o.authorizeToken(frameCtx, m.Token, model.PermissionSubmit)
				byToken[m.Token] = result
			}
			if result.err != nil && service.TryFailFrame(frameCtx, result.err) {
				return
			}
			o.dispatchPublish(result.ctx, m, result.err)
		}
	}, done)
}

// dispatchPublish calls the handler for the subject of m, or rejects m with authorizationErr.
func (o publishOwner) dispatchPublish(ctx context.Context, m forwarding.Message, authorizationErr error) {
	msg := o.restoreMessage(m)
	switch {
	case authorizationErr != nil:
		o.rejectPublish(ctx, msg, authorizationErr)
	case !isTaskSubject(m.Subject):
		o.handleMessage(ctx, msg)
	case getSubjectVerb(m.Subject) == "trigger":
		o.handleTrigger(ctx, msg)
	case getSubjectVerb(m.Subject) == "signal":
		o.handlePublishedSignal(ctx, msg)
	default:
		o.handlePublishedTask(ctx, msg)
	}
}

// serveOtherNodes subscribes to the frames that the other nodes of a cluster forward.
func (s *Server) serveOtherNodes() error {
	if s.publishIngress.conn == nil {
		return nil
	}
	subscription, err := forwarding.Serve(s.publishIngress.conn, publishForwardSubject, publishOwner{s})
	if err != nil {
		return err
	}
	return s.publishIngress.setSubscriptions(subscription)
}
