package control

import (
	"context"
	"io"
	"iter"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
)

// TurnsOptions selects the turns that [Client.Turns] returns.
type TurnsOptions struct {
	// Last keeps only that many of the newest. Zero keeps all.
	Last int
	// Path keeps only the turns that changed something at or under it.
	Path string
	// Brief leaves out each turn's Changes, and does not look for outside changes
	// since the last turn.
	Brief bool
	// NoChanges leaves out each turn's Changes, as Brief does, but still looks for outside changes.
	NoChanges bool
}

// Turns returns the turns that have ended, and the outside changes between them,
// oldest first.
func (c *Client) Turns(ctx context.Context, sandbox string, opts TurnsOptions) ([]TurnRecord, error) {
	return ask[[]TurnRecord](ctx, c.rpc, request{op: wire.OpTurns, sandbox: sandbox, name: opts.Path}, opts)
}

// A Span is a pair of checkpoints to compare.
type Span struct {
	// Turn is the number of the turn whose changes are meant, which may still be in
	// progress. Zero means everything since the sandbox began.
	Turn int
	// Of is empty for the changes themselves. With an action, the span is what that action would change now.
	Of Action
	// Draft names an agent, and makes the span that agent's unlanded work. Turn and Of are then not used.
	Draft string `json:",omitempty"`
}

// Action is a way to take changes back.
type Action string

// The actions.
const (
	// Undo reverts one turn, and keeps the later ones.
	Undo Action = "undo"
	// Restore puts the whole tree back as it was after a turn, or for turn zero as
	// the sandbox began.
	Restore Action = "restore"
)

// DiffOptions adjusts [Client.Diff].
type DiffOptions struct {
	Span
	// Through, unless zero, makes one patch of the turns from Turn up to and including this one.
	Through int
	// Agent, if set, keeps only that agent's turns: those of the range, or without a range all of them.
	// Through and Agent cannot be combined with an action in Of.
	Agent string
	// Partial is for a file in which the chosen turns' changes cannot be separated from those of other turns.
	// The patch then names the file and leaves it out. Without Partial, the request fails with [ErrRefused].
	Partial bool
	// Paths limits the patch to what is at or under them. NoBinary is as in [checkpoint.DiffOptions].
	Paths    []string
	NoBinary bool
	// Except leaves out what is at or under these paths. In the diff of an action, it and Paths choose files as in [RevertOptions].
	Except []string
	// Lines applies only to the diff of an undo, and is as in [RevertOptions].
	Lines checkpoint.Lines
}

func (o DiffOptions) asked() wire.Diff {
	return wire.Diff{
		Turn: o.Turn, Of: string(o.Of), Through: o.Through, Agent: o.Agent, Partial: o.Partial,
		Paths: o.Paths, Except: o.Except, NoBinary: o.NoBinary, Lines: o.Lines,
	}
}

