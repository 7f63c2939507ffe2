package supervised

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/terminal/pane"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

const (
	whileDown = "it ended while no supervisor was running"
	// retryShare keeps slow tries at restoring a sandbox to a tenth of the time.
	retryShare = 10
	// reportPatience is how long a keeper that does not answer can hold up a restoration.
	reportPatience = time.Second
)

// Unrestored describes a sandbox that the supervisor could not bring back when it started. That keeps its
// name and its folder, grants nothing, and leaves its programs as they are.
type Unrestored struct {
	// Refusal is the answer to any request about it.
	Refusal error
	// Programs may be running.
	Programs   []ledger.Program
	cause      error
	retryAfter time.Time
}

// Unrestored returns nil for a sandbox that is in order. It needs no mutex.
func (s *Sandbox) Unrestored() *Unrestored { return s.unrestored.Load() }

// A Restoration brings one sandbox back as an earlier supervisor left it.
type Restoration struct{ s *Sandbox }

// Restoration returns the way to restore the sandbox, and to deal with it if that fails.
func (s *Sandbox) Restoration() Restoration { return Restoration{s} }

// remains is what the ledger and the keepers have of a sandbox.
type remains struct {
	agents   []ledger.Agent
	panes    []ledger.Pane
	alerts   ledger.Alerts
	prompts  []ledger.Prompt
	drafts   []ledger.Draft
	opened   map[string]openedDraft
	rows     []ledger.Program
	programs []*program
	// workspace is nil for a sandbox that is not running, and expired means that it was until now.
	workspace *workspace.Workspace
	expired   bool
}

// Restore adopts what an earlier supervisor left running. screens is the panes' after a restart, and nil after a crash.
// If it fails, the sandbox is unrestored, so that one sandbox cannot keep the others from starting.
func (r Restoration) Restore(ctx context.Context, screens map[string]pane.Saved) {
	_ = r.s.change(func() error { // It fails only for a sandbox that has been removed.
		r.try(ctx, screens)
		return nil
	})
}

// Retry tries an unrestored sandbox again, unless it is too soon. It reports whether this try has restored it.
func (r Restoration) Retry(ctx context.Context) (restored bool) {
	_ = r.s.change(func() error {
		if last := r.s.Unrestored(); last != nil && !r.s.shared.Closing.Load() && !time.Now().Before(last.retryAfter) {
			restored = r.try(ctx, nil)
		}
		return nil
	})
	return restored
}

// GiveUp stores an unrestored sandbox as stopped, in which state it needs neither its provider nor its keepers.
// The next Retry is due at once.
func (r Restoration) GiveUp() error {
	return r.s.change(func() error {
		last := r.s.Unrestored()
		if last == nil {
			return nil
		}
		if err := r.s.saveState(control.SandboxStopped); err != nil {
			return err
		}
		r.fail(last.cause, last.Programs, time.Time{})
		return nil
	})
}

// Forget removes an unrestored sandbox. The files of a copy stay, since nobody can say whether they were flushed.
func (r Restoration) Forget() error { return r.s.change(r.s.forget) }

func (r Restoration) try(ctx context.Context, screens map[string]pane.Saved) (restored bool) {
	s, began, stored := r.s, time.Now(), r.s.stored
	found, adjust := remains{}, s.workspaceOptions()
	err := s.unlocked(func() error { return r.find(ctx, stored, adjust, &found) })
	if err == nil {
		err = r.adopt(ctx, found, screens)
	}
	if err == nil {
		s.unrestored.Store(nil)
		s.journal.Touch()
		r.awaitReports(ctx)
		return true
	}
	for _, p := range found.programs {
		p.abandon()
	}
	s.disconnect()
	s.Panes.closeScreens()
	s.Agents.all, s.Panes.all, s.Programs.all = nil, nil, nil
	r.fail(err, found.rows, time.Now().Add(retryShare*time.Since(began)))
	return false
}

// awaitReports lets the adopted keepers speak. Until they have, a view would lack their programs' pids and the gaps in their gates.
func (r Restoration) awaitReports(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, reportPatience)
	defer cancel()
	r.s.await(ctx, func() bool {
		return !slices.ContainsFunc(r.s.Programs.all, func(p *program) bool { return !p.heardFrom && !p.underPausedKeeper() })
	})
}

// fail marks the sandbox as unrestored.
func (r Restoration) fail(cause error, programs []ledger.Program, retryAfter time.Time) {
	name := r.s.Name
	ways := fmt.Sprintf("forget it with `baton rm %s --force`", name)
	if r.s.stored.State == control.SandboxRunning {
		ways = fmt.Sprintf("end its programs with `baton stop %s`, or %s", name, ways)
	}
	refusal := wire.Refused.Withf("sandbox %s could not be restored: %v. Put that right, or %s", name, cause, ways)
	r.s.unrestored.Store(&Unrestored{Refusal: refusal, Programs: programs, cause: cause, retryAfter: retryAfter})
}

