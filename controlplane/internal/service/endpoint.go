package service

import (
	"cmp"
	"context"

	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

// Endpoints implements the operations that the NATS executors of one group need.
type Endpoints struct {
	service *Service
	group   *Group
}

// NewEndpoints returns the operations on the endpoints of group.
func (s *Service) NewEndpoints(group *Group) Endpoints { return Endpoints{s, group} }

// GetBindings returns the binding of each function that has a NATS executor. The caller must not modify the map.
func (e Endpoints) GetBindings() map[string]model.Binding { return e.group.driver.Catalog().Bindings }

// AuthorizeSubscriber returns the caller of the token named tokenName, and an error unless it may run function.
func (e Endpoints) AuthorizeSubscriber(ctx context.Context, tokenName, function string) (model.Caller, error) {
	ctx, err := e.service.AuthenticateNATS(ctx, e.group.Name(), tokenName)
	if err != nil {
		return model.Caller{}, err
	}
	caller := GetCaller(ctx)
	return caller, cmp.Or(Authorize(ctx, e.group.Name(), model.PermissionWork), caller.CheckFunction(function))
}

// ReportStatus is [Group.ReportWorkerStatus] for an endpoint. See [engine.ReportEndpointStatus] for the parameters.
func (e Endpoints) ReportStatus(
	endpoint *model.Endpoint, slots int, status *wire.WorkerStatus, done func(*wire.WorkerStatusReply, error),
) {
	sanitizeStatus(model.Caller{}, status, e.group.maxPayloadBytes)
	command := &engine.ReportEndpointStatus{Status: status, Endpoint: endpoint, Slots: slots}
	e.group.driver.Enqueue(command, func(err error) { done(command.Reply, cmp.Or(err, command.Err)) })
}

// ListAttempts returns the envelopes of the attempts that are in flight on endpoints, by endpoint id.
func (e Endpoints) ListAttempts(ctx context.Context) (map[string][]*wire.Envelope, error) {
	command := new(engine.ListEndpointAttempts)
	if err := e.group.driver.Execute(ctx, command); err != nil {
		return nil, err
	}
	envelopes := map[string][]*wire.Envelope{}
	for _, delivery := range command.Deliveries {
		envelopes[delivery.Worker] = append(envelopes[delivery.Worker], delivery.Envelope)
	}
	return envelopes, nil
}

// CountWaitingTasks returns the number of tasks of each of functions that have neither started nor ended.
func (e Endpoints) CountWaitingTasks(ctx context.Context, functions []string) (map[string]int, error) {
	command := &engine.CountWaitingTasks{Counts: map[string]int{}}
	for _, name := range functions {
		command.Counts[name] = 0
	}
	if err := e.group.driver.Execute(ctx, command); err != nil {
		return nil, err
	}
	return command.Counts, nil
}
