package control

import (
	"context"

	"github.com/baton/baton/agents/internal/wire"
)

// Layouts groups the requests about which panes a workbench shows when it opens a sandbox.
type Layouts struct{ rpc *rpcClient }

// A Layout names the panes that are on view together, in the order of their split. Current is one of them.
type Layout struct {
	Panes   []string
	Current string
}

// Save stores a sandbox's layout, which then shows in each [Pane]'s Tile and Current. Panes that have
// gone are left out. A workbench that already shows the sandbox keeps its own layout.
func (l Layouts) Save(ctx context.Context, sandbox string, layout Layout) error {
	return tell(ctx, l.rpc, request{op: wire.OpPaneLayout, sandbox: sandbox}, layout)
}
