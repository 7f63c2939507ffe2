package supervisor

import (
	"context"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/mcpserver"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/daemon/report"
	"github.com/baton/baton/config"
)

// ServeMCP is an MCP server on stdin and stdout that acts as one attached agent. It
// returns when its client disconnects or ctx ends. opts.OnChange is not called.
func ServeMCP(ctx context.Context, client *control.Client, sandbox, agent string, opts control.ToolsOptions) error {
	return mcpserver.Serve(ctx, client, sandbox, agent, opts)
}

// FindProfile describes a profile as a supervisor would, and needs none. The error is
// a mistake in the name or the settings. A program that the PATH in env lacks is
// only the profile's Problem.
func FindProfile(settings config.Settings, name string, env []string) (control.Profile, error) {
	return profile.Describe(settings, name, env)
}

// Report returns a bug report on one sandbox, as Markdown. It works from the ledger
// when no supervisor answers, and holds no environment values.
func Report(ctx context.Context, opts control.Options, sandbox, version string) (string, error) {
	return report.Write(ctx, opts, sandbox, version)
}
