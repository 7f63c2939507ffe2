package control

import (
	"context"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
)

// History is the further requests about what turns have changed.
type History struct{ rpc *rpcClient }

// Stat lists the files of the patch that [Client.Diff] would give.
func (h History) Stat(ctx context.Context, sandbox string, opts DiffOptions) ([]checkpoint.Change, error) {
	r := request{op: wire.OpStat.OrInDraft(opts.Draft, wire.OpDraftStat), sandbox: sandbox, name: opts.Draft}
	return ask[[]checkpoint.Change](ctx, h.rpc, r, opts.asked())
}

// Blame is who wrote each line of a file.
type Blame struct {
	Lines []BlamedLine
	// Turns has each turn that a line names, but for turn zero. One that is in progress has no EndedAt.
	Turns map[int]TurnRecord
}

// A BlamedLine is a line without its ending. Turn is zero if it was there when the sandbox began, or is [UnknownTurn].
type BlamedLine struct {
	Text string
	Turn int
}

// UnknownTurn is the turn of a line that was written while checkpoints failed, or whose checkpoints have expired.
const UnknownTurn = -1

// Blame finds the turn behind each line of a file as it is now. A line that an undo or a restore brought back is its first author's.
func (h History) Blame(ctx context.Context, sandbox, path string) (Blame, error) {
	return ask[Blame](ctx, h.rpc, request{op: wire.OpBlame, sandbox: sandbox, name: path}, wire.None{})
}
