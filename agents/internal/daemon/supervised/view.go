package supervised

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/stall"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/sandbox"
)

// View describes the sandbox. It asks the provider without the mutex, since a folder can be slow to answer.
func (s *Sandbox) View(ctx context.Context) (view control.Sandbox) {
	defer s.describeReview(&view)
	unlock := s.lock()
	view = s.describe()
	if view.State != control.SandboxRunning || s.live == nil {
		unlock()
		return view
	}
	handle, problem := s.live.handle, s.live.problem
	unlock()
	if view.Turn == nil {
		view.Elsewhere = s.Elsewhere()
	}

	info, err := handle.Info(ctx)
	if errors.Is(err, sandbox.ErrNotFound) { // Timers stand still while a laptop sleeps.
		go s.expire(context.WithoutCancel(ctx))
		view.State = control.SandboxExpired
		return view
	}
	if !info.ExpiresAt.IsZero() {
		view.ExpiresAt = &info.ExpiresAt
	}
	if err = cmp.Or(err, problem); err == nil {
		err = s.shared.provisioner.ProbeFolder(ctx, s.Root)
	}
	if err != nil {
		view.State, view.Problem = control.SandboxUnavailable, backend.Cause(err)
	}
	return view
}

// Elsewhere returns another program's turn on the folder, or nil. It wakes the watchers if that is news.
func (s *Sandbox) Elsewhere() *control.Elsewhere {
	unlock := s.lock()
	live := s.live
	unlock()
	if live == nil || s.Kind != control.SandboxInPlace {
		return nil
	}
	other := phrase.Elsewhere(live.workspace.Elsewhere())
	var asked int64
	if other != nil {
		asked = other.Since.UnixNano()
	}
	if live.elsewhere.Swap(asked) != asked {
		s.journal.Touch()
	}
	return other
}

// Describe returns the view of a sandbox that has no agents, turns or panes.
func Describe(stored ledger.Sandbox) control.Sandbox {
	view := control.Sandbox{
		Name: stored.Name, State: stored.State, Provider: string(stored.Provider), Kind: stored.Kind,
		Root: stored.Root, Source: stored.Source, HostCommands: stored.HostCommands, CreatedAt: stored.CreatedAt,
		Agents: []control.Agent{}, Queue: []string{}, Waiting: []control.Waiter{}, Panes: []control.Pane{},
		Survivors: []control.Survivor{}, Alerts: []control.Finding{}, Prompts: []control.Prompt{}, Unseen: []int{},
	}
	if stored.Can().Isolated {
		view.Isolation = &control.Isolation{
			Network: cmp.Or(stored.Network, sandbox.NetworkFull), MemoryBytes: stored.MemoryBytes, CPUs: stored.CPUs,
			Image: stored.Image, Place: stored.Place(), RuntimeClass: stored.RuntimeClass,
		}
	}
	return view
}

func (s *Sandbox) describe() control.Sandbox {
	view, line := Describe(s.stored), s.Turns.line()
	view.Revision, view.Turn, view.Paused = s.journal.Revision(), line.holder.describe(), line.paused.describe()
	view.Alerts, view.Prompts = append(view.Alerts, s.alerts.Alerts()...), s.Prompts.outline()
	if unrestored := s.Unrestored(); unrestored != nil {
		view.State, view.Problem = control.SandboxUnavailable, unrestored.Refusal.Error()
	}
	for _, a := range s.Agents.attached() {
		view.Agents = append(view.Agents, s.Agents.describe(a, line))
	}
	for _, d := range s.Drafts.all() {
		if d.agent.Detached && d.state() != control.DraftClean {
			view.LeftDrafts = append(view.LeftDrafts, s.Agents.describe(d.agent, line))
		}
	}
	for _, t := range line.queue {
		view.Queue = append(view.Queue, t.agent)
		view.Waiting = append(view.Waiting, control.Waiter{
			Agent: t.agent, Since: t.queuedAt, Command: t.command, Prompt: t.prompt, Landing: t.kind == turn.Landing,
		})
	}
	for _, p := range s.Programs.all {
		if pids := p.status.Survivors; len(pids) > 0 {
			canWrite := (!p.behindGate() && p.Draft == "") || p.gate.wantOpen || p.stuck()
			view.Survivors = append(view.Survivors, control.Survivor{Agent: p.Agent, Command: p.Command, PIDs: pids, CanWrite: canWrite})
		}
	}
	for _, pn := range s.Panes.all {
		view.Panes = append(view.Panes, pn.describe())
	}
	return view
}

