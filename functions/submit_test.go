package functions_test

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestPayloadPreservesLargeNumbersAndMarkup(t *testing.T) {
	t.Parallel()
	const document = `{"id":9007199254740993,"text":"<a href='x'>&</a>","tiny":1e-400}`
	client := startNodeWithWorker(t, functions.Define[map[string]any, map[string]any]("f"), echoInput)
	result := submitAndWait(t, client, functions.Define[json.RawMessage, json.RawMessage]("f"), json.RawMessage(document))
	assert.Equal(t, document, string(result))
}

type callRecorder struct{ inputs chan string }

func (r *callRecorder) recordInput(_ context.Context, input string) error {
	r.inputs <- input
	return nil
}

func TestHandlersWithoutInputOrResult(t *testing.T) {
	t.Parallel()
	client, recorder := functionstest.Connect(t), &callRecorder{make(chan string, 2)}
	noResult, noInput, bare := functions.DefineNoResult[string]("a"), functions.DefineNoInput[int]("b"), functions.DefineBare("c")
	worker := functions.NewWorker(client)
	noResult.Handle(worker, recorder.recordInput)
	noInput.Handle(worker, func(context.Context) (int, error) { return 7, nil })
	bare.Handle(worker, func(ctx context.Context) error { return recorder.recordInput(ctx, "bare") })
	functionstest.Run(t, worker)

	waitForResult(t, must.For(t).Get(noResult.Submit(t.Context(), client, "method")))
	assert.Equal(t, "method", requireReceive(t, recorder.inputs, "the call of the NoResult handler"))
	waitForResult(t, must.For(t).Get(bare.Submit(t.Context(), client)))
	assert.Equal(t, "bare", requireReceive(t, recorder.inputs, "the call of the Bare handler"))
	assert.Equal(t, 7, waitForResult(t, must.For(t).Get(noInput.Submit(t.Context(), client))))
}

func TestSubmitManyRejectsOnlyInvalidInputs(t *testing.T) {
	t.Parallel()
	type input struct {
		Text   string
		Number float64
	}
	function := functions.Define[input, input]("f")
	client := startNodeWithWorker(t, function, echoInput)
	inputs := make([]input, 12_000)
	for i := range inputs {
		inputs[i].Number = float64(i)
	}
	const oversizedIndex, unencodableIndex = 1, 7000
	inputs[oversizedIndex].Text, inputs[unencodableIndex].Number = strings.Repeat("x", 256<<10), math.NaN()

	tasks, err := function.SubmitMany(t.Context(), client, inputs)
	var submitErr *functions.SubmitError
	require.ErrorAs(t, err, &submitErr)
	require.Len(t, submitErr.Failed, 2)
	require.ErrorIs(t, submitErr.Failed[oversizedIndex], functions.ErrTooLarge)
	require.ErrorIs(t, submitErr.Failed[unencodableIndex], functions.ErrInvalid)
	assert.Nil(t, tasks[oversizedIndex])
	assert.Nil(t, tasks[unencodableIndex])
	for _, i := range []int{0, 2, 5000, 5001, 6999, 7001, 11_999} {
		assert.Equal(t, inputs[i], waitForResult(t, tasks[i]))
	}
}

func TestSubmitRejectsInvalidNameAndOptions(t *testing.T) {
	t.Parallel()
	client := functionstest.Connect(t)
	for expectedMessage, options := range map[string][]functions.SubmitOption{
		"keep one":                 {functions.Delay(time.Second), functions.RunAt(time.Now())},
		"expire before":            {functions.Delay(time.Minute), functions.ExpiresIn(time.Second)},
		"requires an idempotentId": {functions.DedupFor(time.Second)},
		"over the limit of 255":    {functions.IdempotentID(strings.Repeat("k", 256))},
		"UTF-8":                    {functions.IdempotentID("\xff")},
	} {
		_, err := functions.DefineBare("f").Submit(t.Context(), client, options...)
		assert.ErrorContains(t, err, expectedMessage)
	}
	_, err := functions.DefineBare("a..b").Submit(t.Context(), client)
	assert.ErrorIs(t, err, functions.ErrInvalid, "a name with consecutive dots")
	_, err = functions.DefineNoResult[int]("f").SubmitMany(t.Context(), client, []int{1, 2}, functions.IdempotentID("k"))
	assert.ErrorIs(t, err, functions.ErrInvalid, "one IdempotentID for multiple inputs")
}

