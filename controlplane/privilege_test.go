package controlplane_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http/httptrace"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

// joinWorker starts a worker for the function name and stops it once it has joined. It returns the error if the join is
// rejected.
func joinWorker(t *testing.T, client *functions.Client, name string, settings ...functions.Setting) error {
	worker := functions.NewWorker(client)
	functions.Define[string, string](name, settings...).Handle(worker, returnInput)
	ctx, stop := context.WithCancel(newTestContext(t))
	result := make(chan error, 1)
	go func() { result <- worker.Run(ctx) }()
	defer stop()
	select {
	case err := <-result:
		return err
	case <-worker.Joined():
		stop()
		return receiveValue(t, "the worker to stop", result)
	case <-time.After(waitTimeout):
		t.Fatalf("timed out after %s waiting for the worker of %s to join", waitTimeout, name)
		return nil
	}
}

func TestSubmitterReadsAndCancelsOnlyItsOwnTasks(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	aliceToken, bobToken := f.createToken("alice", "submitter"), f.createToken("bob", "submitter")
	alice, bob := f.newSDKClient(functions.Token(aliceToken)), f.newSDKClient(functions.Token(bobToken))
	own := must.For(t).Get(echo.Submit(ctx, alice, "secret", functions.IdempotentID("k")))
	adminTask, err := echo.Submit(ctx, f.newSDKClient(), "secret")
	require.NoError(t, err)

	for _, id := range []string{own.ID, adminTask.ID} {
		expectErrorClass(t, "wait over NATS", getError(echo.Task(bob, id).Wait(ctx)), model.Forbidden)
		expectErrorClass(t, "get over HTTP", getError(f.newAPIClient("default", bobToken).GetTask(ctx, id, 0)), model.Forbidden)
		expectErrorClass(t, "cancel over HTTP", getError(f.newAPIClient("default", bobToken).ApplyTaskAction(ctx, model.ActionCancel, id)), model.Forbidden)
	}
	duplicate := f.sendHTTP(bobToken, "POST", "/v1/groups/default/functions/echo/tasks?idempotentId=k&wait=1ms", "1").readBody()
	if !strings.Contains(duplicate, `"duplicate":true`) || strings.Contains(duplicate, "secret") {
		t.Errorf("a duplicate submit of another token returned %s", duplicate)
	}
	worker := f.newSDKClient(functions.Token(f.createToken("w", "worker")))
	must.For(t).Get(echo.Task(worker, own.ID).Status(ctx)) // a worker token may read any task that it could run
	expectErrorClass(t, "cancel by a worker", echo.Task(worker, own.ID).Cancel(ctx), model.Forbidden)

	require.NoError(t, own.Cancel(ctx))
	if status, err := own.Status(ctx); err != nil || status.State != functions.Cancelled {
		t.Errorf("the submitter's own task is %+v (%v), expected it cancelled", status, err)
	}
}

func TestSubmitterReadsOnlyBatchesAndRunsThatItTriggered(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	f.applyManifest(`{jobs: [{name: j, function: echo, args: a, blocking: parallel}], workflows: [{name: w, steps: [{name: s, job: j}]}]}`)
	startHandler(t, f.newSDKClient(), echo, returnInput)
	alice, bob := f.newAPIClient("default", f.createToken("alice", "submitter")), f.newAPIClient("default", f.createToken("bob", "submitter"))
	run := must.For(t).Get(alice.TriggerWorkflow(ctx, "w", api.TriggerRequest{}))
	run = must.For(t).Get(alice.WaitForRun(ctx, run.ID))
	batchID := run.Steps[0].BatchID
	results := must.For(t).Get(alice.ListResults(ctx, batchID, "", ""))
	must.For(t).Get(alice.GetTask(ctx, results.Items[0].TaskID, 0))

	expectErrorClass(t, "get a run", getError(bob.GetRun(ctx, run.ID, 0)), model.Forbidden)
	expectErrorClass(t, "get a batch", getError(bob.GetBatch(ctx, batchID, 0)), model.Forbidden)
	expectErrorClass(t, "list results", getError(bob.ListResults(ctx, batchID, "", "")), model.Forbidden)
	expectErrorClass(t, "cancel a run", getError(bob.CancelRun(ctx, run.ID)), model.Forbidden)
}

