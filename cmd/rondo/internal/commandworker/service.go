package commandworker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/wallclock"
	"github.com/rondo/rondo/streams/invocation/httpcall"
)

// unavailableDelay is the time for which a slot stays occupied after a failure to connect to the service.
const unavailableDelay = 2 * time.Second

// ServiceHandler sends each attempt to an HTTP service as one POST request.
type ServiceHandler struct {
	client *httpcall.Client
	logger *slog.Logger
	worker *WorkerState
	// isUnavailable is true if the last connection attempt failed. It ensures that an outage is logged only once.
	isUnavailable atomic.Bool
}

// NewServiceHandler returns a handler for the service that config describes.
func NewServiceHandler(config httpcall.Config, worker *WorkerState, logger *slog.Logger) (*ServiceHandler, error) {
	client, err := httpcall.NewClient(config)
	if err != nil {
		return nil, err
	}
	return &ServiceHandler{client: client, logger: logger, worker: worker}, nil
}

// Close closes the idle connections to the service.
func (s *ServiceHandler) Close() { s.client.Close() }

// Handle sends the request for one attempt. Cancelling ctx closes the connection.
func (s *ServiceHandler) Handle(ctx context.Context, payload json.RawMessage) (json.RawMessage, error) {
	function, task, trace := getAttempt(ctx)
	response, err := s.client.Send(ctx, httpcall.Request{Function: function, Task: task, Trace: trace, Payload: payload})
	if unsent, isUnsent := errors.AsType[*httpcall.UnsentError](err); isUnsent {
		return nil, s.snoozeUnsentTask(ctx, unsent.Cause)
	} else if err != nil {
		return nil, s.worker.classifyDisconnect(err)
	}
	if s.isUnavailable.Swap(false) {
		s.logger.Info("the service is reachable again")
	}
	return response.ConvertToOutcome(functions.Log(ctx), s.worker.GetMaxResultBytes())
}

// snoozeUnsentTask requeues a task whose request was never sent, without counting a failure. It first occupies the slot
// for up to unavailableDelay. Otherwise this worker would cycle through the whole backlog and starve the workers whose
// service is reachable.
func (s *ServiceHandler) snoozeUnsentTask(ctx context.Context, cause error) error {
	if !s.isUnavailable.Swap(true) {
		s.logger.Warn("cannot connect to the service; tasks are requeued until it is reachable", "error", cause)
	}
	functions.Log(ctx).Warn("cannot connect to the service; the task is requeued", "error", cause)
	delay := unavailableDelay
	if deadline, hasDeadline := ctx.Deadline(); hasDeadline {
		delay = min(delay, time.Until(deadline)/2) // a timeout would count as a failure
	}
	wallclock.Sleep(ctx, delay)
	return functions.Throttled(ctx, time.Millisecond, fmt.Errorf("cannot connect to the service: %w", cause))
}
