// Command invoices defines a function, runs a worker for it, submits a task and waits for the result.
//
// Start a node with `go run ./cmd/rondo serve`, then run `go run ./examples/invoices`.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/rondo/rondo/functions"
)

type invoice struct {
	No       string `json:"no"`
	Customer string `json:"customer"`
}

type receipt struct {
	MessageID string `json:"messageId"`
	Attempt   int    `json:"attempt"`
}

var sendInvoice = functions.Define[invoice, receipt]("send-invoice", functions.Timeout(time.Minute))

func handleSendInvoice(ctx context.Context, in invoice) (receipt, error) {
	functions.Log(ctx).Info("sending", "invoice", in.No, "customer", in.Customer)
	attempt := functions.TaskInfo(ctx).Attempt
	if attempt == 1 {
		return receipt{}, errors.New("the mail server is busy") // Rondo retries after about 1 s
	}
	return receipt{MessageID: "mail-" + in.No, Attempt: attempt}, nil
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	client, err := functions.Connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()

	// In production, the worker usually runs in a separate process until SIGTERM.
	worker := functions.NewWorker(client)
	sendInvoice.Handle(worker, handleSendInvoice)
	ctx, stop := context.WithCancel(ctx)
	workerErr := make(chan error, 1)
	go func() {
		workerErr <- worker.Run(ctx)
		stop() // if the worker fails, cancel the Wait call below
	}()
	defer func() {
		stop()
		err = errors.Join(err, <-workerErr)
	}()

	in := invoice{No: "A-17", Customer: "Acme"}
	task, err := sendInvoice.Submit(ctx, client, in, functions.IdempotentID(in.No))
	if err != nil {
		return err
	}
	result, err := task.Wait(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("task %s sent %s on attempt %d\n", task.ID, result.MessageID, result.Attempt)
	return nil
}
