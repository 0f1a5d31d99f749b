package controlplane_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

const twoSignalWorkflow = "workflows: [{name: w, steps: [{name: a, signal: s}, {name: b, signal: s, after: a}]}]"

func TestRunSignalsOverHTTP(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest(twoSignalWorkflow)
	f.expectPost(http.StatusOK, `"waiting"`, "workflows/w/trigger?idempotentId=o%2F1", "")
	const byID, byKey = "runs/1/signals/s", "workflows/w/signals/s?idempotentId=o%2F1"
	f.expectPost(http.StatusBadRequest, "payload", byID, "{")
	f.expectPost(http.StatusBadRequest, "differs from dedupId", byID+"?dedupId=a", "", "Idempotency-Key", "b")
	f.expectPost(http.StatusUnprocessableEntity, "idempotentId", "workflows/w/signals/s", "")
	f.expectPost(http.StatusNotFound, "there is no run 2", "runs/2/signals/s", "")
	f.expectPost(http.StatusNotFound, "there is no workflow", "workflows/v/signals/s?idempotentId=o", "")
	f.expectPost(http.StatusNotFound, "no run with idempotentId", byKey+"0", "")

	f.expectPost(http.StatusOK, `{"runId":"1","duplicate":false}`, byID, `{"by":"<Ada>"}`, "Idempotency-Key", `"d"`)
	f.restartNode()
	f.expectPost(http.StatusOK, `"duplicate":true`, byKey+"&dedupId=d", "2")
	f.expectPost(http.StatusOK, `{"runId":"1","duplicate":false}`, byKey, "")
	f.expectPost(http.StatusConflict, "already ended as succeeded", byKey, "")
	f.expectPost(http.StatusBadRequest, "The choices are: original, current", "runs/1/resume?definition=new", "")
	run := must.For(t).Get(f.api.GetRun(f.ctx, "1", 0))
	assert.JSONEq(t, `{"by":"<Ada>"}`, string(run.Steps[0].Result))
	assert.Empty(t, run.Steps[1].Result)
}

func TestSubmitterSignalsOnlyItsOwnRuns(t *testing.T) {
	f := startParallelNode(t)
	f.applyManifest(twoSignalWorkflow)
	alice, bob := f.newAPIClient("default", f.createToken("alice", "submitter")), f.newAPIClient("default", f.createToken("bob", "submitter"))
	run := must.For(t).Get(alice.TriggerWorkflow(f.ctx, "w", api.TriggerRequest{IdempotentID: "o"}))
	signal := model.Signal{Name: "s", DedupID: "d"}
	expectErrorClass(t, "signal by id", getError(api.NewRunClient(bob).SignalRun(f.ctx, run.ID, signal)), model.Forbidden)
	must.For(t).Get(api.NewRunClient(alice).SignalRun(f.ctx, run.ID, signal))
	expectErrorClass(t, "resend by key", getError(api.NewRunClient(bob).SignalWorkflow(f.ctx, "w", "o", signal)), model.Forbidden)
}
