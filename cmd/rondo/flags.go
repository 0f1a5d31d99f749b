package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// This file rejects flags that a command would otherwise ignore silently.

// commandsWithoutGroup lists the command paths on which --group has no effect. Each includes its subcommands.
var commandsWithoutGroup = []string{
	"backup", "completion", "console", "cron", "group", "help", "ledger", "loadtest chaos", "loadtest scale", "node",
	"schema", "serve", "version",
}

// commandsWithoutJSON lists the command paths on which --json has no effect.
var commandsWithoutJSON = []string{"completion", "help"}

// installFlagValidation makes every command under root validate its flags before it runs. A subcommand must not define
// PersistentPreRunE, because that would replace the validation.
func installFlagValidation(root *cobra.Command) {
	countFlagUses(root)
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		return cmp.Or(
			validateFlagValues(cmd),
			rejectFlagsIf(isUnderAnyPath(cmd, commandsWithoutGroup), cmd, "on "+cmd.CommandPath(), "group"),
			rejectFlagsIf(isUnderAnyPath(cmd, commandsWithoutJSON), cmd, "on "+cmd.CommandPath(), "json"),
		)
	}
}

// countedValue wraps the value of a single-value flag and counts the calls to Set.
type countedValue struct {
	pflag.Value
	count int
	// isEmpty is true if the last call to Set had an empty argument.
	isEmpty bool
}

func (v *countedValue) Set(text string) error {
	v.count++
	v.isEmpty = text == ""
	return v.Value.Set(text)
}

func countFlagUses(cmd *cobra.Command) {
	wrap := func(flag *pflag.Flag) {
		switch flag.Value.(type) {
		case *countedValue, pflag.SliceValue, labelsFlag:
		default:
			flag.Value = &countedValue{Value: flag.Value}
		}
	}
	cmd.PersistentFlags().VisitAll(wrap)
	cmd.Flags().VisitAll(wrap)
	for _, child := range cmd.Commands() {
		countFlagUses(child)
	}
}

// validateFlagValues rejects a single-value flag that is repeated, and an empty value, which is
// indistinguishable from an omitted flag. Errors omit the value, because it may contain a password.
func validateFlagValues(cmd *cobra.Command) (err error) {
	emptyOverridesEnvironment := isUnderAnyPath(cmd, []string{"serve"})
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		value, isScalar := flag.Value.(*countedValue)
		switch {
		case !isScalar || err != nil:
		case value.count > 1:
			err = fmt.Errorf("--%s is given %d times, but accepts only one value", flag.Name, value.count)
		case value.isEmpty && value.Type() != "func" && !emptyOverridesEnvironment: // a func flag validates its own value
			err = fmt.Errorf("--%s is empty: pass a value or omit the flag", flag.Name)
		}
	})
	return err
}

// isUnderAnyPath reports whether paths contains the path of cmd or of an ancestor. Paths omit the root command.
func isUnderAnyPath(cmd *cobra.Command, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		return strings.HasPrefix(cmd.CommandPath()+" ", cmd.Root().Name()+" "+path+" ")
	})
}

// rejectFlagsIf returns an error if condition is true and any flag in names is set on the command line. situation is
// appended to the message "--name has no effect".
func rejectFlagsIf(condition bool, cmd *cobra.Command, situation string, names ...string) error {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); condition && i >= 0 {
		return fmt.Errorf("--%s has no effect %s", names[i], situation)
	}
	return nil
}

// addNonEmptyFlag defines a string flag that rejects an empty value, which an unset variable in a script would give it.
func addNonEmptyFlag(cmd *cobra.Command, value *string, name, usage string) {
	cmd.Flags().Func(name, usage, func(text string) error {
		if *value = text; text == "" {
			return errors.New("the value is empty")
		}
		return nil
	})
}
