package natsapi

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

// publishAck is a receipt that a JetStream client can also decode as a PubAck.
type publishAck struct {
	api.Receipt
	Stream   string `json:"stream"`
	Sequence int64  `json:"seq"`
}

// handlePublishedTask submits a task or a failure report that a plain NATS client published. The message body is the
// payload, and the headers are the options.
func (s *Server) handlePublishedTask(ctx context.Context, msg *nats.Msg) {
	groupName, function, isReport := streams.ParseSubmitSubject(msg.Subject)
	options, err := parseHeaders(msg.Header, isReport)
	if err := cmp.Or(s.validateGroupName(groupName), validateHeaderSize(msg), err); err != nil {
		s.rejectPublish(ctx, msg, err)
		return
	}
	msg.Header = nil // frees the headers, because msg is retained until the reply
	submissions := []model.Submission{{Function: function, Payload: msg.Data, SubmitOptions: options}}
	s.group.Submit(ctx, model.Frame{}, submissions, func(result service.SubmitResult, err error) {
		if err = cmp.Or(err, result.Rejections[0]); err != nil {
			s.rejectPublish(ctx, msg, err)
		} else {
			sendPublishAck(msg, result.Receipts[0], result.Warnings[function])
		}
	})
}

func (s *Server) validateGroupName(name string) error {
	if name == s.groupName {
		return nil
	}
	return model.Forbidden.Errorf("this connection is in group %q, not %.100q: connect with that group's token, "+
		"or with its name as the user and the admin token as the password; "+
		"an admin creates a group with `rondo group create`",
		s.groupName, name)
}

// sendPublishAck replies with receipt, if msg has a reply subject.
func sendPublishAck(msg *nats.Msg, receipt model.Receipt, warning string) {
	if msg.Reply == "" {
		return
	}
	data, _ := json.Marshal(publishAck{ // cannot fail: all fields are scalars
		Receipt: api.NewReceipt(receipt, warning), Stream: acknowledgedStream, Sequence: int64(receipt.ID),
	})
	_ = msg.Respond(data)
}

// rejectPublish replies to msg with err or, if msg has no reply subject, counts and logs it.
func (s *Server) rejectPublish(ctx context.Context, msg *nats.Msg, err error) {
	if msg.Reply != "" {
		sendJetStreamError(msg, err)
		return
	}
	service.RunOncePerMessage(ctx, func() {
		rejectedCount := s.group.RejectedPublishCount.Add(1)
		s.rejectionLogLimiter.Do(func() {
			s.logger.Warn("a published task was rejected, and the message has no reply subject",
				"subject", msg.Subject, "error", err, "count", rejectedCount)
		})
	})
}

func sendJetStreamError(msg *nats.Msg, err error) {
	_ = msg.RespondMsg(streams.NewErrorReply(msg.Subject, err, 0))
}

// acknowledgedStream is the stream name in a PubAck. No such stream exists: tasks are stored in the ledger.
const acknowledgedStream = "RONDO"
