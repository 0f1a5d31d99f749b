package natsapi

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

// newFrameHandler returns the handler of the SDK's submit frames. If the group is overloaded it rejects a frame without
// decoding it, which saves CPU time for the frames already accepted.
func (s *Server) newFrameHandler() handler {
	decodeAndHandle := newDecodingHandler(model.MaxTasksPerCall, s.handleFrame)
	return func(ctx context.Context, msg *nats.Msg) {
		if err := s.group.CheckCapacity(); err != nil {
			sendSDKError(msg, err)
		} else {
			decodeAndHandle(ctx, msg)
		}
	}
}

func (s *Server) handleFrame(ctx context.Context, msg *nats.Msg, frame *wire.SubmitRequest) {
	submissions := make([]model.Submission, len(frame.Submissions))
	var function string
	for i, submission := range frame.Submissions {
		if submission.Function != "" {
			function = submission.Function
		}
		submissions[i] = model.Submission{
			Function: function, Payload: submission.Payload, SubmitOptions: submission.ToSubmitOptions(),
		}
	}
	id := model.Frame{Client: frame.ClientId, Sequence: frame.Sequence, AckedSequence: frame.AckedSequence}
	s.group.Submit(ctx, id, submissions, func(result service.SubmitResult, err error) {
		reply := &wire.SubmitReply{TaskIds: make([]int64, len(result.Receipts)), Warnings: result.Warnings}
		for i, receipt := range result.Receipts {
			reply.TaskIds[i] = int64(receipt.ID)
			if receipt.Duplicate {
				reply.DuplicateIndexes = append(reply.DuplicateIndexes, int32(i))
			}
		}
		for function, warning := range reply.Warnings {
			reply.Warnings[function] = truncateForReply(warning)
		}
		reply.Rejections = make(map[int32]*wire.Error, len(result.Rejections))
		for i, rejection := range result.Rejections {
			reply.Rejections[int32(i)] = &wire.Error{
				Code: string(model.GetErrorCode(rejection)), Message: truncateForReply(rejection.Error()),
			}
		}
		sendSDKReply(msg, reply, err)
	})
}

// truncateForReply shortens the error or warning of one submission, so that the reply to a full frame fits in one
// message. A larger reply could not be sent, and the SDK would resend the frame indefinitely.
func truncateForReply(text string) string {
	const maxBytesPerSubmission = model.MaxMessageBytes / model.MaxTasksPerCall
	return model.TruncateText(model.SanitizeText(text), maxBytesPerSubmission-model.MaxNameBytes-model.MaxNameLength)
}
