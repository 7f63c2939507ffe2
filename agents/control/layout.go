package control

import (
	"context"

	"github.com/baton/baton/agents/internal/wire"
)

// Layouts has the requests about what a workbench shows when it opens a sandbox.
type Layouts struct{ rpc *rpcClient }

// A Layout names the panes that are on view, in the order of their split. Current is one of them.
type Layout struct {
	Panes   []string
	Current string
}

// Save stores a sandbox's layout, which its panes then report in Tile and Current. It leaves out panes that have gone,
// and changes nothing in a workbench that shows the sandbox already.
func (l Layouts) Save(ctx context.Context, sandbox string, layout Layout) error {
	return tell(ctx, l.rpc, request{op: wire.OpPaneLayout, sandbox: sandbox}, layout)
}
