package controlplane_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
	"github.com/rondo/rondo/internal/testkit/testenv"
)

var realisticNames = []string{
	"shop.tasks.send_mail", "__main__.add", "每日对账", "日次バッチ.集計", "Ежедневный_отчёт", "दैनिक_मिलान", "일일_정산",
	strings.Repeat("𠮷", model.MaxNameLength),
}

func (f *fixture) expectNATSReceipt(token, subject, body string) (id string) {
	f.t.Helper()
	reply := must.For(f.t).Get(f.connectNATS(token).RequestWithContext(f.ctx, subject, []byte(body)))
	var receipt struct{ ID string }
	if err := json.Unmarshal(reply.Data, &receipt); err != nil || receipt.ID == "" {
		f.t.Fatalf("%s returned %s", subject, reply.Data)
	}
	return receipt.ID
}

// checkSubmitTransports submits through each transport in NFD, and expects the worker of the NFC name to run the tasks.
func checkSubmitTransports(f *fixture, inbox *sql.DB) {
	t, ctx, client := f.t, f.ctx, f.newSDKClient()
	for i, name := range realisticNames {
		startHandler(t, client, functions.Define[string, string](name, functions.Events()), returnInput)
		decomposed := norm.NFD.String(name)
		token := f.createToken(fmt.Sprint("app", i), "submitter", decomposed)
		conn := f.connectAdminNATS()
		events := must.For(f.t).Get(conn.SubscribeSync("rondo.default.events.task.*.succeeded"))
		require.NoError(t, conn.Flush())

		must.For(f.t).Get(functions.Define[string, string](decomposed).Submit(ctx, client, "sdk"))
		f.expectNATSReceipt(token, "rondo.default.submit."+decomposed, `"nats"`)
		f.expectNATSReceipt(token, "rondo.default.submit."+model.EncodeSubjectName(url.PathEscape(name)), `"encoded"`)
		require.NoError(t, f.sendAdminRequest("POST", "functions/"+url.PathEscape(decomposed)+"/tasks", `"http"`))
		must.For(f.t).Get(f.newAPIClient("default", token).SubmitTask(ctx, decomposed, []byte(`"client"`), "id"))
		must.For(f.t).Get(inbox.ExecContext(ctx, `INSERT INTO rondo_inbox (function_name, payload) VALUES ($1, '"inbox"')`, decomposed))

		const taskCount = 6
		for range taskCount {
			event := must.For(f.t).Get(events.NextMsg(time.Minute))
			var body struct{ Name string }
			require.NoError(t, json.Unmarshal(event.Data, &body))
			if must.For(f.t).Get(url.PathUnescape(strings.Split(event.Subject, ".")[4])) != name || body.Name != name {
				t.Fatalf("%s: got the event %s on %s", name, event.Data, event.Subject)
			}
		}
		conn.Close()
		if tasks := must.For(f.t).Get(f.api.ListTasks(ctx, api.TaskFilter{Function: decomposed}, "", 100)).Items; len(tasks) != taskCount {
			t.Errorf("%s: got %d tasks, expected %d", name, len(tasks), taskCount)
		}
		f.expectMetrics(fmt.Sprintf(`rondo_tasks_submitted_total{function="%s",group="default"} %d`, name, taskCount))
	}
}

func TestNamesPassThroughEachTransportOnSQLite(t *testing.T) {
	f := startParallelNode(t)
	checkSubmitTransports(f, f.openLedgerFile())
}

func TestNamesPassThroughEachTransportOnPostgreSQL(t *testing.T) {
	t.Parallel()
	address := testenv.StartPostgres(t).URL
	f, db := must.For(t).Get(startPostgresNode(t, address, t.TempDir(), "")), must.For(t).Get(sql.Open("pgx", address))
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	checkSubmitTransports(f, db)
}

func TestDefinitionsAcceptUnicodeAndDottedNames(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	client := f.newSDKClient()
	startHandler(t, client, functions.Define[string, string]("données.sync"), func(ctx context.Context, _ string) (string, error) {
		info := functions.TaskInfo(ctx)
		return info.Job + "|" + info.Workflow + "|" + info.Step, nil
	})
	f.applyManifest(norm.NFD.String(`
functions: [{name: слушай, subscribe: [workflow.月次.バッチ.succeeded, retry.shop%2Eзвонёк.*]}]
scenes: [{name: shop.звонёк}]
jobs: [{name: отчёт.день, function: données.sync, args: x}]
workflows:
  - name: 月次.バッチ
    steps:
      - {name: 일일.정산, job: отчёт.день}
      - {name: 判断, after: 일일.정산, decide: [{when: 'steps["일일.정산"].result != ""', then: завершён}]}
      - {name: завершён, function: données.sync, input: 'steps["일일.정산"].result'}`))

	runID := f.expectNATSReceipt(f.Token(), "rondo.default.trigger.workflow.月次.バッチ", "")
	run := must.For(t).Get(f.api.GetRun(ctx, runID, time.Minute))
	if run.State != "succeeded" || string(run.Steps[2].Result) != `"|月次.バッチ|завершён"` {
		t.Fatalf("the run is %s", api.MustEncodeJSON(run))
	}
	f.expectNATSReceipt(f.Token(), "rondo.default.trigger.job."+norm.NFD.String("отчёт.день"), "")
	if batches := must.For(t).Get(f.api.ListBatches(ctx, api.FiringFilter{Name: norm.NFD.String("отчёт.день")}, "", 9)); len(batches.Items) != 2 {
		t.Errorf("the job has %d batches, expected 2", len(batches.Items))
	}
	must.For(t).Get(f.api.ApplyTaskAction(ctx, model.ActionCancel, f.expectNATSReceipt(f.Token(), "rondo.default.report.shop.звонёк", "1")))
	if notices := must.For(t).Get(f.api.ListTasks(ctx, api.TaskFilter{Function: "слушай"}, "", 9)).Items; len(notices) != 2 {
		t.Errorf("the subscriber has %d tasks, expected 2", len(notices))
	}
}

