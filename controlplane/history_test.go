package controlplane_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
)

func TestHistoryIsCurrentAndSurvivesRestart(t *testing.T) {
	t.Parallel()
	f := startNode(t, newRestartableConfig(t))
	client := f.newSDKClient()
	startHandler(t, client, echo, func(_ context.Context, text string) (string, error) {
		if text == "fail" {
			return "", functions.Permanent(errors.New("no"))
		}
		return text, nil
	})
	for _, text := range []string{"a", "fail", "b"} {
		must.For(t).Get(f.api.WaitForTask(f.ctx, must.For(t).Get(echo.Submit(f.ctx, client, text)).ID))
	}
	f.applyManifest(`workflows: [{name: echo, steps: [{name: only, function: echo, args: c}]}]`)
	must.For(t).Get(f.api.WaitForRun(f.ctx, must.For(t).Get(f.api.TriggerWorkflow(f.ctx, "echo", api.TriggerRequest{})).ID))

	for range 2 {
		for query, expected := range map[api.HistoryQuery][2]int64{
			{}: {3, 1}, {Function: "echo", Since: "12h"}: {3, 1}, {Function: "echo", Since: "90d"}: {3, 1},
			{Workflow: "echo"}: {1, 0}, {Job: "echo"}: {}, {Scene: "unknown"}: {}, {Until: "2h"}: {},
		} {
			history := must.For(t).Get(api.GetHistory(f.ctx, f.api, query))
			var actual [2]int64
			for _, item := range history.Items {
				actual[0], actual[1] = actual[0]+item.Succeeded, actual[1]+item.Dead
				if item.Dead > 0 {
					filter := api.TaskFilter{State: "dead", EndedSince: item.Time.Format(time.RFC3339), EndedUntil: item.End.Format(time.RFC3339)}
					assert.Len(t, must.For(t).Get(f.api.ListTasks(f.ctx, filter, "", 10)).Items, 1)
				}
			}
			for _, item := range history.Items {
				if query.Workflow != "" {
					filter := api.FiringFilter{EndedSince: item.Time.Format(time.RFC3339), EndedUntil: item.End.Format(time.RFC3339)}
					assert.Len(t, must.For(t).Get(f.api.ListRuns(f.ctx, filter, "", 10)).Items, int(item.Succeeded))
				}
			}
			assert.Equal(t, expected, actual, "%+v", query)
			assert.Equal(t, expected[0], history.Total.Succeeded, "%+v", query)
			assert.Equal(t, expected[0] > 0, history.Total.RunP99 != nil, "%+v", query)
			assert.Equal(t, query.Until == "", history.Items[len(history.Items)-1].Open, "%+v", query)
		}
		f.restartNode()
	}
	waitUntil(t, "the rates of the status to include all tasks", func() bool {
		succeededCount := 0.0
		for _, sample := range f.getStatus().History {
			succeededCount += 2 * sample.Succeeded
		}
		return succeededCount == 3
	})

	for query, expected := range map[string]string{
		"function=a&job=b": "only one of", "since=soon": "soon", "since=1h&until=2h": "must be before until",
		"since=12h&resolution=1m": "use one of 5m", "resolution=fast": "resolution", "job=a%20b": "job name",
	} {
		response := f.sendHTTP(f.Token(), "GET", "/v1/groups/default/history?"+query, "")
		require.Equal(t, http.StatusBadRequest, response.StatusCode, query)
		assert.Contains(t, response.readBody(), expected)
	}
}
