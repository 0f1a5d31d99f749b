package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestOnDemandService(t *testing.T) {
	t.Parallel()
	executable := buildTestService(t)
	for name, test := range map[string]func(*testing.T, *serviceFixture){
		"starts for a task and stays warm":            testServiceStaysWarm,
		"task arrives during an idle stop":            testTaskArrivesDuringIdleStop,
		"is killed after the grace period":            testServiceIsKilledAfterGracePeriod,
		"does not outlive the worker":                 testServiceDoesNotOutliveWorker,
		"crash fails only the task that causes it":    testCrashFailsOnlyItsTask,
		"planned exit spends no attempt":              testPlannedExitSpendsNoAttempt,
		"start failure spends no attempt":             testStartFailureSpendsNoAttempt,
		"slow start spends no attempt":                testSlowStartSpendsNoAttempt,
		"ready path":                                  testReadyPath,
		"port of another process":                     testPortOfAnotherProcess,
		"functions of flags share a service":          testFlagFunctionsShareService,
		"functions of a file have their own slots":    testFileFunctionsHaveOwnSlots,
		"200 idle functions have no process":          testIdleFunctionsHaveNoProcess,
		"signal to worker and service spends nothing": testSignalToWorkerAndService,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, &serviceFixture{testNode: startNode(t), t: t, executable: executable, directory: t.TempDir()})
		})
	}
}

func testServiceStaysWarm(t *testing.T, f *serviceFixture) {
	f.startServiceWorker("--max-attempts 1")
	assert.Empty(t, listChildren(t, f.worker.Process.Pid))
	first := f.callFunction("f")
	assert.Equal(t, "/run", first.Path)
	assert.Equal(t, []string{"failed"}, f.waitForOutcomes(f.submitPayload(t, "f", `"abort"`)))
	assert.Equal(t, first, f.callFunction("f"), "a closed connection is not a crash")
	assert.Contains(t, f.readWorkerLog(), fmt.Sprint("starting as process ", first.PID))

	require.NoError(t, syscall.Kill(first.PID, syscall.SIGKILL))
	waitUntil(t, "the service is restarted without a task", func() bool { return strings.Count(f.readWorkerLog(), "is ready") == 2 })
	second := f.callFunction("f")
	assert.NotEqual(t, first.PID, second.PID)
	f.worker.stopGracefully(t)
	assert.True(t, hasExited(second.PID))
}

func testTaskArrivesDuringIdleStop(t *testing.T, f *serviceFixture) {
	f.writeFile("hold-stop", "")
	f.startWorker("--function f --idle-timeout 1ms --grace 10m --url http://" + findFreeAddress(t) + ` -- "$SERVICE"`)
	first := f.callFunction("f")
	f.waitForFile("at-stop")
	taskID := f.submitPayload(t, "f", "1")
	waitUntil(t, "the task is running", func() bool { return must.For(t).Get(f.api.GetTask(t.Context(), taskID, 0)).State == "running" })
	f.removeFile("hold-stop")
	assert.NotEqual(t, first.PID, f.waitForResponse(taskID).PID)
	assert.Equal(t, []string{"succeeded"}, f.waitForOutcomes(taskID))
	f.waitUntilWorkerHasNoChild()
}

func testServiceIsKilledAfterGracePeriod(t *testing.T, f *serviceFixture) {
	f.writeFile("hold-stop", "")
	f.startWorker(`--function f --idle-timeout 1ms --grace 50ms --url http://localhost:0 -- sh -c 'setsid -w "$SERVICE"; true'`)
	pid := f.callFunction("f").PID
	f.waitUntilWorkerHasNoChild()
	assert.True(t, hasExited(pid))
}

func testServiceDoesNotOutliveWorker(t *testing.T, f *serviceFixture) {
	f.writeFile("hold-stop", "")
	f.startWorker(`--function f --grace 10m --url http://127.0.0.1:0 -- sh -c 'setsid -w "$SERVICE"; true'`)
	pid := f.callFunction("f").PID
	f.worker.killAndWait(t)
	waitUntil(t, "the service has exited", func() bool { return hasExited(pid) })
}

