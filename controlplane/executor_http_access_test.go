package controlplane_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/manifest"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/internal/testkit/must"
)

var testSigningSecret = "whsec_" + strings.Repeat("SECRET00", 4)

func TestOnlyAnAdminChangesTheServiceOfAFunction(t *testing.T) {
	s := startParallelNode(t).startManualService("headers: {X-Key: abcd}")
	stored := "executor: http, url: '" + s.url + "/run', headers: {X-Key: abcd}"
	for _, role := range []string{"operator", "admin"} {
		token := s.createToken(role, role)
		client := s.newAPIClient("default", token)
		apply := func(entry string) error {
			return getError(client.ApplyManifest(s.ctx, "-", []byte("functions: [{"+entry+"}]"), false))
		}
		for _, entry := range []string{
			"name: g, " + stored, "name: f", "name: f, " + stored + ", secret: " + testSigningSecret,
			"name: f, " + strings.Replace(stored, "/run", "/other", 1), "name: f, " + strings.Replace(stored, "X-Key", "X-Log", 1),
		} {
			expectErrorClass(t, entry, apply(entry), model.Forbidden)
		}
		for _, patch := range []string{`{"url":"` + s.url + `"}`, `{"headers":{}}`, `{"secret":"` + testSigningSecret + `"}`} {
			assert.Equal(t, 403, s.sendHTTP(token, "PATCH", defaultGroupPath+"functions/f", patch).StatusCode, patch)
		}
		deleteErr := getError(client.DeleteResource(s.ctx, "function", "f"))
		expectErrorClass(t, "delete", deleteErr, model.Forbidden)
		assert.ErrorContains(t, deleteErr, "may delete f, because it has a url")

		require.NoError(t, apply("name: f, concurrency: 3, "+stored))
		must.For(t).Get(client.PatchFunction(s.ctx, "f", api.FunctionPatch{Concurrency: new(4)}))
		exported := must.For(t).Get(manifest.Format(must.For(t).Get(client.ExportManifest(s.ctx))))
		assert.Equal(t, "unchanged", must.For(t).Get(client.ApplyManifest(s.ctx, "-", exported, false)).Changes[0].Action)
	}
	status, body := s.sendAdminPost("declare", `{"functions":[{"name":"f","executor":"http","url":"`+s.url+`"}]}`)
	assert.Equal(t, 400, status, body)

	id := s.submitTask("f", "1")
	call := s.receiveCall()
	assert.Equal(t, "abcd", call.Header.Get("X-Key"))
	call.respond(200, "")
	s.expectTaskEnd(id, "succeeded", "succeeded")
	must.For(t).Get(s.api.DeleteResource(s.ctx, "function", "f"))
	waitUntil(t, "the endpoint has left", func() bool { return len(s.listWorkers()) == 0 })
	assert.Empty(t, must.For(t).Get(s.api.ListResources[api.Function](s.ctx, "function")).Items)
}

func TestSecretsOfAServiceAppearInNoOutput(t *testing.T) {
	s := startParallelNode(t).startManualService("")
	entry := fmt.Sprintf("functions: [{name: f, executor: http, maxAttempts: 1, secret: %s, url: '%s/run?code=SECRET1', "+
		"headers: {X-Key: Bearer SECRET2}}]", testSigningSecret, strings.Replace(s.url, "//", "//user:SECRET3@", 1))
	outputs := []string{string(api.MustEncodeJSON(new(s.applyManifest(entry))))}
	s.restartNode()
	id := s.submitTask("f", "1")
	call := s.receiveCall()
	_, password, _ := call.BasicAuth()
	assert.Equal(t, []string{"SECRET1", "Bearer SECRET2", "SECRET3"}, []string{call.FormValue("code"), call.Header.Get("X-Key"), password})
	require.NoError(t, must.For(t).Get(webhooks.NewWebhook(testSigningSecret)).Verify([]byte(call.body), call.Header))
	call.respond(500, strings.Repeat(fmt.Sprintln("error in", call.URL, password, call.Header), 5))
	s.expectTaskEnd(id, "dead", "failed")

	expectErrorClass(t, "read the secret", getError(api.GetSigningSecret(s.ctx, s.api, "f")), model.Conflict)
	for _, path := range []string{"functions", "export", "audit", "workers", "status", "tasks/" + id, "tasks/" + id + "/logs"} {
		response := s.sendHTTP(s.Token(), "GET", defaultGroupPath+path, "")
		require.Equal(t, 200, response.StatusCode, path)
		outputs = append(outputs, response.readBody())
	}
	must.For(t).Get(s.api.DeleteResource(s.ctx, "function", "f"))
	outputs = append(outputs, s.getResponseText(defaultGroupPath+"audit"))
	for _, output := range outputs {
		assert.NotRegexp(t, `SECRET\d`, output)
		assert.NotContains(t, output, call.Header.Get("Rondo-Report-Token"))
		assert.NotContains(t, output, base64.StdEncoding.EncodeToString([]byte("user:SECRET3")))
	}
}
