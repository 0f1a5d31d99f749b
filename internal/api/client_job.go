package api

import (
	"context"
	"net/http"
)

// DeclareDefinitions stores the definitions that an application declares in its code.
func (c *Client) DeclareDefinitions(ctx context.Context, declarations Declarations) (ApplyResult, error) {
	return c.sendDocument[ApplyResult](ctx, http.MethodPost, "/declare", declarations)
}

// GetJob returns the job with the given name.
func (c *Client) GetJob(ctx context.Context, name string) (Job, error) {
	return c.callResource[Job](ctx, http.MethodGet, "job", name, "", nil, nil)
}

// SetPaused pauses or resumes a definition, and returns it as T. kind is "job", "workflow" or "trigger".
func (c *Client) SetPaused[T any](ctx context.Context, kind, name string, paused bool) (T, error) {
	path := "/resume"
	if paused {
		path = "/pause"
	}
	return c.callResource[T](ctx, http.MethodPost, kind, name, path, nil, nil)
}

// TriggerJob fires a job manually.
func (c *Client) TriggerJob(ctx context.Context, name string, trigger TriggerRequest) (Batch, error) {
	return c.sendTrigger[Batch](ctx, "job", name, trigger)
}

// ExplainJob returns the reasons why a job is not running.
func (c *Client) ExplainJob(ctx context.Context, name string) (Explanation, error) {
	return c.callResource[Explanation](ctx, http.MethodGet, "job", name, "/why", nil, nil)
}
