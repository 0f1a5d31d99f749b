package cycletest

import (
	"iter"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/internal/manifest"
	"github.com/rondo/rondo/internal/model"
	"github.com/rondo/rondo/schedulers/cron"
)

// ParseManifest returns the manifest in the YAML text, or fails the test.
func ParseManifest(t testing.TB, text string) model.Manifest {
	t.Helper()
	file, err := manifest.Parse("manifest.yaml", []byte(text), cron.Validate)
	require.NoError(t, err)
	return file.Manifest
}

// Definitions holds functions by name. It implements the Definitions interface of every component.
type Definitions map[string]*model.Function

// ParseDefinitions returns the functions in entries, which are the comma-separated YAML entries of a manifest.
func ParseDefinitions(t testing.TB, entries string) Definitions {
	t.Helper()
	definitions := Definitions{}
	for _, entry := range ParseManifest(t, "functions: ["+entries+"]").Functions {
		definitions.ResolveDefinition(entry.Name).Override = entry.Settings
	}
	return definitions
}

// ResolveDefinition returns the definition of name, and creates an empty one if necessary.
func (d Definitions) ResolveDefinition(name string) *model.Function {
	if d[name] == nil {
		d[name] = &model.Function{Name: name}
	}
	return d[name]
}

// GetPolicy returns the effective settings of a function.
func (d Definitions) GetPolicy(name string) *model.Policy {
	return new(d.ResolveDefinition(name).EffectiveSettings().ToPolicy())
}

// AllSubscriptions yields the name and the subscription patterns of each function, in order of name.
func (d Definitions) AllSubscriptions() iter.Seq2[string, []string] {
	return func(yield func(string, []string) bool) {
		for _, name := range slices.Sorted(maps.Keys(d)) {
			if !yield(name, d[name].ExplicitSettings().Subscribe) {
				return
			}
		}
	}
}
