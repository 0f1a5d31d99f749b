package loadtest

import (
	"context"

	"github.com/rondo/rondo/functions"
)

var stepsFunction = functions.Define[Payload, int]("loadtest-steps")

func registerStepsHandler(worker *functions.Worker, handle func(Payload)) {
	stepsFunction.Handle(worker, func(ctx context.Context, payload Payload) (int, error) {
		return RunSteps(payload, handle, func(name string, body func() int) (int, error) {
			return functions.RunStep(ctx, name, func(context.Context) (int, error) { return body(), nil })
		})
	})
}

func (r *rondoSystem) CallSteps(ctx context.Context, payload Payload) (int, error) {
	task, err := stepsFunction.Submit(ctx, r.client, payload)
	if err != nil {
		return 0, err
	}
	return task.Wait(ctx)
}
