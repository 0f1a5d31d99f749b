// Package demo implements `rondo serve --demo`: sample functions, jobs, workflows, scenes and a trigger, the workers
// and subscribers that run them, and a steady low rate of sample tasks.
package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/rondo/rondo/internal/api"

	"golang.org/x/sync/errgroup"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/profiling"
	"github.com/rondo/rondo/internal/wallclock"
	"github.com/rondo/rondo/retry"
)

// Suggestions lists the example command lines of the startup banner, without the executable name.
var Suggestions = []string{
	`submit greet '{"name": "Ada"}' --wait`,
	`submit charge '{"order": 7, "cents": 1999}' --wait`,
	`task list`,
	`task list --state dead`,
	`task get ID`,
	`task logs ID --follow`,
	`submit purchase '{"order": 8, "cents": 4200}'`,
	`task signal ID approval '"Ada"'`,
	`job list`,
	`job trigger settle --wait`,
	`batch list`,
	`why archive`,
	`workflow trigger payout --context '{"amount": 1200}' --wait`,
	`job trigger count-letters --wait`,
	`retry report notify '{"order": 7}' --wait`,
	`retry list --state dead`,
	`submit quote '{"kilograms": 2}' --wait`,
	`trigger get large-orders`,
	`task list --function review`,
	`workers`,
	`worker --function shout -- tr a-z A-Z`,
	`submit shout '"hello"' --wait`,
}

type person struct {
	Name string `json:"name"`
}

type payment struct {
	Order int64 `json:"order"`
	Cents int64 `json:"cents"`
}

var (
	greet  = functions.Define[person, string]("greet")
	charge = functions.Define[payment, string]("charge",
		functions.MaxAttempts(5), functions.Backoff(retry.Fixed(time.Second)))
	buildReport = functions.DefineNoInput[string]("build-report", functions.Timeout(time.Minute))
)

// Run starts two workers and two subscribers, and submits sample tasks until ctx is cancelled. It calls onReady after
// the workers have joined and the jobs are declared. client and target are for the default group.
func Run(ctx context.Context, client *functions.Client, target api.Target, onReady func()) error {
	apiClient, err := api.NewClient(target)
	if err != nil {
		return err
	}
	defer apiClient.Close()
	conn, err := api.ConnectNATS(ctx, apiClient)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := startSubscribers(ctx, apiClient, conn); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return publishSampleOrders(ctx, conn) })
	for range 2 {
		worker := functions.NewWorker(client, functions.Concurrency(4), functions.DrainFor(0),
			functions.Use(profiling.ByFunction))
		greet.Handle(worker, func(_ context.Context, p person) (string, error) { return "Hello, " + p.Name + "!", nil })
		charge.Handle(worker, handleCharge)
		buildReport.Handle(worker, handleBuildReport)
		purchase.Handle(worker, handlePurchase)
		registerJobHandlers(worker)
		registerSceneHandlers(worker)
		registerWorkflowHandlers(worker)
		group.Go(func() error { return worker.Run(ctx) })
		select {
		case <-worker.Joined():
		case <-ctx.Done():
			return group.Wait()
		}
	}
	group.Go(func() error {
		if err := client.Declare(ctx, jobs...); err != nil {
			return err
		}
		onReady()
		return submitSampleTasks(ctx, client)
	})
	return group.Wait()
}

// handleCharge demonstrates retries and dead tasks: an odd order number fails on its first attempt, and an amount below
// 1 cent fails permanently.
func handleCharge(ctx context.Context, p payment) (string, error) {
	functions.Log(ctx).Info("calling the bank", "order", p.Order, "cents", p.Cents)
	if p.Cents <= 0 {
		return "", functions.Permanent(fmt.Errorf("cannot charge %d cents", p.Cents))
	}
	if p.Order%2 == 1 && functions.TaskInfo(ctx).Attempt == 1 {
		return "", errors.New("the request to the bank timed out")
	}
	return fmt.Sprintf("charged %d cents for order %d", p.Cents, p.Order), nil
}

// handleBuildReport demonstrates logs, progress, and a checkpoint from which it resumes after a restart.
func handleBuildReport(ctx context.Context) (string, error) {
	const pageCount = 10
	page, err := functions.Checkpoint[int](ctx)
	for ; err == nil && page < pageCount; err = functions.SaveCheckpoint(ctx, page) {
		if !wallclock.Sleep(ctx, time.Second) {
			return "", context.Cause(ctx)
		}
		page++
		functions.Log(ctx).Info("wrote a page", "page", page)
		functions.Progress(ctx, 100*page/pageCount, fmt.Sprintf("page %d of %d", page, pageCount))
	}
	return fmt.Sprintf("%d pages", page), err
}

func submitSampleTasks(ctx context.Context, client *functions.Client) error {
	names := []string{"Ada", "Grace", "Edsger", "Barbara"}
	for n := int64(0); ; n++ {
		var err error
		switch {
		case n%15 == 0:
			_, err = buildReport.Submit(ctx, client)
		case n%30 == 1:
			_, err = charge.Submit(ctx, client, payment{Order: 1000 + n})
		case n%7 == 2:
			if err = notify.Call(ctx, client, payment{Order: 998 + n}); errors.Is(err, functions.ErrHandedOver) {
				err = nil
			}
		case n%3 == 0:
			_, err = charge.Submit(ctx, client, payment{Order: 1000 + n, Cents: 100 + rand.Int64N(9900)})
		default:
			_, err = greet.Submit(ctx, client, person{Name: names[rand.N(len(names))]})
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
		if n < 4 {
			continue // no delay, so that one task of each kind exists at startup
		}
		if !wallclock.Sleep(ctx, time.Second) {
			return nil
		}
	}
}
