package scale

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/loadtest"
	"github.com/rondo/rondo/streams"
)

const (
	// A flood lasts floodTimePerSubmitter times the number of submitters. Each submitter sends batches of 1,000 payloads
	// of about floodPayloadBytes.
	floodTimePerSubmitter = 100 * time.Millisecond
	floodPayloadBytes     = 1024
	// rejectionBackoff is the delay after a batch that was not fully acknowledged.
	rejectionBackoff = 100 * time.Millisecond
	leaseHolderCount = 32
)

var (
	// No worker handles floodFunction, so the node spends all of its time on submits.
	floodFunction       = functions.DefineNoResult[json.RawMessage]("scale-flood")
	leaseHolderFunction = functions.DefineNoResult[int]("scale-lease-holder")
)

// batchSubmitter submits one batch on a dedicated connection and returns the numbers of acknowledged and unanswered
// tasks. The remaining tasks were rejected as overloaded, which is not an error.
type batchSubmitter func(ctx context.Context, payloads []json.RawMessage) (acknowledged, unanswered int, err error)

// runFlood overloads the node through the SDK, HTTP and NATS, with a third of the submitters each. It verifies that
// tasks started before the flood keep their leases.
func runFlood(ctx context.Context, run *caseRun) error {
	clients := newClientSet(1, 1, 1)
	run.maxResidentBytes *= 2 // a flood fills every ingress buffer
	return run.runWithNode(ctx, clients, 0, nil, func() error {
		release, err := startLeaseHolders(ctx, clients)
		if err != nil {
			return err
		}
		run.logStage("flooding")
		startedAt := time.Now()
		err = runSubmitters(ctx, run, clients)
		run.FillRate = calculateRate(run.Acknowledged, startedAt)
		if err := errors.Join(err, release()); err != nil {
			return err
		}
		scraped, err := run.node.scrapeMetrics(ctx)
		stored := int(scraped.sumSeries("rondo_tasks", "waiting"))
		if err == nil && (stored < run.Acknowledged || stored > run.Acknowledged+run.Unanswered) {
			err = fmt.Errorf("%d tasks were acknowledged and %d unanswered, but the ledger contains %d",
				run.Acknowledged, run.Unanswered, stored)
		}
		return errors.Join(err, scraped.checkLeases())
	})
}

