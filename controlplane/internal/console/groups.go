package console

import (
	"fmt"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

func (c *console) registerGroupRoutes() {
	c.registerGet("/groups", showGroupList)
	c.registerConfirmedAction("/new/group", buildNewGroupForm, c.createGroup)
	c.registerPost("/enable", newSetDisabledHandler(false, "enabled"))
	c.registerConfirmedAction("/disable", confirmDisableGroup, newSetDisabledHandler(true, "disabled"))
	c.registerConfirmedAction("/delete", confirmDeleteGroup, deleteGroup)
}

func showGroupList(r *request) (*page, error) {
	groups, err := r.api.ListGroups(r.ctx)
	p := &page{
		Title:   "Groups",
		Section: "groups",
		Summary: "A group is a tenant with its own functions, jobs and tokens. Select a group to open it.",
		Buttons: []button{
			newLinkButton("New group", r.buildPath("new", "group")).
				withPermission(model.PermissionAdminister).withPrimaryStyle(),
		},
	}
	header := []string{"Group", "State", "Unknown scenes", "", ""}
	buildRow := func(g api.Group) []cell {
		groupPath := buildGroupPath(g.Name)
		state, toggleButton := "enabled", newLinkButton("Disable", groupPath+"/disable")
		if g.Disabled {
			state, toggleButton = "disabled", newPostButton("Enable", groupPath+"/enable")
		}
		scenes := selectText(g.CreateScenes, "are created", "are rejected")
		var deleteCell cell
		if g.Name != model.DefaultGroup {
			deleteCell = newButtonCell(newLinkButton("Delete", groupPath+"/delete").withPermission(model.PermissionAdminister))
		}
		return []cell{
			newLinkCell(g.Name, groupPath),
			newStateCell(state),
			newTextCell(scenes),
			newButtonCell(toggleButton.withPermission(model.PermissionAdminister)),
			deleteCell,
		}
	}
	tableBlock := newTableBlock(groups.Items, header, buildRow, emptyState{})
	return p.addBlocks(tableBlock), err
}

func buildNewGroupForm(r *request) (confirmation, error) {
	const help = "Create an unknown scene on its first report instead of rejecting the report."
	return confirmation{
		Title:            "New group",
		SubmitLabel:      "Create group",
		Section:          "groups",
		BackURL:          r.buildPath("groups"),
		isNonDestructive: true,
		Fields: []field{
			{Name: "name", Label: "Name", Kind: "text"},
			{Name: "scenes", Label: "Create scenes", Kind: "checkbox", Help: help},
		},
	}, nil
}

func (c *console) createGroup(r *request) (*page, error) {
	name := r.getFormValue("name")
	if err := model.ValidateIdentifier("group", name); err != nil {
		return nil, err
	}
	patch := api.GroupPatch{CreateScenes: new(r.PostForm.Has("scenes"))}
	group, err := c.newAPIClient(name, r.api.Token).CreateGroup(r.ctx, patch)
	return newTokenPage("Group "+name, "groups", name, group.Token), err
}

func confirmDisableGroup(r *request) (confirmation, error) {
	status, err := r.api.GetStatus(r.ctx)
	return confirmation{
		Title:       "Disable the group " + r.group + "?",
		SubmitLabel: "Disable 1 group",
		Section:     "groups",
		BackURL:     r.buildPath("groups"),
		Text: fmt.Sprintf(
			"A disabled group rejects new tasks and fires no jobs. Its %s will not start, and its %s may finish.",
			formatCount(status.Waiting, "pending task"),
			formatCount(status.Running, "running task"),
		),
	}, err
}

func newSetDisabledHandler(disabled bool, state string) pageHandler {
	return func(r *request) (*page, error) {
		_, err := r.api.PatchGroup(r.ctx, api.GroupPatch{Disabled: &disabled})
		message := fmt.Sprintf("The group %s was %s.", r.group, state)
		return r.redirectWithMessage(r.buildPath("groups"), message, err)
	}
}

func confirmDeleteGroup(r *request) (confirmation, error) {
	return confirmation{
		Title:       "Delete the group " + r.group + "?",
		SubmitLabel: "Delete 1 group",
		Section:     "groups",
		BackURL:     r.buildPath("groups"),
		Text:        "Its tasks, definitions, tokens, inbox rows and audit log are deleted. This cannot be undone.",
		Fields: []field{
			{Name: "name", Label: "Type the group's name to confirm", Kind: "text"},
			{Name: forceField, Label: "Delete even if it has unfinished tasks or pending inbox rows", Kind: "checkbox"},
		},
	}, nil
}

func deleteGroup(r *request) (*page, error) {
	if name := r.getFormValue("name"); name != r.group {
		return nil, model.Invalid.Errorf("the name is %.100q, expected %s", name, r.group)
	}
	_, err := r.api.DeleteGroup(r.ctx, r.PostForm.Has(forceField))
	return r.redirectWithMessage(buildGroupPath(model.DefaultGroup)+"/groups", "The group "+r.group+" was deleted.", err)
}
