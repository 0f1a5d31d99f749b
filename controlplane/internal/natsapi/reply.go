package natsapi

import (
	"github.com/nats-io/nats.go"
	"google.golang.org/protobuf/proto"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

// sendSDKReply replies to an SDK request with reply, or with err if that is not nil. A failure to send is ignored,
// because a client that misses a reply resends its request.
func sendSDKReply(msg *nats.Msg, reply proto.Message, err error) {
	var data []byte
	if err == nil {
		data, err = proto.Marshal(reply)
	}
	if err != nil {
		sendSDKError(msg, err)
		return
	}
	_ = msg.Respond(data)
}

func sendSDKError(msg *nats.Msg, err error) {
	_ = msg.RespondMsg(newErrorReply(err, []byte(err.Error())))
}

func newErrorReply(err error, body []byte) *nats.Msg {
	return &nats.Msg{Header: nats.Header{streams.HeaderError: {string(model.GetErrorCode(err))}}, Data: body}
}
