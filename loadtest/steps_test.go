package loadtest_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/loadtest"
)

// fakeStepCaller is a StepCaller that runs each step with runStep.
type fakeStepCaller struct {
	fakeSystem
	runStep func(name string, body func() int) (int, error)
}

func (f *fakeStepCaller) CallSteps(_ context.Context, payload loadtest.Payload) (int, error) {
	return loadtest.RunSteps(payload, f.handle, f.runStep)
}

func runStepsWorkload(t *testing.T, runStep func(name string, body func() int) (int, error)) (loadtest.Result, error) {
	start := func(_ context.Context, _ loadtest.Config, handle func(loadtest.Payload)) (loadtest.System, error) {
		return &fakeStepCaller{handle: handle, runStep: runStep}, nil
	}
	return loadtest.Run(t.Context(), start, loadtest.Config{Workload: "steps", Tasks: 100, Submitters: 3})
}

func TestStepsWorkloadMeasuresLatencyToResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		result, err := runStepsWorkload(t, func(_ string, body func() int) (int, error) {
			defer time.Sleep(2 * time.Millisecond) // the time to store the step's result
			return body(), nil
		})
		require.NoError(t, err)
		assert.InDelta(t, 6, result.P50, 0)
		assert.InDelta(t, 6, result.Max, 0)
	})
}

func TestStepsWorkloadRejectsSkippedStep(t *testing.T) {
	_, err := runStepsWorkload(t, func(name string, body func() int) (int, error) {
		if name == "first" {
			return 0, nil
		}
		return body(), nil
	})
	assert.ErrorContains(t, err, "is 2, expected 3")
}
