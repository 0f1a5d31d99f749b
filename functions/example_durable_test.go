package functions_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rondo/rondo/functions"
)

func ExampleRunStep() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		ship := functions.Define[string, string]("ship")
		order := functions.Define[string, string]("order")
		worker := functions.NewWorker(client)
		ship.Handle(worker, func(_ context.Context, item string) (string, error) { return item + " shipped", nil })
		order.Handle(worker, func(ctx context.Context, item string) (string, error) {
			receipt, err := functions.RunStep(ctx, "charge", func(context.Context) (int, error) {
				fmt.Println("charging for", item) // once, although the handler is called after each wait
				return 4711, nil
			})
			if err != nil {
				return "", err
			}
			if err := functions.Sleep(ctx, "cool-off", 10*time.Millisecond); err != nil {
				return "", err
			}
			approver, err := functions.WaitForSignal[string](ctx, "approval", 72*time.Hour)
			if err != nil {
				return "", err
			}
			return ship.Invoke(ctx, "ship", fmt.Sprintf("%s (receipt %d, approved by %s)", item, receipt, approver))
		})
		defer runInBackground(ctx, worker)()

		task, err := order.Submit(ctx, client, "a piano")
		if err != nil {
			return err
		}
		if err := task.Signal(ctx, "approval", "finance"); err != nil {
			return err
		}
		result, err := task.Wait(ctx)
		fmt.Println(result)
		return err
	})
	// Output:
	// charging for a piano
	// a piano (receipt 4711, approved by finance) shipped
}

func ExampleCompensate() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		trip := functions.DefineBare("book-trip")
		worker := functions.NewWorker(client)
		trip.Handle(worker, func(ctx context.Context) error {
			for _, item := range []string{"flight", "hotel"} {
				book := func(context.Context) (string, error) { return item + "-17", nil }
				cancel := functions.Compensate("cancel "+item, func(_ context.Context, booking string) error {
					fmt.Println("cancelling", booking)
					return nil
				})
				if _, err := functions.RunStep(ctx, "book "+item, book, cancel); err != nil {
					return err
				}
			}
			return functions.Permanent(errors.New("no rental car is available"))
		})
		defer runInBackground(ctx, worker)()

		task, err := trip.Submit(ctx, client)
		if err != nil {
			return err
		}
		_, err = task.Wait(ctx)
		fmt.Println(err)
		return nil
	})
	// Output:
	// cancelling hotel-17
	// cancelling flight-17
	// task 1 is dead: no rental car is available
}
