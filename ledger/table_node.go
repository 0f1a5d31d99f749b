package ledger

import (
	"context"
	"strings"

	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/ledger/dialect"
)

var nodes = defineTable(
	dialect.TableDefinition{Name: "rondo_node", PrimaryKey: []string{"name"}},
	newTextColumn("name", maxIdentifierBytes, func(n *model.Node) *string { return &n.Name }),
	newTextColumn("run_id", maxIdentifierBytes, func(n *model.Node) *string { return &n.RunID }).notNull(),
	newTextColumn("http_url", 400, func(n *model.Node) *string { return &n.URL }).notNull(),
	newTextColumn("route", 400, func(n *model.Node) *string { return &n.Route }),
	newTextColumn("admin_hash", maxIdentifierBytes, func(n *model.Node) *string { return &n.AdminTokenHash }).notNull(),
	newIntColumn("started_at", func(n *model.Node) *model.Time { return &n.StartedAt }),
	// A node of format 1 polls this column by its former name, so the rename makes that node stop its groups.
	newIntColumn("heartbeat_sequence", func(n *model.Node) *int64 { return &n.HeartbeatSequence }).
		mutable().renamedIn(2, "beat"),
	newTextColumn("phase", maxIdentifierBytes, func(n *model.Node) *model.NodePhase { return &n.Phase }).
		notNull().mutable(),
	newNameListColumn("reachable_peers", maxTextBytes, func(n *model.Node) *[]string { return &n.ReachablePeers }).
		mutable().addedIn(2),
	newBoolColumn("isolated", func(n *model.Node) *bool { return &n.IsIsolated }).mutable().addedIn(2),
	newTextColumn("problem", model.MaxNodeProblemBytes, func(n *model.Node) *string { return &n.Problem }).
		mutable().addedIn(2),
	// This is a blob, because the names of all groups do not fit in a text column.
	newPackedColumn("stalled_groups", func(n *model.Node) *[]string { return &n.StalledGroups },
		func(names []string) []byte { return []byte(strings.Join(names, " ")) },
		func(data varintReader) []string { return splitNames[string](string(data)) },
	).mutable().addedIn(2),
)

// nodeRuns updates or deletes a node's row only if no later start of a node with the same name has replaced it.
var nodeRuns = nodes.withKey("name", "run_id")

// ListNodes returns, in name order, every node that has started on the ledger and has not been deleted.
func (l *Ledger) ListNodes(ctx context.Context) ([]*model.Node, error) {
	return l.readClusterState(ctx, func(q dialect.Querier) ([]*model.Node, error) {
		return nodes.readRows(q, newQuery("ORDER BY t.name"))
	})
}

// SaveNode stores node, and replaces any node with the same name.
func (l *Ledger) SaveNode(ctx context.Context, node *model.Node) error {
	rows := []*model.Node{node}
	return l.db.Commit(ctx, []dialect.Write{
		nodes.buildWrite(dialect.Delete, Group{}, rows),
		nodes.buildWrite(dialect.Insert, Group{}, rows),
	})
}

// SaveHeartbeat stores the HeartbeatSequence, Phase and NodeHealth of node. It returns [ErrFenced] if the stored node
// with that name has a different RunID, or if there is none.
func (l *Ledger) SaveHeartbeat(ctx context.Context, node *model.Node) error {
	write := nodeRuns.buildWrite(dialect.Update, Group{}, []*model.Node{node})
	write.MustMatch = true
	return l.commitFenced(dialect.MarkUrgent(ctx), []dialect.Write{write})
}

// DeleteNode deletes the stored node that has the Name and RunID of node.
func (l *Ledger) DeleteNode(ctx context.Context, node *model.Node) error {
	return l.db.Commit(ctx, []dialect.Write{nodeRuns.buildWrite(dialect.Delete, Group{}, []*model.Node{node})})
}
