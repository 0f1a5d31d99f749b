package console

import (
	"strings"

	"github.com/rondo/rondo/internal/api"
)

func (c *console) registerNodeRoutes() {
	c.registerGet("/nodes", showNodeList)
	confirmDelete := newDeleteConfirmation(
		"node",
		"Remove",
		"The node's record is deleted from the ledger, and its admin token becomes invalid.",
	)
	c.registerConfirmedAction("/nodes/{name}/delete", confirmDelete, func(r *request) (*page, error) {
		_, err := r.api.DeleteNode(r.ctx, r.PathValue("name"))
		return r.redirectWithMessage(r.buildPath("nodes"), "The node was removed.", err)
	})
}

func showNodeList(r *request) (*page, error) {
	nodes, err := r.api.ListNodes(r.ctx)
	p := &page{
		Title:       "Nodes",
		Section:     "nodes",
		AutoRefresh: true,
		Summary:     "The processes of the control plane. Each group is owned by one node.",
	}
	header := []string{"Node", "State", "URL", "Groups", "Problem", "Started", ""}
	buildRow := func(n api.Node) []cell {
		var removeCell cell
		if n.State == "lost" || n.State == "stopped" {
			removeCell = newButtonCell(newLinkButton("Remove", r.buildPath("nodes", n.Name, "delete")))
		}
		return []cell{
			newMonoCell(n.Name),
			newStateCell(n.State),
			newTextCell(n.URL),
			newWrappedCell(strings.Join(n.Groups, ", ")),
			newWrappedCell(n.Problem),
			newTimeCell(n.StartedAt),
			removeCell,
		}
	}
	tableBlock := newTableBlock(nodes.Items, header, buildRow, emptyState{})
	return p.addBlocks(tableBlock), err
}
