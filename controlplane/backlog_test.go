package controlplane_test

import (
	"context"
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

func (f *fixture) getBacklog(function string) api.Backlog {
	return must.For(f.t).Get(api.GetBacklog(f.ctx, f.api, function))
}

func TestBacklogIsReportedEverywhereWithoutWorkerAndAfterRestart(t *testing.T) {
	f := startParallelNode(t)
	assert.JSONEq(t,
		`{"due":0,"running":0,"scheduled":0,"blocked":0,"demand":0,"oldestDueSeconds":0,"paused":false}`,
		f.getResponseText("/v1/groups/default/functions/remind/backlog"))
	dueAt := time.Now().Add(-time.Hour).Format(time.RFC3339)
	receipts := must.For(t).Get(f.api.SubmitTasks(f.ctx, "function", "remind",
		[]api.Submission{{RunAt: dueAt}, {Delay: "48h"}, {Delay: "72h"}, {Delay: "50ms"}, {Delay: "1h"}}))
	must.For(t).Get(f.api.ApplyTaskAction(f.ctx, "suspend", receipts[4].ID))
	waitUntil(t, "the delayed task is due", func() bool { return f.getBacklog("remind").Due == 2 })

	for range 2 {
		status := f.getStatus()
		assert.Equal(t, 5, status.Waiting)
		for _, counts := range []api.BacklogCounts{
			f.getBacklog("remind").BacklogCounts, status.BacklogCounts, status.Functions[0].BacklogCounts,
		} {
			assert.InDelta(t, time.Hour.Seconds(), counts.OldestDueSeconds, 600)
			assert.InDelta(t, 48*time.Hour.Seconds(), *counts.NextScheduledSeconds, 600)
			counts.OldestDueSeconds, counts.NextScheduledSeconds = 0, nil
			assert.Equal(t, api.BacklogCounts{Due: 2, Scheduled: 2, Blocked: 1, Demand: 2}, counts)
		}
		const labels = `{function="remind",group="default"`
		metrics := f.expectMetrics("rondo_backlog_demand"+labels+"} 2", "rondo_backlog_tasks"+labels+`,state="due"} 2`,
			"rondo_backlog_tasks"+labels+`,state="scheduled"} 2`, "rondo_backlog_tasks"+labels+`,state="blocked"} 1`)
		assert.Contains(t, metrics, "rondo_backlog_oldest_due_seconds"+labels+"} 3")
		assert.Contains(t, metrics, "rondo_backlog_next_scheduled_seconds"+labels+"} 17")
		f.restartNode()
	}
}

func TestBacklogDemandKeepsBusyWorkerAndEndsWhilePaused(t *testing.T) {
	f := startParallelNode(t)
	release := make(chan struct{})
	startHandler(t, f.newSDKClient(), echo, func(_ context.Context, text string) (string, error) {
		f.blockUntilClosed(release)
		return text, nil
	})
	submission := []api.Submission{{Payload: json.RawMessage(`"x"`)}}
	must.For(t).Get(f.api.SubmitTasks(f.ctx, "function", "echo", submission))
	waitUntil(t, "the task runs", func() bool { return f.getBacklog("echo").Running == 1 })
	must.For(t).Get(f.api.PatchFunction(f.ctx, "echo", api.FunctionPatch{Paused: new(true)}))
	must.For(t).Get(f.api.SubmitTasks(f.ctx, "function", "echo", submission))
	assert.Equal(t, 1, f.getBacklog("echo").Demand)

	close(release)
	waitUntil(t, "the task ends", func() bool { return f.getBacklog("echo").Running == 0 })
	backlog := f.getBacklog("echo")
	assert.True(t, backlog.Paused)
	assert.Equal(t, []int{1, 0}, []int{backlog.Due, backlog.Demand})
}

func TestBacklogOfSceneCountsReportInItsFirstBackoff(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest("scenes: [{name: notify, backoff: {fixed: 1h}}]")
	must.For(t).Get(f.api.SubmitTasks(f.ctx, "scene", "notify", []api.Submission{{Failure: "refused"}}))
	var backlog api.Backlog
	response := f.sendHTTP(f.Token(), "GET", "/v1/groups/default/scenes/notify/backlog", "")
	require.NoError(t, json.Unmarshal([]byte(response.readBody()), &backlog))
	assert.Equal(t, []int{1, 0}, []int{backlog.Scheduled, backlog.Demand})
}

func TestBacklogRejectsNameThatIsInvalidOrOutOfScope(t *testing.T) {
	f := startParallelNode(t)
	scoped := f.newAPIClient("default", f.createToken("billing", "worker", "billing-*"))
	must.For(t).Get(api.GetBacklog(f.ctx, scoped, "billing-run"))
	expectErrorClass(t, "read another backlog", getError(api.GetBacklog(f.ctx, scoped, "payroll")), model.Forbidden)
	response := f.sendHTTP(f.Token(), "GET", "/v1/groups/default/functions/two%20words/backlog", "")
	assert.Equal(t, http.StatusBadRequest, response.StatusCode, response.readBody())
}
