package api

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/rondo/rondo/internal/model"
)

// GetCaller returns the identity and roles of the client's token.
func (c *Client) GetCaller(ctx context.Context) (model.Caller, error) {
	return c.callNode[model.Caller](ctx, http.MethodGet, "/v1/caller", nil, nil)
}

// CreateSignInLink returns a single-use URL that signs in to the console with the client's token.
func (c *Client) CreateSignInLink(ctx context.Context) (string, error) {
	link, err := c.callNode[SignInLink](ctx, http.MethodPost, "/v1/sign-in-links", nil, nil)
	return c.getCurrentNode().String() + link.Path, err
}

// GetStatus returns the group's task counts and recent history.
func (c *Client) GetStatus(ctx context.Context) (GroupStatus, error) {
	return c.callGroup[GroupStatus](ctx, http.MethodGet, "/status", nil, nil)
}

// GetDeadLetters returns the dead tasks that match filter, grouped by function and cause.
func (c *Client) GetDeadLetters(ctx context.Context, filter TaskFilter) (DeadLetters, error) {
	return c.callGroup[DeadLetters](ctx, http.MethodGet, "/dead-letters", filter.ToQuery(), nil)
}

// StreamEvents yields the group's events after the id afterID, or only new events if afterID is empty. After the stream
// has started, it reconnects whenever the node is unavailable, until ctx ends. Iteration stops after an error.
func (c *Client) StreamEvents(ctx context.Context, afterID string) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		hasStarted, shouldContinue := false, true
		for ; shouldContinue && ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
			err := c.readEventStream(ctx, "/events", url.Values{"after": {afterID}}, func(id string, data []byte) bool {
				var event Event
				hasStarted, afterID = true, id
				if json.Unmarshal(data, &event) == nil && event.ID != "" {
					shouldContinue = yield(event, nil)
				}
				return shouldContinue
			})
			if err != nil && ctx.Err() == nil && (!hasStarted || !errors.Is(err, model.Unavailable)) {
				yield(Event{}, err)
				return
			}
		}
	}
}

// readEventStream calls handle for each server-sent event that has an id, until the stream ends or handle returns
// false.
func (c *Client) readEventStream(
	ctx context.Context, path string, query url.Values, handle func(id string, data []byte) bool,
) error {
	response, err := c.openResponse(ctx, http.MethodGet, "/v1/groups/"+c.Group+path, query, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	for id, scanner := "", bufio.NewScanner(response.Body); scanner.Scan(); {
		switch field, value, _ := strings.Cut(scanner.Text(), ": "); {
		case field == "id":
			id = value
		case field == "data" && id != "" && !handle(id, []byte(value)):
			return nil
		case field == "":
			id = ""
		}
	}
	return nil
}
