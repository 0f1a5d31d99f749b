// Package forwarding carries the messages that a node has received from its NATS clients to the owner of their group.
// A [Queue] holds each message until an owner confirms it, so that it survives a change of owner or a failed commit.
package forwarding

import (
	"bytes"
	"encoding/gob"
	"errors"
	"maps"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

// Message is a client's message.
type Message struct {
	// Token is the name of the publisher's token, or [model.NodeOwner] for the admin token of a node.
	Token          string
	Subject, Reply string
	Header         nats.Header
	Data           []byte

	// Only the queue uses these. expiresAt is zero for a message that waits indefinitely.
	heldBytes int
	expiresAt time.Time
}

// Frame is consecutive messages of one queue. The queue resends it until an owner confirms it.
type Frame struct {
	// ID.Client identifies the queue, whose frames have consecutive sequences from 1.
	ID       model.Frame
	Messages []Message
}

// Owner handles the messages of a group on the node that owns it.
type Owner interface {
	// ID differs for each start of the group.
	ID() string
	// HandleMessage handles a message that will not be resent. It must not wait for a commit.
	HandleMessage(Message)
	// HandleFrame takes ownership of frame, and may block to slow the queue. It calls done with nil when frame needs no
	// resend, and otherwise with an error. The codes [model.NoSpace] and [model.Conflict] mean that the group accepts no
	// work now. The queue then answers its requests with that error, and keeps its other messages.
	HandleFrame(frame Frame, done func(error))
}

// cloneMessages returns copies of messages that a handler may modify.
func cloneMessages(messages []Message) []Message {
	clones := make([]Message, len(messages))
	for i, m := range messages {
		m.Header, m.Data = maps.Clone(m.Header), bytes.Clone(m.Data)
		clones[i] = m
	}
	return clones
}

// Serve passes the frames that the queues of other nodes send on subject to owner, and replies with the results.
func Serve(conn *nats.Conn, subject string, owner Owner) (*nats.Subscription, error) {
	return conn.Subscribe(subject, func(msg *nats.Msg) {
		var frame Frame
		if msg.Subject != subject || gob.NewDecoder(bytes.NewReader(msg.Data)).Decode(&frame) != nil {
			return // no queue has sent it
		}
		reply := &nats.Msg{Subject: msg.Reply, Data: []byte(owner.ID())}
		owner.HandleFrame(frame, func(err error) {
			if err != nil {
				reply.Header = nats.Header{streams.HeaderError: {string(model.GetErrorCode(err))}}
				reply.Data = []byte(err.Error())
			}
			_ = conn.PublishMsg(reply) // without a reply, the queue resends the frame
		})
	})
}

// parseResult returns the result in a reply of [Serve], or in the broker's status "no responders".
func parseResult(reply *nats.Msg) (ownerID string, err error) {
	if len(reply.Header) == 0 {
		return string(reply.Data), nil
	}
	return "", model.Code(reply.Header.Get(streams.HeaderError)).Errorf("%s", reply.Data)
}

// isWorkRejected reports whether err, the result of a frame, means that the group accepts no work now.
func isWorkRejected(err error) bool {
	return errors.Is(err, model.NoSpace) || errors.Is(err, model.Conflict)
}

// publishFrame sends frame to [Serve].
func publishFrame(conn *nats.Conn, subject, replySubject string, frame Frame) error {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(frame); err != nil {
		return err
	}
	return conn.PublishRequest(subject, replySubject, encoded.Bytes())
}
