package console_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/testkit/must"
)

func TestSignInLinkIsSingleUse(t *testing.T) {
	f := startConsoleFixture(t)
	link := strings.TrimPrefix(must.For(t).Get(f.api.CreateSignInLink(f.ctx)), f.URL())
	first, second := f.newHTTPClient().getPage(link), f.newHTTPClient().getPage(link)
	assert.Equal(t, groupPath, first.path)
	assert.Equal(t, http.StatusUnauthorized, second.status)
	if policy := first.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the Content-Security-Policy is %q, expected default-src 'none' and no unsafe source", policy)
	}
}

func TestSignInRedirectsOnlyToConsolePaths(t *testing.T) {
	f := startConsoleFixture(t)
	for next, expected := range map[string]string{groupPath + "/jobs": groupPath + "/jobs", "//127.0.0.1:1/": groupPath, "/console/..//127.0.0.1:1": groupPath} {
		if actual := f.newHTTPClient().postForm("/sign-in", "token="+f.Token(), "next="+next).path; actual != expected {
			t.Errorf("next=%s redirected to %s", next, actual)
		}
	}
}

func TestSessionHasTokenPermissionsAndEndsOnRevocation(t *testing.T) {
	f := startConsoleFixture(t)
	user := f.signIn(must.For(t).Get(f.api.CreateToken(f.ctx, "v", "viewer")).Token)
	if page := user.getPage(groupPath + "/tasks/1"); page.status != http.StatusOK || strings.Contains(page.body, "Replay") {
		t.Error("expected a task page without a Replay button for a viewer; the status is", page.status)
	}
	for _, response := range []httpResponse{user.postForm(groupPath + "/tasks/1/retry"), user.getPage(groupPath + "/tokens"), user.getPage("/console/other/tasks")} {
		assert.Equal(t, http.StatusForbidden, response.status, response.path)
	}
	if status := user.getPage("/v1/groups/default/tasks").status; status != http.StatusUnauthorized {
		t.Error("expected the API to reject the session cookie with 401; the status is", status)
	}
	must.For(t).Get(f.api.DeleteResource(f.ctx, "token", "v"))
	if user.getPage(groupPath).path != "/sign-in" {
		t.Error("the session is still valid after its token was revoked")
	}
}

func TestConsoleRejectsCrossOriginRequestsAndUnknownHosts(t *testing.T) {
	f := startConsoleFixture(t)
	admin := f.signIn(f.Token())
	for expected, changes := range map[int][]func(*http.Request){
		http.StatusForbidden: {
			func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "cross-site") },
			func(r *http.Request) { r.Header.Set("Sec-Fetch-Site", "same-site") },
			func(r *http.Request) { r.Header.Set("Origin", "http://127.0.0.1:1") },
		},
		http.StatusMisdirectedRequest: {func(r *http.Request) { r.Host = "rebound.example" }},
	} {
		for _, change := range changes {
			if actual := admin.sendRequest(http.MethodPost, groupPath+"/tasks/1/delete", "", change).status; actual != expected {
				t.Errorf("got the status %d, expected %d", actual, expected)
			}
		}
	}
	admin.getPage(groupPath + "/tasks/1/delete")
	if must.For(t).Get(f.api.GetTask(f.ctx, "1", 0)).State != "dead" {
		t.Error("a rejected request or a GET changed the task")
	}
}
