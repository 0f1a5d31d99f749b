package api

import (
	"context"
	"net/http"

	"github.com/rondo/rondo/internal/model"
)

// TriggerClient calls the operations on triggers and connections that the generic methods of [Client] do not cover.
type TriggerClient struct{ client *Client }

// NewTriggerClient returns a TriggerClient that sends its requests with client.
func NewTriggerClient(client *Client) TriggerClient { return TriggerClient{client} }

// GetTrigger returns the trigger with the given name.
func (c TriggerClient) GetTrigger(ctx context.Context, name string) (TriggerDetails, error) {
	return c.client.callResource[TriggerDetails](ctx, http.MethodGet, "trigger", name, "", nil, nil)
}

// PutTrigger creates the trigger with the given name, or replaces its overrides.
func (c TriggerClient) PutTrigger(ctx context.Context, name string, override TriggerOverride) (TriggerDetails, error) {
	return c.client.callResource[TriggerDetails](ctx, http.MethodPut, "trigger", name, "", nil, MustEncodeJSON(override))
}

// ExplainTrigger returns the reasons why a trigger creates no tasks, or why they do not run.
func (c TriggerClient) ExplainTrigger(ctx context.Context, name string) (Explanation, error) {
	return c.client.callResource[Explanation](ctx, http.MethodGet, "trigger", name, "/why", nil, nil)
}

// PutConnection creates or replaces connection.
func (c TriggerClient) PutConnection(ctx context.Context, connection model.Connection) (ConnectionSummary, error) {
	body, err := model.EncodeWithSecrets(connection)
	if err != nil {
		return ConnectionSummary{}, err
	}
	return c.client.callResource[ConnectionSummary](ctx, http.MethodPut, "connection", connection.Name, "", nil, body)
}