// find does the slow half of a restoration, without the mutex: it reads the ledger, finds every keeper
// alive or buries it, and reaches the provider.
func (r Restoration) find(ctx context.Context, stored ledger.Sandbox, adjust func(*workspace.Options), found *remains) (err error) {
	s, store := r.s, r.s.shared.ledger
	found.rows, err = store.Programs(s.Name)
	if err = errors.Join(stored.Unreadable, err); err != nil {
		return err
	}
	var agentsErr, panesErr, alertsErr, promptsErr, draftsErr error
	found.drafts, draftsErr = store.Drafts(s.Name)
	found.agents, agentsErr = store.Agents(s.Name)
	found.panes, panesErr = store.Panes(s.Name)
	found.alerts, alertsErr = store.Alerts(s.Name)
	found.prompts, promptsErr = s.Prompts.table.Unsettled()
	if err := errors.Join(alertsErr, s.recorder.Load(), agentsErr, panesErr, promptsErr, draftsErr); err != nil {
		return err
	}
	if len(found.agents) > 0 {
		s.gates.probe()
	}
	for _, row := range found.rows {
		p := newProgram(s, row)
		if p.link, err = s.shared.host.Reach(row.Keeper, row.KeeperPID); err != nil && !errors.Is(err, keeper.ErrDead) {
			return fmt.Errorf("reach %s: %w", p.Command, err)
		}
		found.programs = append(found.programs, p)
	}
	if stored.State != control.SandboxRunning {
		return nil
	}

	ws, err := s.shared.provisioner.Workspace(ctx, stored, adjust)
	if errors.Is(err, sandbox.ErrNotFound) {
		found.expired = true
		return nil
	} else if err != nil {
		return err
	}
	found.workspace = ws
	if found.opened, err = r.openDrafts(ctx, ws, found.agents); err != nil {
		return err
	}
	handle, err := ws.Sandbox()
	for _, p := range found.programs {
		if err == nil && p.link != nil && !p.Over {
			err = p.hold(ctx, handle)
		}
	}
	return err
}

// adopt does the other half without letting go of the mutex, so that nothing is granted before all is in place.
func (r Restoration) adopt(ctx context.Context, found remains, screens map[string]pane.Saved) error {
	s := r.s
	if s.shared.Closing.Load() { // The shutdown may have passed this sandbox already, and ends its programs as orphans.
		return wire.ErrClosing
	}
	s.Agents.load(found.agents)
	s.Drafts.adopt(found.drafts, found.opened)
	s.Panes.load(found.panes, screens)
	if found.workspace != nil {
		if err := s.connect(ctx, found.workspace); err != nil {
			return err
		}
	}
	if found.expired {
		if err := r.noteExpiry(ctx); err != nil {
			return err
		}
	}
	for _, p := range found.programs {
		p.adopt()
	}
	if err := s.Turns.restore(ctx); err != nil {
		return err
	}

	s.Prompts.restore(found.prompts)
	s.Turns.takeEndNotes()
	for _, p := range found.programs {
		if p.link == nil {
			p.forget(whileDown)
		}
	}
	for _, pn := range s.Panes.all {
		if pn.program == nil && pn.running() {
			pn.lost(whileDown)
		} else if pn.program == nil && screens == nil {
			pn.screen.Note("[this pane ended before the supervisor restarted; its output is not kept]")
		}
	}
	if s.live != nil {
		s.recorder.TakeMissing(s.live.life)
		r.inheritAlerts(found.alerts)
		for _, d := range s.Drafts.all() {
			d.passOnChanges()
		}
		s.Drafts.carryOn(s.Drafts.all()...)
	}
	s.gates.sync()
	for _, p := range s.Programs.all {
		p.carryOn()
	}
	return nil
}

// noteExpiry stores that the sandbox expired while no supervisor was running, and ends its container in the background.
func (r Restoration) noteExpiry(ctx context.Context) error {
	s := r.s
	s.logExpiry()
	if err := s.saveState(control.SandboxExpired); err != nil || !s.can.Remote {
		return err
	}
	stored := s.stored
	go func() {
		_ = s.change(func() error {
			if s.live != nil { // A start has made a new container.
				return nil
			}
			// A start, or the container's own watchdog, does what this cannot.
			return s.unlocked(func() error { return s.shared.provisioner.Kill(context.WithoutCancel(ctx), stored) })
		})
	}()
	return nil
}

// inheritAlerts lets the last supervisor's alerts stand, so that they do not ring again.
func (r Restoration) inheritAlerts(standing ledger.Alerts) {
	for _, p := range r.s.Programs.all {
		if question, asks := standing.Questions[p.Keeper]; asks {
			p.hooks.heard, p.hooks.last, p.hooks.lastAt = true, question.Signal, question.AskedAt
		}
	}
	r.s.Prompts.inheritAlerts(standing.Findings)
	r.s.alerts.Inherit(standing, r.s.facts())
}

func (ps *Panes) load(stored []ledger.Pane, screens map[string]pane.Saved) {
	for _, row := range stored {
		pn := &Pane{s: ps.s, stored: row}
		if saved, found := screens[row.Name]; found {
			pn.screen = pane.Thaw(saved, row.History)
		} else {
			pn.screen = pane.New(defaultPaneSize, row.History)
		}
		ps.all = append(ps.all, pn)
	}
}

// adopt makes an earlier supervisor's program one of the sandbox's, if its keeper is alive.
func (p *program) adopt() {
	s := p.s
	p.adopted, p.gate.stale, p.pane = true, true, s.Panes.byName(p.Pane)
	if p.pane != nil {
		p.pane.program = p
	}
	if p.Over {
		close(p.over)
	}
	if p.link == nil {
		p.chase()
		return
	}
	p.listen()
	s.Programs.all = append(s.Programs.all, p)
}

// carryOn follows an adopted program, and repeats the order that the last supervisor may not have got to.
func (p *program) carryOn() {
	p.follow()
	paused := p.s.Turns.line().paused
	if paused == nil {
		p.link.Wake()
	}
	switch {
	case p.s.live == nil:
		p.stopped = true
		p.end("the sandbox was " + string(p.s.stored.State))
	case p.Over:
	case p.TurnID != 0 && p.turn == nil:
		p.end("its turn has ended")
	default:
		if p.turn == nil || p.turn.Begun() {
			p.link.Start()
		}
		if paused == nil || !slices.Contains(paused.programs(), p) {
			p.link.Resume()
		}
	}
}
