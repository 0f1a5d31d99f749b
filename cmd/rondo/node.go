package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
)

func newNodeCommand(g *globalOptions) *cobra.Command {
	formatRow := func(n api.Node) []string {
		return []string{n.Name, n.State, n.URL, formatTime(n.StartedAt), formatCell(strings.Join(n.Groups, ", "))}
	}
	listNodes := func(client *api.Client, ctx context.Context) (api.Page[api.Node], error) {
		nodes, err := client.ListNodes(ctx)
		for _, n := range nodes.Items {
			if n.Problem != "" {
				g.printNotice("warning: node %s: %s", n.Name, n.Problem)
			}
		}
		return nodes, err
	}
	describeRemoval := func(r api.DeletedResource) string { return fmt.Sprintf("Removed node %s.", r.Name) }
	return newParentCommand("node", "List and remove the nodes of a cluster (requires the admin token)",
		newListCommand(g, "List nodes and the groups that they own", listNodes,
			[]string{"NAME", "STATE", "URL", "STARTED", "GROUPS"}, formatRow),
		newRequestCommand(g, "remove NAME", "Remove a node that is no longer running, and revoke its admin token",
			(*api.Client).DeleteNode, describeRemoval),
	)
}
