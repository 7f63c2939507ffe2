package control

import (
	"context"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

// FlushOptions adjusts [Client.Flush].
type FlushOptions struct {
	workspace.FlushOptions
	// Previewed is the result of a dry run. If other paths would be written by now,
	// the flush is refused.
	Previewed *workspace.FlushResult
	// OnWait is told the place in line whenever it changes. A flush into a folder
	// that is itself a sandbox waits for a turn there.
	OnWait func(Place)
}

// Flush writes a copy's changes back to its source, whether or not the copy is
// running. Conflicts do not make it fail: the result lists them, and its Err method reports them.
func (c *Client) Flush(ctx context.Context, name string, opts FlushOptions) (workspace.FlushResult, error) {
	asked := wire.Flush{DryRun: opts.DryRun, KeepHost: opts.KeepHost, KeepSandbox: opts.KeepSandbox, Previewed: opts.Previewed}
	return askQueued[workspace.FlushResult](ctx, c.rpc, request{op: wire.OpFlush, sandbox: name}, asked, opts.OnWait)
}
