package main

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
)

func newManifestCommand(g *globalOptions) *cobra.Command {
	var kind, name string
	list := newListCommand(g, "List the manifests that own definitions",
		func(client *api.Client, ctx context.Context) (api.Page[api.ManifestSummary], error) {
			return api.NewManifestClient(client).ListManifests(ctx, kind, name)
		},
		[]string{"ID", "ENTRIES", "DROPPED", "APPLIED", "SOURCE"},
		func(m api.ManifestSummary) []string {
			return []string{m.ID, strconv.Itoa(m.Entries), strconv.Itoa(m.Dropped), formatTime(m.AppliedAt), m.Source}
		})
	list.Example = "  rondo manifest list --kind job --name poll"
	list.Flags().StringVar(&kind, "kind", "", "with --name, list only the owners of a definition of this `kind`")
	list.Flags().StringVar(&name, "name", "", "the `name` of that definition")
	forget := newRequestCommand(g, "forget ID", "End the ownership of a manifest, and keep its definitions",
		func(client *api.Client, ctx context.Context, id string) (api.DeletedResource, error) {
			return api.NewManifestClient(client).ForgetManifest(ctx, id)
		},
		func(r api.DeletedResource) string { return "Manifest " + r.Name + " no longer owns any definition." })
	return newParentCommand("manifest", "Show which manifests own the group's definitions", list, forget)
}
