package api

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/rondo/rondo/internal/model"
)

// ListBatches returns a page of the batches that match filter.
func (c *Client) ListBatches(ctx context.Context, filter FiringFilter, cursor string, limit int) (Page[Batch], error) {
	return c.listPage[Batch](ctx, "/batches", filter.toQuery("job"), cursor, limit)
}

// GetBatch returns the batch with the given id. The node first waits up to waitTimeout for the batch to end.
func (c *Client) GetBatch(ctx context.Context, id string, waitTimeout time.Duration) (Batch, error) {
	return c.callBatch[Batch](ctx, http.MethodGet, id, "", url.Values{"wait": {waitTimeout.String()}})
}

// WaitForBatch is [Client.WaitForTask] for a batch.
func (c *Client) WaitForBatch(ctx context.Context, id string) (Batch, error) {
	return waitUntilTerminal(ctx, "batch", id, c.GetBatch)
}

// CancelBatch cancels a batch's live tasks.
func (c *Client) CancelBatch(ctx context.Context, id string) (Batch, error) {
	return c.callBatch[Batch](ctx, http.MethodPost, id, "/cancel", nil)
}

// RetryBatch retries a batch's dead and cancelled tasks.
func (c *Client) RetryBatch(ctx context.Context, id string) (Batch, error) {
	return c.callBatch[Batch](ctx, http.MethodPost, id, "/retry", nil)
}

// ListResults returns a page of a batch's task results. If function is empty, the page includes all functions.
func (c *Client) ListResults(ctx context.Context, id, function, cursor string) (Page[TaskResult], error) {
	query := url.Values{"function": {function}, "cursor": {cursor}}
	return c.callBatch[Page[TaskResult]](ctx, http.MethodGet, id, "/results", query)
}

func (c *Client) callBatch[T any](
	ctx context.Context, method, id, path string, query url.Values,
) (result T, err error) {
	parsed, err := model.ParseBatchID(id)
	if err != nil {
		return result, err
	}
	return c.callGroup[T](ctx, method, "/batches/"+parsed.String()+path, query, nil)
}