// startLeaseHolders starts tasks that run until release is called. release returns an error unless each task succeeds
// on its first attempt.
func startLeaseHolders(ctx context.Context, clients *clientSet) (release func() error, err error) {
	started, released := make(chan struct{}, leaseHolderCount), make(chan struct{})
	err = clients.startWorkers(ctx, func(w *functions.Worker) {
		leaseHolderFunction.Handle(w, func(ctx context.Context, _ int) error {
			if functions.TaskInfo(ctx).Attempt > 1 {
				return functions.Permanent(errors.New("the lease of the first attempt expired"))
			}
			started <- struct{}{}
			select {
			case <-released:
			case <-ctx.Done():
			}
			return ctx.Err()
		})
	})
	if err != nil {
		return nil, err
	}
	tasks, err := leaseHolderFunction.SubmitMany(ctx, clients.submitters[0], make([]int, leaseHolderCount))
	for i := 0; i < leaseHolderCount && err == nil; i++ {
		select {
		case <-started:
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return func() (err error) {
		close(released)
		for i := 0; i < len(tasks) && err == nil; i++ {
			_, err = tasks[i].Wait(ctx)
		}
		return err
	}, err
}

func runSubmitters(ctx context.Context, run *caseRun, clients *clientSet) error {
	payload, _ := json.Marshal(string(slices.Repeat([]byte("x"), floodPayloadBytes)))
	payloads := slices.Repeat([]json.RawMessage{payload}, loadtest.BatchSize)
	constructors := []func(context.Context, *clientSet) (batchSubmitter, error){
		newSDKSubmitter, newHTTPSubmitter, newNATSSubmitter,
	}
	var batchSubmitters []batchSubmitter
	for i := range run.Size {
		submitBatch, err := constructors[i%len(constructors)](ctx, clients)
		if err != nil {
			return err
		}
		batchSubmitters = append(batchSubmitters, submitBatch)
	}
	var sent, acknowledged, unanswered atomic.Int64
	deadline := time.Now().Add(time.Duration(run.Size) * floodTimePerSubmitter)
	submitters, ctx := errgroup.WithContext(ctx)
	for _, submitBatch := range batchSubmitters {
		submitters.Go(func() (err error) {
			for err == nil && time.Now().Before(deadline) {
				var batchAcknowledged, batchUnanswered int
				batchAcknowledged, batchUnanswered, err = submitBatch(ctx, payloads)
				unanswered.Add(int64(batchUnanswered))
				sent.Add(int64(len(payloads)))
				acknowledged.Add(int64(batchAcknowledged))
				if batchAcknowledged < len(payloads) {
					time.Sleep(rejectionBackoff)
				}
			}
			return err
		})
	}
	err := submitters.Wait()
	run.Acknowledged, run.Unanswered = int(acknowledged.Load()), int(unanswered.Load())
	run.Rejected = int(sent.Load()) - run.Acknowledged - run.Unanswered
	return err
}

func newSDKSubmitter(ctx context.Context, clients *clientSet) (batchSubmitter, error) {
	client, err := clients.connectSDK(ctx, 0)
	return func(ctx context.Context, payloads []json.RawMessage) (int, int, error) {
		_, err := floodFunction.SubmitMany(ctx, client, payloads)
		if errors.Is(err, functions.ErrUnavailable) {
			return 0, len(payloads), nil
		}
		return len(payloads), 0, err
	}, err
}

func newHTTPSubmitter(_ context.Context, clients *clientSet) (batchSubmitter, error) {
	client, err := api.NewClient(clients.node.buildTarget(formatGroupName(0)))
	return func(ctx context.Context, payloads []json.RawMessage) (int, int, error) {
		tasks := make([]api.Submission, len(payloads))
		for i, payload := range payloads {
			tasks[i].Payload = payload
		}
		receipts, err := client.SubmitTasks(ctx, "function", floodFunction.Name(), tasks)
		if errors.Is(err, model.Overloaded) {
			return 0, 0, nil
		}
		return len(receipts), 0, err
	}, err
}

// newNATSSubmitter returns a submitter that publishes a whole batch of requests before it reads the replies.
func newNATSSubmitter(ctx context.Context, clients *clientSet) (batchSubmitter, error) {
	conn, err := clients.connectNATS()
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, conn.Close)
	subject := streams.FormatSubmitSubject(formatGroupName(0), floodFunction.Name())
	return func(_ context.Context, payloads []json.RawMessage) (acknowledged, unanswered int, _ error) {
		replies, err := conn.SubscribeSync(conn.NewInbox())
		for i := 0; i < len(payloads) && err == nil; i++ {
			err = conn.PublishRequest(subject, replies.Subject, payloads[i])
		}
		if err != nil {
			return 0, 0, err
		}
		acknowledged, unanswered, err = countReplies(replies, len(payloads))
		return acknowledged, unanswered, errors.Join(err, replies.Unsubscribe())
	}, nil
}

func countReplies(replies *nats.Subscription, requests int) (acknowledged, unanswered int, _ error) {
	const replyTimeout = 10 * time.Second
	for ; requests > 0; requests-- {
		switch reply, err := replies.NextMsg(replyTimeout); {
		case errors.Is(err, nats.ErrTimeout):
			return acknowledged, requests, nil
		case errors.Is(err, nats.ErrNoResponders): // rejected by the broker
		case err != nil:
			return 0, 0, err
		case reply.Header.Get(streams.HeaderError) == "":
			acknowledged++
		case model.Code(reply.Header.Get(streams.HeaderError)) != model.Overloaded:
			return 0, 0, fmt.Errorf("a request over NATS failed: %s", reply.Data)
		}
	}
	return acknowledged, 0, nil
}

// runBlast publishes tasks from one connection as fast as possible, without requesting replies. The node must apply
// backpressure and lose no task.
func runBlast(ctx context.Context, run *caseRun) error {
	clients := newClientSet(1, 1, 1)
	return run.runWithNode(ctx, clients, run.Size, nil, func() error {
		conn, err := clients.connectNATS()
		if err != nil {
			return err
		}
		defer conn.Close()
		err = clients.startWorkers(ctx, nil)
		startedAt, subject := time.Now(), streams.FormatSubmitSubject(formatGroupName(0), clients.definitions[0].Name())
		for n := 0; n < run.Size && err == nil; n++ {
			err = conn.Publish(subject, fmt.Appendf(nil, `{"n":%d,"data":%s}`, n, buildPayload(n).Data))
		}
		if err == nil {
			err = clients.waitForCompletion(ctx, run.Size)
			run.DrainRate = calculateRate(run.Size, startedAt)
		}
		return err
	})
}
