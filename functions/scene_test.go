package functions_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/retry"
)

var errTransient = errors.New("transient failure")

// errorInjector returns the error of a test scene's handler for each call. callNumber starts at 1.
type errorInjector func(ctx context.Context, callNumber int32) error

// defineTestScene returns a scene without backoff whose handler returns the errors of inject, and its call counter.
func defineTestScene(name string, inject errorInjector, options ...functions.SceneOption) (*functions.Scene[int, int32], *atomic.Int32) {
	callCount := new(atomic.Int32)
	options = append([]functions.SceneOption{functions.LocalBackoff(retry.Fixed(0)), noBackoff}, options...)
	return functions.DefineScene(name, func(ctx context.Context, _ int) (int32, error) {
		callNumber := callCount.Add(1)
		return callNumber, inject(ctx, callNumber)
	}, options...), callCount
}

// failBeforeCall returns errTransient for every call before the one with the number firstSuccess.
func failBeforeCall(firstSuccess int32) errorInjector {
	return func(_ context.Context, callNumber int32) error {
		if callNumber < firstSuccess {
			return errTransient
		}
		return nil
	}
}

func failEveryCall(err error) errorInjector {
	return func(context.Context, int32) error { return err }
}

func TestSceneCallOutcomeDependsOnErrorAndOptions(t *testing.T) {
	t.Parallel()
	const succeeded, reported, failed = "succeeded", "reported", "failed permanently"
	type options = []functions.SceneOption
	client := functionstest.Connect(t)
	pathErr := &fs.PathError{Err: fs.ErrNotExist}
	for i, testCase := range []struct {
		name              string
		inject            errorInjector
		options           options
		expectedOutcome   string
		expectedCallCount int32
	}{
		{"last local attempt succeeds", failBeforeCall(3), nil, succeeded, 3},
		{"local attempts exhausted", failBeforeCall(4), nil, reported, 3},
		{"Remote", failBeforeCall(2), options{functions.Remote}, reported, 1},
		{"Local", failBeforeCall(9), options{functions.Local, functions.LocalAttempts(5, 0)}, failed, 5},
		{"backoff exceeds budget", failBeforeCall(9), options{functions.LocalBackoff(retry.Fixed(time.Hour))}, reported, 1},
		{"RetryAfter exceeds budget", failEveryCall(functions.RetryAfter(time.Hour, errTransient)), nil, reported, 1},
		{"Permanent", failEveryCall(functions.Permanent(errTransient)), nil, failed, 1},
		{"RetryOn does not match", failEveryCall(pathErr), options{functions.RetryOn(retry.Is(errTransient))}, failed, 1},
		{"RetryOn matches", failEveryCall(pathErr), options{functions.RetryOn(retry.Is(errTransient), retry.As[*fs.PathError]())}, reported, 3},
		{"NeverRetryOn overrides RetryOn", failEveryCall(pathErr), options{functions.RetryOn(retry.As[*fs.PathError]()), functions.NeverRetryOn(retry.Is(fs.ErrNotExist))}, failed, 1},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			scene, callCount := defineTestScene(fmt.Sprint("scene", i), testCase.inject, testCase.options...)
			_, err := scene.Call(newTestContext(t), client, 0)
			actualOutcome := succeeded
			if err != nil {
				actualOutcome = failed
				assert.ErrorIs(t, err, testCase.inject(t.Context(), 0), "the error must wrap the handler's error")
			}
			if handedOver, ok := errors.AsType[*functions.HandedOver](err); ok {
				actualOutcome = reported
				assert.ErrorIs(t, err, functions.ErrHandedOver)
				assert.Equal(t, handedOver.Err.Error(), getStatus(t, scene.Task(client, handedOver.TaskID)).Error)
			}
			assert.Equal(t, testCase.expectedOutcome, actualOutcome, "error: %v", err)
			assert.Equal(t, testCase.expectedCallCount, callCount.Load())
		})
	}
}

