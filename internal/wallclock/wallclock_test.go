package wallclock_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/testkit/must"
)

// deterministicDirectories lists the directories whose code runs within the engine, including their subdirectories.
var deterministicDirectories = []string{
	"internal/backoff", "internal/duration", "internal/expr", "internal/model", "internal/timers", "internal/timezone",
	"controlplane/internal/engine", "controlplane/internal/catalog", "controlplane/internal/diagnostics",
	"schedulers", "workflows", "callbacks",
}

// channelsDirectory is exempt: it delivers notifications outside the engine.
const channelsDirectory = "callbacks/channels"

// clockFunctions lists the functions that read or wait for the system clock, by import path.
var clockFunctions = map[string][]string{
	"time":    {"Now", "Since", "Until", "After", "AfterFunc", "NewTimer", "NewTicker", "Tick", "Sleep"},
	"context": {"WithTimeout", "WithTimeoutCause", "WithDeadline", "WithDeadlineCause"},
	"github.com/rondo/rondo/internal/wallclock": {"Now", "Sleep"},
}

// findClockReads returns the references to clockFunctions in the Go file source.
func findClockReads(t *testing.T, source []byte) (references []string) {
	file := must.For(t).Get(parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution))
	functionsByPackageName := map[string][]string{}
	for _, spec := range file.Imports {
		importPath := must.For(t).Get(strconv.Unquote(spec.Path.Value))
		packageName := path.Base(importPath)
		if spec.Name != nil {
			packageName = spec.Name.Name
		}
		functionsByPackageName[packageName] = clockFunctions[importPath]
	}
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			qualifier, ok := selector.X.(*ast.Ident)
			if ok && slices.Contains(functionsByPackageName[qualifier.Name], selector.Sel.Name) {
				references = append(references, qualifier.Name+"."+selector.Sel.Name)
			}
		}
	}
	return references
}

func TestEngineAndComponentsReadNoClock(t *testing.T) {
	module := os.DirFS("../..")
	for _, directory := range deterministicDirectories {
		fileCount := 0
		err := fs.WalkDir(module, directory, func(name string, _ fs.DirEntry, err error) error {
			if name == channelsDirectory {
				return fs.SkipDir
			}
			if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
				fileCount++
				references := findClockReads(t, must.For(t).Get(fs.ReadFile(module, name)))
				assert.Empty(t, references, "%s must take the current time as a parameter", name)
			}
			return err
		})
		require.NoError(t, err, "read the directory %s", directory)
		assert.NotZero(t, fileCount, "number of Go files in %s", directory)
	}
}

func TestFindClockReadsResolvesImportNames(t *testing.T) {
	const source = `package p
		import (stdtime "time"; "github.com/rondo/rondo/internal/wallclock")
		var a, b, c = stdtime.Since, wallclock.Now(), stdtime.Hour`
	assert.Equal(t, []string{"stdtime.Since", "wallclock.Now"}, findClockReads(t, []byte(source)))
}
