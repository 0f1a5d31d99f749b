package api

import (
	"context"
	"net/http"
	"net/url"
)

// DefinitionQuery selects a page of jobs, workflows, functions or scenes. An empty field does not restrict it.
type DefinitionQuery struct {
	// Search has words that must all occur in the name, the description or a label, ignoring case.
	Search string
	// Paused is "true" or "false".
	Paused string
	// Sort is the name of a column, with the prefix "-" for descending order.
	Sort   string
	Cursor string
	// Limit is the page size. With 0, it is 50 for jobs and workflows, and unlimited for functions and scenes.
	Limit int

	// Function and LastState apply to jobs and workflows. LastState is the state of the newest batch or run, or "none".
	Function, LastState string
	// ExcludeScenes and WithStatus apply to functions. WithStatus sets [Function.Status], and adds the functions that
	// have tasks but no definition.
	ExcludeScenes, WithStatus bool
	// Name applies to functions and scenes, and selects the one with exactly this name.
	Name string
}

func (q DefinitionQuery) toQuery() url.Values {
	query := url.Values{
		"search":    {q.Search},
		"name":      {q.Name},
		"paused":    {q.Paused},
		"sort":      {q.Sort},
		"cursor":    {q.Cursor},
		"limit":     {FormatID(int64(q.Limit))},
		"function":  {q.Function},
		"lastState": {q.LastState},
	}
	if q.ExcludeScenes {
		query.Set("excludeScenes", "true")
	}
	if q.WithStatus {
		query.Set("withStatus", "true")
	}
	return query
}

// SearchClient searches definitions, and finds anything by its id or name.
type SearchClient struct{ client *Client }

// NewSearchClient returns a SearchClient that sends its requests with client.
func NewSearchClient(client *Client) SearchClient { return SearchClient{client} }

// ListJobs returns a page of jobs.
func (c SearchClient) ListJobs(ctx context.Context, query DefinitionQuery) (Page[Job], error) {
	return c.client.callGroup[Page[Job]](ctx, http.MethodGet, "/jobs", query.toQuery(), nil)
}

// ListWorkflows returns a page of workflows.
func (c SearchClient) ListWorkflows(ctx context.Context, query DefinitionQuery) (Page[Workflow], error) {
	return c.client.callGroup[Page[Workflow]](ctx, http.MethodGet, "/workflows", query.toQuery(), nil)
}

// ListFunctions returns a page of functions, which include the scenes unless query.ExcludeScenes is set.
func (c SearchClient) ListFunctions(ctx context.Context, query DefinitionQuery) (Page[Function], error) {
	return c.client.callGroup[Page[Function]](ctx, http.MethodGet, "/functions", query.toQuery(), nil)
}

// ListScenes returns a page of scenes.
func (c SearchClient) ListScenes(ctx context.Context, query DefinitionQuery) (Page[Function], error) {
	return c.client.callGroup[Page[Function]](ctx, http.MethodGet, "/scenes", query.toQuery(), nil)
}
