// Package ui is baton's command line and workbench.
package ui

import (
	"runtime/debug"

	"github.com/baton/baton/agents/supervisor"
	"github.com/baton/baton/ui/internal/cli"
)

// Main runs baton with the arguments after the program's name, and returns its
// exit code.
func Main(args []string) int {
	if code, handled := supervisor.Main(args, version()); handled {
		return code
	}
	services := cli.Services{ServeMCP: supervisor.ServeMCP, Report: supervisor.Report, FindProfile: supervisor.FindProfile}
	return cli.Main(args, version(), services)
}

// release is set by the linker in a release build. Otherwise Go's own stamp is used.
var release string

func version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
