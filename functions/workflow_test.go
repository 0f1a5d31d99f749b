package functions_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestWorkflowRunCanBeResumedAndCancelled(t *testing.T) {
	t.Parallel()
	ctx, client := newTestContext(t), functionstest.Connect(t)
	var isFixed atomic.Bool
	blockedRunIDs := make(chan string, 1)
	startWorker(t, client, stringFunction, func(ctx context.Context, in string) (string, error) {
		info := functions.TaskInfo(ctx)
		if in == "block" {
			blockedRunIDs <- info.RunID
			<-ctx.Done()
		} else if info.Step == "last" && !isFixed.Load() {
			return "", functions.Permanent(errors.New("injected failure"))
		}
		return info.Workflow + ":" + in, ctx.Err()
	})
	shardedJob := stringFunction.Job("shards").WithShards("a", "b")
	workflow := functions.DefineWorkflow[string]("w", []functions.Step{
		stringFunction.Step("first"),
		shardedJob.Step("shards").After("first"),
		stringFunction.Step("last").After("shards").FixedInput("fixed"),
	})
	err := client.Declare(ctx, workflow)
	require.ErrorIs(t, err, functions.ErrInvalid, "a workflow whose job is not declared")
	require.ErrorContains(t, err, `step "shards"`)
	require.NoError(t, client.Declare(ctx, workflow, shardedJob))

	run := must.For(t).Get(workflow.Trigger(ctx, client, "context"))
	_, err = run.Wait(ctx)
	var runErr *functions.RunError
	require.ErrorAs(t, err, &runErr)
	assert.Equal(t, "step last failed: injected failure", runErr.Reason)

	isFixed.Store(true)
	require.NoError(t, run.Resume(ctx))
	status := must.For(t).Get(run.Wait(ctx))
	assert.Equal(t, "w:context", must.For(t).Get(status.StepResult[string]("first")))
	assert.Equal(t, []string{"w:a", "w:b"}, must.For(t).Get(status.StepResult[[]string]("shards")))
	assert.Equal(t, "w:fixed", must.For(t).Get(status.StepResult[string]("last")))

	run = must.For(t).Get(workflow.Trigger(ctx, client, "block"))
	require.NoError(t, workflow.Run(client, requireReceive(t, blockedRunIDs, "the first step to start")).Cancel(ctx))
	status, err = run.Wait(ctx)
	require.ErrorAs(t, err, &runErr)
	assert.Equal(t, functions.BatchCancelled, status.State)
	assert.Equal(t, "cancelled", status.Steps["first"].State)

	err = client.Declare(ctx, functions.DefineWorkflow[int]("w", nil, functions.Shards(2)))
	assert.ErrorIs(t, err, functions.ErrInvalid, "a workflow with a task option")
}

func TestRunIsSignalledAndResumedWithCurrentDefinition(t *testing.T) {
	t.Parallel()
	ctx, client := newTestContext(t), startNodeWithWorker(t, stringFunction, echoInput[string])
	declareWorkflow := func(input string) *functions.Workflow[string] {
		workflow := functions.DefineWorkflow[string]("w", []functions.Step{
			functions.SleepUntilStep("start", "run.scheduledAt"),
			functions.SignalStep("wait", "go").After("start"),
			stringFunction.Step("last").After("wait").Input(input),
			stringFunction.Step("late").IfTimedOut("wait").IfFailed("start"),
			stringFunction.Step("run-late").IfRunTimesOut(),
		})
		require.NoError(t, client.Declare(ctx, workflow))
		return workflow
	}
	run := must.For(t).Get(declareWorkflow("steps.wait.result.typo").Trigger(ctx, client, "context"))
	require.ErrorIs(t, run.Signal(ctx, "og", "x"), functions.ErrInvalid)
	require.ErrorIs(t, functions.DefineWorkflow[int]("other", nil).Run(client, run.ID).Signal(ctx, "go", "x"), functions.ErrNotFound)
	require.NoError(t, run.Signal(ctx, "go", "payload", functions.DedupID("d")))
	_, err := run.Wait(ctx)
	require.ErrorContains(t, err, "step last failed")
	require.NoError(t, run.Signal(ctx, "go", "payload", functions.DedupID("d")))
	require.ErrorIs(t, run.Signal(ctx, "go", "payload"), functions.ErrConflict)

	declareWorkflow("steps.wait.result")
	resumed := must.For(t).Get(run.ResumeWith(ctx, functions.ResumeOptions{UseCurrentDefinition: true}))
	assert.Equal(t, functions.ResumeResult{Definition: "current", Changed: []string{"last"}}, resumed)
	status := must.For(t).Get(run.Wait(ctx))
	assert.Equal(t, "payload", must.For(t).Get(status.StepResult[string]("last")))
	assert.Equal(t, "skipped", status.Steps["late"].State)
}
