package supervised

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/stall"
	"github.com/baton/baton/agents/internal/wire"
)

// Facts copies what the sandbox knows of itself, so that a stall can be diagnosed without the mutex.
func (s *Sandbox) Facts() stall.Facts {
	defer s.lock()()
	return s.facts()
}

func (s *Sandbox) facts() stall.Facts {
	line := s.Turns.line()
	facts := stall.Facts{
		Sandbox: s.Name, Holder: line.holder.facts(), Paused: line.paused.facts(),
		Prompts:       s.Prompts.held(),
		Checkpointing: s.recorder.Busy(), Remote: s.can.Remote, Ended: s.live != nil && backend.Ended(s.live.problem),
	}
	for _, t := range line.queue {
		facts.Queue = append(facts.Queue, t.facts())
	}
	for _, p := range s.Programs.all {
		facts.Programs = append(facts.Programs, p.facts())
	}
	for _, d := range s.Drafts.all() {
		if !d.agent.Detached {
			facts.Drafts = append(facts.Drafts, d.facts())
		}
	}
	return facts
}

func (d *draft) facts() *stall.Draft {
	facts := &stall.Draft{
		Agent: d.Agent, Draft: *d.describe(), DraftSettings: d.agent.DraftSettings, Work: d.line().holder.facts(),
		SentBack: d.rerunning || d.sentBackIsOpen(), Tries: d.Tries, NeedsUser: d.NeedsUser,
	}
	facts.NeedsUser = facts.NeedsUser || facts.Review
	if d.landing != nil {
		facts.Landing = d.landing.turn.facts()
	}
	return facts
}

// facts describes the turn for a diagnosis. It returns nil if t is nil.
func (t *liveTurn) facts() *stall.Turn {
	if t == nil {
		return nil
	}
	facts := &stall.Turn{
		ID: t.record.ID(), Number: t.record.Number(), Kind: t.kind, Agent: t.agent, Keeper: t.keeper, Command: t.command,
		QueuedAt: t.queuedAt, Since: t.startedAt(), Phase: t.phase(), Paused: t.Paused(), InDraft: t.draft != nil, Movable: t.movable(),
	}
	if t.inLine() { // Nothing acts under it yet, and the line can be long.
		return facts
	}
	for _, p := range t.programs() {
		facts.Acting = append(facts.Acting, p.Keeper)
	}
	for _, p := range t.commands() {
		facts.Commands = append(facts.Commands, p.Keeper)
	}
	return facts
}

func (p *program) facts() *stall.Program {
	facts := &stall.Program{
		Program: p.Program, PID: p.status.PID, Paused: p.status.Paused, Unheard: p.adopted && !p.heardFrom, Writers: p.openWriters(),
		Hooked: p.hooks.heard, Signal: p.hooks.last, SignalAt: p.hooks.lastAt, Self: p.gate.self, Notice: p.hooks.notice,
	}
	if p.shown() {
		facts.Screen, facts.CLI, facts.Sight = p.pane.screen, p.pane.stored.Base, p.hooks.sight()
	} else if in := p.typedIn; in != nil && in.stored.Base == "" { // An agent CLI shows no command's terminal.
		facts.Screen, facts.Pane = in.screen, in.stored.Name
	}
	return facts
}

// Fix carries out a remedy for a stall, and logs it.
func (s *Sandbox) Fix(ctx context.Context, fix control.Fix, env []string) (err error) {
	var did string
	switch fix.Kind {
	case control.FixOpen:
		_, err = s.Panes.Find(fix.Pane)
		did = "went to pane " + fix.Pane
	case control.FixRestart:
		_, err = s.Panes.Restart(ctx, fix.Pane, env)
		did = "restarted pane " + fix.Pane
	case control.FixDraft:
		if !slices.ContainsFunc(s.Facts().Queue, func(t *stall.Turn) bool { return t.Agent == fix.Agent }) {
			return wire.Refused.Withf("%.60s no longer waits for the turn", fix.Agent)
		}
		_, err = s.Agents.Attach(ctx, fix.Agent, control.AttachOptions{Draft: new(true), Env: &env})
		did = "moved " + fix.Agent + " to a draft"
	case control.FixRelease:
		var released *control.Turn
		released, err = s.Turns.Release(ctx, Caller{}, control.ReleaseOptions{Number: fix.Turn, Force: true})
		if released == nil {
			return cmp.Or(err, stall.ErrTurnOver)
		}
		did = fmt.Sprintf("released turn %d of %s", released.Number, released.Holder)
	case control.FixTakeOver:
		if holder := s.Facts().Holder; holder == nil || (fix.Turn != 0 && holder.Number != fix.Turn) {
			return stall.ErrTurnOver
		}
		err = s.Turns.Take(ctx, control.TakeOptions{Now: true}, nil)
		did = "took the turn over"
	default:
		did, err = stall.Signal(s.Facts(), fix, func(keeper string) { s.Programs.noteSignal(keeper, fix) })
	}
	if err == nil {
		s.journal.Logf(control.EventFix, "", "%s", did)
	}
	return err
}

// noteSignal remembers that a remedy is about to kill a program, which may then clean up and exit 0. It takes the mutex.
func (ps *Programs) noteSignal(keeper string, fix control.Fix) {
	defer ps.s.lock()()
	p := ps.byKeeper(keeper)
	if p == nil || fix.PID != p.status.PID {
		return
	}
	// An agent's own program outlives an interrupt, and goes on to other turns.
	if fix.Kind == control.FixEnd || fix.Kind == control.FixEndTree || (fix.Kind == control.FixInterrupt && p.turn != nil) {
		p.killed = true
	}
}
