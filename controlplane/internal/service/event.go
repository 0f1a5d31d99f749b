package service

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/streams/wire"
)

// GetLastEventID returns the id of the group's newest event.
func (g *Group) GetLastEventID(ctx context.Context) (model.EventID, error) {
	return g.reader.GetLastEventID(ctx, g.stored)
}

// ListEvents returns a page of the events in the outbox whose ids are greater than after. lastID is the id of the last
// returned event, or after if there is none.
func (g *Group) ListEvents(
	ctx context.Context, after model.EventID,
) (events []api.Event, lastID model.EventID, _ error) {
	pages, err := g.reader.ListEventPages(ctx, g.stored, after, api.MaxPageSize)
	for _, page := range pages {
		var stored wire.EventPage
		if err := proto.Unmarshal(page.Data, &stored); err != nil {
			return nil, after, err
		}
		for i, event := range stored.Events {
			if id := page.First + model.EventID(i); id > after {
				events, after = append(events, event.ToDocument(id, page.At)), id
			}
		}
	}
	return events, after, err
}

// Poll calls pollOnce until it returns done or an error. The next call is immediate if pollOnce returned found, and
// otherwise follows after a short interval. Poll also returns an error when ctx is cancelled, the group stops on this
// node, or the caller's token is revoked.
func (g *Group) Poll(ctx context.Context, pollOnce func() (found, done bool, err error)) error {
	const pollInterval = 100 * time.Millisecond
	revoked := watchRevocation(ctx)
	for {
		select {
		case <-revoked:
			return errRevoked
		default:
		}
		found, done, err := pollOnce()
		if err != nil || done {
			return err
		}
		delay := pollInterval
		if found {
			delay = 0
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		case <-g.driver.Done():
			return errGroupStopped
		}
	}
}
