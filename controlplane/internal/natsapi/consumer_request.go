package natsapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
	"unicode"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

type jetStreamRequestKind uint8

const (
	// streamRequest reads stream or account data that belongs to no consumer.
	streamRequest jetStreamRequestKind = iota
	createRequest
	infoRequest
	deleteRequest
	// deliveryRequest is a pull, an acknowledgement or a flow control reply.
	deliveryRequest
)

// jetStreamRequest is a message on one of the JetStream subjects in [streams.ListPublishGrants].
type jetStreamRequest struct {
	subject string
	kind    jetStreamRequestKind
	// stream is empty if the subject is malformed. consumer is empty if the server is to generate the name.
	stream, consumer string
	// createsDurable is true for a createRequest whose configuration has a durable name.
	createsDurable bool
}

var consumerSubjectKinds = map[string]jetStreamRequestKind{
	"$JS.API.CONSUMER.CREATE.": createRequest, "$JS.API.CONSUMER.DURABLE.CREATE.": createRequest,
	"$JS.API.CONSUMER.INFO.": infoRequest, "$JS.API.CONSUMER.DELETE.": deleteRequest,
	"$JS.API.CONSUMER.MSG.NEXT.": deliveryRequest, "$JS.ACK.": deliveryRequest, "$JS.FC.": deliveryRequest,
}

// shortFormTokenCounts is the number of subject tokens after the prefix in the short form of these subjects. The long
// form starts with two more tokens: a domain and an account hash.
var shortFormTokenCounts = map[string]int{"$JS.ACK.": 7, "$JS.FC.": 3}

func parseJetStreamSubject(subject string) jetStreamRequest {
	request := jetStreamRequest{subject: subject}
	for prefix, kind := range consumerSubjectKinds {
		rest, matches := strings.CutPrefix(subject, prefix)
		if !matches {
			continue
		}
		tokens := strings.Split(rest, ".")
		if count, hasTwoForms := shortFormTokenCounts[prefix]; hasTwoForms && len(tokens) > count {
			tokens = tokens[2:]
		}
		tokens = append(tokens, "")
		request.kind, request.stream, request.consumer = kind, tokens[0], tokens[1]
	}
	return request
}

// setConsumerOwner returns the body of a create request with token as the consumer's owner. It sets
// r.createsDurable, and r.consumer if only the body has the name. The body is decoded into the server's own type and
// encoded again, so that the proxy and the server cannot interpret it differently.
func (r *jetStreamRequest) setConsumerOwner(token string, body []byte) ([]byte, error) {
	if len(body) > model.MaxConsumerConfigBytes {
		return nil, model.TooLarge.Errorf(
			"the consumer's configuration has %d bytes, and the limit is %d", len(body), model.MaxConsumerConfigBytes)
	}
	var create server.CreateConsumerRequest
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&create); err != nil {
		return nil, model.Invalid.Errorf("the consumer's configuration does not decode: %v", err)
	}
	config := &create.Config
	r.consumer, r.createsDurable = cmp.Or(r.consumer, config.Durable, config.Name), config.Durable != ""
	switch {
	case cmp.Or(config.Durable, r.consumer) != r.consumer || cmp.Or(config.Name, r.consumer) != r.consumer:
		return nil, model.Invalid.Errorf("the subject, name and durable_name do not give the consumer the same name")
	case strings.ContainsFunc(r.consumer, unicode.IsSpace):
		return nil, model.Invalid.Errorf("the consumer's name %.100q has white space", r.consumer)
	case config.DeliverSubject != "" && !isInbox(config.DeliverSubject):
		return nil, model.Forbidden.Errorf(
			"deliver_subject is %.100q: it must match %s",
			config.DeliverSubject,
			streams.AllInboxes,
		)
	}
	if config.Metadata == nil {
		config.Metadata = map[string]string{}
	}
	config.Metadata[streams.ConsumerOwnerKey] = token
	return json.Marshal(create)
}

func isInbox(subject string) bool {
	return strings.HasPrefix(subject, strings.TrimSuffix(streams.AllInboxes, ">"))
}
