package simulation

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var runMutants = flag.Bool("mutants", false, "build and run the simulation with each mutant; takes several minutes")

// mutant is a source change that violates a guarantee and that the simulation must detect.
type mutant struct {
	name string
	// file is relative to the module root and must contain original exactly once. mutated replaces that text.
	file, original, mutated string
	// rulePattern is a regular expression that matches the start of the expected failure message.
	rulePattern string
}

// buildSource returns the absolute path of m.file and its content with the mutation applied.
func (m *mutant) buildSource(t *testing.T) (path, text string) {
	path, err := filepath.Abs(filepath.Join("../../..", m.file))
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(path)
	if n := strings.Count(string(source), m.original); err != nil || n != 1 {
		t.Fatalf("mutant %q: %s contains %q %d times, expected once (read error: %v)", m.name, m.file, m.original, n, err)
	}
	return path, strings.Replace(string(source), m.original, m.mutated, 1)
}

func TestMutantPatternsMatchSource(t *testing.T) {
	for _, m := range mutants {
		m.buildSource(t)
	}
}

func TestMutantsAreDetected(t *testing.T) {
	if !*runMutants {
		t.Skip("requires -mutants")
	}
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			path, text := m.buildSource(t)
			replacement := writeTempFile(t, "mutant.go", []byte(text))
			overlay, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{path: replacement}})
			if err != nil {
				t.Fatal(err)
			}
			output, _ := exec.CommandContext( // the output is checked instead of the exit status
				t.Context(), "go", "test", "-vet=off", "-overlay", writeTempFile(t, "overlay.json", overlay), "-timeout=5m",
				"-run=TestInvariantsHold", ".", "-seeds=2000", "-max-failures=5", "-stop-at-rule="+m.rulePattern,
			).CombinedOutput()
			match := regexp.MustCompile(`seed \d+: after \S+: (` + m.rulePattern + `).*`).Find(output)
			if match == nil {
				t.Fatalf("no failure matches the rule pattern %q:\n%s", m.rulePattern, output)
			}
			t.Logf("%s", match)
		})
	}
}

func writeTempFile(t *testing.T, name string, content []byte) (path string) {
	path = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