func TestSceneCallReturnsErrNotHandedOverIfReportFails(t *testing.T) {
	t.Parallel()
	closedClient := functionstest.Connect(t)
	closedClient.Close()
	scene, _ := defineTestScene("s", failEveryCall(errTransient))
	for _, client := range []*functions.Client{nil, closedClient} {
		_, err := scene.Call(newTestContext(t), client, 0)
		assert.ErrorIs(t, err, functions.ErrNotHandedOver)
		assert.ErrorIs(t, err, errTransient)
		assert.NotErrorIs(t, err, functions.ErrHandedOver)
		assert.Equal(t, client != nil, errors.Is(err, functions.ErrUnavailable), "whether %q matches ErrUnavailable", err)
	}
}

func TestSceneCallReportsFailureAfterContextIsCancelled(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	scene, _ := defineTestScene("s", func(ctx context.Context, _ int32) error {
		cancel()
		return ctx.Err()
	})
	_, err := scene.Call(ctx, functionstest.Connect(t), 0)
	assert.ErrorIs(t, err, functions.ErrHandedOver)
}

func TestSceneCallReportsFailureWhenBudgetExpires(t *testing.T) {
	t.Parallel()
	scene, _ := defineTestScene("s", func(ctx context.Context, _ int32) error {
		select {
		case <-ctx.Done():
		case <-time.After(testTimeout):
			t.Error("expected the budget to cancel the handler's context")
		}
		return ctx.Err()
	}, functions.RetryOn(retry.Is(errTransient)), functions.LocalAttempts(5, time.Millisecond))
	_, err := scene.Call(t.Context(), functionstest.Connect(t), 0)
	assert.ErrorIs(t, err, functions.ErrHandedOver)
}

func TestDeadSceneTaskNotifiesCallbackAndDurableSubscription(t *testing.T) {
	t.Parallel()
	client, notifications := functionstest.Connect(t), make(chan functions.Ended[int], 2)
	recordNotification := func(ctx context.Context, ended functions.Ended[int]) error {
		notifications <- ended
		return ctx.Err()
	}
	callback := functions.DefineCallback[int]("ended")
	subscription := functions.DefineSubscription[int]("audit", []string{"retry.s.dead"})
	startSubscriber := func() (stop func()) {
		worker := functions.NewWorker(client)
		subscription.Handle(worker, recordNotification)
		return functionstest.Run(t, worker)
	}
	// Register the subscription, then leave it without a worker while the event occurs.
	stopSubscriber := startSubscriber()
	stopSubscriber()

	scene, _ := defineTestScene("s", func(_ context.Context, callNumber int32) error {
		if callNumber < 6 {
			return errTransient
		}
		return fs.ErrClosed
	},
		functions.Callback(callback.Name()), functions.BizNoFrom("args"), functions.IdempotentIDFrom(`"order-" + string(args)`),
		functions.NeverRetryOn(retry.Is(fs.ErrClosed)))
	const orderID = 9007199254740993123
	_, err := scene.Call(t.Context(), client, orderID)
	require.ErrorIs(t, err, functions.ErrHandedOver)
	worker := functions.NewWorker(client)
	scene.Handle(worker)
	callback.Handle(worker, recordNotification)
	functionstest.Run(t, worker)

	ended := requireReceive(t, notifications, "the callback")
	assert.Equal(t, functions.Dead, ended.Outcome)
	assert.Equal(t, orderID, ended.Args)
	assert.Equal(t, fmt.Sprint(orderID), ended.BizNo)
	assert.Equal(t, fmt.Sprint("order-", orderID), ended.IdempotentID)
	assert.Equal(t, 3, ended.Attempts)
	assert.Equal(t, fs.ErrClosed.Error(), ended.Error)

	startSubscriber()
	assert.Equal(t, ended.TaskID, requireReceive(t, notifications, "the subscription's event").TaskID)
}

func TestSceneReportSucceedsWhenExpressionFails(t *testing.T) {
	t.Parallel()
	client := functionstest.Connect(t)
	for name, testCase := range map[string]struct {
		option          functions.SceneOption
		expectedWarning string
	}{
		"bizNo":        {functions.BizNoFrom("args.order"), "the bizNo expression"},
		"idempotentId": {functions.IdempotentIDFrom("args.order"), "the idempotentId expression"},
		"syntaxError":  {functions.BizNoFrom("args."), ""},
	} {
		t.Run(name, func(t *testing.T) {
			scene, _ := defineTestScene(name, nil, testCase.option)
			tasks := must.For(t).Get(scene.ReportMany(t.Context(), client, []int{1, 2, 1}))
			assert.Contains(t, tasks[0].Warning, testCase.expectedWarning)
			assert.False(t, tasks[1].Duplicate)
			assert.True(t, tasks[2].Duplicate)
		})
	}
}

