package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/model"
)

func newGroupCommand(g *globalOptions) *cobra.Command {
	list := newListCommand(g, "List groups", (*api.Client).ListGroups, []string{"NAME", "DISABLED", "CREATES SCENES"},
		func(group api.Group) []string {
			return []string{group.Name, strconv.FormatBool(group.Disabled), strconv.FormatBool(group.CreateScenes)}
		})
	cmd := newParentCommand("group", "Create, list, configure, disable and delete groups (isolated namespaces)", list,
		newGroupPatchCommand(g, "create", "Create a group and print its first token", (*api.Client).CreateGroup, nil),
		newGroupPatchCommand(g, "set", "Change the settings of a group", (*api.Client).PatchGroup, nil),
		newGroupPatchCommand(g, "disable", "Reject submits and stop starting tasks and jobs; running tasks continue",
			(*api.Client).PatchGroup, new(true)),
		newGroupPatchCommand(g, "enable", "Enable a disabled group", (*api.Client).PatchGroup, new(false)),
		newGroupDeleteCommand(g),
	)
	cmd.Long = cmd.Short + ".\n\nAll subcommands except list require the node's admin token."
	return cmd
}

// newGroupPatchCommand returns a subcommand that calls sendPatch for the group named by its argument. If disabled is
// not nil, the command sets only that field; otherwise it accepts the flags of the group's settings.
func newGroupPatchCommand(
	g *globalOptions, verb, short string,
	sendPatch func(*api.Client, context.Context, api.GroupPatch) (api.Group, error), disabled *bool,
) *cobra.Command {
	var cmd *cobra.Command
	var createScenes bool
	cmd = newRequestCommand(g, verb+" NAME", short,
		func(client *api.Client, ctx context.Context, _ string) (api.Group, error) {
			patch := api.GroupPatch{Disabled: disabled}
			if cmd.Flags().Changed("create-scenes") {
				patch.CreateScenes = &createScenes
			}
			return sendPatch(client, ctx, patch)
		}, describeGroup)
	cmd.PreRunE = g.selectGroupArgument
	if disabled == nil {
		cmd.Long = short + ".\n\nTo turn a setting off, append =false to its flag."
		cmd.Example = "  rondo group " + verb + " shop --create-scenes"
		cmd.Flags().BoolVar(&createScenes, "create-scenes", false,
			"create an unknown scene on first use instead of rejecting the report")
	}
	return cmd
}

// selectGroupArgument is a runFunc that makes the group in args the target of the command.
func (g *globalOptions) selectGroupArgument(_ *cobra.Command, args []string) error {
	g.target.Group = args[0]
	return model.ValidateIdentifier("group", args[0])
}

func newGroupDeleteCommand(g *globalOptions) *cobra.Command {
	var cmd *cobra.Command
	var force, isConfirmed bool
	cmd = newRequestCommand(g, "delete NAME", "Delete a group with its tasks, definitions, tokens and audit log",
		func(client *api.Client, ctx context.Context, name string) (api.DeletedResource, error) {
			if !isConfirmed {
				if err := confirmGroupDeletion(ctx, cmd, name); err != nil {
					return api.DeletedResource{}, err
				}
			}
			return client.DeleteGroup(ctx, force)
		}, describeDeletion)
	cmd.PreRunE = g.selectGroupArgument
	cmd.Long = cmd.Short + ".\n\nThis cannot be undone. Without --yes, the command asks you to type the group's name."
	cmd.Flags().BoolVar(&isConfirmed, "yes", false, "do not ask for confirmation")
	cmd.Flags().BoolVar(&force, "force", false, "delete it even if it has unfinished tasks or pending inbox rows")
	return cmd
}

// confirmGroupDeletion returns an error unless the next line of the standard input is name.
func confirmGroupDeletion(ctx context.Context, cmd *cobra.Command, name string) error {
	if input, isFile := cmd.InOrStdin().(*os.File); isFile && !term.IsTerminal(int(input.Fd())) {
		return fmt.Errorf("group %s was not deleted: the standard input is not a terminal, so confirm with --yes", name)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "All data of group %s will be deleted permanently. Type its name to confirm: ", name)
	answers := make(chan string, 1)
	go func() { // a read of the terminal cannot be cancelled
		answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		answers <- strings.TrimSpace(answer)
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case answer := <-answers:
		if answer != name {
			return fmt.Errorf("group %s was not deleted: the answer was %.100q, expected its name", name, answer)
		}
		return nil
	}
}

func describeGroup(group api.Group) string {
	state, policy := "enabled", "rejects"
	if group.Disabled {
		state = "disabled"
	}
	if group.CreateScenes {
		policy = "creates"
	}
	text := fmt.Sprintf("Group %s is %s and %s unknown scenes.", group.Name, state, policy)
	if group.Token != "" {
		text += "\n" + describeToken(api.Token{Group: group.Name, Token: group.Token})
	}
	return text
}
