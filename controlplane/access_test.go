package controlplane_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/functions"
	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

// createRoleTokens creates one token for each role in the default group, and returns the tokens by role name.
func (f *fixture) createRoleTokens() map[string]string {
	tokens := map[string]string{}
	for _, role := range model.AllRoles {
		tokens[string(role)] = f.createToken(string(role), string(role))
	}
	return tokens
}

const (
	allRoles       = "admin operator viewer submitter worker"
	readerRoles    = "admin operator viewer"
	submitterRoles = "admin operator submitter worker"
	operatorRoles  = "admin operator"
	workerRoles    = "admin worker"
)

// operationIDsByRoles maps a list of roles to the OpenAPI operation ids that exactly those roles may call.
// The operations of the empty list require the node's admin token.
var operationIDsByRoles = map[string]string{
	allRoles: "get-caller list-groups get-connection get-task get-batch list-results get-run " +
		"get-function-backlog get-scene-backlog",
	readerRoles: `list-alerts list-audit-entries list-batches list-channels list-dead-letters stream-events export-manifest list-functions
		list-manifests list-matches
		list-jobs get-job explain-job list-runs list-scenes get-status list-tasks get-task-logs stream-task-logs explain-task
		list-workers list-workflows get-workflow explain-workflow explain-run list-task-journal create-sign-in-link
		get-history list-versions
		list-routes preview-schedule check-steps
		list-problems list-job-failures list-recent-firings list-subscribers get-channel
		list-triggers get-trigger explain-trigger list-connections get-outside-connection`,
	submitterRoles: "submit-task submit-tasks report-failure report-failures trigger-job trigger-workflow " +
		"signal-task signal-function signal-run signal-workflow " +
		"cancel-task cancel-batch cancel-run",
	"admin operator worker": "declare-definitions delete-job pause-job resume-job delete-workflow pause-workflow resume-workflow " +
		"delete-trigger pause-trigger resume-trigger",
	operatorRoles: `apply-rollout test-channel
		forget-manifest delete-alert apply-manifest retry-batch delete-function patch-function delete-scene patch-scene
		put-job put-workflow put-trigger resume-run copy-job copy-workflow convert-to-scene
		cancel-tasks delete-tasks mark-done-tasks resume-tasks retry-tasks run-now-tasks suspend-tasks
		delete-task mark-done-task resume-task retry-task run-now-task suspend-task`,
	"admin": "list-tokens create-token delete-token",
	"":      "create-group patch-group delete-group put-channel delete-channel put-connection delete-connection list-nodes delete-node get-signing-secret",
}

func TestEveryRoleIsAuthorizedPerHTTPOperation(t *testing.T) {
	f := startParallelNode(t)
	tokens, otherGroupToken := f.createRoleTokens(), f.createGroup("shop")
	rolesByOperation := map[string][]string{}
	for roles, ids := range operationIDsByRoles {
		for id := range strings.FieldsSeq(ids) {
			rolesByOperation[id] = strings.Fields(roles)
		}
	}
	var document struct {
		Paths map[string]map[string]struct{ OperationID string }
	}
	require.NoError(t, json.NewDecoder(f.sendHTTP(f.Token(), "GET", "/v1/openapi.json", "").Body).Decode(&document))
	for pattern, methods := range document.Paths {
		path := strings.NewReplacer("{group}", "default", "{name}", "x", "{id}", "9").Replace(pattern)
		for method, op := range methods {
			getStatusCode := func(token string) int { return f.sendHTTP(token, strings.ToUpper(method), path, "").StatusCode }
			roles, isListed := rolesByOperation[op.OperationID]
			if delete(rolesByOperation, op.OperationID); !isListed {
				t.Errorf("operationIDsByRoles has no entry for the operation %s", op.OperationID)
			}
			for role, token := range tokens {
				if actual := getStatusCode(token); (actual == http.StatusForbidden) == slices.Contains(roles, role) || actual >= 500 || actual == 401 {
					t.Errorf("%s with the role %s: unexpected status %d", op.OperationID, role, actual)
				}
			}
			if actual := getStatusCode(otherGroupToken); path != pattern && actual != http.StatusForbidden {
				t.Errorf("%s with another group's admin token: status is %d, expected 403", op.OperationID, actual)
			}
			if actual := getStatusCode("wrong"); actual != http.StatusUnauthorized {
				t.Errorf("%s with an invalid token: status is %d, expected 401", op.OperationID, actual)
			}
		}
	}
	assert.Empty(t, rolesByOperation, "operations that the OpenAPI document does not contain")
}

