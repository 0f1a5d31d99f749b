package internal_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
)

func TestBasePackagesImportNoHigherLayer(t *testing.T) {
	const module = "github.com/rondo/rondo/"
	const format = `{{.ImportPath}} {{join .Imports " "}} {{join .TestImports " "}} {{join .XTestImports " "}}`
	output := string(must.For(t).Get(exec.CommandContext(t.Context(), "go", "list", "-f", format, "./...").Output()))
	require.Contains(t, output, module+"internal/model ")
	for line := range strings.Lines(output) {
		paths := strings.Fields(line)
		for _, imported := range paths[1:] {
			if relativePath, isInModule := strings.CutPrefix(imported, module); isInModule {
				assert.True(t, strings.HasPrefix(relativePath, "internal/"), "%s imports %s", paths[0], imported)
			}
		}
	}
}
