package natsapi

import (
	"cmp"
	"context"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

// handlePublishedSignal sends the signal of a plain NATS client to a task or a run. The body is its payload.
func (s *Server) handlePublishedSignal(ctx context.Context, msg *nats.Msg) {
	done := func(receipt model.Receipt, err error) {
		if err != nil {
			s.rejectPublish(ctx, msg, err)
		} else {
			sendPublishAck(msg, receipt, "")
		}
	}
	subject, err := streams.ParseSignalSubject(msg.Subject)
	signal := model.Signal{Name: subject.Signal, Payload: msg.Data}
	var idempotentID string
	err = cmp.Or(s.validateGroupName(subject.Group), err, validateHeaderSize(msg), readHeaders(msg.Header,
		headerField{streams.HeaderIdempotentID, &idempotentID}, headerField{jetstream.MsgIDHeader, &signal.DedupID}))
	if err = cmp.Or(err, validateSignalAddress(subject.Kind, idempotentID)); err != nil {
		done(model.Receipt{}, err)
		return
	}
	msg.Header = nil // frees the headers, because msg is retained until the reply
	enqueueSignal := s.enqueueTaskSignal
	if subject.Kind == "run" || subject.Kind == "workflow" {
		enqueueSignal = s.enqueueRunSignal
	}
	if err := enqueueSignal(ctx, subject.Target, idempotentID, signal, done); err != nil {
		done(model.Receipt{}, err)
	}
}

// validateSignalAddress requires an idempotent id exactly if the subject names a function or a workflow.
func validateSignalAddress(kind, idempotentID string) error {
	switch hasID := kind == "task" || kind == "run"; {
	case hasID && idempotentID != "":
		return model.Invalid.Errorf("the header %s cannot be combined with the id of a %s; to deduplicate the signal, use %s",
			streams.HeaderIdempotentID, kind, jetstream.MsgIDHeader)
	case !hasID && idempotentID == "":
		return model.Invalid.Errorf("a signal to a %s requires the header %s, which selects its receiver",
			kind, streams.HeaderIdempotentID)
	}
	return nil
}

// enqueueTaskSignal calls done after the commit, unless it returns an error.
func (s *Server) enqueueTaskSignal(
	ctx context.Context, target, idempotentID string, signal model.Signal, done func(model.Receipt, error),
) (err error) {
	var address model.TaskAddress
	if idempotentID != "" {
		address.Key = model.IdempotencyKey{Function: target, IdempotentID: idempotentID}
	} else if address.ID, err = model.ParseTaskID(target); err != nil {
		return err
	}
	s.group.Journals.SendSignal(ctx, address, signal, done)
	return nil
}

// enqueueRunSignal is enqueueTaskSignal for a run, whose id becomes that of the receipt.
func (s *Server) enqueueRunSignal(
	ctx context.Context, target, idempotentID string, signal model.Signal, done func(model.Receipt, error),
) (err error) {
	var address model.RunAddress
	if idempotentID != "" {
		address.Workflow, address.IdempotentID = target, idempotentID
	} else if address.ID, err = model.ParseRunID(target); err != nil {
		return err
	}
	service.NewRuns(s.group).EnqueueSignal(ctx, address, signal, func(receipt api.RunSignalReceipt, err error) {
		id, _ := model.ParseRunID(receipt.RunID) // empty after an error
		done(model.Receipt{ID: model.TaskID(id), Duplicate: receipt.Duplicate}, err)
	})
	return nil
}
