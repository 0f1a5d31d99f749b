package functions_test

import (
	"context"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/functions/functionstest"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

// startVersion starts a worker that decodes payloads as In, and returns its version as the result of each task.
// Every 16th task is durable and sleeps between two steps.
func startVersion[In any](d *deployment, version string, timeout time.Duration) (stop func()) {
	worker := functions.NewWorker(d.connectClient(functions.Version(version)))
	function := functions.Define[In, string]("charge", functions.MaxAttempts(1), functions.Timeout(timeout))
	function.Handle(worker, func(ctx context.Context, _ In) (string, error) {
		if must.For(d.t).Get(model.ParseTaskID(functions.TaskInfo(ctx).TaskID))%16 != 0 {
			return version, nil
		}
		first, err := functions.RunStep(ctx, "first", func(context.Context) (string, error) { return version, nil })
		if err == nil {
			err = functions.Sleep(ctx, "pause", 100*time.Millisecond)
		}
		if err == nil && first != version {
			d.t.Errorf("a durable task has moved from %s to %s", first, version)
		}
		return version, err
	})
	return functionstest.Run(d.t, worker)
}

// applyRollout changes the state of the version v2.
func (d *deployment) applyRollout(action model.RolloutAction, percent *int) {
	rollout := model.Rollout{Action: action, Version: "v2", Percent: percent, Functions: []string{"charge"}}
	must.For(d.t).Get(api.NewVersionClient(d.admin).ApplyRollout(d.t.Context(), rollout))
}

func (d *deployment) getVersion(name string) api.FunctionVersion {
	page := must.For(d.t).Get(api.NewVersionClient(d.admin).ListVersions(d.t.Context(), "charge"))
	return page.Items[slices.IndexFunc(page.Items, func(v api.FunctionVersion) bool { return v.Version == name })]
}

func (d *deployment) waitUntil(expected string, condition func() bool) {
	d.t.Helper()
	require.Eventually(d.t, condition, testTimeout, 5*time.Millisecond, expected)
}

// waitForAttempts returns once the version has ended 200 more attempts.
func (d *deployment) waitForAttempts(version string) {
	d.t.Helper()
	initialCount := d.getVersion(version).Attempts
	d.waitUntil("attempts of "+version, func() bool { return d.getVersion(version).Attempts >= initialCount+200 })
}

func (d *deployment) getTimeout() time.Duration {
	page := must.For(d.t).Get(d.admin.ListResources[api.Function](d.t.Context(), "function"))
	return time.Duration(*page.Items[0].Settings.Timeout)
}

// startLoad calls "charge" with payload from several goroutines. stop returns once each call has succeeded.
func startLoad[In any](d *deployment, payload In) (stop func()) {
	client, function := d.connectClient(), functions.Define[In, string]("charge")
	var isStopped atomic.Bool
	var callers sync.WaitGroup
	for range 16 {
		callers.Go(func() {
			for !isStopped.Load() {
				task, err := function.Submit(d.t.Context(), client, payload)
				if err == nil {
					_, err = task.Wait(d.t.Context())
				}
				if d.t.Context().Err() != nil || !assert.NoError(d.t, err) {
					return
				}
			}
		})
	}
	stop = func() {
		isStopped.Store(true)
		callers.Wait()
	}
	d.t.Cleanup(stop)
	return stop
}

func TestDeployAndRollbackUnderLoadLeaveNoDeadTask(t *testing.T) {
	t.Parallel()
	type oldOrder struct{ Amount int }
	type newOrder struct{ Amount float64 }
	d := newDeployment(t)
	stopV1 := startVersion[oldOrder](d, "v1", time.Minute)
	stopOldLoad := startLoad(d, oldOrder{Amount: 2})
	d.waitForAttempts("v1")

	stopV2 := startVersion[newOrder](d, "v2", time.Hour)
	stopNewLoad := startLoad(d, newOrder{Amount: 2.5})
	d.waitUntil("an undecodable task", func() bool { return d.getVersion("v1").Undecodable > 20 })
	d.applyRollout(model.RolloutCanary, new(20))
	d.waitForAttempts("v2")
	d.applyRollout(model.RolloutPromote, nil)
	d.waitUntil("v1 to be unneeded", func() bool { return !d.getVersion("v1").Needed })
	stopV1()
	d.waitForAttempts("v2")

	startVersion[oldOrder](d, "v1", time.Minute)
	require.Equal(t, time.Hour, d.getTimeout())
	d.applyRollout(model.RolloutRollback, nil)
	require.Equal(t, time.Minute, d.getTimeout())
	d.waitForAttempts("v1")
	stopNewLoad()
	d.waitUntil("v2 to be unneeded", func() bool { return !d.getVersion("v2").Needed })
	stopV2()
	d.waitForAttempts("v1")
	stopOldLoad()

	require.Zero(t, must.For(t).Get(d.admin.GetStatus(t.Context())).Dead)
	require.Zero(t, d.getVersion("v1").Failures+d.getVersion("v2").Failures)
}

func TestRestartOfOlderProgramKeepsNewerJob(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	declareJob := func(version string, interval time.Duration) {
		job := functions.Define[int, string]("charge").Job("nightly", functions.Every(interval))
		require.NoError(t, d.connectClient(functions.Version(version)).Declare(t.Context(), job))
	}
	getInterval := func() time.Duration {
		return time.Duration(*must.For(t).Get(d.admin.GetJob(t.Context(), "nightly")).Definition.Every)
	}
	for version, interval := range []time.Duration{time.Hour, 2 * time.Hour} {
		startVersion[int](d, []string{"v1", "v2"}[version], time.Minute)
		declareJob([]string{"v1", "v2"}[version], interval)
	}
	declareJob("v1", time.Hour)
	require.Equal(t, 2*time.Hour, getInterval())
	d.applyRollout(model.RolloutRollback, nil)
	require.Equal(t, time.Hour, getInterval())
}

func TestVersionDefaultsToEnvironmentAndThenBuild(t *testing.T) {
	d := newDeployment(t)
	joinAndGetVersion := func() string {
		worker := functions.NewWorker(d.connectClient())
		functions.Define[int, int]("charge").Handle(worker, echoInput)
		defer functionstest.Run(t, worker)()
		workers := must.For(t).Get(d.admin.ListResources[api.Worker](t.Context(), "worker")).Items
		return workers[slices.IndexFunc(workers, func(w api.Worker) bool { return w.ID == worker.ID() })].Version
	}
	t.Setenv(model.VersionVariable, "")
	require.Regexp(t, `^build-[0-9a-f]{8}$`, joinAndGetVersion())
	t.Setenv(model.VersionVariable, "2027.01\n")
	require.Equal(t, "2027.01", joinAndGetVersion())
	_, err := d.node.Client(t.Context(), functions.Version("two words"))
	require.ErrorIs(t, err, functions.ErrInvalid)
}

func TestCommittedVersionIsTagOrCommit(t *testing.T) {
	t.Parallel()
	for moduleVersion, expected := range map[string]string{
		"v1.2.3": "v1.2.3", "v1.2.4-0.20270108150000-0123456789ab": "0123456789ab",
		"v1.2.3+dirty": "", "(devel)": "", "": "",
	} {
		info := &debug.BuildInfo{
			Main:     debug.Module{Version: moduleVersion},
			Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "0123456789abcdef"}},
		}
		assert.Equal(t, expected, functions.FindCommittedVersion(info), moduleVersion)
	}
}

func TestUndecodableSignalMovesTaskToOtherVersion(t *testing.T) {
	t.Parallel()
	d, function := newDeployment(t), functions.Define[int, string]("charge")
	client := d.connectClient(functions.Version("v1"))
	startWorker(t, client, function, func(ctx context.Context, _ int) (string, error) {
		_, err := functions.WaitForSignal[int](ctx, "approval", time.Hour)
		return "", err
	})
	task := must.For(t).Get(function.Submit(t.Context(), client, 0))
	d.waitUntil("a durable task", func() bool { return d.getVersion("v1").DurableTasks == 1 })
	startWorker(t, d.connectClient(functions.Version("v2")), function, func(ctx context.Context, _ int) (string, error) {
		return functions.WaitForSignal[string](ctx, "approval", time.Hour)
	})
	signal := model.Signal{Name: "approval", Payload: []byte(`"Ada"`)}
	must.For(t).Get(api.NewJournalClient(d.admin).SignalTask(t.Context(), task.ID, signal))
	require.Equal(t, "Ada", waitForResult(t, task))
}
