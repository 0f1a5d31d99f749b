// Package notifier delivers a group's notifications from inside the node. It runs a worker for each channel, and
// periodically triggers the evaluation of state-based alert rules.
package notifier

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/rondo/rondo/internal/wallclock"

	"github.com/rondo/rondo/callbacks/channels"
	"github.com/rondo/rondo/controlplane/internal/service"
	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/retry"
)

const (
	// maxConcurrentSends limits the messages in flight to one channel.
	maxConcurrentSends = 16
	sendTimeout        = 30 * time.Second
	workerRestartDelay = 10 * time.Second
	// minAlertInterval is the minimum time between two periodic evaluations of the alert rules.
	minAlertInterval = time.Second
)

// Notifier keeps one worker running for each channel of a group. It is idle while the group has no channels.
type Notifier struct {
	group   *service.Group
	logger  *slog.Logger
	connect func(context.Context) (*functions.Client, error)

	client      *functions.Client
	workers     map[string]*channelWorker
	workerGroup sync.WaitGroup

	wakeCh chan struct{}
	cancel context.CancelFunc
	done   chan struct{}
}

// channelWorker is the running worker of one channel.
type channelWorker struct {
	channel model.Channel
	stop    context.CancelFunc
}

// New returns a notifier. connect creates the SDK client that its workers share.
func New(logger *slog.Logger, connect func(context.Context) (*functions.Client, error)) *Notifier {
	return &Notifier{
		logger: logger, connect: connect,
		workers: map[string]*channelWorker{}, wakeCh: make(chan struct{}, 1), done: make(chan struct{}),
	}
}

// Start starts the notifier's goroutine for group.
func (n *Notifier) Start(ctx context.Context, group *service.Group) {
	n.group = group
	ctx, n.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go n.run(ctx)
}

// Wake signals that the group's channels or alert rules may have changed. It does not block.
func (n *Notifier) Wake() {
	select {
	case n.wakeCh <- struct{}{}:
	default:
	}
}

// Stop waits briefly for the messages in flight, and releases the remaining tasks. It is idempotent.
func (n *Notifier) Stop() {
	n.cancel()
	<-n.done
	if n.workerGroup.Wait(); n.client != nil {
		n.client.Close()
		n.client = nil
	}
}

func (n *Notifier) run(ctx context.Context) {
	defer close(n.done)
	for {
		startedAt, configured := time.Now(), n.group.ListChannelsWithCredentials()
		if err := cmp.Or(n.reconcileWorkers(ctx, configured), n.group.EvaluateAlerts(ctx)); err != nil && ctx.Err() == nil {
			n.logger.Warn("starting channel workers or evaluating alerts failed; notifications are delayed", "error", err)
		}
		var nextEvaluation <-chan time.Time
		if len(configured) > 0 {
			nextEvaluation = time.After(max(minAlertInterval, 20*time.Since(startedAt))) // counting a large backlog is slow
		}
		select {
		case <-ctx.Done():
			return
		case <-n.wakeCh:
		case <-nextEvaluation:
		}
	}
}

// reconcileWorkers stops the workers of changed or deleted channels, and starts one for each configured channel that
// has none.
func (n *Notifier) reconcileWorkers(ctx context.Context, configured []model.Channel) (err error) {
	for name, w := range n.workers {
		if !slices.ContainsFunc(configured, func(c model.Channel) bool { return reflect.DeepEqual(c, w.channel) }) {
			w.stop()
			delete(n.workers, name)
		}
	}
	for _, channel := range configured {
		if n.client == nil {
			if n.client, err = n.connect(ctx); err != nil {
				return err
			}
		}
		if n.workers[channel.Name] == nil {
			workerCtx, stop := context.WithCancel(ctx)
			n.workers[channel.Name] = &channelWorker{channel, stop}
			n.workerGroup.Go(func() { n.superviseWorker(workerCtx, channel) })
		}
	}
	return nil
}

// superviseWorker runs a channel's worker, and restarts it whenever it stops, until ctx is cancelled.
func (n *Notifier) superviseWorker(ctx context.Context, channel model.Channel) {
	for {
		n.runWorker(ctx, channel)
		if !wallclock.Sleep(ctx, workerRestartDelay) {
			return
		}
	}
}

func (n *Notifier) runWorker(ctx context.Context, channel model.Channel) {
	sender := channels.NewSender(channel, maxConcurrentSends)
	defer sender.Close()
	w := functions.NewWorker(n.client,
		functions.WorkerName("node"), functions.Concurrency(maxConcurrentSends), functions.DrainFor(2*time.Second))
	// The retries span more than a day, to outlast a long outage of the receiver.
	settings := []functions.Setting{
		functions.Timeout(sendTimeout), functions.MaxAttempts(21), functions.Backoff(retry.Levels().WithJitter(0.2)),
	}
	if rate, isLimited := channels.RateLimits[channel.Type]; isLimited {
		settings = append(settings, functions.RateLimit(rate.Count, rate.Period))
	}
	send := functions.DefineNoResult[json.RawMessage](channel.FunctionName(), settings...)
	send.Handle(w, func(ctx context.Context, payload json.RawMessage) error {
		info := functions.TaskInfo(ctx)
		// The timestamp makes the id unique across ledgers, which reuse the same task ids.
		id := fmt.Sprintf("msg_%s_%d", info.TaskID, info.ScheduledAt.UnixMicro())
		return classifyDeliveryError(ctx, deliverMessage(ctx, sender, id, payload))
	})
	if err := w.Run(ctx); err != nil {
		n.logger.Error("a channel's worker stopped", "channel", channel.Name, "error", err)
	}
}