func TestEveryRoleIsAuthorizedPerNATSSubject(t *testing.T) {
	f := startParallelNode(t)
	for role, token := range f.createRoleTokens() {
		conn := f.connectNATS(token)
		for operation, roles := range map[string]string{
			"pub rondo.default.submit.f": submitterRoles, "pub rondo.default.report.s": submitterRoles, "pub rondo.default.sdk.submit": submitterRoles,
			"pub rondo.default.sdk.get": allRoles, "pub rondo.default.sdk.cancel": submitterRoles, "pub rondo.default.sdk.retry": operatorRoles,
			"pub rondo.default.sdk.join": workerRoles, "pub rondo.default.sdk.report": workerRoles, "pub rondo.default.sdk.ping": workerRoles,
			"sub rondo.default.deliver.w": workerRoles, "sub rondo.default.events.>": readerRoles,
			"pub $JS.API.STREAM.INFO.RONDO_EVENTS": readerRoles, "pub $JS.API.CONSUMER.CREATE.RONDO_EVENTS": readerRoles,

			"pub rondo.default.trigger.job.j": submitterRoles, "pub orders.created": submitterRoles,
			"pub rondo.default.signal.task.1.s":           submitterRoles,
			"pub $JS.API.CONSUMER.MSG.NEXT.RONDO_TASKS.f": workerRoles, "sub rondo.default.invoke.f.*": workerRoles,
			"pub rondo.default.tasks.f.0": "", "pub rondo.default.invoke.f.0": "", "pub rondo-to.worker.a": "", "pub rondo-broker.INFO": "",

			"pub rondo-from.admin.rondo.default.sdk.retry": "", "sub rondo.default.deliver-to.worker.w": "",
			"sub rondo.default.submit.f": "", "sub rondo.default.sdk.submit": "", "sub rondo.default.work.w": "",
			"pub rondo.default.work.w": "", "pub rondo.default.deliver.w": "", "pub rondo.default.events.task.f.dead": "",
			"pub $SYS.REQ.SERVER.PING": "", "pub $JS.API.STREAM.CREATE.MINE": "",
			"pub $JS.API.STREAM.DELETE.RONDO_EVENTS": "", "pub $JS.API.STREAM.PURGE.RONDO_EVENTS": "",
			"pub $JS.API.STREAM.UPDATE.RONDO_EVENTS": "", "pub $JS.API.STREAM.MSG.DELETE.RONDO_EVENTS": "",
			"pub $JS.API.STREAM.PURGE.RONDO_WORK_0": "",
		} {
			verb, subject, _ := strings.Cut(operation, " ")
			if verb == "pub" {
				require.NoError(t, conn.Publish(subject, nil))
			} else {
				must.For(t).Get(conn.SubscribeSync(subject))
			}
			require.NoError(t, conn.Flush())
			violationText := map[string]string{"pub": `Publish to "`, "sub": `Subscription to "`}[verb] + subject + `"`
			isRejected := conn.LastError() != nil && strings.Contains(conn.LastError().Error(), violationText)
			if isRejected == slices.Contains(strings.Fields(roles), role) {
				t.Errorf("%s with the role %s: isRejected is %v, expected the opposite", operation, role, isRejected)
			}
		}
	}
}

func TestSubmitterReportDoesNotChangeSceneSettings(t *testing.T) {
	f := startParallelNode(t)
	scene := functions.DefineScene("s", returnInput, functions.Timeout(time.Millisecond))
	must.For(t).Get(scene.Report(f.ctx, f.newSDKClient(functions.Token(f.createRoleTokens()["submitter"])), "x"))
	scenes := must.For(t).Get(f.api.ListResources[api.Function](f.ctx, "scene")).Items
	require.Len(t, scenes, 1)
	assert.Nil(t, scenes[0].Reported.Timeout)
	assert.Len(t, f.listTasks(), 1)
}

func TestAuditLogRecordsChangesWithoutSecrets(t *testing.T) {
	f := startParallelNode(t)
	ctx, token := f.ctx, f.createToken("ops", "operator")
	operatorClient := f.newAPIClient("default", token)
	f.applyManifest("channels: [{name: c, type: slack, url: 'http://127.0.0.1:1/hidden'}]")
	for _, timeout := range []string{"1m", "1m", "2m"} {
		must.For(t).Get(operatorClient.ApplyManifest(ctx, "-", []byte("functions: [{name: f, timeout: "+timeout+"}]"), false))
	}
	must.For(t).Get(operatorClient.ApplyManifest(ctx, "-", []byte("functions: [{name: dry}]"), true))
	task := must.For(t).Get(echo.Submit(ctx, f.newSDKClient(), ""))
	must.For(t).Get(operatorClient.ApplyTaskAction(ctx, model.ActionCancel, task.ID))
	f.restartNode()

	var lines []string
	for _, e := range slices.Backward(f.listAuditEntries(api.AuditFilter{})) {
		lines = append(lines, strings.Join([]string{e.Actor, e.Action, e.Kind, e.Name, string(e.Before), "->", string(e.After)}, " "))
	}
	expected := []string{
		"create token ops", "set channel c", "token ops create function f",
		`token ops configure function f {"name":"f","timeout":"1m"} -> {"name":"f","timeout":"2m"}`,
		`token ops cancel task 1 {"state":"ready"} -> {"state":"cancelled"}`,
	}
	auditLog := strings.Join(lines, "\n")
	assert.True(t, slices.EqualFunc(lines, expected, strings.Contains), "the audit log is\n%s\nexpected %q", auditLog, expected)
	assert.NotContains(t, auditLog, token)
	assert.NotContains(t, auditLog, "hidden")
}
