package functions_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rondo/rondo/functions"
)

func ExampleSignalStep() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		ship := functions.Define[string, string]("ship")
		worker := functions.NewWorker(client)
		ship.Handle(worker, func(_ context.Context, approver string) (string, error) {
			return "shipped with the approval of " + approver, nil
		})
		defer runInBackground(ctx, worker)()

		order := functions.DefineWorkflow[int]("order", []functions.Step{
			functions.SleepStep("cool-off", 10*time.Millisecond),
			functions.SignalStep("approval", "approved").After("cool-off").Timeout(72 * time.Hour),
			ship.Step("ship").After("approval").Input("steps.approval.result"),
		})
		if err := client.Declare(ctx, order); err != nil {
			return err
		}
		if _, err := order.Trigger(ctx, client, 1042, functions.IdempotentID("order-1042")); err != nil {
			return err
		}
		// Any process that knows the order's number can send the signal, even before the step starts.
		run, err := order.Signal(ctx, client, "order-1042", "approved", "Ada")
		if err != nil {
			return err
		}
		status, err := run.Wait(ctx)
		if err != nil {
			return err
		}
		result, err := status.StepResult[string]("ship")
		fmt.Println(result)
		return err
	})
	// Output: shipped with the approval of Ada
}

func ExampleStep_IfRunFails() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		charge, refund := functions.Define[int, string]("charge"), functions.DefineNoResult[string]("refund")
		worker := functions.NewWorker(client)
		charge.Handle(worker, func(context.Context, int) (string, error) { return "payment-7", nil })
		refund.Handle(worker, func(_ context.Context, payment string) error {
			fmt.Println("refunding", payment)
			return nil
		})
		defer runInBackground(ctx, worker)()

		order := functions.DefineWorkflow[int]("order", []functions.Step{
			charge.Step("charge"),
			functions.SignalStep("approval", "approved").After("charge").Timeout(10 * time.Millisecond),
			refund.Step("refund").After("charge").IfRunFails().Input("steps.charge.result"),
		})
		if err := client.Declare(ctx, order); err != nil {
			return err
		}
		run, err := order.Trigger(ctx, client, 1042)
		if err != nil {
			return err
		}
		status, err := run.Wait(ctx)
		if _, isRunError := errors.AsType[*functions.RunError](err); !isRunError {
			return err
		}
		fmt.Printf("%s: %s\n", status.State, status.Reason)
		return nil
	})
	// Output:
	// refunding payment-7
	// failed: step approval timed out: signal approved did not arrive within 10ms
}
