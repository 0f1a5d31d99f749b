package functions_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rondo/rondo/functions"
)

func ExampleFunction_Job() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		export := functions.Define[string, string]("export")
		worker := functions.NewWorker(client)
		export.Handle(worker, func(ctx context.Context, region string) (string, error) {
			return region + " " + functions.TaskInfo(ctx).ScheduledAt.Format(time.DateOnly), nil
		})
		defer runInBackground(ctx, worker)()

		job := export.Job("yearly-export", functions.Cron("30 2 1 1 *"), functions.TimeZone("Europe/Berlin")).
			WithShards("north", "south")
		if err := client.Declare(ctx, job); err != nil {
			return err
		}

		// The job now fires on its schedule. Trigger with For reruns a past date.
		batch, err := job.Trigger(ctx, client, functions.For(time.Date(2020, 1, 1, 1, 30, 0, 0, time.UTC)))
		if err != nil {
			return err
		}
		results, err := batch.Wait(ctx)
		fmt.Println(results)
		return err
	})
	// Output: [north 2020-01-01 south 2020-01-01]
}

func ExampleMap() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		links := map[string][]string{"/": {"/blog", "/shop"}, "/shop": {"/shop/lamp"}}
		fetched := make(chan string, 4)
		fetch := functions.DefineNoResult[string]("fetch")
		worker := functions.NewWorker(client)
		fetch.Handle(worker, func(ctx context.Context, page string) error {
			fetched <- page
			for _, link := range links[page] {
				if err := fetch.Emit(ctx, link); err != nil {
					return err
				}
			}
			return nil
		})
		defer runInBackground(ctx, worker)()

		crawl := fetch.Job("crawl", functions.Map()).WithArgs("/")
		if err := client.Declare(ctx, crawl); err != nil {
			return err
		}
		batch, err := crawl.Trigger(ctx, client)
		if err != nil {
			return err
		}
		if _, err := batch.Wait(ctx); err != nil {
			return err
		}

		var pages []string
		for range len(fetched) {
			pages = append(pages, <-fetched)
		}
		slices.Sort(pages)
		status, err := batch.Status(ctx)
		fmt.Println(status.Succeeded, "tasks:", pages)
		return err
	})
	// Output: 4 tasks: [/ /blog /shop /shop/lamp]
}

func ExampleMaxBatches() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		// No worker handles the function, so every batch remains unfinished.
		backup := functions.DefineBare("backup").
			Job("backup", functions.Blocking(functions.Serial), functions.MaxBatches(2))
		if err := client.Declare(ctx, backup); err != nil {
			return err
		}
		for range 3 {
			_, err := backup.Trigger(ctx, client)
			switch batchErr, ok := errors.AsType[*functions.BatchError](err); {
			case ok:
				fmt.Println(batchErr.State)
			case err != nil:
				return err
			default:
				fmt.Println("queued")
			}
		}
		return nil
	})
	// Output:
	// queued
	// queued
	// skipped
}

func ExampleBatch_Cancel() {
	runExample(func(ctx context.Context, client *functions.Client) error {
		scan := functions.DefineBare("scan").Job("scan", functions.Shards(3))
		if err := client.Declare(ctx, scan); err != nil {
			return err
		}
		triggered, err := scan.Trigger(ctx, client)
		if err != nil {
			return err
		}

		batch := scan.Batch(client, triggered.ID) // any process can get a handle from the ID
		if err := batch.Cancel(ctx); err != nil {
			return err
		}
		_, err = batch.Wait(ctx)
		if batchErr, ok := errors.AsType[*functions.BatchError](err); ok {
			fmt.Println(batchErr.State, batchErr.Cancelled, "of", batchErr.Tasks)
			return nil
		}
		return err
	})
	// Output: cancelled 3 of 3
}
