package supervised

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// maxDraftPaths is how many of a draft's changed paths a view lists.
const maxDraftPaths = 200

// Drafts is the operator's way to the drafts of a sandbox's agents.
type Drafts struct{ s *Sandbox }

// A draft is an agent's private view of the workspace, as the supervisor follows it. Package workspace does the work on its files.
//
// The agent's prompts and commands are turns at the draft's own lock. One that ends well is followed by a landing,
// which is a turn at the workspace's.
type draft struct {
	s     *Sandbox
	agent *agent
	ledger.Draft
	// handle is nil while the sandbox is stopped, or if the draft could not be opened, which problem then explains.
	handle  *workspace.Draft
	problem error
	// work is what the draft held at the latest look. Looks can overlap, so they are numbered as they
	// begin, and workFromLook keeps a slow one from replacing the result of a later one.
	work                     workspace.Work
	looksBegun, workFromLook int
	sighting
	footprint footprint

	// landing is set from the end of the work until the landing has its verdict.
	landing *landing
	// occupied means that something other than a turn or a landing is changing its files.
	occupied bool
	// rerunning means that a task is being started again, with what was sent back.
	rerunning bool
	// awaited is the verdict that the finished work has yet to get, if there is any such.
	awaited *verdict
	// recovered is the number of a landing that a crash cut short, and that turned out whole.
	recovered int
	// prompts are finished, and stay open until their work has a verdict.
	prompts []*livePrompt
	// news is what the model has not been told yet.
	news workspace.News
	// untoldCheck is the failed check that the latest turn began with, until the model has been told.
	untoldCheck string
	// env is that of the agent's latest program, for the check. It is never stored.
	env []string
}

func newDraft(s *Sandbox, a *agent) *draft {
	return &draft{s: s, agent: a, Draft: ledger.Draft{Agent: a.Name}}
}

// draftsDir has a folder for each draft of the sandbox.
func (s *Sandbox) draftsDir() string {
	return filepath.Join(s.shared.provisioner.Paths.StateDir, "drafts", fmt.Sprint(s.Name, "-", s.stored.CreatedAt.UnixNano()))
}

// workspaceOptions returns what adjusts a workspace for this sandbox. That function needs no mutex.
func (s *Sandbox) workspaceOptions() func(*workspace.Options) {
	hooks := s.Turns.lockHooks()
	drafts := workspace.DraftOptions{Dir: s.draftsDir(), Env: s.stored.GitEnv.Entries(), History: s.recorder.Drafts, Hooks: hooks}
	return func(opts *workspace.Options) { opts.Hooks, opts.Drafts = hooks, drafts }
}

// all returns the drafts, those of detached agents too.
func (ds *Drafts) all() (all []*draft) {
	for _, a := range ds.s.Agents.all {
		if a.draft != nil {
			all = append(all, a.draft)
		}
	}
	return all
}

// of returns the named agent's draft. It returns nil for the operator, and for an agent with no draft.
func (ds *Drafts) of(name string) *draft {
	if a := ds.s.Agents.byName(name); a != nil {
		return a.draft
	}
	return nil
}

// find returns a draft that is open.
func (ds *Drafts) find(name string) (*draft, error) {
	s := ds.s
	switch a := s.Agents.byName(name); {
	case a == nil:
		return nil, s.Agents.unknown(name)
	case a.draft == nil:
		return nil, wire.Refused.Withf("%s has no draft: give it one with `baton attach %s %[1]s --draft`", name, s.Name)
	default:
		return a.draft, cmp.Or(s.checkRunning(), a.draft.checkOpen())
	}
}

func (d *draft) checkOpen() error {
	switch {
	case d.handle != nil:
		return nil
	case d.problem == nil:
		return wire.Refused.Withf("the draft of %s is still being opened: try again", d.Agent)
	}
	return wire.Refused.Withf("the draft of %s could not be opened: %v. Put that right, and run `baton attach %s %[1]s --draft`",
		d.Agent, d.problem, d.s.Name)
}

// cooperative reports whether the draft is open as a folder at a path of its own, and not mounted over the checkout.
func (d *draft) cooperative() bool { return d.handle != nil && d.handle.Place().Cooperative != nil }

// openAll opens the drafts of a sandbox that has just started. One that fails keeps no other agent from work.
func (ds *Drafts) openAll(ctx context.Context) {
	for _, d := range ds.all() {
		if d.open(ctx) != nil {
			ds.s.journal.Logf(control.EventFailure, d.Agent, "%v", d.checkOpen())
		}
	}
	ds.carryOn(ds.all()...)
}

// An openedDraft is what the library gives for a draft: a handle and the agent that works in it, or the reason why not.
type openedDraft struct {
	member  *workspace.Agent
	handle  *workspace.Draft
	problem error
}

// openDraft makes a draft's folder, or takes it up again. That completes a landing which a crash has cut short. It runs without the mutex.
func openDraft(ctx context.Context, ws *workspace.Workspace, member *workspace.Agent) openedDraft {
	handle, err := ws.Draft(ctx, member, workspace.DraftPolicy{})
	return openedDraft{member, handle, err}
}

func (d *draft) open(ctx context.Context) error {
	defer d.s.journal.Tasks.Begin("Making the draft of " + d.agent.Name)()
	var opened openedDraft
	ws, member := d.s.live.workspace, d.agent.handle
	d.s.aside(func() { opened = openDraft(ctx, ws, member) })
	d.handle, d.problem = opened.handle, opened.problem
	d.passOnChanges()
	return d.problem
}

