package ledger

import (
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

// clients stores the replies that each SDK client has not acknowledged, so that a resent frame gets the same reply.
var clients = defineTable(
	dialect.TableDefinition{Name: "rondo_client", PrimaryKey: []string{"group_no", "id"}},
	newGroupColumn[model.Client](),
	newTextColumn("id", maxIdentifierBytes, func(c *model.Client) *string { return &c.ID }),
	newIntColumn("seen_at", func(c *model.Client) *model.Time { return &c.LastSeenAt }).mutable(),
	newIntColumn("acked_sequence", func(c *model.Client) *int64 { return &c.AckedSequence }).
		mutable().renamedIn(2, "settled"),
	newPackedColumn("replies", func(c *model.Client) *[]model.FrameReply { return &c.Replies },
		packReplies, unpackReplies).mutable(),
)

func getClientID(c *model.Client) string { return c.ID }
