package main

import (
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
)

// addSubmitOptionFlags adds a flag to cmd for each submit option, and stores the flags' values in options.
// Options that are valid only in a report to a scene are added only if isReport is true.
func addSubmitOptionFlags(cmd *cobra.Command, options *api.SubmitOptions, isReport bool) {
	for _, option := range api.AllSubmitOptions {
		if isReport || !option.IsReportOnly {
			cmd.Flags().Var(submitOptionFlag{option, options}, option.Flag, formatFlagUsage(option.Help))
		}
	}
}

// formatFlagUsage converts sentences to the style of a flag's usage text: no initial capital and no final period.
func formatFlagUsage(help string) string {
	if !unicode.IsUpper(rune(help[1])) { // an acronym keeps its case
		help = strings.ToLower(help[:1]) + help[1:]
	}
	return strings.TrimSuffix(help, ".")
}

// submitOptionFlag implements pflag.Value for one field of options.
type submitOptionFlag struct {
	option  api.SubmitOption
	options *api.SubmitOptions
}

func (f submitOptionFlag) Set(text string) error { return f.option.SetValue(f.options, text) }
func (f submitOptionFlag) Type() string          { return f.option.Type }
func (f submitOptionFlag) String() string        { return "" } // no submit option has a default