func TestConcurrentSubmitsOfOneKeyCreateOneTask(t *testing.T) {
	t.Parallel()
	client, function := functionstest.Connect(t), functions.DefineNoResult[int]("f")
	var submitters sync.WaitGroup
	tasksBySubmitter, errs := make([][]*functions.Task[functions.Nothing], 16), make([]error, 16)
	for i := range tasksBySubmitter {
		submitters.Go(func() {
			tasksBySubmitter[i], errs[i] = function.SubmitEach(t.Context(), client, []int{0, 1, 2}, func(key int) []functions.SubmitOption {
				return []functions.SubmitOption{functions.IdempotentID(strconv.Itoa(key))}
			})
		})
	}
	submitters.Wait() // limited by the client's request timeout
	require.NoError(t, errors.Join(errs...))

	createdCount := 0
	for _, tasks := range tasksBySubmitter {
		for key, task := range tasks {
			assert.Equal(t, tasksBySubmitter[0][key].ID, task.ID, "task of key %d", key)
			if !task.Duplicate {
				createdCount++
			}
		}
	}
	assert.Equal(t, 3, createdCount, "submits that are not marked as duplicates")
}

func TestSubmitWarnsAndQueuesTaskIfFunctionHasNoWorker(t *testing.T) {
	t.Parallel()
	client := startNodeWithWorker(t, functions.Define[int, int]("send-invoice"), echoInput)
	misspelled := functions.Define[int, int]("send-invoce")
	task := must.For(t).Get(misspelled.Submit(t.Context(), client, 3))
	assert.Contains(t, task.Warning, `nearest known name is "send-invoice"`)
	assert.Equal(t, functions.Ready, getStatus(t, task).State)

	startWorker(t, client, misspelled, echoInput)
	assert.Equal(t, 3, waitForResult(t, task))
	assert.Empty(t, must.For(t).Get(misspelled.Submit(t.Context(), client, 4)).Warning)
}

func TestTaskHandleRequiresMatchingIDAndFunction(t *testing.T) {
	t.Parallel()
	ctx, function := newTestContext(t), functions.Define[string, string]("f")
	client := startNodeWithWorker(t, function, echoInput)
	taskID := must.For(t).Get(function.Submit(ctx, client, "hello", functions.Delay(time.Hour))).ID

	err := functions.DefineBare("other").Task(client, taskID).Cancel(ctx)
	require.ErrorIs(t, err, functions.ErrNotFound, "a handle of another function")
	_, err = function.Task(client, "999").Wait(ctx)
	require.ErrorIs(t, err, functions.ErrNotFound, "an unknown ID")

	task := function.Task(client, taskID)
	require.NoError(t, task.Cancel(ctx))
	waitForTaskError(t, task, functions.Cancelled)
	require.NoError(t, task.Retry(ctx))
	assert.Equal(t, "hello", waitForResult(t, task))
}

func TestRunAtSetsScheduledTimeAndPreventsEarlyStart(t *testing.T) {
	t.Parallel()
	type taskTimes struct{ ScheduledAt, StartedAt time.Time }
	function := functions.Define[int, taskTimes]("f")
	client := startNodeWithWorker(t, function, func(ctx context.Context, _ int) (taskTimes, error) {
		return taskTimes{functions.TaskInfo(ctx).ScheduledAt, time.Now()}, nil
	})
	dueAt := time.Now().Add(300 * time.Millisecond).Truncate(time.Microsecond)
	actual := submitAndWait(t, client, function, 0, functions.RunAt(dueAt))
	assert.WithinDuration(t, dueAt, actual.ScheduledAt, 0)
	assert.False(t, actual.StartedAt.Before(dueAt), "the task started at %v, before %v", actual.StartedAt, dueAt)
}

func TestExpiresInExpiresUnstartedTask(t *testing.T) {
	t.Parallel()
	task, err := functions.DefineBare("f").Submit(t.Context(), functionstest.Connect(t), functions.ExpiresIn(50*time.Millisecond))
	require.NoError(t, err)
	waitForTaskError(t, task, functions.Expired)
}
