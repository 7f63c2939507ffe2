package control

import (
	"context"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
)

// History groups the requests about what turns have changed, besides [Client.Turns], [Client.Diff] and [Client.Revert].
type History struct{ rpc *rpcClient }

// Stat lists the files of the patch that [Client.Diff] would give.
func (h History) Stat(ctx context.Context, sandbox string, opts DiffOptions) ([]checkpoint.Change, error) {
	r := request{op: wire.OpStat.OrInDraft(opts.Draft, wire.OpDraftStat), sandbox: sandbox, name: opts.Draft}
	return ask[[]checkpoint.Change](ctx, h.rpc, r, opts.asked())
}

// Blame says which turn wrote each line of a file.
type Blame struct {
	Lines []BlamedLine
	// Turns describes each turn that a line names, other than turn zero. A turn in progress has no EndedAt.
	Turns map[int]TurnRecord
}

// A BlamedLine is one line, without its line break, and the number of the turn that wrote it.
// That is zero for a line that was there when the sandbox began, and may be [UnknownTurn].
type BlamedLine struct {
	Text string
	Turn int
}

// UnknownTurn is the turn of a line that was written while checkpoints failed, or whose checkpoints have expired.
const UnknownTurn = -1

// Blame finds the turn that wrote each line of a file as it is now. A line that an undo or a
// restore brought back counts for the turn that first wrote it.
func (h History) Blame(ctx context.Context, sandbox, path string) (Blame, error) {
	return ask[Blame](ctx, h.rpc, request{op: wire.OpBlame, sandbox: sandbox, name: path}, wire.None{})
}
