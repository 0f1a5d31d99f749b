// Command settlement runs an end-of-day workflow: it settles four regions in parallel, reviews the total if it exceeds
// a threshold, and notifies the treasury.
//
// Start a node with `go run ./cmd/rondo serve`, then run `go run ./examples/settlement`.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/rondo/rondo/functions"
)

// dayContext is the context of one workflow run. A total above ReviewAbove cents requires a review.
type dayContext struct {
	ReviewAbove int `json:"reviewAbove"`
}

type notification struct {
	Cents    int  `json:"cents"`
	Reviewed bool `json:"reviewed"`
}

var (
	settle = functions.Define[string, int]("settle-region")
	review = functions.DefineNoResult[int]("review-total")
	notify = functions.Define[notification, string]("notify-treasury")

	settleAll = settle.Job("settle-regions").WithShards("north", "south", "east", "west")

	closeDay = functions.DefineWorkflow[dayContext]("close-day", []functions.Step{
		settleAll.Step("settle"),
		functions.Decide("check",
			functions.When("steps.settle.results.sum() > context.reviewAbove", "review"),
			functions.Otherwise("notify"),
		).After("settle"),
		review.Step("review").Input("steps.settle.results.sum()"),
		notify.Step("notify").After("review").
			Input(`{"cents": steps.settle.results.sum(), "reviewed": steps.review.state == "succeeded"}`),
	})
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func newWorker(client *functions.Client, out io.Writer) *functions.Worker {
	worker := functions.NewWorker(client)
	settle.Handle(worker, func(_ context.Context, region string) (int, error) {
		fmt.Fprintln(out, "settling the", region)
		return 10_000 * len(region), nil
	})
	review.Handle(worker, func(_ context.Context, cents int) error {
		fmt.Fprintln(out, "reviewing", cents, "cents")
		return nil
	})
	notify.Handle(worker, func(_ context.Context, n notification) (string, error) {
		fmt.Fprintln(out, "notifying the treasury")
		return fmt.Sprintf("%d cents settled, reviewed: %t", n.Cents, n.Reviewed), nil
	})
	return worker
}

func run(ctx context.Context, out io.Writer) (err error) {
	client, err := functions.Connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := client.Declare(ctx, settleAll, closeDay); err != nil {
		return err
	}
	workflowRun, err := closeDay.Trigger(ctx, client, dayContext{ReviewAbove: 100_000})
	if err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	workerErr := make(chan error, 1)
	go func() {
		workerErr <- newWorker(client, out).Run(ctx)
		stop() // if the worker fails, cancel the Wait call below
	}()
	defer func() {
		stop()
		err = errors.Join(err, <-workerErr)
	}()

	status, err := workflowRun.Wait(ctx)
	if err != nil {
		return err
	}
	summary, err := status.StepResult[string]("notify")
	fmt.Fprintln(out, summary)
	return err
}