func (as *Agents) describe(a *agent, line line) control.Agent {
	view := control.Agent{Name: a.Name, Mode: a.Mode, State: control.AgentIdle, Profile: a.Profile}
	view.Draft, view.DraftSettings = a.draft.describe(), a.DraftSettings
	view.Enforcement, view.Reason = as.s.gates.enforcement(a.Agent)
	own := func(t *liveTurn) bool { return t != nil && t.agent == a.Name }
	switch {
	case own(line.holder):
		view.State = control.AgentHolding
	case own(line.paused):
		view.State = control.AgentPaused
	case slices.ContainsFunc(line.queue, own):
		view.State = control.AgentWaiting
	}
	view.Attention = as.attention(a, view.State)
	return view
}

// attention says what an agent needs of the user. The most urgent case comes first.
func (as *Agents) attention(a *agent, state control.AgentState) control.Attention {
	s := as.s
	// A reader has no turn to tell by. It is at work during a prompt, or a task in a pane of its own.
	reading := a.onlyReads() && slices.ContainsFunc(s.Programs.all, func(p *program) bool {
		return p.Agent == a.Name && !p.Over && (stall.MidPrompt(p.hooks.last) || (p.Pane != "" && p.Pane != a.Name))
	})
	switch own := s.Panes.byName(a.Name); {
	case slices.ContainsFunc(s.alerts.Alerts(), func(f control.Finding) bool { return f.Agent == a.Name }):
		return control.AttentionNeedsYou
	case a.draft != nil && a.draft.NeedsUser:
		return control.AttentionNeedsYou
	case a.draft != nil && (a.draft.working() || a.draft.landing.underWay()):
		return control.AttentionWorking
	case state == control.AgentWaiting || state == control.AgentPaused:
		return control.AttentionWaiting
	case state == control.AgentHolding || reading:
		return control.AttentionWorking
	case own != nil && own.stored.Agent == a.Name && !own.stored.AsTurn && !own.running():
		return control.AttentionExited
	case a.unseen:
		return control.AttentionFinished
	}
	return control.AttentionIdle
}

// describe returns the turn as a client sees it, or nil if t is nil.
func (t *liveTurn) describe() *control.Turn {
	if t == nil {
		return nil
	}
	return &control.Turn{
		Number: t.record.Number(), Holder: t.agent, Since: t.startedAt(), QueuedAt: t.queuedAt, Phase: t.phase(),
		Command: t.command, Prompt: t.prompt, OpenWriters: t.s.gates.openWriters(t.agent),
		Landing: t.kind == turn.Landing, DraftedAt: t.draftedAt,
	}
}

func (pn *Pane) describe() control.Pane {
	stored := pn.stored
	view := control.Pane{
		Name: stored.Name, State: stored.State, ExitCode: stored.ExitCode, Stopped: stored.Stopped, Agent: stored.Agent,
		In: stored.In, AsTurn: stored.AsTurn, Command: paneCommand(stored), Label: stored.Label, Recording: pn.screen.Recording(),
		Tile: stored.Tile, Current: stored.Current,
	}
	if p := pn.program; p != nil {
		view.PID, view.Notice, view.WriteRefused = p.status.PID, p.hooks.notice, p.hooks.refusalShown
		view.Waiting = !p.Over && p.turn != nil && !p.turn.Begun() && (p.turn.draft == nil || p.turn.inLine())
	}
	return view
}
