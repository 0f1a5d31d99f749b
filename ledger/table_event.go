package ledger

import (
	"context"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// eventPages is the outbox. Each row contains the events of one commit, with the ids from first_id to id, as an
// EventPage message of wire.proto.
var eventPages = defineTable(
	dialect.TableDefinition{Name: "rondo_event", PrimaryKey: []string{"id"}},
	newIntColumn("id", func(p *model.EventPage) *model.EventID { return &p.Last }),
	newIntColumn("first_id", func(p *model.EventPage) *model.EventID { return &p.First }),
	newIntColumn("created_at", func(p *model.EventPage) *model.Time { return &p.At }),
	newBlobColumn("events", func(p *model.EventPage) *[]byte { return &p.Data }).notNull(),
)

// eventRetention reads the columns from which the cleaner determines whether a page may be deleted.
var eventRetention = eventPages.withProjection("created_at")

// GetLastEventID implements [Reader].
func (l *Ledger) GetLastEventID(ctx context.Context, g Group) (model.EventID, error) {
	return l.readSnapshot(ctx, func(q dialect.Querier) (model.EventID, error) {
		row, err := readGroup(q, g)
		if err != nil {
			return 0, err
		}
		return row.LastEvent, nil
	})
}

// ListEventPages implements [Reader].
func (l *Ledger) ListEventPages(
	ctx context.Context, g Group, after model.EventID, count int,
) ([]*model.EventPage, error) {
	clause := withStreaming(count, selectIDRange(g, IDRange{After: int64(after)}))
	return l.readSnapshot(ctx, func(q dialect.Querier) (pages []*model.EventPage, err error) {
		err = eventPages.scanRows(q, clause, func(page *model.EventPage) bool {
			pages = append(pages, page)
			return int(page.Last-pages[0].First) < count
		})
		return pages, err
	})
}
