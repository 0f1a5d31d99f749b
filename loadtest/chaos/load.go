package chaos

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/wallclock"
)

const clientCount = 3

// loadGenerator runs the clients and records their history.
type loadGenerator struct {
	clientHistory
	violations *violationLog
	clients    []*client
	outside    outsideClient
	events     *eventConsumer
	// probes has a client for each node, without an SDK connection.
	probes  []*client
	outages outageMeter
	// acknowledgedCount counts the receipts for new tasks. resultCount counts the completed waits for results.
	acknowledgedCount, resultCount atomic.Int64
	// messageCount numbers the messages for triggers.
	messageCount atomic.Int64

	stopSubmitters            func()
	submitters, resultWaiters sync.WaitGroup
}

// newLoadGenerator connects the clients, starts the event consumer, and declares the schedules.
func newLoadGenerator(
	ctx context.Context, target api.Target, brokers, outsideURL string, violations *violationLog,
) (l *loadGenerator, err error) {
	l = &loadGenerator{violations: violations, stopSubmitters: func() {}}
	for i := 0; i < clientCount && err == nil; i++ {
		l.clients = append(l.clients, &client{index: i})
		err = l.clients[i].connect(ctx, rotateURLs(target, i), brokers)
	}
	urls, natsAddresses, nodeTarget := strings.Split(target.URL, ","), strings.Split(brokers, ","), target
	for i := 0; i < len(urls) && err == nil; i++ {
		var probe *client
		nodeTarget.URL = urls[i]
		probe, err = connectProbe(nodeTarget, natsAddresses[i])
		l.probes = append(l.probes, probe)
	}
	if err == nil {
		l.outside, err = connectOutside(ctx, outsideURL)
	}
	if err == nil {
		l.events, err = startEventConsumer(ctx, l.clients[0].http, brokers)
	}
	if err == nil {
		err = declareSchedules(ctx, l.clients[0].sdk)
	}
	l.firingFrom = wallclock.Now()
	if err != nil {
		l.close()
	}
	return l, err
}

// start begins submitting at a total of rate tasks per second across all clients.
func (l *loadGenerator) start(ctx context.Context, rate float64) {
	var submitCtx context.Context
	submitCtx, l.stopSubmitters = context.WithCancel(ctx)
	// startSource calls send repeatedly. Each call sends batchSize items, and percent is their share of rate.
	startSource := func(percent float64, batchSize int, send func()) {
		meanInterval := time.Duration(float64(batchSize*clientCount) / (rate * percent / 100) * float64(time.Second))
		l.submitters.Go(func() {
			// Calls missed during an outage are not made up, so that the same amount of load remains for each fault.
			for next := time.Now(); sleepContext(submitCtx, time.Until(next)); {
				next = time.Now().Add(rand.N(2*meanInterval + 1))
				send()
			}
		})
	}
	for _, c := range l.clients {
		for _, s := range loadMix {
			startSource(s.percent, s.batchSize, func() { l.submitBatch(ctx, c, s) })
		}
		startSource(messagePercent, 1, func() { l.publishOutside(ctx, c) })
		startSource(messagePercent, 1, func() { l.publishEmbedded(ctx, c) })
	}
	l.startProbes(ctx, submitCtx)
}

// submitBatch generates one batch from source, sends it through c, and records the receipts.
func (l *loadGenerator) submitBatch(ctx context.Context, c *client, source loadSource) []*submission {
	submissions := make([]*submission, source.batchSize)
	for i := range submissions {
		submissions[i] = &submission{function: source.function}
		if source.customize != nil {
			source.customize(c, submissions[i])
		}
	}
	l.registerSubmissions(submissions)
	receipts, err := source.send(ctx, c, submissions)
	for i := 0; i < len(receipts) && err == nil; i++ {
		s := submissions[i]
		if s.id, err = model.ParseTaskID(receipts[i].ID); err != nil {
			break
		}
		s.duplicate = receipts[i].Duplicate
		if !s.duplicate {
			l.acknowledgedCount.Add(1)
		}
		if source.waitsForResult {
			l.resultWaiters.Go(func() { l.waitForResult(ctx, c, s) })
		}
	}
	if err != nil && ctx.Err() == nil {
		l.violations.addViolation(RuleLiveness, "a submit to %s failed: %v", source.function, err)
	}
	return submissions
}

// waitForResult waits for the task of s without a timeout. drainAndProbe detects a wait that never returns.
func (l *loadGenerator) waitForResult(ctx context.Context, c *client, s *submission) {
	result, err := functions.Define[input, output](s.function).Task(c.sdk, s.id.String()).Wait(ctx)
	ended, dead := errors.AsType[*functions.TaskError](err)
	if err == nil || dead && ended.State == functions.Dead {
		s.waitResult = &taskOutcome{dead: dead, result: result}
		l.resultCount.Add(1)
	} else if ctx.Err() == nil {
		l.violations.addViolation(RuleLiveness, "waiting for task %d failed: %v", s.id, err)
	}
}

// waitUntil retries attemptFunc and reports whether it succeeded. A timeout is recorded as a [RuleLiveness] violation.
func (l *loadGenerator) waitUntil(
	ctx context.Context, description string, attemptFunc func(context.Context) error,
) bool {
	err := retryUntilTimeout(ctx, attemptFunc)
	if err != nil && ctx.Err() == nil {
		l.violations.addViolation(RuleLiveness, "%s: timed out after %s: %v", description, stallTimeout, err)
	}
	return err == nil
}

// close aborts all submits and waits. The history does not change after close returns.
func (l *loadGenerator) close() {
	l.stopSubmitters()
	for _, c := range slices.Concat(l.clients, l.probes) {
		c.close()
	}
	if l.outside.JetStream != nil {
		l.outside.Conn().Close()
	}
	if l.events != nil {
		l.events.close()
	}
	l.submitters.Wait()
	l.resultWaiters.Wait()
}
