package supervised

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/terminal/pane"
	"github.com/baton/baton/agents/internal/terminal/vt"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
)

// maxPanes stops a script that has run away, long before the machine would.
const maxPanes = 250

var defaultPaneSize = control.Size{Cols: 120, Rows: 40}

// Panes is a sandbox's panes, oldest first.
type Panes struct {
	s   *Sandbox
	all []*Pane
}

// An opening is a pane that is to be opened, and what to run in it.
type opening struct {
	ledger.Pane
	launch control.Launch
	// resume goes on with its agent's conversation, and unprompted means that this has had no prompt yet.
	resume, unprompted bool
	// followUp is given to a headless agent in place of the pane's task.
	followUp string
}

func (o opening) command() string {
	o.Args = o.launch.Args
	return paneCommand(o.Pane)
}

func (ps *Panes) byName(name string) *Pane {
	for _, pn := range ps.all {
		if pn.stored.Name == name {
			return pn
		}
	}
	return nil
}

func (ps *Panes) find(name string) (*Pane, error) {
	if pn := ps.byName(name); pn != nil {
		return pn, nil
	}
	if err := phrase.CheckName("a pane", name); err != nil {
		return nil, err
	}
	var names []string
	for _, pn := range ps.all {
		names = append(names, pn.stored.Name)
	}
	advice := fmt.Sprintf("open it with `baton pane open %s %s`", ps.s.Name, name)
	return nil, wire.NotFound.Withf("%s has no pane named %s: %s", ps.s.Name, name, phrase.Known(names, advice))
}

// Find returns the named pane.
func (ps *Panes) Find(name string) (*Pane, error) {
	defer ps.s.lock()()
	return ps.find(name)
}

// Open opens an operator's pane, or one for a turn.
func (ps *Panes) Open(ctx context.Context, name string, opts control.OpenPaneOptions) (control.Pane, error) {
	defer ps.s.lock()()
	if opts.Agent != "" && opts.In != "" {
		return control.Pane{}, errAgentAndIn
	}
	stored := ledger.Pane{Name: name, Agent: opts.Agent, In: opts.In, AsTurn: opts.Agent != "", Timeout: opts.Timeout, Task: opts.Task}
	if a := ps.s.Agents.byName(opts.Agent); a != nil && !a.Detached {
		stored.AsTurn = !opts.MayRead || !a.onlyReads()
		if opts.Task != "" {
			stored.Profile = a.Profile
		}
	}
	if opts.Task != "" && stored.Profile == "" {
		return control.Pane{}, wire.Refused.Withf("a task needs an agent with a profile, and %.60q is none: attach it with --profile", opts.Agent)
	}
	return ps.open(ctx, opening{Pane: stored, launch: ps.adapt(opts.Launch)})
}

// adapt returns asked with the image's shell in place of the user's, which a container need not have.
func (ps *Panes) adapt(asked control.Launch) control.Launch {
	if asked.Shell && ps.s.can.Remote && len(asked.Args) > 0 {
		asked.Args = append([]string{launch.ImageShell}, asked.Args[1:]...)
	}
	return asked
}

// checkFree refuses a pane whose name or size is wrong, or for which there is no room.
func (ps *Panes) checkFree(o opening) error {
	if err := phrase.CheckName("a pane", o.Name); err != nil {
		return err
	}
	size := cmp.Or(o.launch.Size, defaultPaneSize)
	if size.Cols < 2 || size.Rows < 1 || max(size.Cols, size.Rows) > vt.MaxSize {
		return wire.Invalid.Withf("a pane cannot be %dx%d: use 2x1 to %[3]dx%[3]d", size.Cols, size.Rows, vt.MaxSize)
	}
	switch pn := ps.byName(o.Name); {
	case pn == nil:
		return phrase.CheckRoom(len(ps.all), maxPanes, "panes", "close one with `baton pane close "+ps.s.Name+" PANE`")
	case pn.running():
		return wire.Refused.Withf("pane %s is already running %s: choose another name, or end it with `baton pane close %s %[1]s`",
			o.Name, paneCommand(pn.stored), ps.s.Name)
	}
	return nil
}

