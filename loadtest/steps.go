package loadtest

import (
	"context"
	"fmt"
	"time"
)

// StepsWorkload is the name of the workload that requires a [StepCaller].
const StepsWorkload = "steps"

var stepNames = [...]string{"first", "second", "third"}

// StepCaller is a [System] whose handlers have durable steps. In [StepsWorkload], its handler is [RunSteps].
type StepCaller interface {
	// CallSteps submits one task and returns its result, after the result is on disk.
	CallSteps(ctx context.Context, payload Payload) (int, error)
}

// RunSteps is the handler of [StepsWorkload] on every system. It runs three steps in sequence, each of which adds 1 to
// the result of the previous one, and returns the last result. The last step also calls handle. runStep must call body
// as a durable step, and return its result after that result is on disk.
func RunSteps(
	payload Payload, handle func(Payload), runStep func(name string, body func() int) (int, error),
) (stepCount int, err error) {
	for i, name := range stepNames {
		stepCount, err = runStep(name, func() int {
			if i == len(stepNames)-1 {
				handle(payload)
			}
			return stepCount + 1
		})
		if err != nil {
			return 0, err
		}
	}
	return stepCount, nil
}

func runStepsWorkload(ctx context.Context, r *runState) error {
	caller, ok := r.system.(StepCaller)
	if !ok {
		return newUnsupportedError("steps")
	}
	latencies := make([]time.Duration, r.Tasks)
	err := r.submitIndividually(ctx, func(p Payload) error {
		stepCount, err := caller.CallSteps(ctx, p)
		latencies[p.N] = time.Since(time.Unix(0, r.expectedAt[p.N]))
		if err == nil && stepCount != len(stepNames) {
			return fmt.Errorf("the result of task %d is %d, expected %d", p.N, stepCount, len(stepNames))
		}
		return err
	})
	if err == nil {
		r.reportedLatencies = latencies
	}
	return err
}
