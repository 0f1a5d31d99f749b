package api

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/rondo/rondo/internal/model"
)

// Client calls the HTTP API for one group. It resends a request only if it failed to connect, or if the node is
// isolated.
type Client struct {
	Target
	httpClient *http.Client

	// mu guards nodes. The next request is sent to nodes[0].
	mu             sync.Mutex
	nodes          []*url.URL
	selectNodeOnce sync.Once
}

// NewClient returns a client for target. Empty fields of target are read from the environment or set to their defaults.
func NewClient(target Target) (*Client, error) {
	target, nodes, err := target.applyDefaults()
	transport := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: 3 * time.Second}).DialContext,
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     target.TLS,
		IdleConnTimeout:     time.Minute,
		MaxIdleConnsPerHost: 64,
	}
	httpClient := &http.Client{Transport: transport, Timeout: 2 * time.Minute}
	return &Client{Target: target, nodes: nodes, httpClient: httpClient}, err
}

// NewLocalClient returns a client that sends its requests to an in-process transport.
func NewLocalClient(group, token string, transport http.RoundTripper) *Client {
	node := &url.URL{Scheme: "http", Host: "node"}
	return &Client{
		Target:     Target{Group: group, Token: token},
		nodes:      []*url.URL{node},
		httpClient: &http.Client{Transport: transport},
	}
}

// Close closes the client's idle connections.
func (c *Client) Close() { c.httpClient.CloseIdleConnections() }

// SubmitTasks submits tasks to the function name if kind is "function", or reports failures to the scene name if kind
// is "scene". It returns one receipt per task, in order.
func (c *Client) SubmitTasks(ctx context.Context, kind, name string, tasks []Submission) ([]Receipt, error) {
	path, err := buildResourcePath(kind, name)
	if err != nil {
		return nil, err
	}
	request := BulkSubmitRequest{Tasks: tasks}
	response, err := c.sendDocument[BulkSubmitResponse](ctx, http.MethodPost, path+"/tasks/bulk", request)
	return response.Tasks, err
}

// SubmitTask submits one task with payload as the request body. idempotentID may be empty.
func (c *Client) SubmitTask(
	ctx context.Context, function string, payload []byte, idempotentID string,
) (Receipt, error) {
	query := url.Values{"idempotentId": {idempotentID}}
	return c.callResource[Receipt](ctx, http.MethodPost, "function", function, "/tasks", query, payload)
}

// ApplyManifest applies the manifest in text, or only returns the changes if dryRun is true. fileName identifies the
// manifest in error messages.
func (c *Client) ApplyManifest(ctx context.Context, fileName string, text []byte, dryRun bool) (ApplyResult, error) {
	return NewManifestClient(c).ApplyManifest(ctx, ApplyRequest{FileName: fileName, Text: text, DryRun: dryRun})
}

// ExportManifest returns the group's overrides as a manifest.
func (c *Client) ExportManifest(ctx context.Context) (*model.Manifest, error) {
	return c.callGroup[*model.Manifest](ctx, http.MethodGet, "/export", nil, nil)
}