func TestChannelMessagesAreRestrictedToOperatorsAndNode(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	f.applyManifest(`
channels: [{name: c, type: slack, url: "http://127.0.0.1:1/"}]
functions: [{name: "channel:c", paused: true}]
jobs: [{name: j, function: "channel:c", args: fixed}]
workflows: [{name: w, steps: [{name: s, function: "channel:c"}]}]`)
	token := f.createToken("app", "worker")
	client, apiClient := f.newSDKClient(functions.Token(token)), f.newAPIClient("default", token)
	channel := functions.Define[string, string]("channel:c")
	forged := api.TriggerRequest{Args: []byte(`"forged"`)}

	expectErrorClass(t, "submit", getError(channel.Submit(ctx, client, "forged")), model.Forbidden)
	expectErrorClass(t, "declare a job", client.Declare(ctx, channel.Job("mine").WithArgs("forged")), model.Forbidden)
	expectErrorClass(t, "trigger with arguments", getError(apiClient.TriggerJob(ctx, "j", forged)), model.Forbidden)
	expectErrorClass(t, "trigger with a context", getError(apiClient.TriggerWorkflow(ctx, "w", forged)), model.Forbidden)
	expectErrorClass(t, "join", joinWorker(t, client, "channel:c"), model.Forbidden)
	groupAdmin := f.newSDKClient(functions.Token(f.createToken("group-admin", "admin")))
	expectErrorClass(t, "join as the group's admin", joinWorker(t, groupAdmin, "channel:c"), model.Forbidden)
	if tasks := f.listTasks(); len(tasks) != 0 {
		t.Errorf("the channel has tasks: %+v", tasks)
	}

	message := must.For(t).Get(channel.Submit(ctx, groupAdmin, "notice"))
	expectErrorClass(t, "read a message", getError(apiClient.GetTask(ctx, message.ID, 0)), model.Forbidden)
	must.For(t).Get(apiClient.TriggerJob(ctx, "j", api.TriggerRequest{}))
}

func TestTokenScopeLimitsEveryUseOfFunctions(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	f.applyManifest(`{jobs: [{name: foreign, function: mail}], workflows: [{name: w, steps: [{name: s, job: foreign}]}]}`)
	token := f.createToken("billing", "worker", "billing-*", "audit")
	client, apiClient := f.newSDKClient(functions.Token(token)), f.newAPIClient("default", token)
	own, foreign := functions.Define[string, string]("billing-charge"), functions.Define[string, string]("mail")
	foreignTask := must.For(t).Get(foreign.Submit(ctx, f.newSDKClient(), ""))

	for action, err := range map[string]error{
		"submit":             getError(foreign.Submit(ctx, client, "")),
		"join":               joinWorker(t, client, "mail"),
		"read":               getError(apiClient.GetTask(ctx, foreignTask.ID, 0)),
		"declare":            client.Declare(ctx, foreign),
		"redeclare a job":    client.Declare(ctx, own.Job("foreign")),
		"trigger a job":      getError(apiClient.TriggerJob(ctx, "foreign", api.TriggerRequest{})),
		"trigger a workflow": getError(apiClient.TriggerWorkflow(ctx, "w", api.TriggerRequest{})),
		"set a callback":     getError(apiClient.DeclareDefinitions(ctx, api.Declarations{Functions: []model.Declaration{{Name: "audit", Callback: new("mail")}}})),
		"subscribe":          getError(apiClient.DeclareDefinitions(ctx, api.Declarations{Functions: []model.Declaration{{Name: "audit", Subscribe: []string{"task.*.*"}}}})),
	} {
		expectErrorClass(t, action, err, model.Forbidden)
	}
	startHandler(t, client, own, returnInput)
	task := must.For(t).Get(own.Submit(ctx, client, "paid"))
	if result, err := task.Wait(ctx); err != nil || result != "paid" {
		t.Errorf("a function in the scope returns %q (%v)", result, err)
	}
	expectErrorClass(t, "create a viewer token with a scope", getError(f.api.CreateToken(ctx, "v", "viewer", "a*")), model.Invalid)
	expectErrorClass(t, "create a token with an invalid pattern", getError(f.api.CreateToken(ctx, "s", "submitter", "a[")), model.Invalid)
}

func TestWorkerTokenManagesOwnJobsWithAudit(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	firstToken, otherToken := f.createToken("first", "worker"), f.createToken("other", "worker")
	first := f.newSDKClient(functions.Token(firstToken))
	job := echo.Job("j", functions.Every(time.Hour)).WithArgs("private")
	require.NoError(t, cmp.Or(first.Declare(ctx, job), first.Declare(ctx, job)))
	first.Close()
	f.restartNode()
	first, other := f.newSDKClient(functions.Token(firstToken)), f.newSDKClient(functions.Token(otherToken))

	expectErrorClass(t, "pause another token's job", job.Pause(ctx, other), model.Forbidden)
	expectErrorClass(t, "delete another token's job", job.Delete(ctx, other), model.Forbidden)
	require.NoError(t, cmp.Or(job.Pause(ctx, first), job.Resume(ctx, first)))
	require.NoError(t, other.Declare(ctx, echo.Job("j", functions.Every(time.Minute))))
	require.NoError(t, job.Delete(ctx, other))

	expected := []string{"first declare job", "first pause job", "first resume job", "other declare job", "other delete job"}
	lines := f.listAuditLines("job")
	if !slices.EqualFunc(lines, expected, strings.Contains) || strings.Contains(strings.Join(lines, ""), "private") {
		t.Errorf("the audit log has\n%s", strings.Join(lines, "\n"))
	}
}

