package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/rondo/rondo/internal/model"
)

// RunClient signals, resumes and explains workflow runs.
type RunClient struct{ client *Client }

// NewRunClient returns a client for the runs in the group of client.
func NewRunClient(client *Client) RunClient { return RunClient{client} }

// SignalRun sends signal to the run with the given id.
func (c RunClient) SignalRun(ctx context.Context, id string, signal model.Signal) (RunSignalReceipt, error) {
	parsed, err := model.ParseRunID(id)
	if err != nil {
		return RunSignalReceipt{}, err
	}
	return sendSignal[RunSignalReceipt](ctx, c.client, "/runs/"+parsed.String(), "", signal)
}

// SignalWorkflow sends signal to the newest run of workflow that was triggered with idempotentID.
func (c RunClient) SignalWorkflow(
	ctx context.Context, workflow, idempotentID string, signal model.Signal,
) (RunSignalReceipt, error) {
	path, err := buildResourcePath("workflow", workflow)
	if err != nil {
		return RunSignalReceipt{}, err
	}
	return sendSignal[RunSignalReceipt](ctx, c.client, path, idempotentID, signal)
}

// ResumeRun restarts a run from the steps at which it stopped.
func (c RunClient) ResumeRun(ctx context.Context, id string, options ResumeOptions) (Run, error) {
	query := url.Values{"definition": {options.Definition}, "force": {strconv.FormatBool(options.Force)}}
	return c.client.callRun[Run](ctx, http.MethodPost, id, "/resume", query, nil)
}

// ExplainRun returns what a run waits for.
func (c RunClient) ExplainRun(ctx context.Context, id string) (Explanation, error) {
	return c.client.callRun[Explanation](ctx, http.MethodGet, id, "/why", nil, nil)
}
