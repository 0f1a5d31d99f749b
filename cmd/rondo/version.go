package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// release is set with -ldflags "-X main.release=v1.2.3" in builds that have no version control information.
var release string

// getVersion returns release if it is set, and otherwise the module version, which the Go toolchain derives from the
// tag or commit.
func getVersion() string {
	var moduleVersion string
	if info, ok := debug.ReadBuildInfo(); ok {
		moduleVersion = info.Main.Version
	}
	return cmp.Or(release, moduleVersion, "(devel)")
}

func newVersionCommand(g *globalOptions) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: acceptArgsUpTo(0),
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			return g.printResult(map[string]string{"version": getVersion(), "go": runtime.Version(), "platform": platform},
				fmt.Sprintf("rondo %s (%s, %s)", getVersion(), runtime.Version(), platform))
		},
	}
}
