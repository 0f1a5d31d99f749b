package console_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestRunPageSignalsAndResumesRun(t *testing.T) {
	f := startEmptyNode(t)
	user := f.signIn(f.Token())
	f.applyManifest("workflows: [{name: w, steps: [{name: a, signal: ok, timeout: 1ms}]}]")
	run := must.For(t).Get(f.api.TriggerWorkflow(f.ctx, "w", api.TriggerRequest{BizNo: "order-1"}))
	must.For(t).Get(f.api.WaitForRun(f.ctx, run.ID))
	runPath := groupPath + "/runs/" + run.ID
	f.expectPage(user.getPage(runPath), http.StatusOK, "timed-out", "signal ok did not arrive within 1ms")
	f.expectPage(user.getPage(groupPath+"/runs?bizNo=order-1&since=1h"), http.StatusOK, runPath)
	f.expectPage(user.getPage(groupPath+"/runs?until=1h"), http.StatusOK, "No run matches")

	f.applyManifest("workflows: [{name: w, steps: [{name: a, signal: ok}]}]")
	f.expectPage(user.postForm(runPath+"/resume", "definition=current"), http.StatusOK,
		"It uses the current definition. Changed: a.", "Send a signal")
	f.expectPage(user.getPage(runPath+"/signal"), http.StatusOK, `<option value="ok" selected>`)
	f.expectPage(user.postForm(runPath+"/signal", "signal=ok", "payload={bad"), http.StatusBadRequest, "{bad")
	f.expectPage(user.postForm(runPath+"/signal", "signal=ok", `payload="<b>"`), http.StatusOK, "&lt;b&gt;")
	assert.Equal(t, "succeeded", must.For(t).Get(f.api.GetRun(f.ctx, run.ID, 0)).State)
}
