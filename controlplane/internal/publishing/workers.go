package publishing

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/rondo/rondo/controlplane/internal/catalog"
	"github.com/rondo/rondo/controlplane/internal/engine"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/connections"
)

// drainTimeout is how long a graceful stop waits for the confirmation of the messages in flight.
const drainTimeout = 2 * time.Second

// Driver is what the workers need of the group's driver.
type Driver interface {
	Execute(ctx context.Context, command engine.Command) error
	Catalog() *catalog.Snapshot
}

// Config holds the dependencies of a group's [Workers].
type Config struct {
	Driver      Driver
	Embedded    EmbeddedBroker
	Connections *connections.Pool
	Logger      *slog.Logger
}

// Workers keeps one worker running for each broker to which a group publishes. It is idle if there is none.
type Workers struct {
	config Config
	// byID maps the id of each running worker to its *worker.
	byID sync.Map

	wakeCh, stopCh, done chan struct{}
	cancel               context.CancelFunc
}

// NewWorkers returns workers that are not started yet.
func NewWorkers() *Workers {
	return &Workers{wakeCh: make(chan struct{}, 1), stopCh: make(chan struct{}), done: make(chan struct{})}
}

// Start starts the workers that the group's catalog requires.
func (ws *Workers) Start(ctx context.Context, config Config) {
	ws.config = config
	ctx, ws.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go ws.run(ctx)
}

// Wake signals that the group's catalog has changed. It does not block.
func (ws *Workers) Wake() { sendWakeup(ws.wakeCh) }

// Deliver reports whether delivery is for a publishing worker, and passes it to that worker. It does not block.
func (ws *Workers) Deliver(delivery engine.Delivery) bool {
	if !strings.HasPrefix(delivery.Worker, workerIDPrefix) {
		return false
	}
	if w, isRunning := ws.byID.Load(delivery.Worker); isRunning {
		w.(*worker).enqueueEnvelope(delivery.Envelope)
	}
	return true
}

// ListProblems returns, sorted by name, the workers whose last attempt to publish has failed.
func (ws *Workers) ListProblems() (problems []api.GroupProblem) {
	for _, value := range ws.byID.Range {
		w := value.(*worker)
		if cause := w.failure.Load(); cause != nil {
			text := "publishing fails: " + *cause
			problems = append(problems, api.GroupProblem{Kind: api.PublishProblem, Name: w.function, Text: text})
		}
	}
	slices.SortFunc(problems, func(a, b api.GroupProblem) int { return strings.Compare(a.Name, b.Name) })
	return problems
}

// Stop stops the workers. If drain is set, it first waits briefly for the messages in flight.
func (ws *Workers) Stop(drain bool) {
	if close(ws.stopCh); drain {
		select {
		case <-ws.done:
		case <-time.After(drainTimeout):
		}
	}
	ws.cancel()
	<-ws.done
}

func (ws *Workers) run(ctx context.Context) {
	defer close(ws.done)
	for {
		functions := ws.config.Driver.Catalog().PublishFunctions
		for _, function := range functions {
			ws.startWorker(ctx, function)
		}
		ws.stopWorkersExcept(functions)
		select {
		case <-ws.stopCh:
			ws.stopWorkersExcept(nil)
			return
		case <-ws.wakeCh:
		}
	}
}

// startWorker starts the worker of function, unless it is running.
func (ws *Workers) startWorker(ctx context.Context, function string) {
	w := &worker{
		id: formatWorkerID(function), function: function, destination: &ws.config.Embedded, driver: ws.config.Driver,
		logger: ws.config.Logger.With("function", function), logLimiter: rate.Sometimes{Interval: time.Minute},
		wakeCh: make(chan struct{}, 1), stopCh: make(chan struct{}), done: make(chan struct{}),
	}
	if connection := model.GetPublishConnection(function); connection != "" {
		w.destination = &outsideBroker{pool: ws.config.Connections, connection: connection}
	}
	if _, isRunning := ws.byID.LoadOrStore(w.id, w); !isRunning {
		go w.run(ctx)
	}
}

// stopWorkersExcept stops the workers of all other functions, and waits for them.
func (ws *Workers) stopWorkersExcept(functions []string) {
	var stopping []*worker
	for _, value := range ws.byID.Range {
		if w := value.(*worker); !slices.Contains(functions, w.function) {
			close(w.stopCh)
			stopping = append(stopping, w)
		}
	}
	for _, w := range stopping {
		<-w.done
		ws.byID.Delete(w.id)
	}
}
