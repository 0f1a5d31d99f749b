package functions_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/schedulers/cron"
)

// recordScheduledTimes runs a worker for function until stop is called, and sends the scheduled time of each task to
// the returned channel.
func recordScheduledTimes(
	ctx context.Context, client *functions.Client, function functions.Bare,
) (_ <-chan time.Time, stop func()) {
	scheduledTimes := make(chan time.Time)
	worker := functions.NewWorker(client, functions.DrainFor(0))
	function.Handle(worker, func(ctx context.Context) error {
		select {
		case scheduledTimes <- functions.TaskInfo(ctx).ScheduledAt:
		case <-ctx.Done():
		}
		return ctx.Err()
	})
	return scheduledTimes, runInBackground(ctx, worker)
}

func ExampleAt() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		launch := functions.DefineBare("launch")
		scheduledTimes, stop := recordScheduledTimes(ctx, client, launch)
		defer stop()

		launchAt := time.Now().Add(100 * time.Millisecond).Truncate(time.Millisecond)
		if err := client.Declare(ctx, launch.Job("launch", functions.At(launchAt))); err != nil {
			return err
		}
		fmt.Println("scheduled for launchAt:", launchAt.Equal(receiveNext(ctx, scheduledTimes)))
		fmt.Println("started early:", time.Now().Before(launchAt))
		return nil
	})
	// Output:
	// scheduled for launchAt: true
	// started early: false
}

func ExampleFixedDelay() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		poll := functions.DefineBare("poll")
		scheduledTimes, stop := recordScheduledTimes(ctx, client, poll)
		defer stop()

		const delay = 100 * time.Millisecond
		if err := client.Declare(ctx, poll.Job("poll", functions.FixedDelay(delay))); err != nil {
			return err
		}
		first, second := receiveNext(ctx, scheduledTimes), receiveNext(ctx, scheduledTimes)
		fmt.Println("the delay starts at the end of the first batch:", second.Sub(first) > delay)
		return nil
	})
	// Output: the delay starts at the end of the first batch: true
}

func ExampleJitter() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		refresh := functions.DefineBare("refresh")
		scheduledTimes, stop := recordScheduledTimes(ctx, client, refresh)
		defer stop()

		const interval = 100 * time.Millisecond
		job := refresh.Job("refresh", functions.Every(interval), functions.Jitter(interval))
		if err := client.Declare(ctx, job); err != nil {
			return err
		}
		for {
			if scheduledAt := receiveNext(ctx, scheduledTimes); time.Since(scheduledAt) > interval/2 {
				isAligned := scheduledAt.Equal(scheduledAt.Truncate(interval))
				fmt.Println("a delayed firing keeps its scheduled time:", isAligned)
				return nil
			}
		}
	})
	// Output: a delayed firing keeps its scheduled time: true
}

func ExampleCronDialect() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		// Weekday 2 is Monday in Quartz and Tuesday in Spring, so the expression is rejected without a dialect.
		report, weekly := functions.DefineBare("report"), functions.Cron("0 0 9 ? * 2")
		err := client.Declare(ctx, report.Job("weekly", weekly))
		fmt.Println("rejected:", errors.Is(err, functions.ErrInvalid))

		err = client.Declare(ctx, report.Job("weekly", weekly, functions.CronDialect(cron.Quartz)))
		fmt.Println("accepted:", err == nil)
		return err
	})
	// Output:
	// rejected: true
	// accepted: true
}

func ExampleCatchUp() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		bill := functions.DefineBare("bill")
		scheduledTimes, stop := recordScheduledTimes(ctx, client, bill)
		defer stop()

		// Times in the recent past count as missed, like times that pass while the node is down.
		now := time.Now().Truncate(time.Second)
		missed := functions.At(now.Add(-12*time.Second), now.Add(-11*time.Second), now.Add(-10*time.Second))
		job := bill.Job("bill", missed, functions.CatchUp(2), functions.Blocking(functions.Serial))
		if err := client.Declare(ctx, job); err != nil {
			return err
		}
		for range 2 {
			fmt.Println(now.Sub(receiveNext(ctx, scheduledTimes)), "ago")
		}
		return nil
	})
	// Output:
	// 11s ago
	// 10s ago
}

func ExampleSkipMissed() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		remind := functions.DefineBare("remind")
		audit := functions.DefineSubscription[functions.Nothing]("audit", []string{"batch.reminder.*"})
		outcomes := make(chan functions.State, 1)
		worker := functions.NewWorker(client)
		remind.Handle(worker, func(context.Context) error { return nil })
		audit.Handle(worker, func(_ context.Context, batch functions.Ended[functions.Nothing]) error {
			outcomes <- batch.Outcome
			return nil
		})
		defer runInBackground(ctx, worker)()
		receiveNext(ctx, worker.Joined()) // the subscription exists once the worker has joined

		missed := functions.At(time.Now().Add(-10 * time.Second))
		if err := client.Declare(ctx, remind.Job("reminder", missed, functions.SkipMissed())); err != nil {
			return err
		}
		fmt.Println(receiveNext(ctx, outcomes))
		return nil
	})
	// Output: skipped
}
