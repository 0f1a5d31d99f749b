package main

import (
	"context"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rondo/rondo/functions"
)

// runDurableWorker is the program durable-worker of steps.txtar. Its function wait-until-waiting succeeds once the task
// of order whose id is its input is waiting.
func runDurableWorker() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT)
	defer stop()
	client, err := functions.Connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	worker, order := functions.NewWorker(client), functions.Define[any, string]("order")
	order.Handle(worker, func(ctx context.Context, _ any) (string, error) {
		reserve := func(context.Context) (string, error) { return strings.Repeat("x", 3000), nil }
		release := functions.Compensate("release", func(context.Context, string) error { return nil })
		if _, err := functions.RunStep(ctx, "reserve", reserve, release); err != nil {
			return "", err
		}
		return functions.WaitForSignal[string](ctx, "approval", time.Hour)
	})
	functions.Define[int, bool]("wait-until-waiting").Handle(worker, func(ctx context.Context, id int) (bool, error) {
		status, err := order.Task(client, strconv.Itoa(id)).Status(ctx)
		if err == nil && status.State != functions.Waiting {
			err = functions.Snooze(10 * time.Millisecond)
		}
		return true, err
	})
	return worker.Run(ctx)
}
