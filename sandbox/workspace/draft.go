package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/beacon"
	"github.com/baton/baton/sandbox/checkpoint"
)

// DraftOptions configures a workspace's drafts.
type DraftOptions struct {
	// Dir is a host folder outside the workspace that keeps the drafts, so that a later process finds them.
	// Without it they are in a temporary folder, which a stop removes unless work is unlanded.
	Dir string
	// Cooperative shows each draft at a path of its own even where it could take the workspace's.
	Cooperative bool
	// Env is the environment of the git that baton runs on drafts. Nil is this process's.
	Env []string
	// History is for a caller that takes the workspace's checkpoints itself. Without it the drafts keep their own.
	History History
	// Hooks run for the turns that agents have in their drafts. Those of different drafts may run at once.
	Hooks Hooks
}

// A History is a record of a workspace's files.
type History interface {
	// Store returns where the checkpoints are.
	Store() (*checkpoint.Store, error)
	// Settled returns a checkpoint of the workspace as it is now, or while a turn is held or paused, as it was before that.
	Settled(ctx context.Context) (checkpoint.ID, error)
}

// DefaultCheckTimeout is how long a check may take unless its [DraftPolicy] says otherwise.
const DefaultCheckTimeout = 10 * time.Minute

// A DraftPolicy says what [Agent.Do] does with finished work.
type DraftPolicy struct {
	// Review leaves it in the draft, for [Draft.Land].
	Review bool
	// Check is a shell line that must exit 0 in the draft, within CheckTimeout, before that lands.
	Check        string
	CheckTimeout time.Duration
}

// A Draft is one agent's private view of a workspace, with its uncommitted work, its ignored files and a git of its own.
// The agent works there without the workspace's turn, and takes that only to land. It is safe for concurrent use.
type Draft struct {
	workspace *Workspace
	agent     *Agent
	policy    atomic.Pointer[DraftPolicy]
	// lock orders the agent's own calls in the draft, as the workspace's lock orders the turns of all agents.
	lock *turnLock

	files *draftFiles
	// shown is the unlanded work as the workbench shows it, or nil if there is none.
	shown atomic.Pointer[beacon.Draft]
}

// Draft gives an agent a draft, in which it works from now on, or changes that draft's policy. A draft that
// an agent of the same name has left in Options.Drafts.Dir is taken up again, work and all. The agent must be
// attached to w or nowhere. A provider whose files are not on this host refuses with [sandbox.ErrUnsupported].
func (w *Workspace) Draft(ctx context.Context, agent *Agent, policy DraftPolicy) (*Draft, error) {
	d, err := w.drafts.open(ctx, w, agent)
	if err != nil {
		return nil, fmt.Errorf("give %q a draft of workspace %q: %w", agent.name, w.ID(), err)
	}
	d.policy.Store(&policy)
	agent.draft.Store(d)
	d.showWork(ctx, nil)
	return d, nil
}

func newDraft(w *Workspace, agent *Agent, files *draftFiles) *Draft {
	lock := &turnLock{
		workspaceID: w.ID(), hooks: w.opts.Drafts.Hooks, board: w.board, now: w.opts.Now, changed: make(chan struct{}),
		sandbox: files.sandbox(), agents: []attachment{{agent: agent, mode: ReadWrite}},
	}
	return &Draft{workspace: w, agent: agent, lock: lock, files: files}
}

// Draft returns the agent's draft of the workspace that it is attached to, or nil.
func (a *Agent) Draft() *Draft {
	if d := a.draft.Load(); d != nil && d.workspace == a.workspace.Load() {
		return d
	}
	return nil
}

// Sandbox returns the draft for the operator's own use: no mode or lock binds it.
func (d *Draft) Sandbox() sandbox.Sandbox { return d.files.sandbox() }

// State returns the turns that the agent has or awaits in the draft.
func (d *Draft) State() State { return d.lock.state() }

// Restore is [Workspace.Restore] for those turns.
func (d *Draft) Restore(ctx context.Context, infos []TurnInfo) ([]*Turn, error) {
	return d.lock.restoreAll(ctx, infos)
}

// EnqueueLanding joins the workspace's line, and returns at once. A [Draft.Land] whose context
// is bound to that turn runs in it. It is for a caller that follows the turn: Land can take its own.
func (d *Draft) EnqueueLanding(ctx context.Context) (*Turn, error) {
	turn := d.workspace.lock.request(ctx, d.agent)
	turn.lands = true
	return d.workspace.lock.admit(turn)
}

// do is [Agent.Do] for an agent with this draft. The call holds the draft's turn through its landing, so the next call waits for a
// landing that has begun. A landing that still waits in the workspace's line is withdrawn by the next call, and its work then lands
// together with that call's.
func (d *Draft) do(ctx context.Context, mode Mode, call func(context.Context) error) error {
	if d.agent.turnIn(ctx, d.lock) != nil {
		return d.agent.inTurn(ctx, "work in its draft", func(ctx context.Context, _ *Turn) error { return call(ctx) })
	}
	d.workspace.lock.countReader(1)
	defer d.workspace.lock.countReader(-1)
	turn := d.lock.request(ctx, d.agent)
	turn.isPrompt = true
	if _, err := d.lock.admit(turn); err != nil {
		return err
	}
	defer turn.Release()
	// This comes after joining the line, so that the call whose landing is withdrawn finds this one waiting.
	d.withdrawLanding()
	if err := turn.Wait(ctx); err != nil {
		return err
	}
	withdrawn := false
	err := turn.run(ctx, func(ctx context.Context) error {
		news, err := d.CatchUp(ctx, CatchUpOptions{Reset: mode == ReadOnly})
		if err == nil {
			err = call(context.WithValue(ctx, newsKey{}, news))
		}
		if err == nil && mode == ReadWrite && !d.policy.Load().Review {
			_, err = d.Land(ctx, LandOptions{})
			withdrawn = errors.Is(err, errWithdrawn)
		} else if mode == ReadWrite {
			d.showWork(ctx, err)
		}
		return err
	})
	if withdrawn {
		return d.awaitLaterPrompts(ctx, turn, err)
	}
	return err
}

// awaitLaterPrompts is for a call whose landing was withdrawn. It releases the held turn to the calls that wait, and returns nil once
// they have landed its work. If they leave the work unlanded, it returns the error withdrawn.
func (d *Draft) awaitLaterPrompts(ctx context.Context, held *Turn, withdrawn error) error {
	// It joins the line before the release, so that it looks at the draft before any call that comes later has changed that.
	next, err := d.lock.enqueue(ctx, d.agent, false)
	if err != nil {
		return errors.Join(withdrawn, err)
	}
	defer next.Release()
	held.Release()
	if err := next.Wait(ctx); err != nil {
		return err
	}
	switch work, err := d.Work(ctx); {
	case err != nil:
		return errors.Join(withdrawn, err)
	case !work.Unlanded():
		return nil
	case d.promptWaits():
		return d.awaitLaterPrompts(ctx, next, withdrawn)
	}
	return withdrawn
}

// promptWaits reports whether an [Agent.Do] is in the draft's line.
func (d *Draft) promptWaits() bool {
	return slices.ContainsFunc(d.State().Queue, func(t *Turn) bool { return t.isPrompt })
}

type newsKey struct{}

// NewsIn returns what the draft caught up with for the [Agent.Do] that ctx comes from.
func NewsIn(ctx context.Context) News {
	news, _ := ctx.Value(newsKey{}).(News)
	return news
}
