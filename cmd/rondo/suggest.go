package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/model"
)

// suggestCommand appends the most similar command name to cobra's unknown-command error, and returns any other error
// unchanged. Cobra's own suggestions allow an edit distance of 2 at any length, and so suggest "job" for "top".
func suggestCommand(root *cobra.Command, err error) error {
	var typed string
	if _, scanErr := fmt.Sscanf(err.Error(), `unknown command %q for "rondo"`, &typed); scanErr != nil {
		return err
	}
	var names []string
	for _, command := range root.Commands() {
		if command.IsAvailableCommand() {
			names = append(names, command.Name())
		}
	}
	return fmt.Errorf("%w%s See rondo --help", err, model.SuggestNearest(typed, names))
}