// request returns what to launch in a pane, and the agent whose turn that is to be, if any.
// It takes the agent as it will be, so that an attachment can be checked first.
func (ps *Panes) request(ctx context.Context, o opening, as ledger.Agent) (request launch.Request, writer *agent, err error) {
	s := ps.s
	err = s.checkRunning()
	if err == nil && o.AsTurn {
		writer, err = s.Agents.writer(o.Agent, o.command())
	}
	if err == nil && o.Profile != "" && !s.can.Remote {
		err = s.gates.checkShell(as)
	}
	if err != nil {
		return request, nil, err
	}
	request, err = s.Programs.newRequest(ctx, as, sandbox.Command{Args: o.launch.Args, Env: o.launch.Env, Timeout: o.Timeout})
	request.Pane, request.Gated = o.Name, s.gates.needed(as, nil)
	request.Profile, request.Task, request.Resume = o.Profile, cmp.Or(o.followUp, o.Task), o.resume
	request.Unprompted = o.unprompted
	return request, writer, cmp.Or(err, s.Drafts.visit(&request, o.In))
}

// rehearse returns why a pane's program could not be launched, without launching it.
func (ps *Panes) rehearse(ctx context.Context, o opening, as ledger.Agent) error {
	request, _, err := ps.request(ctx, o, as)
	if err == nil {
		_, err = ps.s.Programs.plan(ctx, request, o.command())
	}
	return err
}

// open returns once the pane's program has started, or is in line for its turn.
func (ps *Panes) open(ctx context.Context, o opening) (control.Pane, error) {
	s := ps.s
	if !o.AsTurn { // A turn catches up by itself.
		if err := s.Drafts.of(o.Agent).freshen(ctx); err != nil {
			return control.Pane{}, err
		}
	}
	if err := s.Drafts.prepareVisit(ctx, o.In); err != nil {
		return control.Pane{}, err
	}
	var writer *agent
	p, plan, err := s.Programs.prepare(ctx, launching{
		command: o.command(),
		check: func() (request launch.Request, err error) {
			if err = ps.checkFree(o); err == nil {
				request, writer, err = ps.request(ctx, o, s.Agents.stored(o.Agent))
			}
			return request, err
		},
		keeper: func(plan *launch.Plan) (launch.Keeper, error) { return s.launcher.Start(plan, nil) },
	})
	if err != nil {
		return control.Pane{}, err
	}
	pn, err := ps.admit(ctx, o, p, plan, writer)
	if err != nil {
		return control.Pane{}, err
	}
	s.journal.Logf(control.EventPaneOpened, o.Agent, "opened pane %s: %s", o.Name, p.Command)

	if place := p.turn.place(); place.Position > 0 {
		pn.screen.Note(fmt.Sprintf("[%s waits for the turn, which %s holds]", o.Agent, place.Holder))
	} else if !s.await(ctx, func() bool { return p.status.PID != 0 || p.Over }) {
		return control.Pane{}, context.Cause(ctx)
	}
	if p.status.Cause == keeper.CauseNoStart {
		return control.Pane{}, errors.New(p.status.Detail)
	}
	return pn.describe(), nil
}

// admit puts a prepared program in a new pane, or in the old one of that name, whose screen, label and tile it keeps.
func (ps *Panes) admit(ctx context.Context, o opening, p *program, plan launch.Plan, writer *agent) (*Pane, error) {
	s, old := ps.s, ps.byName(o.Name)
	pn := old
	if old == nil {
		pn = &Pane{s: s, screen: pane.New(cmp.Or(o.launch.Size, defaultPaneSize), o.launch.History)}
	}
	stored := o.Pane
	stored.Args, stored.History, stored.State = o.launch.Args, o.launch.History, control.PaneRunning
	stored.Base, stored.Label = plan.Base, pn.stored.Label

	colors := cmp.Or(o.launch.Colors, *s.shared.colors.Load())
	s.shared.colors.Store(&colors)
	pn.screen.SetColors(colors)
	pn.env = slices.Compact(slices.Sorted(slices.Values(slices.Concat(pn.env, plan.Spec.Env))))
	size := pn.screen.Size()
	plan.Spec.Cols, plan.Spec.Rows = size.Cols, size.Rows
	p.pane = pn

	if err := s.shared.ledger.SavePane(s.Name, stored); err != nil {
		p.abandon()
		return nil, err
	}
	if err := s.Programs.admit(ctx, p, plan.Spec, writer); err != nil {
		ps.revertRow(o.Name, old)
		return nil, err
	}
	stored.Tile, stored.Current = pn.stored.Tile, pn.stored.Current
	pn.stored, pn.program = stored, p
	if stored.Task != "" {
		s.Prompts.taskBegan(p, cmp.Or(o.followUp, stored.Task))
	}
	if old == nil {
		ps.all = append(ps.all, pn)
	} else {
		pn.screen.Reuse()
	}
	return pn, nil
}

