package main

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
)

var errFlagsAccepted = errors.New("the flags were accepted")

// validateCommandLine parses and validates args without running the command. It returns nil if they are accepted.
func validateCommandLine(args ...string) error {
	root := newRootCommand()
	visitCommandTree(root, func(cmd *cobra.Command) {
		cmd.RunE = func(*cobra.Command, []string) error { return errFlagsAccepted }
	})
	root.SetArgs(args)
	root.SetOut(io.Discard)
	if err := root.Execute(); !errors.Is(err, errFlagsAccepted) {
		return err
	}
	return nil
}

func visitCommandTree(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, child := range cmd.Commands() {
		visitCommandTree(child, visit)
	}
}

func TestFlagValidationRejectsRepeatedScalarFlags(t *testing.T) {
	samples := map[string]string{"bool": "true", "duration": "1s"}
	namedSamples := map[string]string{
		"log-level": "info", "rate-limit": "1/s", "key-rate-limit": "1/s", "batch-wait": "1s", "publish": "none",
	}
	visitCommandTree(newRootCommand(), func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if _, isRepeatable := flag.Value.(pflag.SliceValue); isRepeatable || flag.Name == "label" {
				return
			}
			value := "1"
			if sample := samples[flag.Value.Type()] + namedSamples[flag.Name]; sample != "" {
				value = sample
			}
			argument := "--" + flag.Name + "=" + value
			args := slices.Concat(strings.Fields(cmd.CommandPath())[1:], []string{argument, argument})
			var positional []string
			for len(positional) < 2 && cmd.ValidateArgs(positional) != nil {
				positional = append(positional, "x")
			}
			args = append(args, positional...)
			assert.ErrorContains(t, validateCommandLine(args...), "given 2 times", "rondo %s", args)
		})
	})
}

func TestFlagValidationRejectsIneffectiveFlags(t *testing.T) {
	for commandLine, expected := range map[string]string{
		"--group a status --group b":                     "--group is given 2 times",
		"submit f -f a --file b":                         "--file is given 2 times",
		"submit f --idempotent-id=":                      "--idempotent-id is empty",
		"submit f --delay=":                              "--delay is empty",
		"submit f --priority=":                           "--priority is empty",
		"status --group=":                                "--group is empty",
		"worker --label a=1 --label a=2":                 `"a" is given more than once`,
		"worker --label a=1,a=2":                         `"a" is given more than once`,
		"task retry 1 --rate 5":                          "--rate has no effect with a task id",
		"task retry --all --dry-run --rate 5":            "--rate has no effect with --dry-run",
		"task delete --all --state dead":                 "--all has no effect with a filter",
		"serve --group a":                                "--group has no effect on rondo serve",
		"node list --group a":                            "--group has no effect",
		"group create a --group b":                       "--group has no effect",
		"ledger ddl sqlite --group a":                    "--group has no effect",
		"backup file --group a":                          "--group has no effect",
		"console --group a":                              "--group has no effect",
		"cron next @daily --group a":                     "--group has no effect",
		"schema --group a":                               "--group has no effect",
		"version --group a":                              "--group has no effect",
		"loadtest scale --group a":                       "--group has no effect",
		"loadtest chaos --group a":                       "--group has no effect",
		"completion bash --json":                         "--json has no effect",
		"serve --tls-ca a":                               "--tls-ca has no effect without --tls-cert",
		"serve --tls-cert a --allow-plaintext":           "--allow-plaintext has no effect",
		"serve --tls-cert a --console-host b":            "--console-host has no effect",
		"loadtest --group a":                             "--group has no effect without --running",
		"loadtest --running --dir a":                     "--dir has no effect with --running",
		"loadtest --seconds 1":                           "--seconds has no effect",
		"loadtest --workload chain --submitters 2":       "--submitters has no effect",
		"loadtest --workers 2 --sweep workers=1,4":       "--workers has no effect with a --sweep",
		"loadtest --sweep workload=bulk,map --seconds 1": "--seconds has no effect",
	} {
		assert.ErrorContains(t, validateCommandLine(strings.Fields(commandLine)...), expected, "rondo %s", commandLine)
	}
}

func TestFlagValidationAcceptsEffectiveFlags(t *testing.T) {
	commandLines := collectExampleArguments(newRootCommand())
	for _, commandLine := range []string{
		"worker --label a=1,b=2 --label c=3,4",
		"token create a --role worker --role viewer",
		"channel set a --to a@example.com --to b@example.com",
		"serve --ledger= --console-host a --console-host b",
		"submit f --idempotent-id a --key b --biz-no c --routing-key d",
		"loadtest --running --group a",
		"loadtest --sweep workload=bulk,cron --seconds 1 --submitters 2",
	} {
		commandLines = append(commandLines, strings.Fields(commandLine))
	}
	for _, args := range commandLines {
		assert.NoError(t, validateCommandLine(args...), "rondo %s", args)
	}
}
