package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/rondo/rondo/cmd/rondo/internal/commandworker"
	"github.com/rondo/rondo/cmd/rondo/internal/supervisor"
	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/wallclock"
)

// workerConfig is the validated command line of rondo worker.
type workerConfig struct {
	// file is nil if the flags describe the functions. All functions with names then share flagFunction: its handler, its
	// slots and its settings.
	file         *workerFile
	names        []string
	flagFunction workerFunction
	options      []functions.WorkerOption
	// version is that of the flag or the file, or empty.
	version string
}

// addHandlers adds the handlers of all functions to handlers.
func (c *workerConfig) addHandlers(handlers *handlerSet) error {
	if c.file == nil {
		return handlers.addHandler(&c.flagFunction, c.names...)
	}
	for _, f := range c.listFunctions() {
		if err := handlers.addHandler(&f, f.Name); err != nil {
			return c.file.locateError(&f, err)
		}
	}
	return nil
}

func (c *workerConfig) listFunctions() (all []workerFunction) {
	if c.file != nil {
		return c.file.Functions
	}
	for _, name := range c.names {
		f := c.flagFunction
		f.Name = name
		all = append(all, f)
	}
	return all
}

// newWorker returns a worker with all functions.
func (c *workerConfig) newWorker(client *functions.Client, handlers *handlerSet) (*functions.Worker, error) {
	var gracePeriod time.Duration
	slotCounts := map[string]int{}
	for _, f := range c.listFunctions() {
		gracePeriod, slotCounts[f.Name] = max(gracePeriod, f.getGracePeriod()), f.getConcurrency()
	}
	concurrency := functions.ConcurrencyByFunction(slotCounts)
	if c.file == nil {
		concurrency = functions.Concurrency(c.flagFunction.getConcurrency())
	}
	// A slot must stay occupied until SIGKILL has taken effect.
	worker := functions.NewWorker(client, append(c.options, concurrency, functions.KeepOtherSettings(),
		functions.Grace(gracePeriod+model.DefaultGracePeriod))...)
	for _, f := range c.listFunctions() {
		document, err := json.Marshal(f.Settings)
		settings, parseErr := functions.ParseSettings(document)
		if err = cmp.Or(err, parseErr); err != nil {
			return nil, err
		}
		functions.Define[json.RawMessage, json.RawMessage](f.Name, settings).
			Handle(worker, handlers.handlersByFunction[f.Name].Handle)
	}
	return worker, nil
}

func (c *workerConfig) runWorker(ctx context.Context, g *globalOptions) error {
	supervisor.ReapOrphans()
	// In `rondo worker 2>&1 | tee`, Ctrl-C also terminates tee. The resulting SIGPIPE must not kill the draining worker.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if !signal.Ignored(syscall.SIGHUP) { // nohup sets SIGHUP to ignored
		var stop context.CancelFunc
		ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer stop()
	}
	state := commandworker.NewWorkerState(ctx)
	handlers := newHandlerSet(state, g.newLogger())
	defer handlers.close()
	if err := c.addHandlers(handlers); err != nil {
		return err
	}
	handlers.supervisors.ForwardJobControl()
	// The default of the SDK would be the build of rondo, which says nothing about the functions' code.
	version := cmp.Or(c.version, strings.TrimSpace(os.Getenv(model.VersionVariable)), model.Unversioned)
	client, err := waitForNode(ctx, g, version)
	if client == nil {
		return err
	}
	defer client.Close()
	state.GetMaxResultBytes = client.MaxPayload
	worker, err := c.newWorker(client, handlers)
	if err != nil {
		return err
	}
	go func() {
		<-worker.Joined()
		printWorkerReady(g, worker.ID(), slices.Sorted(maps.Keys(handlers.handlersByFunction)))
	}()
	return worker.Run(ctx)
}

func printWorkerReady(g *globalOptions, workerID string, names []string) {
	document, subject := map[string]any{"worker": workerID, "functions": names}, fmt.Sprintf("%d functions", len(names))
	if len(names) == 1 {
		document["function"], subject = names[0], "function "+names[0]
	}
	_ = g.printResult(document, fmt.Sprintf("Worker %s is ready to run tasks of %s.", workerID, subject))
}

// waitForNode connects to the node, and retries while it is unavailable. If ctx is cancelled first, it returns a nil
// client and a nil error.
func waitForNode(ctx context.Context, g *globalOptions, version string) (*functions.Client, error) {
	const retryInterval, logInterval = 500 * time.Millisecond, time.Minute
	var loggedAt time.Time
	for ctx.Err() == nil {
		client, err := functions.Connect(ctx, functions.Group(g.target.Group), functions.Logger(g.newLogger()),
			functions.Version(version))
		if err == nil || ctx.Err() == nil && !errors.Is(err, functions.ErrUnavailable) {
			return client, err
		}
		if ctx.Err() == nil && time.Since(loggedAt) > logInterval {
			g.newLogger().Warn("waiting for the node", "error", err)
			loggedAt = time.Now()
		}
		wallclock.Sleep(ctx, retryInterval)
	}
	return nil, nil
}