// revertRow takes back what admit has stored of a pane whose program was then refused. The next
// supervisor would otherwise report that program as lost. old is nil if the pane is new.
func (ps *Panes) revertRow(name string, old *Pane) {
	s := ps.s
	if old == nil {
		s.journal.Report(s.shared.ledger.DeletePane(s.Name, name))
	} else {
		s.journal.Report(s.shared.ledger.SavePane(s.Name, old.stored))
	}
}

// SaveLayout stores which panes are on view.
func (ps *Panes) SaveLayout(layout control.Layout) error {
	s := ps.s
	defer s.lock()()
	if !slices.Contains(layout.Panes, layout.Current) {
		return wire.Invalid.Withf("the current pane, %.60q, is not among the layout's panes", layout.Current)
	}
	if s.journal.Removed() { // Its name may be another sandbox's by now.
		return nil
	}
	if err := s.shared.ledger.SaveLayout(s.Name, layout); err != nil {
		return err
	}
	for _, pn := range ps.all {
		pn.stored.Tile, pn.stored.Current = slices.Index(layout.Panes, pn.stored.Name)+1, pn.stored.Name == layout.Current
	}
	s.journal.Touch()
	return nil
}

// Close ends a pane's processes and removes it.
func (ps *Panes) Close(ctx context.Context, name string) error {
	s := ps.s
	return s.change(func() error {
		pn, err := ps.find(name)
		if err != nil {
			return err
		}
		if err := pn.endPrograms(ctx, "the pane was closed"); err != nil {
			return err
		}
		if pn.running() {
			return nil // Somebody has opened it anew.
		}
		if err := s.shared.ledger.DeletePane(s.Name, name); err != nil {
			return err
		}
		pn.screen.Close()
		ps.all = slices.DeleteFunc(ps.all, func(other *Pane) bool { return other == pn })
		s.journal.Logf(control.EventPaneClosed, "", "closed pane %s", name)
		return nil
	})
}

// Restart ends a pane's processes and runs its program again.
func (ps *Panes) Restart(ctx context.Context, name string, env []string) (restarted control.Pane, err error) {
	err = ps.s.change(func() error {
		pn, err := ps.find(name)
		if err != nil {
			return err
		}
		again := pn.again(env)
		if err := ps.rehearse(ctx, again, ps.s.Agents.stored(again.Agent)); err != nil { // Nothing has been ended yet.
			return err
		}
		if err := pn.endPrograms(ctx, "the pane was restarted"); err != nil {
			return err
		}
		restarted, err = ps.open(context.WithoutCancel(ctx), again)
		return err
	})
	return restarted, err
}

// again returns the opening that runs the pane's program once more.
func (pn *Pane) again(env []string) opening {
	again := opening{Pane: pn.stored, launch: control.Launch{Args: pn.stored.Args, Env: env, History: pn.stored.History}, resume: true}
	again.ExitCode, again.Stopped = nil, false
	return again
}

// Screens returns the panes' screens by name, for a restart. The caller has frozen the sandbox, and so holds its mutex.
func (ps *Panes) Screens() map[string]pane.Saved {
	screens := map[string]pane.Saved{}
	for _, pn := range ps.all {
		screens[pn.stored.Name] = pn.screen.Freeze()
	}
	return screens
}

func (ps *Panes) closeScreens() {
	for _, pn := range ps.all {
		pn.screen.Close()
	}
}

// paneCommand describes what a pane runs.
func paneCommand(stored ledger.Pane) string {
	words := []string(stored.Args)
	if len(words) > 3 && words[1] == wire.VisitArg { // baton and a program's socket come before what runs in its sandbox.
		words = words[3:]
	}
	if stored.Profile != "" && (len(words) == 0 || strings.HasPrefix(words[0], "-")) {
		words = append([]string{stored.Profile}, words...)
	}
	if stored.Task != "" {
		return phrase.Command(words...) + ": " + phrase.Excerpt(stored.Task)
	}
	if isTypedLine(words) {
		return phrase.Excerpt(words[2])
	}
	return phrase.Command(words...)
}

// isTypedLine reports whether words are "SHELL -c LINE", which is how the workbench runs a line that the user has typed.
func isTypedLine(words []string) bool {
	if len(words) != 3 || words[1] != "-c" {
		return false
	}
	return words[0] == launch.ImageShell || (filepath.IsAbs(words[0]) && strings.HasSuffix(words[0], "sh"))
}