func testCrashFailsOnlyItsTask(t *testing.T, f *serviceFixture) {
	f.startFileWorker(`{name: f, command: SERVICE, url: "http://127.0.0.1:0", concurrency: 4, settings: {maxAttempts: 2, backoff: {fixed: 0s}}}`)
	neighbourID := f.submitPayload(t, "f", `"hang in the first attempt"`)
	f.waitForFile("at-hang")
	crashID := f.submitPayload(t, "f", `"crash"`)
	var laterIDs []string
	for range 20 {
		laterIDs = append(laterIDs, f.submitPayload(t, "f", "1"))
	}
	assert.Equal(t, []string{"interrupted", "failed", "failed"}, f.waitForOutcomes(crashID))
	assert.Contains(t, f.waitForTask(t, crashID).Error, "the service exited: exit status 7: Error: out of memory")
	assert.Equal(t, []string{"interrupted", "succeeded"}, f.waitForOutcomes(neighbourID))
	for _, id := range laterIDs {
		assert.NotContains(t, f.waitForOutcomes(id), "failed")
	}
}

func testPlannedExitSpendsNoAttempt(t *testing.T, f *serviceFixture) {
	f.startServiceWorker("--max-attempts 1")
	f.callFunction("f")
	// The second instance exits before it has answered any task, so this one is the cause.
	assert.Equal(t, []string{"interrupted", "failed"}, f.waitForOutcomes(f.submitPayload(t, "f", `"exit"`)))
}

func testStartFailureSpendsNoAttempt(t *testing.T, f *serviceFixture) {
	f.writeFile("broken", "")
	f.startServiceWorker("--max-attempts 1")
	const message = "the service did not start: it exited before it was ready: exit status 3: Error: the configuration is missing"
	taskID := f.requirePostponed(regexp.QuoteMeta(message))
	assert.Contains(t, f.readLog(t, taskID), message)
	assert.Contains(t, must.For(t).Get(f.api.ExplainTask(t.Context(), taskID)).Reasons[0], message)
	waitUntil(t, "the delay has doubled", func() bool { return strings.Contains(f.readWorkerLog(), "restartIn=4s") })
	assert.Contains(t, f.readWorkerLog(), message)
	task := f.waitForFirstAttempt(t, f.submitPayload(t, "f", "1"))
	ended := slices.DeleteFunc(task.Attempts, func(a api.Attempt) bool { return a.Outcome == "" })
	assert.Less(t, task.DueAt.Sub(ended[len(ended)-1].EndedAt), 1500*time.Millisecond,
		"the task must be available to other workers before the restart")
	f.removeFile("broken")
	f.waitForResponse(taskID)
}

func testSlowStartSpendsNoAttempt(_ *testing.T, f *serviceFixture) {
	f.writeFile("hold-start", "")
	f.startServiceWorker("--max-attempts 1 --timeout 10s --idle-timeout 1ms")
	taskID := f.requirePostponed("the service is still starting")
	f.removeFile("hold-start")
	f.waitForResponse(taskID)
}

func testReadyPath(t *testing.T, f *serviceFixture) {
	f.writeFile("unhealthy", "")
	f.startServiceWorker("--max-attempts 1 --ready-path /healthz --start-timeout 3s")
	taskID := f.requirePostponed("not ready after the start timeout of 3s")
	// On a busy machine, a start can time out before the service listens.
	waitUntil(t, "a start has failed because of the ready path", func() bool {
		return slices.ContainsFunc(must.For(t).Get(f.api.GetTask(t.Context(), taskID, 0)).Attempts, func(a api.Attempt) bool {
			return strings.Contains(a.Error, "GET /healthz answered 503")
		})
	})
	f.removeFile("unhealthy")
	f.waitForResponse(taskID)
}

