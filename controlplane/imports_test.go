package controlplane_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const modulePrefix = "github.com/rondo/rondo/"

// listModuleImports returns the direct imports within the module of each package, without the module prefix.
// Test files are not included.
func listModuleImports(t *testing.T) map[string][]string {
	t.Helper()
	const format = `{{.ImportPath}} {{join .Imports " "}}`
	output, err := exec.CommandContext(t.Context(), "go", "list", "-e", "-f", format, "../...").Output()
	require.NoError(t, err)
	importsByPackage := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		var paths []string
		for path := range strings.FieldsSeq(line) {
			if relative, isInModule := strings.CutPrefix(path, modulePrefix); isInModule {
				paths = append(paths, relative)
			}
		}
		importsByPackage[paths[0]] = paths[1:]
	}
	return importsByPackage
}

// isInTree reports whether the package path is one of roots or is below one of them.
func isInTree(path string, roots ...string) bool {
	return slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(path+"/", root+"/") })
}

// Packages functions and internal have their own tests of what they import.
func TestServiceClientsImportNoDriverEngineOrLedger(t *testing.T) {
	const node = "controlplane/internal/"
	importsByPackage := listModuleImports(t)
	for _, name := range []string{"natsapi", "httpapi", "console", "inbox", "notifier", "metrics"} {
		require.Contains(t, importsByPackage, node+name, "the package has moved: update this test")
		for path, imports := range importsByPackage {
			for _, imported := range imports {
				if isInTree(path, node+name) && isInTree(imported, node+"driver", node+"engine", "ledger") {
					t.Errorf("%s must not import %s", path, imported)
				}
			}
		}
	}
}