func TestWorkerTokenCannotOverrideOperator(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	f.applyManifest(`jobs: [{name: defined, function: echo, args: a}]`)
	admin, token := f.newSDKClient(), functions.Token(f.createToken("w", "worker"))
	defined, paused, overridden := echo.Job("defined"), echo.Job("paused"), echo.Job("overridden")
	worker := f.newSDKClient(token)
	require.NoError(t, cmp.Or(worker.Declare(ctx, defined, paused, overridden), paused.Pause(ctx, worker), paused.Pause(ctx, admin)))
	f.applyManifest(`jobs: [{name: overridden, timeout: 1m}]`)
	require.NoError(t, cmp.Or(paused.Pause(ctx, worker), overridden.Pause(ctx, worker)))
	worker.Close()
	admin.Close()
	f.restartNode()
	worker = f.newSDKClient(token)

	expectErrorClass(t, "pause an operator's job", defined.Pause(ctx, worker), model.Forbidden)
	expectErrorClass(t, "end an operator's pause", paused.Resume(ctx, worker), model.Forbidden)
	expectErrorClass(t, "delete an operator's pause", paused.Delete(ctx, worker), model.Forbidden)
	expectErrorClass(t, "delete an operator's overrides", overridden.Delete(ctx, worker), model.Forbidden)
	require.NoError(t, overridden.Resume(ctx, worker))

	require.NoError(t, f.newSDKClient(functions.Token(f.createToken("second", "worker"))).Declare(ctx, paused))
	if lines := f.listAuditLines("job"); !strings.HasSuffix(lines[len(lines)-1], `{"declaredBy":["w","second"]}`) {
		t.Errorf("the last audit entry is %s, expected the second declarer", lines[len(lines)-1])
	}
}

// listAuditLines returns the audit entries for one kind of resource as text, oldest first.
func (f *fixture) listAuditLines(kind string) (lines []string) {
	for _, e := range slices.Backward(f.listAuditEntries(api.AuditFilter{})) {
		if e.Kind == kind {
			lines = append(lines, fmt.Sprintf("%s %s %s %s: %s -> %s", e.Actor, e.Action, e.Kind, e.Name, e.Before, e.After))
		}
	}
	return lines
}

func TestAuditLogHasNoPayload(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	f.applyManifest(`
jobs: [{name: j, function: echo, shards: [secret-1]}, {name: k, function: echo, args: secret-2}]
workflows: [{name: w, context: secret-3, steps: [{name: s, function: echo, args: secret-4}]}]`)
	must.For(t).Get(f.api.TriggerWorkflow(ctx, "w", api.TriggerRequest{Args: []byte(`"secret-5"`)}))
	must.For(t).Get(f.api.TriggerJob(ctx, "k", api.TriggerRequest{Args: []byte(`"secret-6"`)}))
	must.For(t).Get(f.api.ForceDeleteResource(ctx, "workflow", "w"))
	lines := slices.Concat(f.listAuditLines("job"), f.listAuditLines("workflow"))
	if all := strings.Join(lines, "\n"); len(lines) != 6 || strings.Contains(all, "secret") {
		t.Errorf("the audit log has\n%s", all)
	}
}

func TestTokenRevocationFailsWaitingRequest(t *testing.T) {
	f := startParallelNode(t)
	ctx := f.ctx
	app := f.newAPIClient("default", f.createToken("app", "submitter"))
	receipts := must.For(t).Get(app.SubmitTasks(ctx, "function", "echo", []api.Submission{{Payload: []byte(`"late"`)}}))
	sent, waitErr := make(chan struct{}), make(chan error, 1)
	go func() {
		trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { close(sent) }}
		waitErr <- getError(app.GetTask(httptrace.WithClientTrace(ctx, trace), receipts[0].ID, time.Minute))
	}()
	receiveValue(t, "the request to be sent", sent)
	// gives the first request time to start waiting
	must.For(t).Get(f.api.GetTask(ctx, receipts[0].ID, 50*time.Millisecond))
	must.For(t).Get(f.api.DeleteResource(ctx, "token", "app"))
	startHandler(t, f.newSDKClient(), echo, returnInput)
	expectErrorClass(t, "wait", receiveValue(t, "the waiting request to return", waitErr), model.Unauthorized)
}
