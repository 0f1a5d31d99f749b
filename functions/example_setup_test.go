package functions_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/functions"
)

// runExample starts a temporary node and calls example with a client of that node. An application calls
// functions.Connect instead. Any error is printed, which fails the example's output comparison.
func runExample(example func(ctx context.Context, client *functions.Client) error) {
	runNodeExample(func(ctx context.Context, _ *controlplane.Node, client *functions.Client) error {
		return example(ctx, client)
	})
}

type nodeExample func(ctx context.Context, node *controlplane.Node, client *functions.Client) error

// runNodeExample is runExample for an example that also needs the node's address.
func runNodeExample(example nodeExample) {
	ctx, cancel := context.WithTimeout(context.Background(), testTimeout)
	defer cancel()
	if err := runWithNode(ctx, example); err != nil {
		fmt.Println("unexpected error:", err)
	}
}

func runWithNode(ctx context.Context, example nodeExample) (err error) {
	dataDirectory, err := os.MkdirTemp("", "rondo-example-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dataDirectory)) }()
	node, err := controlplane.Start(ctx, controlplane.Config{
		Data: dataDirectory, HTTP: "127.0.0.1:0", NATS: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Close()) }()
	client, err := node.Client(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	return example(ctx, node, client)
}

// runInBackground runs worker in a goroutine until stop is called.
func runInBackground(ctx context.Context, worker *functions.Worker) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	workerErr := make(chan error, 1)
	go func() { workerErr <- worker.Run(ctx) }()
	return func() {
		cancel()
		select {
		case err := <-workerErr:
			if err != nil {
				fmt.Println("unexpected worker error:", err)
			}
		case <-time.After(testTimeout):
			fmt.Println("the worker did not stop within", testTimeout)
		}
	}
}

// receiveNext returns the next value from values. If ctx is done first, it prints the error and returns the zero value.
func receiveNext[T any](ctx context.Context, values <-chan T) (value T) {
	select {
	case value = <-values:
	case <-ctx.Done():
		fmt.Println("expected a value from the worker:", ctx.Err())
	}
	return value
}

// printStates prints the current state of each task on one line.
func printStates[Out any](ctx context.Context, label string, tasks ...*functions.Task[Out]) error {
	var states []functions.State
	for _, task := range tasks {
		status, err := task.Status(ctx)
		if err != nil {
			return err
		}
		states = append(states, status.State)
	}
	fmt.Println(label, states)
	return nil
}

// waitForAll blocks until all tasks have succeeded, and returns the first error.
func waitForAll[Out any](ctx context.Context, tasks ...*functions.Task[Out]) error {
	for _, task := range tasks {
		if _, err := task.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}
