package natsapi

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/broker"
)

// messageAck acknowledges a message on a trigger's subject. Its id and its sequence are those of the first task that
// has the message, if there is one. It is a duplicate if it is one for every trigger whose filter it has passed.
type messageAck struct {
	publishAck
	// TaskCount is the number of tasks that were created with the message.
	TaskCount int          `json:"tasks"`
	Triggers  []triggerAck `json:"triggers"`
}

type triggerAck struct {
	Name    string               `json:"name"`
	Outcome model.MessageOutcome `json:"outcome"`
	TaskID  string               `json:"id,omitempty"`
}

func newMessageAck(result service.PublishResult) messageAck {
	ack := messageAck{Stream: acknowledgedStream, Warning: result.Warning}
	var isNew bool
	for _, receipt := range result.Receipts {
		ack.Triggers = append(ack.Triggers, triggerAck{receipt.Trigger, receipt.Outcome, api.FormatID(receipt.Task)})
		if ack.Sequence == 0 {
			ack.ID, ack.Sequence = api.FormatID(receipt.Task), int64(receipt.Task)
		}
		switch receipt.Outcome {
		case model.MessageFiltered:
		case model.MessageDuplicate:
			ack.Duplicate = true
		case model.MessageCreated, model.MessageDead:
			ack.TaskCount++
			isNew = true
		case model.MessageBatched, model.MessageHeld, model.MessageSignalled:
			isNew = true
		}
	}
	ack.Duplicate = ack.Duplicate && !isNew
	return ack
}

// hasOwnSubscriber reports whether a client with token has subscribed to an application subject. That client may answer
// the token's requests, and an error must not arrive before its reply.
func hasOwnSubscriber(b *broker.Broker, group, token, subject string) bool {
	return b.CountInterest(group, streams.FormatTokenDeliverySubject(token, subject)) > 0
}

// handleMessage passes a message on an application's own subject to the triggers of that subject.
func (s *Server) handleMessage(ctx context.Context, msg *nats.Msg) {
	done := func(result service.PublishResult, err error) {
		switch isRequest := msg.Reply != ""; {
		case errors.Is(err, service.ErrNoTrigger):
			if isRequest && !hasOwnSubscriber(s.broker, s.groupName, service.GetCaller(ctx).Owner(), msg.Subject) {
				s.statuses.sendStatus(msg.Reply, noRespondersStatus, nil)
			}
		case err != nil:
			s.rejectPublish(ctx, msg, err)
		case isRequest:
			data, _ := json.Marshal(newMessageAck(result)) // cannot fail: all fields are strings and numbers
			_ = msg.Respond(data)
		}
	}
	for name, values := range msg.Header {
		if err := validateExpectation(name, values); err != nil && msg.Reply != "" {
			done(service.PublishResult{}, err)
			return
		}
	}
	message := &model.Message{Subject: msg.Subject, Headers: msg.Header, Body: msg.Data}
	msg.Header, msg.Data = nil, nil // msg is retained until the reply
	s.group.Messages.Publish(ctx, message, msg.Reply != "", done)
}
