package supervisor

import (
	"context"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/mcpserver"
)

// ServeMCP is an MCP server on stdin and stdout that acts as one attached agent. It
// returns when its client disconnects or ctx ends. opts.OnChange is not called.
func ServeMCP(ctx context.Context, client *control.Client, sandbox, agent string, opts control.ToolsOptions) error {
	return mcpserver.Serve(ctx, client, sandbox, agent, opts)
}
