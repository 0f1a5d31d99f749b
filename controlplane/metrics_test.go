package controlplane_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
)

// expectMetrics checks that /metrics contains each of lines, and returns its full text.
func (f *fixture) expectMetrics(lines ...string) (metrics string) {
	f.t.Helper()
	metrics = f.getResponseText("/metrics")
	for _, line := range lines {
		if !strings.Contains(metrics, "\n"+line+"\n") {
			f.t.Errorf("the metrics do not contain the line %s", line)
		}
	}
	return metrics
}

func TestMetricsCountTasksAndAttempts(t *testing.T) {
	f := startParallelNode(t)
	client := f.newSDKClient()
	startHandler(t, client, echo, func(_ context.Context, text string) (string, error) {
		if text == "bad" {
			return "", functions.Permanent(errors.New(text))
		}
		return text, nil
	})
	for _, text := range []string{"good", "bad", "good"} {
		task := must.For(t).Get(echo.Submit(f.ctx, client, text))
		_, _ = task.Wait(f.ctx) // the metrics below verify the outcomes
	}
	must.For(t).Get(f.api.SubmitTasks(f.ctx, "function", "echo", []api.Submission{{Delay: "1h"}}))
	const labels = `{function="echo",group="default"`
	f.expectMetrics(
		"rondo_ready 1",
		"rondo_function_workers"+labels+"} 1",
		"rondo_tasks_submitted_total"+labels+"} 4",
		"rondo_tasks_ended_total"+labels+`,state="succeeded"} 2`,
		"rondo_attempts_total"+labels+`,outcome="failed-permanently"} 1`,
		"rondo_tasks"+labels+`,state="dead"} 1`,
		"rondo_tasks"+labels+`,state="waiting"} 1`,
		"rondo_attempt_duration_seconds_bucket"+labels+`,le="3600"} 3`,
		"rondo_attempt_wait_seconds_count"+labels+"} 3",
	)
}

func TestMetricsLabelAtMost100DefinedFunctions(t *testing.T) {
	f := startParallelNode(t)
	manifest := "functions:\n"
	for i := range 102 {
		manifest += fmt.Sprintf("- {name: f%03d, timeout: 1s}\n", i)
	}
	must.For(t).Get(f.api.ApplyManifest(f.ctx, "manifest", []byte(manifest), false))
	var last string
	for _, function := range []string{"f099", "f100", "f101", "a-typo"} {
		last = must.For(t).Get(f.api.SubmitTasks(f.ctx, "function", function, []api.Submission{{}}))[0].ID
	}
	const submitted = `rondo_tasks_submitted_total{function="(other)",group="default"} 2`
	metrics := f.expectMetrics(submitted, `rondo_tasks{function="(other)",group="default",state="waiting"} 3`,
		`rondo_backlog_demand{function="f101",group="default"} 1`)
	if series := strings.Count(metrics, "\nrondo_tasks_submitted_total{"); series != 101 || strings.Contains(metrics, `_total{function="a-typo"`) {
		t.Errorf("there are %d series, expected 101 and none for the undefined function", series)
	}

	// No counter may move to another label when a function name disappears or a new name sorts first.
	must.For(t).Get(f.api.ApplyTaskAction(f.ctx, "cancel", last))
	must.For(t).Get(f.api.ApplyManifest(f.ctx, "manifest", []byte("functions: [{name: early, timeout: 1s}]"), false))
	f.expectMetrics(submitted, `rondo_tasks_submitted_total{function="f099",group="default"} 1`)
}

func TestMetricsRequireTokenAndProbesDoNot(t *testing.T) {
	f := startParallelNode(t)
	shop := f.newAPIClient("shop", "")
	must.For(t).Get(shop.CreateGroup(f.ctx, api.GroupPatch{}))
	viewer, submitter := must.For(t).Get(shop.CreateToken(f.ctx, "v", "viewer")), must.For(t).Get(shop.CreateToken(f.ctx, "s", "submitter"))
	for _, c := range []struct {
		path, token   string
		status        int
		shop, another bool
	}{
		{"/healthz", "", 200, false, false},
		{"/readyz", "", 200, false, false},
		{"/metrics", "", 401, false, false},
		{"/metrics", submitter.Token, 403, false, false},
		{"/metrics", viewer.Token, 200, true, false},
		{"/metrics", f.Token(), 200, true, true},
	} {
		response := f.sendHTTP(c.token, "GET", c.path, "")
		status, body := response.StatusCode, response.readBody()
		if status != c.status || strings.Contains(body, `group="shop"`) != c.shop || strings.Contains(body, `group="default"`) != c.another {
			t.Errorf("%+v: got %d %.300s", c, status, body)
		}
	}
}

func TestDashboardQueriesOnlyExportedMetrics(t *testing.T) {
	f := startParallelNode(t)
	startHandler(t, f.newSDKClient(), echo, returnInput)
	metrics := f.expectMetrics()
	var dashboard struct {
		Templating struct{ List []struct{ Query string } }
		Panels     []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t, json.Unmarshal(must.For(t).Get(os.ReadFile("../deploy/grafana.json")), &dashboard))
	var queries []string
	for _, variable := range dashboard.Templating.List[1:] { // the first variable selects the data source
		queries = append(queries, variable.Query)
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	metric, matcher := regexp.MustCompile(`\b((?:rondo|go|process)_\w+)(\{.*?\})?`), regexp.MustCompile(`(\w+)=~?"(.*?)"`)
	for _, query := range queries {
		selectors := metric.FindAllStringSubmatch(query, -1)
		if len(selectors) == 0 {
			t.Errorf("the query %s contains no metric", query)
		}
		for _, selector := range selectors {
			series := strings.Join(regexp.MustCompile(`(?m)^`+selector[1]+`[{ ].*`).FindAllString(metrics, -1), "\n")
			if series == "" {
				t.Errorf("the node does not export the metric %s", selector[1])
			}
			for _, label := range matcher.FindAllStringSubmatch(selector[2], -1) {
				values := strings.NewReplacer("$group", "default", "$function", "echo").Replace(label[2])
				for value := range strings.SplitSeq(values, "|") {
					if !strings.Contains(series, fmt.Sprintf("%s=%q", label[1], value)) {
						t.Errorf("%s has no %s=%q", selector[1], label[1], value)
					}
				}
			}
		}
	}
}
