package controlplane_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/rondo/rondo/internal/testkit/testenv"
)

func postConsoleForm(f *fixture, cookie, path, form string) httpResponse {
	return f.sendHTTP("", http.MethodPost, path, form,
		"Cookie", cookie, "Content-Type", "application/x-www-form-urlencoded", "Origin", f.URL())
}

// openConsoleSession signs in with the admin token and returns the session cookie. It sends previousCookie, which may
// be empty.
func openConsoleSession(f *fixture, previousCookie string) string {
	cookie, _, _ := strings.Cut(postConsoleForm(f, previousCookie, "/sign-in", "token="+f.Token()).Header.Get("Set-Cookie"), ";")
	return cookie
}

func expectConsoleStatus(f *fixture, cookie string, expected int) {
	f.t.Helper()
	if status := f.sendHTTP("", http.MethodGet, "/console/default/tokens", "", "Cookie", cookie).StatusCode; status != expected {
		f.t.Fatalf("status is %d, expected %d", status, expected)
	}
}

func TestSignOutInvalidatesCookieAcrossRestart(t *testing.T) {
	f := startParallelNode(t)
	signedOut, replaced := openConsoleSession(f, ""), openConsoleSession(f, "")
	active := openConsoleSession(f, replaced)
	expectConsoleStatus(f, signedOut, http.StatusOK)
	postConsoleForm(f, signedOut, "/sign-out", "")
	expectConsoleStatus(f, signedOut, http.StatusSeeOther)
	f.restartNode()
	expectConsoleStatus(f, signedOut, http.StatusSeeOther)
	expectConsoleStatus(f, replaced, http.StatusSeeOther)
	expectConsoleStatus(f, active, http.StatusOK)
}

func TestConsoleSessionIsValidOnEveryClusterNode(t *testing.T) {
	url := testenv.StartPostgres(t).URL
	var nodes []*fixture
	for range 2 {
		node := startClusterNode(t, url)
		nodes = append(nodes, node)
	}
	for _, node := range nodes {
		node.waitForGroupCounts("[0 1]")
	}
	cookie := openConsoleSession(nodes[0], "")

	var tokens []string
	for _, node := range nodes {
		page := postConsoleForm(node, cookie, "/console/default/new/token", "nonce=1&name=ci&worker=on").readBody()
		tokens = append(tokens, regexp.MustCompile(`rondo_\w+`).FindString(page))
	}
	if tokens[0] == "" || tokens[0] != tokens[1] {
		t.Errorf("posting one form to two nodes returned the tokens %q, expected the same token twice", tokens)
	}

	expectConsoleStatus(nodes[1], cookie, http.StatusOK)
	postConsoleForm(nodes[0], cookie, "/sign-out", "")
	expectConsoleStatus(nodes[1], cookie, http.StatusSeeOther)
}
