package relay

import (
	"context"
	"encoding/json"

	"google.golang.org/protobuf/proto"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger"
	"github.com/rondo/rondo/streams"
	"github.com/rondo/rondo/streams/wire"
)

// eventsPerBatch is about how many events are read at once, and published before waiting for an acknowledgement.
const eventsPerBatch = 1000

// outbox reads the events of a group from the ledger.
type outbox struct {
	reader ledger.Reader
	group  ledger.Group
}

// event is one event of the outbox.
type event struct {
	id          model.EventID
	committedAt model.Time
	group       string
	stored      *wire.Event
}

func (e event) formatSubject(isReplay bool) string {
	return streams.FormatEventSubject(e.group, e.stored.Kind, e.stored.Name, e.stored.State, isReplay)
}

func (e event) encodeBody() ([]byte, error) {
	return json.Marshal(e.stored.ToDocument(e.id, e.committedAt))
}

// readBatch returns about eventsPerBatch events whose ids are greater than after.
func (o outbox) readBatch(ctx context.Context, after model.EventID) (events []event, _ error) {
	pages, err := o.reader.ListEventPages(ctx, o.group, after, eventsPerBatch)
	for _, page := range pages {
		var stored wire.EventPage
		if err := proto.Unmarshal(page.Data, &stored); err != nil {
			return nil, err
		}
		for i, storedEvent := range stored.Events {
			if id := page.First + model.EventID(i); id > after {
				events = append(events, event{id, page.At, o.group.Name, storedEvent})
			}
		}
	}
	return events, err
}

// scanEvents calls visit for each event whose id is greater than after and at most last, until visit returns false.
func (o outbox) scanEvents(ctx context.Context, after, last model.EventID, visit func(event) bool) error {
	for after < last {
		events, err := o.readBatch(ctx, after)
		if err != nil || len(events) == 0 {
			return err
		}
		for _, e := range events {
			if after = e.id; e.id > last || !visit(e) {
				return nil
			}
		}
	}
	return nil
}

// skipMissing returns the id that precedes the outbox's first event with an id greater than after. The result is at
// most last, which must be an id that has been issued.
func (o outbox) skipMissing(ctx context.Context, after, last model.EventID) (model.EventID, error) {
	if after >= last {
		return last, nil
	}
	pages, err := o.reader.ListEventPages(ctx, o.group, after, 1)
	if len(pages) == 0 {
		return last, err
	}
	return min(last, max(after, pages[0].First-1)), err
}