// Diff streams a patch that `git apply` accepts. If it is cut short, reading fails.
func (c *Client) Diff(ctx context.Context, sandbox string, opts DiffOptions) (io.ReadCloser, error) {
	r := request{op: wire.OpDiff, sandbox: sandbox}
	switch {
	case opts.Draft != "":
		r.op, r.name = wire.OpDraftDiff, opts.Draft
	case opts.Lines != checkpoint.Lines{}, opts.Through != 0, opts.Agent != "":
		r.op = wire.OpDiffPart
	case len(opts.Except) > 0:
		r.op = wire.OpDiffExcept
	}
	response, err := sendJSON(ctx, c.rpc, r, opts.asked())
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// Changes lists the files that differ between the two ends of span.
func (c *Client) Changes(ctx context.Context, sandbox string, span Span) ([]checkpoint.Change, error) {
	if span.Draft != "" {
		return c.History.Stat(ctx, sandbox, DiffOptions{Span: span})
	}
	return ask[[]checkpoint.Change](ctx, c.rpc, request{op: wire.OpChanges, sandbox: sandbox}, span)
}

// TurnChanges is what one turn has changed.
type TurnChanges struct {
	Turn  int
	Agent string
	// Live means that the turn is still in progress.
	Live    bool
	Changes []checkpoint.Change
	// Problem says why the changes are not known, if a checkpoint is missing.
	Problem string
}

// WatchChanges yields the changes of the turn in progress whenever they differ, and
// between turns those of the last. The workspace is scanned only while somebody watches.
func (c *Client) WatchChanges(ctx context.Context, sandbox string) iter.Seq2[TurnChanges, error] {
	return stream[TurnChanges](ctx, c.rpc, request{op: wire.OpWatchChanges, sandbox: sandbox}, wire.None{})
}

// Paths lists every file that a checkpoint would keep now.
func (c *Client) Paths(ctx context.Context, sandbox string) ([]string, error) {
	return ask[wire.Words](ctx, c.rpc, request{op: wire.OpPaths, sandbox: sandbox}, wire.None{})
}

// RevertOptions adjusts [Client.Revert].
type RevertOptions struct {
	// DryRun only works out the result. It takes no turn, and changes nothing.
	DryRun bool
	// Force goes ahead despite the result's Doubts.
	Force bool
	// Paths limits the action to what is at or under them, and Except leaves such paths out. A file
	// that seems to have been saved from Vim during an agent's turn is undone only if Paths names it.
	Paths, Except []string
	// Lines, unless zero, limits an undo to some lines of the turn's diff. Paths must name their file, and nothing else.
	Lines checkpoint.Lines
	// OnWait is told the place in line whenever it changes.
	OnWait func(Place) `json:"-"`
}

// Reverted is what an undo or a restore did.
type Reverted struct {
	// Turn is the number of the turn in which the action ran. That turn can be undone too.
	Turn    int                 `json:"turn,omitempty"`
	Changes []checkpoint.Change `json:"changes"`
	// Joined means that the operator held a turn already, so Turn is that one, and may have other changes too.
	Joined bool `json:"joined,omitempty"`
	// Doubts say why the action may take back more than was meant. With any, it is refused unless forced.
	Doubts []string `json:"doubts"`
	// Conflicts are the paths whose later edits are in the way. If there are any, nothing was changed.
	Conflicts []RevertConflict `json:"conflicts"`
	// Left is the paths that have changed and stay as they are, and LeftBecause has the reason for each.
	Left        []string                         `json:"left"`
	LeftBecause map[string]checkpoint.LeftReason `json:"left_because"`
	// NotCovered is what is ignored or unreadable, so that changes to it are unknown. A folder ends in a slash.
	NotCovered []string `json:"not_covered"`
	// Unlinked lists the files that were hard links, and come back as separate files.
	Unlinked []string `json:"unlinked"`
	// Committed lists the changes that the action takes back although git has committed them.
	Committed []checkpoint.Committed `json:"committed"`
}

// RevertConflict is a path whose later edits an undo cannot keep.
type RevertConflict struct {
	Path string `json:"path"`
	// Turns are the numbers of the later turns that changed the path.
	Turns []int `json:"turns"`
}

// Revert carries out the undo or restore that span names, as a turn of the operator's.
// Conflicts do not make it fail: the result lists them.
func (c *Client) Revert(ctx context.Context, sandbox string, span Span, opts RevertOptions) (Reverted, error) {
	if span.Draft != "" {
		return Reverted{}, wire.Invalid.Withf("work that has not landed is in no turn: drop it with `baton discard %s %s`", sandbox, span.Draft)
	}
	asked := wire.Revert{
		Turn: span.Turn, Of: string(span.Of), DryRun: opts.DryRun, Force: opts.Force, Paths: opts.Paths, Except: opts.Except,
		Lines: opts.Lines,
	}
	r := request{op: wire.OpRevert, sandbox: sandbox}
	switch {
	case opts.Lines != checkpoint.Lines{}:
		r.op = wire.OpRevertPart
	case len(opts.Paths)+len(opts.Except) > 0:
		r.op = wire.OpRevertChosen
	}
	return askQueued[Reverted](ctx, c.rpc, r, asked, opts.OnWait)
}

// ForkOptions adjusts [Client.Fork].
type ForkOptions struct {
	// At is the turn after which the fork begins, or zero for the sandbox's beginning.
	// Nil is now, or during a turn the moment before that.
	At *int
	// OnProgress and OnSkipped report on the copying, as those of [NewOptions] do.
	OnProgress func(workspace.Progress) `json:"-"`
	OnSkipped  func([]workspace.Skip)   `json:"-"`
}

// Fork makes a copy with the same agents, to work in side by side. It is flushed to
// the sandbox that it came from.
func (c *Client) Fork(ctx context.Context, sandbox, name string, opts ForkOptions) (Sandbox, error) {
	seeding := stream[wire.SeedNews](ctx, c.rpc, request{op: wire.OpFork, sandbox: sandbox, name: name}, opts)
	if err := awaitSeed(seeding, NewOptions{OnProgress: opts.OnProgress, OnSkipped: opts.OnSkipped}); err != nil {
		return Sandbox{}, err
	}
	return c.Show(ctx, name)
}
