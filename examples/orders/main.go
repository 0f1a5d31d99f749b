// Command orders is a durable function: it reserves stock, charges a card, waits up to three days for an approval and
// ships. If the approval is denied or does not arrive, or the shipment fails, it refunds the charge and releases the
// stock.
//
// Start a node with `go run ./cmd/rondo serve` and this worker with `go run ./examples/orders`. Then:
//
//	rondo submit order '{"id": "A-1", "cents": 4200}'
//	rondo task signal TASK_ID approval true
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/rondo/rondo/functions"
)

type order struct {
	ID    string `json:"id"`
	Cents int    `json:"cents"`
}

var (
	orderFunction = functions.Define[order, string]("order")
	shipFunction  = functions.Define[order, string]("ship")
)

// backend performs an action in another system, such as a payment provider, and returns a reference to it.
type backend func(ctx context.Context, action, subject string) (reference string, err error)

type shop struct{ callBackend backend }

func (s shop) handleOrder(ctx context.Context, o order) (trackingNumber string, err error) {
	_, err = functions.RunStep(ctx, "reserve", func(ctx context.Context) (string, error) {
		return s.callBackend(ctx, "reserve", o.ID)
	}, functions.Compensate("release", s.releaseStock))
	if err != nil {
		return "", err
	}
	_, err = functions.RunStep(ctx, "charge", func(ctx context.Context) (string, error) {
		return s.callBackend(ctx, "charge", o.ID)
	}, functions.Compensate("refund", s.refundCharge))
	if err != nil {
		return "", err
	}
	isApproved, err := functions.WaitForSignal[bool](ctx, "approval", 72*time.Hour)
	if err != nil {
		return "", err
	}
	if !isApproved {
		return "", functions.Permanent(errors.New("the order was not approved"))
	}
	return shipFunction.Invoke(ctx, "ship", o)
}

func (s shop) releaseStock(ctx context.Context, reservation string) error {
	_, err := s.callBackend(ctx, "release", reservation)
	return err
}

func (s shop) refundCharge(ctx context.Context, receipt string) error {
	_, err := s.callBackend(ctx, "refund", receipt)
	return err
}

func (s shop) handleShipment(ctx context.Context, o order) (trackingNumber string, err error) {
	return s.callBackend(ctx, "ship", o.ID)
}

func (s shop) runWorker(ctx context.Context) error {
	client, err := functions.Connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	worker := functions.NewWorker(client)
	orderFunction.Handle(worker, s.handleOrder)
	shipFunction.Handle(worker, s.handleShipment)
	return worker.Run(ctx)
}

func logAction(_ context.Context, action, subject string) (reference string, err error) {
	log.Println(action, subject)
	return action + "-" + subject, nil
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := shop{logAction}.runWorker(ctx)
	if stop(); err != nil {
		log.Fatal(err)
	}
}