func TestListingsSeparateJobsFromWorkflowsInAnyScript(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	expected := slices.Sorted(slices.Values(realisticNames))
	manifest := "functions: [{name: f}]"
	for _, name := range expected {
		manifest += fmt.Sprintf("\n---\njobs: [{name: %s, function: f}]\nworkflows: [{name: %[1]s, steps: [{name: s, job: %[1]s}]}]", name)
	}
	f.applyManifest(manifest)
	for limit := 1; limit <= len(expected)+1; limit++ {
		var jobs, workflows []string
		for cursor, hasMore := "", true; hasMore; hasMore = cursor != "" {
			page := must.For(t).Get(api.NewSearchClient(f.api).ListJobs(ctx, api.DefinitionQuery{Cursor: cursor, Limit: limit}))
			for _, job := range page.Items {
				jobs = append(jobs, job.Name)
			}
			cursor = page.Next
		}
		for cursor, hasMore := "", true; hasMore; hasMore = cursor != "" {
			page := must.For(t).Get(api.NewSearchClient(f.api).ListWorkflows(ctx, api.DefinitionQuery{Cursor: cursor, Limit: limit}))
			for _, workflow := range page.Items {
				workflows = append(workflows, workflow.Name)
			}
			cursor = page.Next
		}
		if !slices.Equal(jobs, expected) || !slices.Equal(workflows, expected) {
			t.Errorf("pages of %d list the jobs %q and the workflows %q", limit, jobs, workflows)
		}
	}
}

func TestScopesMatchDottedNames(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	app := f.newAPIClient("default", f.createToken("app", "submitter", "shop.*", "对账*"))
	must.For(t).Get(app.SubmitTask(ctx, "shop.tasks.send_mail", nil, ""))
	must.For(t).Get(app.SubmitTask(ctx, "对账.每日", nil, ""))
	expectErrorClass(t, "submit outside the scope", getError(app.SubmitTask(ctx, "shopping", nil, "")), model.Forbidden)
	expectErrorClass(t, "token name with a dot", f.sendAdminRequest("POST", "tokens/a.b?role=viewer", ""), model.Invalid)
	expectErrorClass(t, "escaped slash", f.sendAdminRequest("POST", "functions/e%CC%81%2Fx/tasks", ""), model.Invalid)
}

func TestMetadataOverridesTakePrecedenceOverCode(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	function := functions.Define[string, string]("f", functions.Description("Sends mail"), functions.Label("team", "a, b=c"))
	scene := functions.DefineScene("s", returnInput, functions.Description("通知"))
	workflow := functions.DefineWorkflow[string]("w", []functions.Step{function.Step("s")}, functions.Label("tier", "1"))
	require.NoError(t, f.newSDKClient().Declare(ctx, function, scene, workflow,
		function.Job("plain"), function.Job("j", functions.Description("From code"), functions.Label("a", "b"))))
	f.applyManifest("jobs: [{name: j, description: \"Line 1\\nLine 2\"}]\nworkflows: [{name: w, description: Итог}]")
	require.NoError(t, f.sendAdminRequest("PATCH", "scenes/s", `{"labels": {"组": "支付"}}`))
	f.restartNode()

	listed, exported := must.For(t).Get(f.api.ListResources[api.Function](ctx, "function")).Items, must.For(t).Get(f.api.ExportManifest(ctx))
	for expected, actual := range map[string]model.Metadata{
		`{"description":"Sends mail","labels":{"team":"a, b=c"}}`: listed[0].Settings.Metadata,
		`{"description":"通知","labels":{"组":"支付"}}`:                listed[1].Settings.Metadata,
		`{}`: must.For(t).Get(f.api.GetJob(ctx, "plain")).Definition.Metadata,
		`{"description":"Line 1\nLine 2","labels":{"a":"b"}}`: must.For(t).Get(f.api.GetJob(ctx, "j")).Definition.Metadata,
		`{"description":"Итог","labels":{"tier":"1"}}`:        must.For(t).Get(f.api.GetWorkflow(ctx, "w")).Definition.Metadata,
		`{"description":"Line 1\nLine 2"}`:                    exported.Jobs[0].Metadata,
		`{"description":"Итог"}`:                              exported.Workflows[0].Metadata,
		`{"labels":{"组":"支付"}}`:                               exported.Scenes[0].Metadata,
	} {
		if encoded := string(api.MustEncodeJSON(actual)); encoded != expected {
			t.Errorf("got %s, expected %s", encoded, expected)
		}
	}
}
