package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/rondo/rondo/internal/model"
)

// GetTask returns the task with the given id. The node first waits up to waitTimeout for the task to end.
func (c *Client) GetTask(ctx context.Context, id string, waitTimeout time.Duration) (Task, error) {
	return c.callTask[Task](ctx, http.MethodGet, id, "", url.Values{"wait": {waitTimeout.String()}})
}

// WaitForTask returns the task when it is in a terminal state. It retries while the node is unavailable, until ctx
// ends.
func (c *Client) WaitForTask(ctx context.Context, id string) (Task, error) {
	return waitUntilTerminal(ctx, "task", id, c.GetTask)
}

// awaitable is a document of a task, a batch or a run.
type awaitable interface{ IsTerminal() bool }

// waitUntilTerminal long-polls get until it returns a document in a terminal state. kind is used in the error message.
func waitUntilTerminal[T awaitable](
	ctx context.Context, kind, id string, get func(context.Context, string, time.Duration) (T, error),
) (T, error) {
	for {
		document, err := get(ctx, id, 30*time.Second)
		switch {
		case ctx.Err() != nil:
			return document, fmt.Errorf("stopped waiting for %s %s, which was not cancelled: %w", kind, id, ctx.Err())
		case errors.Is(err, model.Unavailable):
			time.Sleep(250 * time.Millisecond)
		case err != nil || document.IsTerminal():
			return document, err
		}
	}
}

// ListTasks returns a page of the tasks that match filter, newest first.
func (c *Client) ListTasks(ctx context.Context, filter TaskFilter, cursor string, limit int) (Page[Task], error) {
	return c.listPage[Task](ctx, "/tasks", filter.ToQuery(), cursor, limit)
}

// ApplyActionToPage applies action to one page of the tasks that match filter.
func (c *Client) ApplyActionToPage(
	ctx context.Context, action model.TaskAction, filter TaskFilter, page ActionPage,
) (ActionResult, error) {
	query := filter.ToQuery()
	query.Set("cursor", page.Cursor)
	query.Set("last", page.LastID)
	query.Set("limit", strconv.Itoa(page.Limit))
	query.Set("dryRun", strconv.FormatBool(page.DryRun))
	query.Set("all", "true")
	var body []byte
	if page.Result != nil {
		body = MustEncodeJSON(MarkDoneRequest{page.Result})
	}
	return c.callGroup[ActionResult](ctx, http.MethodPost, "/tasks/"+string(action), query, body)
}

// ActionPageSize is the number of tasks per page of a bulk action. It is small enough that the commit cycle for one
// page does not noticeably delay other work.
const ActionPageSize = 500

// ApplyActionToPages applies action to successive pages, starting with page, and returns the sum of the results.
// Between pages it calls shouldContinue with the number of tasks matched so far, and stops if that returns false.
func (c *Client) ApplyActionToPages(
	ctx context.Context, action model.TaskAction, filter TaskFilter, page ActionPage,
	shouldContinue func(matched int) bool,
) (total ActionResult, _ error) {
	for {
		result, err := c.ApplyActionToPage(ctx, action, filter, page)
		total.Add(result)
		page.Cursor = result.Next
		if err != nil || page.Cursor == "" || !shouldContinue(total.Matched) {
			return total, err
		}
	}
}

// PreviewAction counts the tasks that action would apply to and the running tasks that it would stop, without changing
// any.
func (c *Client) PreviewAction(ctx context.Context, action model.TaskAction, filter TaskFilter) (ActionResult, error) {
	page := ActionPage{Limit: MaxPageSize, DryRun: true}
	return c.ApplyActionToPages(ctx, action, filter, page, func(int) bool { return true })
}

// ActionPage selects one page of the tasks that match the filter of a bulk action.
type ActionPage struct {
	// Cursor and LastID, if set, are the lowest and the highest task id.
	Cursor, LastID string
	Limit          int
	DryRun         bool
	// Result is the JSON value that [model.ActionMarkDone] stores as each task's result, or nil.
	Result json.RawMessage
}

// ExplainTask returns the reasons for a task's current state.
func (c *Client) ExplainTask(ctx context.Context, id string) (Explanation, error) {
	return c.callTask[Explanation](ctx, http.MethodGet, id, "/why", nil)
}

// ApplyTaskAction applies action to the task with the given id.
func (c *Client) ApplyTaskAction(ctx context.Context, action model.TaskAction, id string) (Task, error) {
	return c.callTask[Task](ctx, http.MethodPost, id, "/"+string(action), nil)
}

// MarkTaskDone applies [model.ActionMarkDone] to a task and stores result, which may be nil, as its result.
func (c *Client) MarkTaskDone(ctx context.Context, id string, result json.RawMessage) (Task, error) {
	parsed, err := model.ParseTaskID(id)
	if err != nil {
		return Task{}, err
	}
	path := "/tasks/" + parsed.String() + "/" + string(model.ActionMarkDone)
	return c.sendDocument[Task](ctx, http.MethodPost, path, MarkDoneRequest{result})
}

func (c *Client) callTask[T any](ctx context.Context, method, id, path string, query url.Values) (result T, err error) {
	parsed, err := model.ParseTaskID(id)
	if err != nil {
		return result, err
	}
	return c.callGroup[T](ctx, method, "/tasks/"+parsed.String()+path, query, nil)
}