// passOnChanges wakes the sandbox's watchers whenever the draft's lock changes, for as long as the sandbox is live.
func (d *draft) passOnChanges() {
	if d.handle == nil {
		return
	}
	life, handle := d.s.live.life, d.handle
	go func() {
		for life.Err() == nil {
			changed := handle.State().Changed
			d.s.journal.Touch()
			select {
			case <-changed:
			case <-life.Done():
			}
		}
	}()
}

func (d *draft) store() {
	if d.agent.draft == d && !d.s.journal.Removed() {
		d.s.journal.Report(d.s.shared.ledger.SetDraft(d.s.Name, d.Draft))
	}
	d.s.journal.Touch()
}

// look finds out what the draft holds.
func (d *draft) look(ctx context.Context) (err error) {
	handle := d.handle
	if handle == nil {
		return d.checkOpen()
	}
	d.looksBegun++
	d.lookedAt, d.stale = time.Now(), false
	number := d.looksBegun
	var work workspace.Work
	d.s.aside(func() { work, err = handle.Work(ctx) })
	if err == nil && number > d.workFromLook {
		d.applyLook(work, number)
	}
	return err
}

// applyLook takes in what the look with that number has found.
func (d *draft) applyLook(work workspace.Work, number int) {
	was := d.Draft
	d.work, d.workFromLook, d.DraftWork = work, number, sumUp(work)
	d.noteWork(was.DraftWork)
	// A turn, a landing and a discard each tell of their own result. This is for an edit by hand.
	if was.Unlanded() && !d.Unlanded() && !was.Since.IsZero() && !d.busy() && !d.occupied && d.agent.Mode == workspace.ReadWrite {
		d.logNothingLeft()
	}
	d.forgetIfClean()
	if !reflect.DeepEqual(was, d.Draft) {
		d.store()
	}
}

// forgetIfClean drops the label and the failures of work that is no longer there.
func (d *draft) forgetIfClean() {
	if !d.Unlanded() && !d.busy() {
		d.dropSentBack()
		d.Draft = ledger.Draft{Agent: d.Agent, DraftWork: d.DraftWork}
	}
}

// lookOrLog is look for a caller that has nobody to tell of a failure.
func (d *draft) lookOrLog() {
	if err := d.look(forever); err != nil && d.handle != nil && !errors.Is(err, sandbox.ErrNotFound) {
		d.s.journal.Logf(control.EventFailure, d.Agent, "its draft could not be read: %v", err)
	}
}

func sumUp(work workspace.Work) ledger.DraftWork {
	sum := ledger.DraftWork{Files: len(work.Changes), Commits: work.Commits, Private: work.Private}
	for _, change := range work.Changes {
		sum.Added, sum.Removed = sum.Added+change.Added, sum.Removed+change.Removed
		if len(sum.Paths) < maxDraftPaths {
			sum.Paths = append(sum.Paths, change.Path)
		}
	}
	for _, conflict := range work.Conflicts {
		sum.Conflicts = append(sum.Conflicts, conflict.Path)
	}
	if sum.Unlanded() {
		sum.Version = fmt.Sprintf("%.8s%.8s", work.Step.Before, work.Step.After)
	}
	return sum
}

// line returns the agent's turns in the draft.
func (d *draft) line() line {
	if d.handle == nil {
		return line{}
	}
	return d.s.Turns.lineAt(d.handle.State())
}

// working reports whether the agent has or awaits a turn in the draft.
func (d *draft) working() bool { return d.rerunning || len(d.line().all()) > 0 }

// busy reports whether a turn in the draft or a landing is waiting or under way.
func (d *draft) busy() bool { return d.working() || d.landing != nil }

// programs returns those that have processes in the draft, the operator's too.
func (d *draft) programs() []*program {
	return slices.DeleteFunc(slices.Clone(d.s.Programs.all), func(p *program) bool { return p.Draft != d.Agent || p.empty() })
}

// occupy runs change while no turn or landing can begin in the draft. The caller has seen that none is under way.
func (d *draft) occupy(change func() error) error {
	d.occupied = true
	defer func() {
		d.occupied = false
		d.s.journal.Touch()
	}()
	return change()
}

// awaitIdle waits for whatever is changing the draft's files, and refuses if the agent is at work. action is a verb.
func (d *draft) awaitIdle(ctx context.Context, action string) error {
	if !d.s.await(ctx, func() bool { return !d.occupied && !d.landing.underWay() }) {
		return context.Cause(ctx)
	}
	if d.working() {
		return wire.Refused.Withf("%s is at work in its draft: %s when it has finished, or interrupt it first", d.Agent, action)
	}
	return cmp.Or(d.s.checkRunning(), d.checkOpen())
}

// explain turns an error of package workspace into one with a wire class, and with the command that mends it.
func (d *draft) explain(err error) error {
	name := d.s.Name
	switch {
	case errors.Is(err, workspace.ErrConflict):
		const ways = "edit in the draft with `baton pane open %s fix --in %s`, or use `baton land %[2]s %[3]s --keep draft|checkout PATH`"
		return wire.Conflict.Withf("%v: "+ways, err, name, d.Agent)
	case errors.Is(err, workspace.ErrCheckFailed):
		return wire.CheckFailed.With(err.Error())
	case errors.Is(err, workspace.ErrNotInDraft):
		return wire.NotFound.Withf("%v: see `baton diff %s --draft %s`", err, name, d.Agent)
	case errors.Is(err, workspace.ErrOtherBranch):
		return wire.Refused.Withf("%v: `baton land %s %s` lands its files all the same", err, name, d.Agent)
	}
	return d.s.explain(err)
}
