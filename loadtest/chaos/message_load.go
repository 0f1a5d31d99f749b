package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

const (
	// messagePercent is the rate of messages to each broker, relative to the rate of submissions.
	messagePercent = 2
	// subjectsPerClient is the number of subjects on each broker that each client uses exclusively.
	subjectsPerClient = 8
)

// generateMessage returns a message of c on a subject that starts with prefix. Its body is unique in the run.
func (l *loadGenerator) generateMessage(c *client, prefix string) *nats.Msg {
	in := input{Serial: int(l.messageCount.Add(1)), Nonce: rand.Uint32()}
	if rand.IntN(10) == 0 {
		in.FailedAttempts = 1
	}
	key := formatFlowKey(c.index*subjectsPerClient + rand.IntN(subjectsPerClient))
	return &nats.Msg{Subject: prefix + "." + key, Data: in.encodePayload()}
}

// publishOutside publishes one message to inputStream. The reply is ignored, because the check reads that stream.
func (l *loadGenerator) publishOutside(ctx context.Context, c *client) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, _ = l.outside.PublishMsg(ctx, l.generateMessage(c, inputStream))
}

// publishEmbedded sends one request to the trigger on the embedded broker, and records whether it was acknowledged.
func (l *loadGenerator) publishEmbedded(ctx context.Context, c *client) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	sent := sentMessage{Msg: l.generateMessage(c, embeddedPrefix)}
	if reply, _ := c.nats.RequestMsgWithContext(ctx, sent.Msg); reply != nil { // any error means that no reply arrived
		var receipt api.Receipt
		err := json.Unmarshal(reply.Data, &receipt)
		if code := reply.Header.Get(streams.HeaderError); code != "" {
			err = model.Code(code).Errorf("%s", reply.Data)
		}
		sent.isStored = err == nil && receipt.ID != ""
		if !sent.isStored && (err == nil || ignoreTransientError(err) != nil) {
			l.violations.addViolation(RuleLiveness, "a message on %s got the reply %s", sent.Subject, reply.Data)
		}
	}
	l.registerEmbeddedMessage(sent)
}

// checkTriggersCaughtUp returns an error while a trigger has unread messages in inputStream, or an open batch.
func (l *loadGenerator) checkTriggersCaughtUp(ctx context.Context) error {
	stream, err := l.outside.Stream(ctx, inputStream)
	if err != nil {
		return err
	}
	lastSequence := stream.CachedInfo().State.LastSeq
	for _, t := range triggers {
		details, err := api.NewTriggerClient(l.clients[0].http).GetTrigger(ctx, t.function)
		if err != nil {
			return err
		}
		status := model.OrZero(details.Status.Stream)
		if t.isOutside && status.Position < lastSequence || details.Status.Staged > 0 {
			return fmt.Errorf("trigger %s has %d staged messages and the status %+v; the last sequence is %d",
				t.function, details.Status.Staged, status, lastSequence)
		}
	}
	return nil
}

// recordOutsideStreams copies the content of the outside server to the history.
func (l *loadGenerator) recordOutsideStreams(ctx context.Context) error {
	inputs, err := l.outside.readStream(ctx, inputStream)
	if err != nil {
		return err
	}
	if l.publishedResults, err = l.outside.readStream(ctx, resultStream); err != nil {
		return err
	}
	for _, msg := range inputs {
		l.outsideMessages = append(l.outsideMessages, sentMessage{Msg: msg, isStored: true})
	}
	l.hasOutsideStreams = true
	return nil
}
