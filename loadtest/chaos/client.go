package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams"
)

// requestTimeout limits an HTTP or plain NATS request. These requests are never resent.
const requestTimeout = 3 * time.Second

// client models one application, with one connection per transport.
type client struct {
	index int
	sdk   *functions.Client
	http  *api.Client
	nats  *nats.Conn
}

func (c *client) connect(ctx context.Context, target api.Target, brokers string) (err error) {
	if c.http, err = api.NewClient(target); err != nil {
		return err
	}
	c.sdk, err = functions.Connect(ctx, functions.URL(target.URL), functions.Token(target.Token),
		functions.Group(target.Group), functions.Patience(stallTimeout), functions.Logger(slog.New(slog.DiscardHandler)))
	if err != nil {
		return err
	}
	c.nats, err = connectNATS(brokers, nats.UserInfo(target.Group, target.Token), nats.ReconnectBufSize(-1))
	return err
}

// connectNATS returns a connection to one of brokers that reconnects after every fault.
func connectNATS(brokers string, options ...nats.Option) (*nats.Conn, error) {
	return nats.Connect(brokers, append(options, nats.IgnoreAuthErrorAbort(),
		nats.MaxReconnects(-1), nats.ReconnectWait(200*time.Millisecond),
		nats.PingInterval(2*time.Second), nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))...)
}

func (c *client) close() {
	if c.sdk != nil {
		c.sdk.Close()
	}
	if c.http != nil {
		c.http.Close()
	}
	c.nats.Close()
}

// submitFunc sends submissions for one function and returns their receipts. A missing receipt with a nil error means
// that no reply arrived, which is permitted for HTTP and plain NATS.
type submitFunc func(ctx context.Context, c *client, submissions []*submission) ([]api.Receipt, error)

func submitViaSDK(ctx context.Context, c *client, submissions []*submission) (receipts []api.Receipt, err error) {
	inputs := make([]input, len(submissions))
	for i, s := range submissions {
		inputs[i] = s.input
	}
	tasks, err := functions.Define[input, output](submissions[0].function).SubmitEach(ctx, c.sdk, inputs,
		func(in input) []functions.SubmitOption { return submissions[in.Serial-inputs[0].Serial].buildOptions() })
	for i := 0; i < len(tasks) && err == nil; i++ {
		receipts = append(receipts, api.Receipt{ID: tasks[i].ID, Duplicate: tasks[i].Duplicate})
	}
	return receipts, err
}

// reportOnlyScene is the scene definition without a handler, for clients that only report failures.
var reportOnlyScene = defineScene(nil)

func submitViaScene(ctx context.Context, c *client, submissions []*submission) (receipts []api.Receipt, _ error) {
	for _, s := range submissions {
		task, err := reportOnlyScene.Report(ctx, c.sdk, s.input, s.buildOptions()...)
		if err != nil {
			return receipts, err
		}
		receipts = append(receipts, api.Receipt{ID: task.ID, Duplicate: task.Duplicate})
	}
	return receipts, nil
}

func (s *submission) buildOptions() []functions.SubmitOption {
	return []functions.SubmitOption{
		functions.IdempotentID(s.idempotentID), functions.Key(s.flowKey), functions.RunAt(s.runAt.ToTime()),
	}
}

func submitViaHTTP(ctx context.Context, c *client, submissions []*submission) ([]api.Receipt, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	tasks := make([]api.Submission, len(submissions))
	for i, s := range submissions {
		tasks[i].Payload, tasks[i].IdempotentID = s.encodePayload(), s.idempotentID
	}
	receipts, err := c.http.SubmitTasks(ctx, "function", submissions[0].function, tasks)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, nil
	}
	return receipts, ignoreTransientError(err)
}

func submitViaNATS(ctx context.Context, c *client, submissions []*submission) (receipts []api.Receipt, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for _, s := range submissions {
		request := &nats.Msg{Subject: streams.FormatSubmitSubject(c.http.Group, s.function), Data: s.encodePayload()}
		if s.idempotentID != "" {
			request.Header = nats.Header{streams.HeaderIdempotentID: {s.idempotentID}}
		}
		reply, _ := c.nats.RequestMsgWithContext(ctx, request) // any error means that no reply arrived
		if reply == nil {
			break
		}
		if code := reply.Header.Get(streams.HeaderError); code != "" {
			return receipts, ignoreTransientError(model.Code(code).Errorf("%s", reply.Data))
		}
		var receipt api.Receipt
		if err := json.Unmarshal(reply.Data, &receipt); err != nil {
			return receipts, err
		}
		receipts = append(receipts, receipt)
	}
	return receipts, nil
}

// ignoreTransientError returns nil for the retryable errors Unavailable and Overloaded, and otherwise err. An outage
// must not cause any other error.
func ignoreTransientError(err error) error {
	if errors.Is(err, model.Unavailable) || errors.Is(err, model.Overloaded) {
		return nil
	}
	return err
}
