package functions_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rondo/rondo/functions"
)

func ExamplePriority() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		newsletter := functions.DefineNoResult[string]("newsletter")
		passwordReset := functions.DefineNoResult[string]("password-reset", functions.Priority(10))
		started, release := make(chan string, 3), make(chan struct{})
		sendEmail := func(ctx context.Context, recipient string) error {
			started <- functions.TaskInfo(ctx).Function + " to " + recipient
			<-release
			return nil
		}
		worker := functions.NewWorker(client, functions.Concurrency(1))
		newsletter.Handle(worker, sendEmail)
		passwordReset.Handle(worker, sendEmail)
		defer runInBackground(ctx, worker)()

		// The first task occupies the only slot while the other two are submitted.
		if _, err := passwordReset.Submit(ctx, client, "ada"); err != nil {
			return err
		}
		fmt.Println(receiveNext(ctx, started))
		if _, err := newsletter.Submit(ctx, client, "grace"); err != nil {
			return err
		}
		if _, err := passwordReset.Submit(ctx, client, "edsger"); err != nil {
			return err
		}
		close(release)
		fmt.Println(receiveNext(ctx, started))
		fmt.Println(receiveNext(ctx, started))
		return nil
	})
	// Output:
	// password-reset to ada
	// password-reset to edsger
	// newsletter to grace
}

func ExampleMaxConcurrentPerKey() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		export := functions.DefineNoResult[string]("export", functions.MaxConcurrentPerKey(2))
		started, release := make(chan string, 4), make(chan struct{})
		worker := functions.NewWorker(client, functions.Concurrency(8))
		export.Handle(worker, func(_ context.Context, month string) error {
			started <- month
			<-release
			return nil
		})
		defer runInBackground(ctx, worker)()
		defer close(release)

		acmeTasks, err := export.SubmitMany(ctx, client, []string{"May", "June", "July"}, functions.Key("acme"))
		if err != nil {
			return err
		}
		globexTask, err := export.Submit(ctx, client, "May", functions.Key("globex"))
		if err != nil {
			return err
		}
		for range 3 {
			receiveNext(ctx, started)
		}
		return errors.Join(printStates(ctx, "acme", acmeTasks...), printStates(ctx, "globex", globexTask))
	})
	// Output:
	// acme [running running ready]
	// globex [running]
}

func ExampleRateLimit() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		// Starts are evenly spaced, so the second task starts 30 minutes after the first.
		callBank := functions.DefineNoResult[string]("call-bank", functions.RateLimit(2, time.Hour))
		worker := functions.NewWorker(client)
		callBank.Handle(worker, func(context.Context, string) error { return nil })
		defer runInBackground(ctx, worker)()

		tasks, err := callBank.SubmitMany(ctx, client, []string{"balance", "statement"})
		if err != nil {
			return err
		}
		if _, err := tasks[0].Wait(ctx); err != nil {
			return err
		}
		return printStates(ctx, "states", tasks...)
	})
	// Output: states [succeeded ready]
}

func ExampleRateLimitWithBurst() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		callBank := functions.DefineNoResult[string]("call-bank", functions.RateLimitWithBurst(10, time.Hour, 2))
		worker := functions.NewWorker(client)
		callBank.Handle(worker, func(context.Context, string) error { return nil })
		defer runInBackground(ctx, worker)()

		tasks, err := callBank.SubmitMany(ctx, client, []string{"balance", "statement", "rates"})
		if err != nil {
			return err
		}
		if err := waitForAll(ctx, tasks[0], tasks[1]); err != nil {
			return err
		}
		return printStates(ctx, "states", tasks...)
	})
	// Output: states [succeeded succeeded ready]
}

func ExampleRateLimitPerKey() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		remind := functions.DefineNoResult[string]("remind",
			functions.KeyFrom("args"), functions.RateLimitPerKey(1, time.Hour))
		// KeyFrom is evaluated at submit time, which may be before the worker has registered the function.
		if err := client.Declare(ctx, remind); err != nil {
			return err
		}
		worker := functions.NewWorker(client)
		remind.Handle(worker, func(context.Context, string) error { return nil })
		defer runInBackground(ctx, worker)()

		tasks, err := remind.SubmitMany(ctx, client, []string{"ada", "ada", "grace"})
		if err != nil {
			return err
		}
		if err := waitForAll(ctx, tasks[0], tasks[2]); err != nil {
			return err
		}
		return errors.Join(printStates(ctx, "ada", tasks[0], tasks[1]), printStates(ctx, "grace", tasks[2]))
	})
	// Output:
	// ada [succeeded ready]
	// grace [succeeded]
}

func ExampleDebounce() {
	runExample(func(ctx context.Context, client *functions.Client) (err error) {
		reindex := functions.Define[string, string]("reindex", functions.Debounce(50*time.Millisecond, time.Minute))
		// Debounce applies at submit time, and no worker has registered the function yet.
		if err := client.Declare(ctx, reindex); err != nil {
			return err
		}

		var task *functions.Task[string]
		for _, title := range []string{"Lmap", "Lamp", "Desk lamp"} {
			if task, err = reindex.Submit(ctx, client, title, functions.Key("product-7")); err != nil {
				return err
			}
			fmt.Println("task", task.ID, "duplicate:", task.Duplicate)
		}

		worker := functions.NewWorker(client)
		reindex.Handle(worker, func(_ context.Context, title string) (string, error) { return "indexed " + title, nil })
		defer runInBackground(ctx, worker)()
		result, err := task.Wait(ctx)
		fmt.Println(result)
		return err
	})
	// Output:
	// task 1 duplicate: false
	// task 1 duplicate: true
	// task 1 duplicate: true
	// indexed Desk lamp
}
