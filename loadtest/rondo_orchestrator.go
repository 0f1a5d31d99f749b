package loadtest

import (
	"context"
	"errors"
	"strconv"

	"github.com/rondo/rondo/functions"
)

// splitInput is the input of the root task of the map workload.
type splitInput struct {
	Template Payload `json:"like"`
	Count    int     `json:"count"`
}

var (
	splitter = functions.DefineNoResult[splitInput]("loadtest-split")
	mapper   = functions.Define[Payload, int]("loadtest-map")
	reducer  = functions.DefineNoInput[int]("loadtest-reduce")
)

func registerMapHandlers(worker *functions.Worker, handle func(Payload)) {
	splitter.Handle(worker, func(ctx context.Context, input splitInput) (err error) {
		for input.Template.N = 0; input.Template.N < input.Count && err == nil; input.Template.N++ {
			err = mapper.Emit(ctx, input.Template)
		}
		return err
	})
	mapper.Handle(worker, func(_ context.Context, p Payload) (int, error) {
		handle(p)
		return 1, nil
	})
	reducer.Handle(worker, func(ctx context.Context) (count int, _ error) {
		for n, err := range mapper.Results(ctx) {
			if count += n; err != nil {
				return 0, err
			}
		}
		return count, nil
	})
}

func (r *rondoSystem) RunMapReduce(ctx context.Context, template Payload, count int) (reducedCount int, err error) {
	job := functions.MapReduce(
		splitter.Job("loadtest-"+strconv.Itoa(int(template.Run))).WithArgs(splitInput{template, count}),
		reducer,
	)
	if err := r.client.Declare(ctx, job); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, job.Delete(context.WithoutCancel(ctx), r.client, functions.Force())) }()
	batch, err := job.Trigger(ctx, r.client)
	if err != nil {
		return 0, err
	}
	results, err := batch.Wait(ctx)
	if err != nil {
		return 0, err
	}
	return results[0], nil
}

func (r *rondoSystem) RunChain(ctx context.Context, payloads []Payload) (err error) {
	steps := make([]functions.Step, len(payloads))
	for n, p := range payloads {
		if steps[n] = taskFunction.Step(strconv.Itoa(n)).FixedInput(p); n > 0 {
			steps[n] = steps[n].After(strconv.Itoa(n - 1))
		}
	}
	workflow := functions.DefineWorkflow[functions.Nothing]("loadtest-"+strconv.Itoa(int(payloads[0].Run)), steps)
	if err := r.client.Declare(ctx, workflow); err != nil {
		return err
	}
	defer func() {
		err = errors.Join(err, workflow.Delete(context.WithoutCancel(ctx), r.client, functions.Force()))
	}()
	run, err := workflow.Trigger(ctx, r.client, functions.Nothing{})
	if err == nil {
		_, err = run.Wait(ctx)
	}
	return err
}
