package main

import (
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rondo/rondo/controlplane"
	"github.com/rondo/rondo/internal/testkit/must"
)

// TestMain installs the test binary on PATH under each command's name, so that tests can start real processes.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"rondo": main, "load-worker": func() {
		if err := runLoadWorker(os.Args[1]); err != nil {
			log.Fatal(err)
		}
	}, "durable-worker": func() {
		if err := runDurableWorker(); err != nil {
			log.Fatal(err)
		}
	}, "nats-subscriber": func() { log.Fatal(runSubscriberProgram(os.Args[1], os.Args[2])) }})
}

// scriptTimeout limits one script. The longest takes about 45 s on a busy machine.
const scriptTimeout = 6 * time.Minute

// TestScripts runs each script in testdata/script against a separate node. A command that is still running near the
// end of scriptTimeout is interrupted, and fails that script.
func TestScripts(t *testing.T) {
	paths := must.For(t).Get(filepath.Glob("testdata/script/*.txtar"))
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			testscript.RunT(inlineScriptTest{t}, testscript.Params{
				Files:    []string{path},
				Deadline: time.Now().Add(scriptTimeout),
				Setup:    func(env *testscript.Env) error { return startScriptNode(t, env) },
			})
		})
	}
}

// inlineScriptTest is a [testscript.T] that runs a script in the calling test instead of a parallel subtest, so that
// the script's deadline excludes the time spent waiting for other parallel tests.
type inlineScriptTest struct{ *testing.T }

func (t inlineScriptTest) Run(_ string, runScript func(testscript.T)) { runScript(t) }
func (inlineScriptTest) Parallel()                                    {}
func (inlineScriptTest) Verbose() bool                                { return testing.Verbose() }

// startScriptNode starts a node that is closed when the script ends, and directs the script's commands to it.
func startScriptNode(t *testing.T, env *testscript.Env) error {
	node, err := controlplane.Start(t.Context(), controlplane.Config{
		Data: filepath.Join(env.WorkDir, ".rondo"), HTTP: "127.0.0.1:0", NATS: "127.0.0.1:0",
	})
	if err != nil {
		return err
	}
	env.Defer(func() { assert.NoError(t, node.Close(), "close the node") })
	env.Setenv("HOME", env.WorkDir) // commands read the token from $HOME/.rondo
	env.Setenv("RONDO_URL", node.URL())
	return nil
}
