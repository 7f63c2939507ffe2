package control

import (
	"context"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

// AttachOptions adjusts [Client.Attach].
type AttachOptions struct {
	// Mode defaults to the agent's present mode, or read_write for a new agent.
	Mode workspace.Mode
	// Launch, if set, runs as the agent in a pane of the same name, holding no turn.
	Launch *Launch
}

// Attach attaches an agent, or changes its mode. Making an agent read-only ends
// its turn or wait.
func (c *Client) Attach(ctx context.Context, sandbox, agent string, opts AttachOptions) (Agent, error) {
	return ask[Agent](ctx, c, request{op: wire.OpAttach, sandbox: sandbox, name: agent}, opts)
}

// Detach ends an agent's turn or wait, and detaches it. Its own pane stays open,
// and is refused turns. Detaching again does nothing.
func (c *Client) Detach(ctx context.Context, sandbox, agent string) error {
	return tell(ctx, c, request{op: wire.OpDetach, sandbox: sandbox, name: agent}, wire.None{})
}