func testPortOfAnotherProcess(t *testing.T, f *serviceFixture) {
	address := findFreeAddress(t)
	f.writeFile("hold-start", "")
	f.startWorker("--function f --max-attempts 1 --url http://" + address + ` -- "$SERVICE"`)
	taskID := f.submitPayload(t, "f", "1")
	f.waitForFile("at-start")
	other := &httptest.Server{
		Listener: must.For(t).Get(new(net.ListenConfig).Listen(t.Context(), "tcp", address)),
		Config:   &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other process has a request") })},
	}
	other.Start()
	defer other.Close()
	assert.Contains(t, f.waitForFirstAttempt(t, taskID).Attempts[0].Error, "is in use by a process that the worker has not started")
	waitUntil(t, "the next start has failed", func() bool { return strings.Count(f.readWorkerLog(), "is in use") > 1 })
	assert.Equal(t, 1, strings.Count(f.readWorkerLog(), `msg="starting as process`), "the command must not run while its port is in use")
	other.Close()
	f.removeFile("hold-start")
	f.waitForResponse(taskID)
}

func testFlagFunctionsShareService(t *testing.T, f *serviceFixture) {
	f.startServiceWorker("--function g")
	assert.Equal(t, f.callFunction("f"), f.callFunction("g"))
}

func testFileFunctionsHaveOwnSlots(t *testing.T, f *serviceFixture) {
	address := findFreeAddress(t)
	f.writeFile("slow/hold-start", "")
	f.startFileWorker(
		`{name: slow, command: SERVICE, url: "http://127.0.0.1:0", directory: slow, concurrency: 2, env: {GREETING: hello}}`,
		`{name: a, command: SERVICE, url: "http://`+address+`/a"}`, `{name: b, command: SERVICE, url: "http://`+address+`/b"}`,
		`{name: program, command: [sh, -c, 'echo $GREETING $(basename $PWD)'], directory: slow, env: {GREETING: hi}}`)
	var slowIDs []string
	for range 20 {
		slowIDs = append(slowIDs, f.submitPayload(t, "slow", "1"))
	}
	f.waitForFile("slow/at-start")
	a := f.callFunction("a")
	assert.Equal(t, serviceResponse{PID: a.PID, Path: "/b"}, f.callFunction("b"))
	assert.JSONEq(t, `"hi slow"`, string(f.waitForTask(t, f.submitPayload(t, "program", "1")).Result))
	assert.Equal(t, "ready", must.For(t).Get(f.api.GetTask(t.Context(), slowIDs[2], 0)).State)
	f.removeFile("slow/hold-start")
	for _, id := range slowIDs {
		assert.Equal(t, "hello", f.waitForResponse(id).Greeting)
	}
}

func testIdleFunctionsHaveNoProcess(t *testing.T, f *serviceFixture) {
	var entries, taskIDs []string
	for i := range 200 {
		entries = append(entries, fmt.Sprintf(`{name: f%d, command: SERVICE, url: "http://127.0.0.1:0", idleTimeout: 10ms, env: {GREETING: f%[1]d}}`, i))
	}
	f.startFileWorker(entries...)
	assert.Contains(t, f.worker.readyLine, "200 functions")
	assert.Empty(t, listChildren(t, f.worker.Process.Pid))
	for i := range 20 {
		taskIDs = append(taskIDs, f.submitPayload(t, fmt.Sprint("f", i), "1"))
	}
	for i, id := range taskIDs {
		assert.Equal(t, fmt.Sprint("f", i), f.waitForResponse(id).Greeting)
	}
	f.waitUntilWorkerHasNoChild()
}

func testSignalToWorkerAndService(t *testing.T, f *serviceFixture) {
	f.startServiceWorker("--max-attempts 1")
	pid := f.callFunction("f").PID
	taskID := f.submitPayload(t, "f", `"hang in the first attempt"`)
	f.waitForFile("at-hang")
	require.NoError(t, syscall.Kill(pid, syscall.SIGINT))
	f.worker.stopGracefully(t)
	assert.Equal(t, "interrupted", f.waitForFirstAttempt(t, taskID).Attempts[0].Outcome)
}
