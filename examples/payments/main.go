// Command payments notifies an unreliable shop of a payment with a scene. The call fails in the process, a worker
// retries it, and a callback receives the outcome.
//
// Start a node with `go run ./cmd/rondo serve`, then run `go run ./examples/payments`.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"sync/atomic"
	"time"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/retry"
)

type payment struct {
	OrderID int64  `json:"orderId"`
	ShopURL string `json:"shopUrl"`
}

var errUnknownOrder = errors.New("the shop has no such order")

var (
	notifyCallback = functions.DefineCallback[payment]("notify-shop-ended")
	notifyScene    = functions.DefineNoResultScene("notify-shop", notifyShop,
		functions.NeverRetryOn(retry.Is(errUnknownOrder)),
		functions.BizNoFrom("args.orderId"),
		functions.Backoff(retry.Fixed(500*time.Millisecond)), // the default increases from 10 s to hours
		functions.Callback(notifyCallback.Name()))

	// retry.Transport marks each request as retried by the caller, so that the shop does not retry its own calls too.
	shopClient = &http.Client{Transport: retry.Transport(nil)}
)

func notifyShop(ctx context.Context, p payment) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, fmt.Sprint(p.ShopURL, "/paid/", p.OrderID), nil)
	if err != nil {
		return err
	}
	response, err := shopClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusNotFound:
		return errUnknownOrder
	}
	return errors.New("the shop returned " + response.Status)
}

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	var calls atomic.Int32
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) < 5 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer shop.Close()

	client, err := functions.Connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()

	switch err := notifyScene.Call(ctx, client, payment{OrderID: 7310948205716482913, ShopURL: shop.URL}); {
	case err == nil:
		fmt.Fprintln(out, "the shop was notified")
		return nil
	case errors.Is(err, functions.ErrHandedOver):
		fmt.Fprintf(out, "after %d calls: %v\n", calls.Load(), err)
	default:
		return err // the failure is permanent, or no retry could be scheduled
	}

	// In production, the worker usually runs in a separate process until SIGTERM.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	worker := functions.NewWorker(client)
	notifyScene.Handle(worker)
	notifyCallback.Handle(worker, func(_ context.Context, ended functions.Ended[payment]) error {
		fmt.Fprintf(out, "callback: order %s %s after %d more attempts\n", ended.BizNo, ended.Outcome, ended.Attempts)
		stop()
		return nil
	})
	return worker.Run(ctx)
}
