package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/rondo/rondo/internal/api"
	"github.com/rondo/rondo/internal/manifest"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cron"
)

func newApplyCommand(g *globalOptions) *cobra.Command {
	var request api.ApplyRequest
	cmd := &cobra.Command{
		Use:   "apply -f FILE.yaml",
		Short: "Create, update or prune definitions from a YAML manifest",
		Long: `Create, update or prune definitions from a YAML manifest, in one transaction.

Each entry replaces all overrides of the definition that it names: an omitted setting reverts to the value
declared in code, or to the default. A secret can be written as {env: NAME} or {file: PATH}.

--prune removes what an earlier apply of the same manifest made and it no longer names. A manifest is
identified by its top-level key name, or else by the host and the path of its file.`,
		Example: `  echo 'functions: [{name: charge, timeout: 30s, maxAttempts: 5}]' | rondo apply -f -
  rondo apply -f rondo.yaml --prune --dry-run`,
		Args: acceptArgsUpTo(0),
		RunE: func(cmd *cobra.Command, args []string) error {
			group, err := readManifest(cmd.Context(), &request)
			if err != nil {
				return err
			}
			g.target.Group = cmp.Or(g.target.Group, group)
			return g.withClient(func(ctx context.Context, client *api.Client, _ []string) error {
				applied, err := api.NewManifestClient(client).ApplyManifest(ctx, request)
				for i := 0; i < len(applied.Changes) && err == nil; i++ {
					err = g.printResult(applied.Changes[i], describeChange(applied.Changes[i]))
				}
				if applied.Warning != "" {
					g.printNotice("Warning: %s.", applied.Warning)
				}
				if err == nil && request.DryRun && !g.json {
					g.printNotice("Dry run: no changes were applied.")
				}
				return err
			})(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&request.FileName, "file", "f", "", "the manifest `file`, or - for standard input")
	flags.BoolVar(&request.DryRun, "dry-run", false,
		"print the differences and the next firing times without applying them")
	flags.BoolVar(&request.Prune, "prune", false, "remove the definitions that this manifest owns and no longer names")
	flags.StringVar(&request.Replaces, "replaces", "",
		"take over the definitions of the manifest with this `id`, after a move or a rename")
	return cmd
}

func describeChange(change api.ManifestChange) string {
	lines := []string{fmt.Sprintf("%s %s %s", change.Kind, change.Name, change.Action)}
	if change.Reason != "" {
		lines = append(lines, change.Reason)
	}
	for _, diff := range change.Differences {
		from, to := cmp.Or(formatCell(string(diff.From)), "(not set)"), cmp.Or(formatCell(string(diff.To)), "(not set)")
		if bytes.Equal(diff.From, diff.To) { // only the value of a secret has changed
			to += " (new value)"
		}
		lines = append(lines, fmt.Sprintf("%s: %s → %s", diff.Field, from, to))
	}
	for _, firingTime := range change.NextTimes {
		lines = append(lines, "fires at "+firingTime.Local().Format(time.RFC3339Nano))
	}
	if change.Warning != "" {
		lines = append(lines, "warning: "+change.Warning)
	}
	return strings.Join(lines, "\n    ")
}

// readManifest reads the file request.FileName and its secrets into request, and returns the group that it names.
func readManifest(ctx context.Context, request *api.ApplyRequest) (group string, _ error) {
	path := request.FileName
	if path == "" {
		return "", errors.New("--file is required: pass the manifest as -f FILE.yaml")
	}
	data, err := readInput(ctx, path, manifest.MaxBytes)
	if err != nil {
		return "", err
	}
	directory := "."
	if request.Source = identifySource(path); request.Source != "" {
		directory = filepath.Dir(path)
	}
	secrets := manifest.NewLocalSecrets(directory)
	parsed, err := manifest.ParseWithSecrets(path, data, cron.Validate, secrets.ResolveSecret)
	if err != nil {
		return "", err
	}
	request.Text, request.Secrets = parsed.Text, secrets.ListResolved()
	return parsed.Group, nil
}

// identifySource returns the host and the real path of a regular file. It returns "" for standard input or a pipe,
// whose content can come from any manifest.
func identifySource(path string) string {
	if path == "-" || strings.HasPrefix(path, "/dev/fd/") || path == "/dev/stdin" {
		return ""
	}
	host, hostErr := os.Hostname()
	absolutePath, absoluteErr := filepath.Abs(path)
	realPath, linkErr := filepath.EvalSymlinks(absolutePath)
	info, statErr := os.Stat(realPath)
	if cmp.Or(hostErr, absoluteErr, linkErr, statErr) != nil || !info.Mode().IsRegular() {
		return ""
	}
	return model.SanitizeText(host + ":" + filepath.ToSlash(realPath))
}
