package executors

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

// consumerAPI answers the JetStream requests that create, read, list and delete consumers of the task stream.
type consumerAPI struct {
	config    *Config
	consumers *consumerRegistry
	loop      *loop
	// requests holds those that wait for run. A change waits for the ledger, so the loop cannot handle it.
	requests chan mailboxItem
}

// maxWaitingRequests bounds consumerAPI.requests.
const maxWaitingRequests = 1024

// run answers requests until ctx is cancelled.
func (a *consumerAPI) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case request := <-a.requests:
			a.handleRequest(ctx, request.token, request.msg)
		}
	}
}

// enqueueRequest does not block.
func (a *consumerAPI) enqueueRequest(token string, msg *nats.Msg) error {
	if err := model.ValidateSize("consumer request", len(msg.Data), maxConsumerConfigBytes); err != nil {
		return err
	}
	select {
	case a.requests <- mailboxItem{token: token, msg: msg}:
		return nil
	default:
		return model.Overloaded.Errorf("over %d consumer requests are waiting: try again", maxWaitingRequests)
	}
}

func (a *consumerAPI) handleRequest(ctx context.Context, token string, msg *nats.Msg) {
	const requestTimeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if msg.Subject == streams.TaskStreamDeleteSubject && token == model.NodeOwner {
		a.deleteStream(ctx, msg)
		return
	}
	verb, rest, _ := strings.Cut(strings.TrimPrefix(msg.Subject, "$JS.API.CONSUMER."), "."+streams.TaskStreamName)
	name, _, _ := strings.Cut(strings.TrimPrefix(rest, "."), ".")
	var err error
	switch verb {
	case "CREATE", "DURABLE.CREATE":
		err = a.createConsumer(ctx, token, name, msg)
	case "NAMES", "LIST":
		err = a.listConsumers(ctx, token, verb == "NAMES", msg)
	case "INFO", "DELETE":
		c := a.consumers.findConsumer(name)
		if c == nil {
			respondWithError(msg, a.explainMissingConsumer(name), server.JSConsumerNotFoundErr)
		} else if _, err = a.consumers.authorizeUse(ctx, token, c); err == nil && verb == "INFO" {
			err = a.respondWithInfo(ctx, msg, server.JSApiConsumerInfoResponseType, c)
		} else if err == nil {
			err = a.deleteConsumer(ctx, c, msg)
		}
	default:
		err = model.Invalid.Errorf("a consumer of %s does not support the request %.40s: pause or change its function",
			streams.TaskStreamName, verb)
	}
	if errors.Is(err, errPushConsumerInUse) {
		respondWithError(msg, err, server.JSConsumerNameExistErr) // a queue subscriber then binds to the existing consumer
	} else if err != nil {
		respondWithError(msg, err, 0)
	}
}

// explainMissingConsumer starts with JetStream's own text, which some client libraries compare.
func (a *consumerAPI) explainMissingConsumer(name string) error {
	return model.NotFound.Errorf("consumer not found: no subscriber has created %.100q, "+
		"and no function with that name has the executor jetstream", name)
}

func (a *consumerAPI) respondWithInfo(ctx context.Context, msg *nats.Msg, responseType string, c *consumer) error {
	infos, err := a.describeConsumers(ctx, c)
	if err == nil {
		respondWithJSON(msg, server.JSApiConsumerInfoResponse{Type: responseType, ConsumerInfo: infos[0]})
	}
	return err
}

// describeConsumers returns the information on each of consumers. The ledger counts waiting tasks only by function, so
// only a consumer that accepts every partition reports them.
func (a *consumerAPI) describeConsumers(ctx context.Context, consumers ...*consumer) ([]*server.ConsumerInfo, error) {
	functions, infos := make([]string, len(consumers)), make([]*server.ConsumerInfo, len(consumers))
	for i, c := range consumers {
		functions[i] = c.endpoint.Function
	}
	waitingCounts, err := a.config.Engine.CountWaitingTasks(ctx, functions)
	for i, c := range consumers {
		if infos[i] = a.consumers.describeConsumer(c); !c.endpoint.IsBroadcast && len(c.endpoint.Partitions) == 0 {
			infos[i].NumPending = uint64(waitingCounts[functions[i]])
		}
	}
	return infos, err
}

func (a *consumerAPI) createConsumer(ctx context.Context, token, name string, msg *nats.Msg) error {
	request := server.CreateConsumerRequest{Config: server.ConsumerConfig{AckPolicy: server.AckExplicit}}
	if err := json.Unmarshal(msg.Data, &request); err != nil {
		return model.Invalid.Errorf("the consumer's configuration does not decode: %v", err)
	}
	name = cmp.Or(name, request.Config.Durable, request.Config.Name, rand.Text())
	if request.Config.FilterSubject == "" && len(request.Config.FilterSubjects) == 0 &&
		!a.consumers.hasJetStreamExecutor(model.DecodeSubjectName(name)) {
		return newFilterError(a.config.Group, "")
	}
	c, err := newConsumer(a.config.Group, name, token, request.Config)
	if err == nil {
		err = a.consumers.saveConsumer(ctx, c)
	}
	if err == nil {
		// A broadcast that is triggered after the reply must have a task for this consumer.
		err = a.loop.call(ctx, func(done func()) { a.loop.pulls.openConsumer(c, done) })
	}
	if err == nil {
		err = a.respondWithInfo(ctx, msg, server.JSApiConsumerCreateResponseType, c)
	}
	return err
}

// deleteConsumer deletes c. A shared consumer only returns to its default configuration.
func (a *consumerAPI) deleteConsumer(ctx context.Context, c *consumer, msg *nats.Msg) error {
	err := a.consumers.deleteConsumers(ctx, c)
	if err == nil {
		err = a.loop.call(ctx, func(done func()) { a.loop.pulls.closeDeletedConsumer(c.name, done) })
	}
	if err == nil {
		respondWithJSON(msg, server.JSApiConsumerDeleteResponse{Type: server.JSApiConsumerDeleteResponseType, Success: true})
	}
	return err
}

func (a *consumerAPI) listConsumers(ctx context.Context, token string, listsNames bool, msg *nats.Msg) error {
	var request server.JSApiConsumersRequest
	_ = json.Unmarshal(msg.Data, &request) // an empty body asks for the first page
	consumers := a.consumers.listConsumers(ctx, token)
	paging := server.ApiPaged{
		Total: len(consumers), Offset: min(max(0, request.Offset), len(consumers)), Limit: server.JSApiListLimit,
	}
	consumers = consumers[paging.Offset:min(len(consumers), paging.Offset+paging.Limit)]
	if listsNames {
		names := make([]string, len(consumers))
		for i, c := range consumers {
			names[i] = c.name
		}
		respondWithJSON(msg, server.JSApiConsumerNamesResponse{
			Type: server.JSApiConsumerNamesResponseType, ApiPaged: paging, Consumers: names,
		})
		return nil
	}
	infos, err := a.describeConsumers(ctx, consumers...)
	if err == nil {
		respondWithJSON(msg, server.JSApiConsumerListResponse{
			Type: server.JSApiConsumerListResponseType, ApiPaged: paging, Consumers: infos,
		})
	}
	return err
}
