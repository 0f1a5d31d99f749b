package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/rondo/rondo/internal/api"
)

// exampleNames maps each resource kind to the name used in generated examples.
var exampleNames = map[string]string{
	"function":   "charge",
	"scene":      "notify",
	"job":        "settle",
	"workflow":   "payout",
	"trigger":    "review",
	"connection": "production",
	"channel":    "ops",
	"alert":      "dead-tasks",
	"group":      "shop",
	"token":      "billing",
	"node":       "node1",
}

// addExamplesAndCompletions generates an example for cmd and each descendant that has none, and registers shell
// completion for the arguments that name a resource.
func addExamplesAndCompletions(g *globalOptions, cmd *cobra.Command) {
	var examples []string
	for _, child := range cmd.Commands() {
		addExamplesAndCompletions(g, child)
		first, _, _ := strings.Cut(child.Example, "\n")
		if child.Name() != "delete" { // a parent's examples should not start with a destructive command
			examples = append(examples, first)
		}
	}
	words, kind := strings.Fields(cmd.Use), ""
	if cmd.HasParent() {
		kind = cmd.Parent().Name()
	}
	argument := strings.Join(words[1:min(2, len(words))], "")
	switch {
	case cmd.Example != "":
	case cmd.HasSubCommands():
		cmd.Example = strings.Join(examples[:min(3, len(examples))], "\n")
	default:
		sample := map[string]string{"NAME": exampleNames[kind], "ID": "42", "": "--json"}[argument]
		cmd.Example = strings.TrimRight("  "+cmd.CommandPath()+" "+sample, " ")
	}
	if argument == "NAME" && cmd.Name() != "create" {
		cmd.ValidArgsFunction = g.newNameCompleter(kind)
	} else if argument == "FUNCTION" || argument == "SCENE" {
		cmd.ValidArgsFunction = g.newNameCompleter(strings.ToLower(argument))
	}
}

func (g *globalOptions) newNameCompleter(kind string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
		// If the node is unreachable, the error is ignored and there are no completions.
		_ = g.withClient(func(ctx context.Context, client *api.Client, _ []string) (err error) {
			if len(args) == 0 {
				names, err = client.ListNames(ctx, kind)
			}
			return err
		})(cmd, nil)
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// switchValue hides the IsBoolFlag method of a boolean flag value. pflag formats a flag that has this method as
// --name[=true|false]. Parsing does not depend on the method.
type switchValue struct{ pflag.Value }

// installSwitchFormatting makes the help of every command under root show a boolean flag as --name. It applies when
// the help is printed, because cobra defines flags such as --help only during execution.
func installSwitchFormatting(root *cobra.Command) {
	printUsage := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if _, isSwitch := flag.Value.(interface{ IsBoolFlag() bool }); isSwitch {
				flag.Value = switchValue{flag.Value}
			}
		})
		return printUsage(cmd)
	})
}
