package streams

import (
	"encoding/json"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

// errorReplyBody has the format of a JetStream API error, so that a stock client library reports it.
type errorReplyBody struct {
	Error struct {
		Status        int        `json:"code"`
		JetStreamCode uint16     `json:"err_code,omitempty"`
		Class         model.Code `json:"class,omitempty"`
		Description   string     `json:"description"`
	} `json:"error"`
}

// NewErrorReply returns the reply with which the node rejects a stock client's request on subject. jetStreamCode, if
// not 0, is the number by which client libraries recognize an error of JetStream.
func NewErrorReply(subject string, err error, jetStreamCode uint16) *nats.Msg {
	var body errorReplyBody
	class := model.GetErrorCode(err)
	body.Error.Status, body.Error.JetStreamCode = api.GetHTTPStatus(class), jetStreamCode
	body.Error.Description = err.Error()
	// The Python client's JetStream calls fail on a key that JetStream does not send, so only Rondo's subjects have it.
	if strings.HasPrefix(subject, "rondo.") {
		body.Error.Class = class
	}
	data, _ := json.Marshal(body) // cannot fail: all fields are scalars
	return &nats.Msg{Header: nats.Header{HeaderError: {string(class)}}, Data: data}
}
