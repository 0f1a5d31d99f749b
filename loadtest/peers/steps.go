package main

import (
	"context"
	"errors"
	"time"

	"github.com/rondo/rondo/loadtest"
)

// warmUpTaskCount is the number of unmeasured tasks before a run of the steps workload. They open the connections of
// every pool, and wait for Restate to elect its partition leaders and for its SDK to compile its WebAssembly module.
const warmUpTaskCount = 500

// withWarmUp returns a starter that also runs the warm-up tasks if the workload is steps.
func withWarmUp(start loadtest.Starter) loadtest.Starter {
	return func(ctx context.Context, config loadtest.Config, handle func(loadtest.Payload)) (loadtest.System, error) {
		system, err := start(ctx, config, handle)
		caller, hasSteps := system.(loadtest.StepCaller)
		if err != nil || !hasSteps || config.Workload != loadtest.StepsWorkload {
			return system, err
		}
		callSteps := func(ctx context.Context, _, _ int) error {
			_, err := caller.CallSteps(ctx, loadtest.Payload{}) // handle ignores a payload without the run id
			return err
		}
		if err := loadtest.SubmitConcurrently(ctx, config.Submitters, warmUpTaskCount, 1, callSteps); err != nil {
			return nil, errors.Join(err, system.Close(context.WithoutCancel(ctx)))
		}
		return system, nil
	}
}

// stepsOnlySystem provides the methods of [loadtest.System] that are the same for all systems that run only the steps
// workload.
type stepsOnlySystem struct{}

func (stepsOnlySystem) Submit(context.Context, loadtest.Payload, string) error {
	return errors.ErrUnsupported
}

func (stepsOnlySystem) SubmitMany(context.Context, []loadtest.Payload, func(loadtest.Payload) time.Time) error {
	return errors.ErrUnsupported
}

// AreCompletionsStored returns true, because CallSteps returns only after the result is stored.
func (stepsOnlySystem) AreCompletionsStored(context.Context) (bool, error) { return true, nil }
