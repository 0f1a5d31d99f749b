package functions_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/retry"
)

func Example() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		type Invoice struct{ No, Customer string }
		sendInvoice := functions.Define[Invoice, string]("send-invoice", functions.Timeout(time.Minute))

		worker := functions.NewWorker(client, functions.Concurrency(32))
		sendInvoice.Handle(worker, func(_ context.Context, in Invoice) (string, error) {
			return "sent " + in.No + " to " + in.Customer, nil
		})
		defer runInBackground(ctx, worker)()

		task, err := sendInvoice.Submit(ctx, client, Invoice{"A-17", "Acme"})
		if err != nil {
			return err
		}
		result, err := task.Wait(ctx)
		fmt.Println(result)
		return err
	})
	// Output: sent A-17 to Acme
}

func ExampleIdempotentID() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		rebuildIndex := functions.DefineNoResult[string]("rebuild-index")
		for range 2 {
			task, err := rebuildIndex.Submit(ctx, client, "products", functions.IdempotentID("products"))
			if err != nil {
				return err
			}
			fmt.Println("task", task.ID, "duplicate:", task.Duplicate)
		}
		return nil
	})
	// Output:
	// task 1 duplicate: false
	// task 1 duplicate: true
}

func ExampleFunction_SubmitMany() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		square := functions.Define[int, int]("square")
		worker := functions.NewWorker(client)
		square.Handle(worker, func(_ context.Context, n int) (int, error) { return n * n, nil })
		defer runInBackground(ctx, worker)()

		tasks, err := square.SubmitMany(ctx, client, []int{2, 3})
		if err != nil {
			return err
		}
		for _, task := range tasks {
			result, err := task.Wait(ctx)
			if err != nil {
				return err
			}
			fmt.Println(result)
		}
		return nil
	})
	// Output:
	// 4
	// 9
}

func ExampleSaveCheckpoint() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		export := functions.DefineBare("export", functions.Backoff(retry.Fixed(time.Millisecond)))
		worker := functions.NewWorker(client)
		export.Handle(worker, func(ctx context.Context) error {
			lastPage, err := functions.Checkpoint[int](ctx)
			if err != nil {
				return err
			}
			attempt := functions.TaskInfo(ctx).Attempt
			for page := lastPage + 1; page <= 3; page++ {
				if page == 3 && attempt == 1 {
					return errors.New("connection reset")
				}
				fmt.Println("attempt", attempt, "wrote page", page)
				if err := functions.SaveCheckpoint(ctx, page); err != nil {
					return err
				}
			}
			return nil
		})
		defer runInBackground(ctx, worker)()

		task, err := export.Submit(ctx, client)
		if err != nil {
			return err
		}
		_, err = task.Wait(ctx)
		return err
	})
	// Output:
	// attempt 1 wrote page 1
	// attempt 1 wrote page 2
	// attempt 2 wrote page 3
}

func ExamplePermanent() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		charge := functions.DefineNoResult[int]("charge")
		worker := functions.NewWorker(client)
		charge.Handle(worker, func(_ context.Context, cents int) error {
			return functions.Permanent(fmt.Errorf("cannot charge %d cents", cents))
		})
		defer runInBackground(ctx, worker)()

		task, err := charge.Submit(ctx, client, -5)
		if err != nil {
			return err
		}
		_, err = task.Wait(ctx)
		fmt.Println(err)
		return nil
	})
	// Output: task 1 is dead: cannot charge -5 cents
}

func ExampleRetryFor() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		// RetryFor replaces the default limit of 10 attempts with a time limit.
		deliver := functions.DefineBare("deliver",
			functions.RetryFor(time.Hour), functions.Backoff(retry.Fixed(time.Millisecond)))
		worker := functions.NewWorker(client)
		deliver.Handle(worker, func(ctx context.Context) error {
			if functions.TaskInfo(ctx).Attempt < 12 {
				return errors.New("busy")
			}
			return functions.RetryAfter(24*time.Hour, errors.New("closed until tomorrow"))
		})
		defer runInBackground(ctx, worker)()

		task, err := deliver.Submit(ctx, client)
		if err != nil {
			return err
		}
		_, err = task.Wait(ctx)
		fmt.Println(err)
		status, err := task.Status(ctx)
		fmt.Println(status.Attempt, "attempts")
		return err
	})
	// Output:
	// task 1 is dead: closed until tomorrow
	// 12 attempts
}

func ExampleEvents() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		resize := functions.DefineNoResult[string]("resize", functions.Events())
		updateGallery := functions.DefineSubscription[string]("update-gallery", []string{"task.resize.*"})

		events := make(chan functions.Ended[string], 1)
		worker := functions.NewWorker(client)
		resize.Handle(worker, func(context.Context, string) error { return nil })
		updateGallery.Handle(worker, func(_ context.Context, event functions.Ended[string]) error {
			events <- event
			return nil
		})
		defer runInBackground(ctx, worker)()

		if _, err := resize.Submit(ctx, client, "cat.png"); err != nil {
			return err
		}
		event := receiveNext(ctx, events)
		fmt.Println(event.Name, event.Args, event.Outcome)
		return nil
	})
	// Output: resize cat.png succeeded
}

func ExampleDefineScene() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		callCount := 0
		quote := functions.DefineScene("quote", func(_ context.Context, _ string) (float64, error) {
			if callCount++; callCount < 4 {
				return 0, errors.New("the bank is down")
			}
			return 1.08, nil
		}, functions.Backoff(retry.Fixed(10*time.Millisecond)))

		// All 3 in-process attempts fail, so the call is stored as a task.
		_, err := quote.Call(ctx, client, "EUR/USD")
		handedOver, ok := errors.AsType[*functions.HandedOver](err)
		if !ok {
			return err
		}
		fmt.Println(err)

		worker := functions.NewWorker(client)
		quote.Handle(worker)
		defer runInBackground(ctx, worker)()
		rate, err := quote.Task(client, handedOver.TaskID).Wait(ctx)
		fmt.Println(rate)
		return err
	})
	// Output:
	// the bank is down (scheduled for retry as task 1)
	// 1.08
}
