package chaos

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/wallclock"
)

const workerSlots = 16

// runWorker runs a worker for the chaos run in directory until ctx is done. It calls onJoined after the worker has
// joined a node.
func runWorker(ctx context.Context, directory string, onJoined func(), options ...functions.ClientOption) error {
	client, err := functions.Connect(ctx, options...)
	if err != nil {
		return err
	}
	defer client.Close()
	j, err := createJournal(directory)
	if err != nil {
		return err
	}
	defer j.file.Close()
	h, worker := handler{j, directory}, functions.NewWorker(client, functions.Concurrency(workerSlots))
	for _, f := range []*function{
		plainFunction, slowFunction, keyedFunction, limitedFunction, orderedFunction, jobFunction, stepFunction,
		streamedFunction, invokedFunction,
	} {
		f.Handle(worker, h.handleTask)
	}
	durableFunction.Handle(worker, h.handleDurableTask)
	defineScene(h.handleTask).Handle(worker)
	callbackFunction.Handle(worker, func(ctx context.Context, _ functions.Ended[input]) (output, error) {
		return h.handleTask(ctx, input{})
	})
	batchedFunction.Handle(worker, func(ctx context.Context, _ []input) (output, error) {
		return h.handleTask(ctx, input{})
	})
	go func() {
		select {
		case <-worker.Joined():
			onJoined()
		case <-ctx.Done():
		}
	}()
	return worker.Run(ctx)
}

type handler struct {
	journal   journal
	directory string
}

func (h handler) handleTask(ctx context.Context, in input) (output, error) {
	info := functions.TaskInfo(ctx)
	id, err := model.ParseTaskID(info.TaskID)
	if err != nil {
		return output{}, err
	}
	return h.runAttempt(ctx, info.Function, id, info.Attempt, in)
}

// runAttempt ignores cancellation of ctx while it sleeps, so that superseded attempts also report results.
func (h handler) runAttempt(
	ctx context.Context, function string, id model.TaskID, attemptNumber int, in input,
) (output, error) {
	out := output{Nonce: in.Nonce, Attempt: attemptNumber, StartedAt: wallclock.Now()}
	err := h.journal.appendEntry(journalEntry{Task: id, Start: &handlerStart{attemptNumber, out.StartedAt}})
	time.Sleep(in.Sleep)
	if err == nil && in.BarrierSize > 0 {
		err = waitAtBarrier(ctx, filepath.Join(h.directory, "barrier-"+function), in)
	}
	if attemptNumber <= in.FailedAttempts {
		err = errors.New("intentional failure requested by the input")
	}
	out.EndedAt = wallclock.Now()
	return out, err
}

// waitAtBarrier blocks until in.BarrierSize tasks have arrived. It counts arrivals as entries of barrierDirectory,
// because the tasks run in different processes.
func waitAtBarrier(ctx context.Context, barrierDirectory string, in input) error {
	if err := os.MkdirAll(filepath.Join(barrierDirectory, strconv.Itoa(in.Serial)), 0o700); err != nil {
		return err
	}
	for sleepContext(ctx, 20*time.Millisecond) {
		if arrivals, err := os.ReadDir(barrierDirectory); err != nil || len(arrivals) >= in.BarrierSize {
			return err
		}
	}
	return ctx.Err()
}
