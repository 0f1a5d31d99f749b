package console

import (
	"fmt"
	"strings"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

func (c *console) registerTokenRoutes() {
	c.registerGet("/tokens", showTokenList)
	c.registerConfirmedAction("/new/token", buildNewTokenForm, createToken)
	confirmRevoke := newDeleteConfirmation(
		"token",
		"Revoke",
		"Its connections are closed and its sessions end immediately.",
	)
	c.registerConfirmedAction("/tokens/{name}/delete", confirmRevoke, newDeleteHandler("token"))
}

func showTokenList(r *request) (*page, error) {
	tokens, err := r.api.ListResources[api.Token](r.ctx, "token")
	p := &page{
		Title:   "Tokens",
		Section: "tokens",
		Summary: "Create one token for each person or program, with only the roles that it needs.",
		Buttons: []button{
			newLinkButton("New token", r.buildPath("new", "token")).
				withPermission(model.PermissionIssueTokens).withPrimaryStyle(),
		},
	}
	header := []string{"Token", "Roles", "Functions", "Created", ""}
	buildRow := func(t api.Token) []cell {
		return []cell{
			newTextCell(t.Name),
			newTextCell(t.Roles.String()),
			newMonoCell(t.Functions.String()),
			newTimeCell(t.CreatedAt),
			newButtonCell(newLinkButton("Revoke", r.buildPath("tokens", t.Name, "delete"))),
		}
	}
	placeholder := emptyState{
		"No tokens yet",
		"Only the node's admin token has access to this group. Select New token, or run:",
		r.formatCommands("token create billing --role worker"),
	}
	tableBlock := newTableBlock(tokens.Items, header, buildRow, placeholder)
	return p.addBlocks(tableBlock), err
}

var roleHelp = map[model.Role]string{
	model.RoleAdmin:     "All operations in this group, including token management.",
	model.RoleOperator:  "Reads, submits, and changes tasks and settings.",
	model.RoleViewer:    "Read-only access.",
	model.RoleSubmitter: "Submits, and reads and cancels its own tasks.",
	model.RoleWorker:    "Runs tasks, submits, and declares jobs.",
}

func buildNewTokenForm(r *request) (confirmation, error) {
	fields := []field{{Name: "name", Label: "Name", Kind: "text", Help: "Identifies the token's owner in the audit log."}}
	for _, role := range model.AllRoles {
		fields = append(
			fields,
			field{Name: string(role), Label: capitalizeText(string(role)), Kind: "checkbox", Help: roleHelp[role]},
		)
	}
	fields = append(fields, field{
		Name: "functions", Label: "Functions", Kind: "text",
		Help: "Restricts a submitter or worker to these functions, such as billing-*. Leave it empty to allow all.",
	})
	return confirmation{
		Title: "New token", SubmitLabel: "Create token", Section: "tokens",
		BackURL: r.buildPath("tokens"), isNonDestructive: true, Fields: fields,
	}, nil
}

func createToken(r *request) (*page, error) {
	var roles []string
	for _, role := range model.AllRoles {
		if r.PostForm.Has(string(role)) {
			roles = append(roles, string(role))
		}
	}
	token, err := r.api.CreateToken(r.ctx, r.getFormValue("name"), strings.Join(roles, ","), r.getFormValue("functions"))
	return newTokenPage("Token "+token.Name, "tokens", token.Group, token.Token), err
}

func newTokenPage(title, section, group, token string) *page {
	return &page{Title: title, Section: section, Blocks: []block{{
		Caption: "Copy the token now: it is shown only once.",
		Code:    &codeBlock{Text: fmt.Sprintf("export RONDO_GROUP=%s RONDO_TOKEN=%s", group, token)},
	}}}
}
