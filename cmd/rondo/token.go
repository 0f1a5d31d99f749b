package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

func newTokenCommand(g *globalOptions) *cobra.Command {
	revoke := newRequestCommand(g, "revoke NAME", "Revoke a token and close its connections", newDeleteRequest("token"),
		func(r api.DeletedResource) string { return fmt.Sprintf("Revoked token %s.", r.Name) })
	var roles, functions []string
	create := newRequestCommand(g, "create NAME --role ROLE", "Create a token for the group and print it",
		func(client *api.Client, ctx context.Context, name string) (api.Token, error) {
			return client.CreateToken(ctx, name, strings.Join(roles, ","), functions...)
		}, describeToken)
	create.Flags().StringSliceVar(&roles, "role", nil, "comma-separated `roles`, from: "+model.AllRoles.String())
	create.Flags().StringSliceVar(&functions, "functions", nil,
		"restrict a submitter or worker token to these function `names`; * is a wildcard")
	create.Example = "  rondo token create billing --role worker --functions 'billing-*'\n" +
		"  rondo token create ada --role operator --group shop"
	return newParentCommand("token", "Create, list and revoke the group's tokens (requires the admin role)",
		newResourceListCommand(g, "token", "List the group's tokens", []string{"NAME", "ROLES", "FUNCTIONS", "CREATED"},
			func(t api.Token) []string {
				return []string{t.Name, t.Roles.String(), t.Functions.String(), formatTime(t.CreatedAt)}
			}),
		create, revoke,
	)
}

func describeToken(t api.Token) string {
	return fmt.Sprintf("The token is shown only once:\n\n  export RONDO_GROUP=%s RONDO_TOKEN=%s", t.Group, t.Token)
}
