package controlplane_test

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/testkit/must"
)

const defaultGroupPath = "/v1/groups/default/"

// httpResponse is a response whose body is closed when the test ends.
type httpResponse struct {
	t          *testing.T
	StatusCode int
	Header     http.Header
	Body       io.Reader
}

func (r httpResponse) readBody() string {
	r.t.Helper()
	return string(must.For(r.t).Get(io.ReadAll(r.Body)))
}

// roundTrip sends one request and follows no redirect. headers alternates names and values. An empty token sends no
// Authorization header. Any goroutine may call it.
func (f *fixture) roundTrip(token, method, path, body string, headers ...string) (httpResponse, error) {
	request, err := http.NewRequestWithContext(f.ctx, method, f.URL()+path, strings.NewReader(body))
	if err != nil {
		return httpResponse{}, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return httpResponse{}, err
	}
	f.t.Cleanup(func() { _ = response.Body.Close() })
	return httpResponse{f.t, response.StatusCode, response.Header, response.Body}, nil
}

// sendHTTP calls roundTrip, and fails the test if no response arrives.
func (f *fixture) sendHTTP(token, method, path, body string, headers ...string) httpResponse {
	f.t.Helper()
	return must.For(f.t).Get(f.roundTrip(token, method, path, body, headers...))
}

// getResponseText returns the body of the response to a GET of path with the admin token.
func (f *fixture) getResponseText(path string) string {
	f.t.Helper()
	return f.sendHTTP(f.Token(), http.MethodGet, path, "").readBody()
}

// sendAdminRequest sends a request with the admin token to path in the default group. If the status is not 200, it
// returns the response as an [api.Problem]. Any goroutine may call it.
func (f *fixture) sendAdminRequest(method, path, body string) error {
	f.t.Helper()
	response, err := f.roundTrip(f.Token(), method, defaultGroupPath+path, body)
	if !assert.NoError(f.t, err) {
		return err
	}
	responseBody, err := io.ReadAll(response.Body)
	if !assert.NoError(f.t, err) || response.StatusCode == http.StatusOK {
		return err
	}
	problem := new(api.Problem)
	assert.NoError(f.t, json.Unmarshal(responseBody, problem))
	return problem
}

// sendAdminPost sends a POST with the admin token to path in the default group, and returns the response's status and body.
func (f *fixture) sendAdminPost(path, body string, headers ...string) (status int, responseBody string) {
	response := f.sendHTTP(f.Token(), "POST", defaultGroupPath+path, body, headers...)
	return response.StatusCode, response.readBody()
}

func (f *fixture) expectPost(expectedStatus int, expectedText, path, body string, headers ...string) {
	f.t.Helper()
	if status, responseBody := f.sendAdminPost(path, body, headers...); status != expectedStatus || !strings.Contains(responseBody, expectedText) {
		f.t.Errorf("POST %s %s: got %d %s, expected %d with %s", path, body, status, responseBody, expectedStatus, expectedText)
	}
}
