package controlplane_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
)

func TestAttemptReportsUpdateFailAndComplete(t *testing.T) {
	s := startParallelNode(t).startManualService("backoff: {fixed: 1h}")
	id := s.submitTask("f", "1")
	first := s.deferCall()
	assert.Equal(t, s.URL()+"/v1/groups/default/attempts/"+id+"/1", first.Header.Get("Rondo-Report-Url"))
	s.expectReport(first, "", `{"log": "halfway", "progress": 50, "checkpoint": {"page":"5 é"}}`, 200, "{}")
	assert.Equal(t, "halfway", must.For(t).Get(api.NewTaskClient(s.api).GetLogPage(s.ctx, id, api.LogQuery{})).Lines[0].Text)
	s.expectReport(first, "", `{"result": 1}`, 400, "keys log, level")
	s.expectReport(first, "/fail", `{}`, 400, "must describe the failure")
	s.expectReport(first, "/complete", "\xff", 400, "not UTF-8")
	for range 2 {
		s.expectReport(first, "/fail", `{"error": "out of memory", "retryAfter": "1ms"}`, 200, `"outcome":"failed"`)
	}

	second := s.receiveCall()
	assert.JSONEq(t, `{"page":"5 é"}`, must.For(t).Get(url.PathUnescape(second.Header.Get("Rondo-Checkpoint"))))
	s.expectReport(first, "", `{"checkpoint": 0}`, 409, "has ended with the outcome failed")
	s.expectReport(first, "/complete", "1", 409, "stop working on it")
	s.expectReport(second, "", "", 200, `"checkpoint":{"page":"5 é"}`)
	for _, result := range []string{"2", "3"} { // before the 202
		s.expectReport(second, "/complete", result, 200, `"outcome":"succeeded"`)
		assert.Equal(t, "2", string(s.getTask(id).Result))
	}
	second.respond(202, "")
	s.expectReport(second, "/fail", `{"error": "late"}`, 409, "succeeded")
	s.expectReport(first, "/fail", `{"error": "out of memory"}`, 200, "failed")
	s.expectTaskEnd(id, "succeeded", "failed", "succeeded")

	id = s.submitTask("f", "2")
	s.expectReport(s.deferCall(), "/fail", `{"error": "corrupt", "permanent": true}`, 200, "failed-permanently")
	assert.Equal(t, "corrupt", s.expectTaskEnd(id, "dead", "failed-permanently").Error)
	s.submitTask("f", "3")
	s.expectReport(s.deferCall(), "/complete", strings.Repeat("1", 256<<10+1), 200, "exceeds the limit")
}

func TestAttemptTokenGrantsOnlyItsAttempt(t *testing.T) {
	s := startParallelNode(t).startManualService("")
	id := s.submitTask("f", "1")
	call := s.deferCall()
	s.submitTask("f", "2")
	s.createGroup("other")
	token, path := call.Header.Get("Rondo-Report-Token"), call.getReportPath()
	for _, otherPath := range []string{
		s.deferCall().getReportPath(), strings.TrimSuffix(path, "1") + "2", strings.Replace(path, "default", "other", 1),
		defaultGroupPath + "functions/f/tasks", defaultGroupPath + "tasks/" + id + "/cancel",
	} {
		assert.Equal(t, 401, s.sendHTTP(token, "POST", otherPath, "").StatusCode, otherPath)
	}
	workerToken := s.createToken("app", "worker")
	for _, otherToken := range []string{"", s.Token(), workerToken} {
		assert.Equal(t, 401, s.sendHTTP(otherToken, "POST", path+"/complete", "").StatusCode)
	}
	s.restartNode()
	header := map[string][]string{"Rondo-Task-Id": {id}, "Rondo-Attempt": {"1"}}
	assert.Contains(t, s.connectSubscriber(workerToken).sendUpdate(header, ""), `"cancelled":true`)

	must.For(t).Get(s.api.ApplyTaskAction(s.ctx, model.ActionCancel, id))
	s.expectReport(call, "/complete", "1", 409, "cancelled")
}

func TestSilentServiceLosesItsLeaseAcrossARestart(t *testing.T) {
	s := startParallelNode(t).startManualService("lease: 3s")
	activeID := s.submitTask("f", "1")
	active := s.deferCall()
	silentID := s.submitTask("f", "2")
	silent := s.deferCall()
	s.expectReport(silent, "", `{"checkpoint": "`+strings.Repeat("x", 5000)+`"}`, 200, "")
	s.restartNode()
	openID := s.submitTask("f", "3")
	open := s.receiveCall()
	waitUntil(t, "the silent attempt runs again", func() bool {
		s.expectReport(active, "", "", 200, "")
		return len(s.calls) > 0
	})
	rerun := s.deferCall()
	assert.Equal(t, "true", rerun.Header.Get("Rondo-Checkpoint-Omitted"))
	s.expectReport(silent, "/complete", "1", 409, "lost")
	for _, call := range []*serviceCall{active, rerun} {
		s.expectReport(call, "/complete", "1", 200, "succeeded")
	}
	open.respond(200, "")
	s.expectTaskEnd(activeID, "succeeded", "succeeded")
	s.expectTaskEnd(openID, "succeeded", "succeeded")
	assert.Contains(t, s.expectTaskEnd(silentID, "succeeded", "lost", "succeeded").Attempts[0].Error, "sent no report")
}

func TestAttemptReportsReachTheOwnerThroughAnyNode(t *testing.T) {
	t.Parallel()
	ledgerURL := testenv.StartPostgres(t).URL
	owner := startClusterNode(t, ledgerURL)
	other := startClusterNode(t, ledgerURL)
	other.waitForGroupCounts("[0 1]")
	s := other.startManualService("lease: 1m")
	id := s.submitTask("f", "1")
	call := s.deferCall()
	require.True(t, strings.HasPrefix(call.Header.Get("Rondo-Report-Url"), owner.URL()), "the first node owns the group")
	other.expectReport(call, "", `{"checkpoint": 5}`, 200, "{}")
	require.NoError(t, owner.Close())
	other.expectReport(call, "", "", 200, `"checkpoint":5`)
	other.expectReport(call, "/complete", "6", 200, "succeeded")
	other.expectTaskEnd(id, "succeeded", "succeeded")
}
