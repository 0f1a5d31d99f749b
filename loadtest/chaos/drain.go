package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/wallclock"
	"github.com/rondo/rondo/streams"
)

// drainAndProbe stops the load and waits for all tasks to finish. It then probes properties that the ledger's rows do
// not show: idempotent ids are reusable, all totalSlots worker slots are usable, and events are relayed.
func (l *loadGenerator) drainAndProbe(ctx context.Context, totalSlots int) {
	l.stopSubmitters()
	l.submitters.Wait()
	l.firingUntil = wallclock.Now()
	l.clients[0].http.Close() // a fault may have dropped its idle connections silently
	if l.waitUntil(ctx, "pausing the schedules", l.pauseSchedules) && l.drainTriggersAndTasks(ctx) {
		l.probeIdempotentIDs(ctx)
		if l.waitUntilDrained(ctx, "the idempotent id probes") && l.probeSlots(ctx, totalSlots) {
			l.probeEventStream(ctx)
			l.recordReceivedEvents(ctx)
			// A message whose publisher had timed out may have been stored since the first wait.
			if l.drainTriggersAndTasks(ctx) {
				l.waitUntil(ctx, "reading the outside streams", l.recordOutsideStreams)
			}
		}
	}
	waitersDone := make(chan struct{})
	go func() {
		l.resultWaiters.Wait()
		close(waitersDone)
	}()
	select {
	case <-waitersDone:
	case <-time.After(stallTimeout): // closing the clients fails the remaining waits
	}
}

// drainTriggersAndTasks reports whether all messages have become tasks and all tasks have ended.
func (l *loadGenerator) drainTriggersAndTasks(ctx context.Context) bool {
	return l.waitUntil(ctx, "waiting for the triggers", l.checkTriggersCaughtUp) && l.waitUntilDrained(ctx, "the load")
}

// pauseSchedules pauses each schedule. It returns an error while a schedule has an unprocessed firing at or before
// firingUntil.
func (l *loadGenerator) pauseSchedules(ctx context.Context) error {
	http := l.clients[0].http
	for _, s := range schedules {
		next, err := getNextFiringTime(ctx, http, s.ref)
		if err == nil && !next.IsZero() && model.FromTime(next) <= l.firingUntil {
			err = fmt.Errorf("%s has not processed its firing at %s", s.ref.Name, next)
		}
		if err == nil {
			_, err = http.SetPaused[struct{}](ctx, s.ref.Kind(), s.ref.Name, true)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func getNextFiringTime(ctx context.Context, http *api.Client, ref model.JobRef) (time.Time, error) {
	if ref.Workflow {
		workflow, err := http.GetWorkflow(ctx, ref.Name)
		return workflow.NextAt, err
	}
	job, err := http.GetJob(ctx, ref.Name)
	return job.NextAt, err
}

// waitUntilDrained waits while the number of live tasks decreases, and reports whether it reached 0.
func (l *loadGenerator) waitUntilDrained(ctx context.Context, description string) bool {
	for minLiveCount := math.MaxInt; minLiveCount > 0; {
		if !l.waitUntil(ctx, "waiting for "+description, func(ctx context.Context) error {
			status, err := l.clients[0].http.GetStatus(ctx)
			if live := status.Waiting + status.Running; err == nil && live < minLiveCount {
				minLiveCount = live
				return nil
			}
			for _, f := range status.Functions {
				if f.Waiting+f.Running > 0 {
					err = errors.Join(err, fmt.Errorf("%s has %d tasks waiting and %d running", f.Name, f.Waiting, f.Running))
				}
			}
			return err
		}) {
			return false
		}
	}
	return true
}

// submitIndexedBatch submits one batch from source and calls customize with the index of each submission.
func (l *loadGenerator) submitIndexedBatch(
	ctx context.Context, source loadSource, customize func(n int, s *submission),
) []*submission {
	n := 0
	source.customize = func(_ *client, s *submission) {
		customize(n, s)
		n++
	}
	return l.submitBatch(ctx, l.clients[0], source)
}

func (l *loadGenerator) probeIdempotentIDs(ctx context.Context) {
	for _, source := range []loadSource{
		{function: keyedFunction.Name(), send: submitViaSDK, batchSize: idempotentIDCount},
		{function: sceneName, send: submitViaScene, batchSize: idempotentIDCount},
	} {
		setIdempotentID := func(n int, s *submission) { s.idempotentID = formatIdempotentID(n) }
		for _, s := range l.submitIndexedBatch(ctx, source, setIdempotentID) {
			if s.duplicate {
				l.violations.addViolation(RuleIdempotency, "no task is live, but idempotent id %s of %s is reserved by task %d",
					s.idempotentID, s.function, s.id)
			}
		}
	}
}

// probeSlots detects leaked slots with tasks that finish only when all of them run concurrently. It probes the
// concurrency limit, the ordered keys and the workers' slots, and reports whether all tasks finished.
func (l *loadGenerator) probeSlots(ctx context.Context, totalSlots int) bool {
	barrierSizes := map[*function]int{
		limitedFunction: concurrencyLimit, orderedFunction: clientCount * orderedKeysPerClient, slowFunction: totalSlots,
	}
	for f, size := range barrierSizes {
		source := loadSource{function: f.Name(), send: submitViaSDK, batchSize: size}
		l.submitIndexedBatch(ctx, source, func(n int, s *submission) {
			s.BarrierSize = size
			if f == orderedFunction {
				s.flowKey = formatFlowKey(n)
			}
		})
		if !l.waitUntilDrained(ctx, fmt.Sprintf("%d tasks of %s to run concurrently", size, f.Name())) {
			return false
		}
	}
	return true
}

// probeEventStream causes one final event and records the state of the event stream after that event arrives.
func (l *loadGenerator) probeEventStream(ctx context.Context) {
	failingSource := loadSource{function: plainFunction.Name(), send: submitViaSDK, batchSize: 1}
	last := l.submitIndexedBatch(ctx, failingSource, func(_ int, s *submission) { s.FailedAttempts = failAlways })[0]
	js, _ := jetstream.New(l.clients[0].nats) // fails only for an invalid option
	l.waitUntil(ctx, "waiting for the last event", func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		stream, err := js.Stream(ctx, streams.EventStreamName)
		if err != nil {
			return err
		}
		l.eventStream = &stream.CachedInfo().State
		msg, err := stream.GetMsg(ctx, l.eventStream.LastSeq)
		if err != nil {
			return err
		}
		var event api.Event
		if json.Unmarshal(msg.Data, &event) != nil || event.TaskID != last.id.String() {
			return fmt.Errorf("the last event in the stream is %s", msg.Data)
		}
		return nil
	})
}

// recordReceivedEvents waits until the durable consumer has received every event, and records those that it has.
func (l *loadGenerator) recordReceivedEvents(ctx context.Context) {
	lastID := int64(model.OrZero(l.eventStream).LastSeq)
	// After a timeout, checkEventConsumer reports the missed events.
	_ = retryUntilTimeout(ctx, func(context.Context) error {
		if l.isEventReceived = l.events.copyReceivedIDs(); len(listMissedEvents(l.isEventReceived, lastID)) > 0 {
			return errors.New("the durable consumer has not received every event")
		}
		return nil
	})
}
