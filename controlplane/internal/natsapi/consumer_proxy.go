package natsapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

const (
	// ownerCacheLifetime limits how long the proxy uses a stale owner after the node's admin replaces a consumer.
	ownerCacheLifetime = time.Second
	// jetStreamTimeout is less than the 5 s after which standard clients stop waiting for a reply.
	jetStreamTimeout = 4 * time.Second
)

// consumerProxy forwards the JetStream requests of a group's tokens to the group's account, unless they refer to
// another token's consumer. It handles one request at a time, so no token can create a consumer between another token's
// ownership check and the forwarding of its request.
type consumerProxy struct {
	conn     *nats.Conn
	statuses *statusSender
	events   EventStream
	// owners caches the owner of each consumer that was looked up since ownersClearedAt.
	owners          map[string]string
	ownersClearedAt time.Time
}

func newConsumerProxy(conn *nats.Conn, statuses *statusSender, events EventStream) *consumerProxy {
	return &consumerProxy{conn: conn, statuses: statuses, events: events, owners: map[string]string{}}
}

func (p *consumerProxy) subscribeToRequests(ctx context.Context) (*nats.Subscription, error) {
	return p.conn.Subscribe(streams.ConsumerPrefix+"*.$JS.>", func(msg *nats.Msg) {
		token, subject, ok := streams.ParseTokenSubject(streams.ConsumerPrefix, msg.Subject)
		if !ok || streams.IsReservedSubject(msg.Reply) {
			return
		}
		ctx, cancel := context.WithTimeout(ctx, jetStreamTimeout)
		defer cancel()
		request := parseJetStreamSubject(subject)
		err := p.forwardRequest(ctx, token, request, msg)
		switch {
		case err == nil || msg.Reply == "":
		case request.kind != deliveryRequest && errors.Is(err, nats.ErrNoResponders):
			p.statuses.sendStatus(msg.Reply, noRespondersStatus, nil)
		case request.kind == deliveryRequest && model.GetErrorCode(err) == model.Forbidden:
			p.statuses.sendStatus(msg.Reply, forbiddenStatus, nil)
		case request.kind != deliveryRequest:
			sendJetStreamError(msg, err)
		}
	})
}

func (p *consumerProxy) forwardRequest(
	ctx context.Context,
	token string,
	request jetStreamRequest,
	msg *nats.Msg,
) (err error) {
	if len(request.subject) > streams.MaxSubjectBytes {
		return model.Invalid.Errorf("the subject of a JetStream request must have at most %d bytes", streams.MaxSubjectBytes)
	}
	body := msg.Data
	if request.kind == createRequest {
		if body, err = request.setConsumerOwner(token, body); err != nil {
			return err
		}
		clear(p.owners) // a cached consumer may have expired, and this request sets a new owner
	}
	if request.stream == streams.EventStreamName {
		if err := p.events.WaitForStream(ctx); err != nil {
			return err
		}
	}
	if err := p.checkOwner(ctx, token, request); err != nil {
		return err
	}
	if request.kind == deliveryRequest {
		// Delivered messages must keep their original subjects, so JetStream sends them directly to the client's inbox.
		var client server.ClientInfo
		_ = json.Unmarshal([]byte(msg.Header.Get(server.ClientInfoHdr)), &client) // on failure, client.Reply stays empty
		if client.Reply != "" && !isInbox(client.Reply) {
			return model.Forbidden.Errorf("the reply subject is not an inbox")
		}
		// PublishRequest would reject the empty reply subject of a plain acknowledgement.
		return p.conn.PublishMsg(&nats.Msg{Subject: request.subject, Reply: client.Reply, Data: body})
	}
	defer delete(p.owners, request.consumer)
	var reply *nats.Msg
	if request.createsDurable || request.kind == deleteRequest && p.findDurable(request.consumer) != nil {
		reply, err = p.changeDurable(ctx, request, body)
	} else {
		reply, err = p.conn.RequestWithContext(ctx, request.subject, body)
	}
	if err == nil && msg.Reply != "" {
		err = msg.Respond(reply.Data)
	}
	return err
}

// checkOwner rejects a request about an existing consumer that another token or the node's admin created.
func (p *consumerProxy) checkOwner(ctx context.Context, token string, request jetStreamRequest) error {
	if request.kind == streamRequest || request.kind == createRequest && request.consumer == "" {
		return nil
	}
	if request.stream != streams.EventStreamName {
		return model.Forbidden.Errorf("a token may have consumers of %s only", streams.EventStreamName)
	}
	if time.Since(p.ownersClearedAt) > ownerCacheLifetime {
		p.owners, p.ownersClearedAt = map[string]string{}, time.Now()
	}
	owner, cached := p.owners[request.consumer]
	if !cached {
		var info struct {
			Config *jetstream.ConsumerConfig `json:"config"`
			Error  *jetstream.APIError       `json:"error"`
		}
		reply, err := p.conn.RequestWithContext(ctx, "$JS.API.CONSUMER.INFO."+request.stream+"."+request.consumer, nil)
		if err != nil {
			return err
		}
		switch err := json.Unmarshal(reply.Data, &info); {
		case err != nil:
			return err
		case info.Error != nil && info.Error.Code == http.StatusNotFound:
			// A durable consumer keeps its owner while a cluster is restoring it.
			if durable := p.findDurable(request.consumer); durable != nil && durable.Owner != token {
				return newForeignConsumerError(request.consumer)
			}
			return nil // the request is forwarded, and JetStream replies to it
		case info.Config == nil:
			return model.Unavailable.Errorf("the owner of consumer %.100q is not known: %v", request.consumer, info.Error)
		}
		owner = info.Config.Metadata[streams.ConsumerOwnerKey]
		p.owners[request.consumer] = owner
	}
	if owner != token {
		return newForeignConsumerError(request.consumer)
	}
	return nil
}

func newForeignConsumerError(name string) error {
	return model.Forbidden.Errorf("consumer %.100q belongs to another token: use another name", name)
}
