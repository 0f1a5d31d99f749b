package api

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/rondo/rondo/internal/model"
)

// GetWorkflow returns the workflow with the given name.
func (c *Client) GetWorkflow(ctx context.Context, name string) (Workflow, error) {
	return c.callResource[Workflow](ctx, http.MethodGet, "workflow", name, "", nil, nil)
}

// TriggerWorkflow starts a run manually.
func (c *Client) TriggerWorkflow(ctx context.Context, name string, trigger TriggerRequest) (Run, error) {
	return c.sendTrigger[Run](ctx, "workflow", name, trigger)
}

// ExplainWorkflow returns the reasons why a workflow is not running.
func (c *Client) ExplainWorkflow(ctx context.Context, name string) (Explanation, error) {
	return c.callResource[Explanation](ctx, http.MethodGet, "workflow", name, "/why", nil, nil)
}

// ListRuns returns a page of the runs that match filter.
func (c *Client) ListRuns(ctx context.Context, filter FiringFilter, cursor string, limit int) (Page[Run], error) {
	return c.listPage[Run](ctx, "/runs", filter.toQuery("workflow"), cursor, limit)
}

// GetRun returns the run with the given id. The node first waits up to waitTimeout for the run to end.
func (c *Client) GetRun(ctx context.Context, id string, waitTimeout time.Duration) (Run, error) {
	return c.callRun[Run](ctx, http.MethodGet, id, "", url.Values{"wait": {waitTimeout.String()}}, nil)
}

// WaitForRun is [Client.WaitForTask] for a run.
func (c *Client) WaitForRun(ctx context.Context, id string) (Run, error) {
	return waitUntilTerminal(ctx, "run", id, c.GetRun)
}

// CancelRun cancels a run's running steps and prevents further steps from starting.
func (c *Client) CancelRun(ctx context.Context, id string) (Run, error) {
	return c.callRun[Run](ctx, http.MethodPost, id, "/cancel", nil, nil)
}

func (c *Client) callRun[T any](
	ctx context.Context, method, id, path string, query url.Values, body []byte,
) (result T, err error) {
	parsed, err := model.ParseRunID(id)
	if err != nil {
		return result, err
	}
	return c.callGroup[T](ctx, method, "/runs/"+parsed.String()+path, query, body)
}
