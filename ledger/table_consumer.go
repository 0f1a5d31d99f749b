package ledger

import (
	"context"
	"slices"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// Consumer is the stored state of a JetStream consumer. When a stream is lost, the owner of its group
// recreates each consumer from this row.
type Consumer struct {
	// Stream and Name identify the consumer within its group. JetStream limits a name to 255 bytes.
	Stream, Name string
	// Owner is the name of the token that created the consumer, or empty for the node's admin.
	Owner string
	// Config is the consumer's configuration as JSON.
	Config []byte
	// Position is the stream sequence up to which the consumer needs no message.
	Position int64
	// State is optional, and holds any further progress in a format that the writer of the row chooses.
	State []byte
}

// ConsumerChanges are the changes of one [Ledger.WriteConsumers] call. A consumer may be in only one of the lists.
type ConsumerChanges struct {
	// Put are inserted, and replace any stored rows with the same Stream and Name.
	Put []*Consumer
	// Deleted need only Stream and Name. A row that does not exist is ignored.
	Deleted []*Consumer
}

var consumers = defineTable(
	dialect.TableDefinition{
		Name: "rondo_consumer", AddedIn: 2, PrimaryKey: []string{"group_no", "stream_name", "name"}, HasLargeRows: true,
	},
	newGroupColumn[Consumer](),
	newTextColumn("stream_name", maxIdentifierBytes, func(c *Consumer) *string { return &c.Stream }),
	newTextColumn("name", maxNameBytes, func(c *Consumer) *string { return &c.Name }),
	newTextColumn("owner_token", maxIdentifierBytes, func(c *Consumer) *string { return &c.Owner }),
	newIntColumn("stream_position", func(c *Consumer) *int64 { return &c.Position }),
	newBlobColumn("config", func(c *Consumer) *[]byte { return &c.Config }).notNull(),
	newBlobColumn("state", func(c *Consumer) *[]byte { return &c.State }),
)

// ListConsumers returns the consumers of one of g's streams, in name order.
func (l *Ledger) ListConsumers(ctx context.Context, g Group, stream string) ([]*Consumer, error) {
	return l.readSnapshot(ctx, func(q dialect.Querier) ([]*Consumer, error) {
		return consumers.readRows(q, newQuery("WHERE t.group_no = ? AND t.stream_name = ? ORDER BY t.name",
			dialect.Int(g.Number), dialect.Text(stream)))
	})
}

// WriteConsumers applies changes in one transaction, outside the commit cycle, and returns once that is durable. It
// returns [ErrFenced] unless node is the owner of g.
func (l *Ledger) WriteConsumers(ctx context.Context, g Group, node string, changes ConsumerChanges) error {
	// The fence is the owner's name and not the epoch, which also changes when the owner reloads its engine.
	fence := groupOwners.buildWrite(dialect.Update, g, []*groupRow{{Fence: Fence{Group: g}, owner: node}})
	fence.MustMatch = true
	return l.commitFenced(ctx, dropEmptyWrites(
		fence,
		consumers.buildWrite(dialect.Delete, g, slices.Concat(changes.Put, changes.Deleted)),
		consumers.buildWrite(dialect.Insert, g, changes.Put),
	))
}

// readEventConsumerPosition returns the lowest position among g's consumers of the event stream. If g has none, it
// returns an id that no event of g exceeds.
func readEventConsumerPosition(q dialect.Querier, g Group) (model.EventID, error) {
	position := g.lastID()
	query := newQuery("SELECT MIN(t.stream_position) FROM rondo_consumer t WHERE t.group_no = ? AND t.stream_name = ?",
		dialect.Int(g.Number), dialect.Text(model.EventStreamName))
	err := q.Query(query, func(row dialect.Row) bool {
		if !row.IsNull(0) {
			position = row.Int(0)
		}
		return false
	})
	return model.EventID(position), err
}
