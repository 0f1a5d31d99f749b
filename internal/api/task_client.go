package api

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"

	"github.com/rondo/rondo/internal/model"
)

// TaskClient calls the operations with which an operator investigates and repairs tasks.
type TaskClient struct{ client *Client }

// NewTaskClient returns a TaskClient that sends its requests with client.
func NewTaskClient(client *Client) TaskClient { return TaskClient{client} }

// RetryRequest is the optional body of the retry of one task.
type RetryRequest struct {
	Payload json.RawMessage `json:"payload,omitempty" doc:"Replaces the task's payload. The task keeps its id, bizNo, attempts, log, checkpoint and recorded steps."`
}

// UnmarshalJSON rejects unknown fields.
func (r *RetryRequest) UnmarshalJSON(data []byte) error {
	type plain RetryRequest
	return UnmarshalStrict(data, (*plain)(r))
}

// RetryOptions changes how one task is retried.
type RetryOptions struct {
	// Payload, unless it is nil, replaces the task's payload.
	Payload json.RawMessage
	// FromStep, unless it is empty, runs that step and all later steps again.
	FromStep string
}

// RetryTask retries the dead, cancelled or expired task with id.
func (c TaskClient) RetryTask(ctx context.Context, id string, options RetryOptions) (Task, error) {
	parsed, err := model.ParseTaskID(id)
	if err = cmp.Or(err, model.ValidateJSON("payload", options.Payload, model.MaxPayloadBytes)); err != nil {
		return Task{}, err
	}
	query := url.Values{"fromStep": {options.FromStep}}
	body := MustEncodeJSON(RetryRequest{options.Payload})
	return c.client.callGroup[Task](ctx, http.MethodPost, "/tasks/"+parsed.String()+"/retry", query, body)
}

// ListOldestFirst is [Client.ListTasks] in ascending order. cursor is the lowest id to include, or empty.
func (c TaskClient) ListOldestFirst(
	ctx context.Context, filter TaskFilter, cursor string, limit int,
) (Page[Task], error) {
	query := filter.ToQuery()
	query.Set("oldestFirst", "true")
	return c.client.listPage[Task](ctx, "/tasks", query, cursor, limit)
}

// GetLogPage returns the lines that query selects from the log of the task with id.
func (c TaskClient) GetLogPage(ctx context.Context, id string, query LogQuery) (LogPage, error) {
	return c.client.callTask[LogPage](ctx, http.MethodGet, id, "/logs", url.Values{
		"attempt": {strconv.Itoa(query.Attempt)}, "after": {strconv.Itoa(query.After)},
		"beforeAttempt": {strconv.Itoa(query.BeforeAttempt)}, "beforeLine": {strconv.Itoa(query.BeforeLine)},
		"tail": {strconv.FormatBool(query.Tail)}, "limit": {strconv.Itoa(cmp.Or(query.Limit, MaxPageSize))},
	})
}

// CountDeadLetters is [Client.GetDeadLetters], but returns after about 30 ms with the counts so far. If the result has
// a Next value, a call with that cursor and the same filter continues them.
func (c TaskClient) CountDeadLetters(ctx context.Context, filter TaskFilter, cursor string) (DeadLetters, error) {
	query := filter.ToQuery()
	query.Set("incremental", "true")
	query.Set("cursor", cursor)
	return c.client.callGroup[DeadLetters](ctx, http.MethodGet, "/dead-letters", query, nil)
}