func TestNestedSceneRetriesOnlyIfIndependent(t *testing.T) {
	for expectedCallCount, options := range map[int32][]functions.SceneOption{
		3: {functions.Local},
		9: {functions.Local, functions.Independent()},
	} {
		inner, callCount := defineTestScene("inner", failEveryCall(errTransient), options...)
		outer, _ := defineTestScene("outer", func(ctx context.Context, _ int32) error {
			_, err := inner.Call(ctx, nil, 0)
			return err
		}, functions.Local)
		_, err := outer.Call(t.Context(), nil, 0)
		assert.ErrorIs(t, err, errTransient)
		assert.Equal(t, expectedCallCount, callCount.Load())
	}
}

func TestScenesChainedOverHTTPDoNotMultiplyAttempts(t *testing.T) {
	t.Parallel()
	client, transport := functionstest.Connect(t), new(http.Transport)
	defer transport.CloseIdleConnections()
	// startService starts an HTTP server that calls scene, and returns a function that sends one request to it.
	startService := func(scene *functions.Scene[int, int32]) errorInjector {
		server := httptest.NewServer(retry.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, err := scene.Call(r.Context(), client, 0); err != nil {
				w.WriteHeader(http.StatusBadGateway)
			}
		})))
		t.Cleanup(server.Close)
		return func(ctx context.Context, _ int32) error {
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, server.URL, nil)
			if !assert.NoError(t, err) {
				return err
			}
			response, err := (&http.Client{Transport: retry.Transport(transport)}).Do(request)
			if err == nil {
				err = errors.Join(response.Body.Close(), errors.New(response.Status))
			}
			return err
		}
	}
	third, thirdCallCount := defineTestScene("third", func(ctx context.Context, _ int32) error {
		deadline, _ := ctx.Deadline()
		now := time.Now()
		assert.WithinRange(t, deadline, now.Add(30*time.Minute), now.Add(time.Hour), "the deadline of the first scene")
		return errTransient
	})
	second, _ := defineTestScene("second", startService(third))
	first, _ := defineTestScene("first", startService(second),
		functions.LocalAttempts(3, time.Hour), functions.MaxAttempts(2), functions.Timeout(time.Hour))
	worker := functions.NewWorker(client)
	first.Handle(worker)
	functionstest.Run(t, worker)

	_, err := first.Call(t.Context(), client, 0)
	var handedOver *functions.HandedOver
	require.ErrorAs(t, err, &handedOver)
	waitForTaskError(t, first.Task(client, handedOver.TaskID), functions.Dead)
	assert.EqualValues(t, 3+2, thirdCallCount.Load(), "3 local and 2 remote attempts of the first scene")
	assert.Equal(t, "1", handedOver.TaskID, "the inner scenes must create no task")
}

func TestSceneSettingsFromReporterAndWorkerAreMerged(t *testing.T) {
	t.Parallel()
	client, bizNos := functionstest.Connect(t), make(chan string, 1)
	reporterScene, _ := defineTestScene("s", nil, functions.BizNoFrom("args"))
	workerScene, _ := defineTestScene("s", failEveryCall(nil), functions.Callback("ended"))
	for range 2 { // the second worker registers the scene after the reporter has declared it
		worker := functions.NewWorker(client)
		workerScene.Handle(worker)
		functions.DefineCallback[int]("ended").Handle(worker, func(_ context.Context, ended functions.Ended[int]) error {
			bizNos <- ended.BizNo
			return nil
		})
		stop := functionstest.Run(t, worker)
		must.For(t).Get(reporterScene.Report(t.Context(), client, 7))
		assert.Equal(t, "7", requireReceive(t, bizNos, "the callback"))
		stop()
	}
}
