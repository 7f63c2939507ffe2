package external

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/stall"
	"github.com/baton/baton/agents/internal/daemon/supervised"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/sandbox/beacon"
	"github.com/baton/baton/sandbox/workspace"
)

// itself stands for an agent's name where the program acts on its own.
const itself = "(program)"

// unknown says why the sandbox's agents and turns are not known, or returns "".
func (x Sandbox) unknown() string {
	switch {
	case !x.Shown():
		return "its program has died, or does not show its agents and turns: set Workbench in that program's workspace.Options"
	case x.status == nil:
		return "its program does not answer, and may be stopped"
	}
	return ""
}

// View describes the sandbox.
func (x Sandbox) View(context.Context) control.Sandbox {
	view := supervised.Describe(ledger.Sandbox{
		Name: x.Name, Kind: control.SandboxExternal, Root: x.Root, Source: x.Seed, State: control.SandboxRunning, CreatedAt: x.StartedAt,
	})
	view.Provider, view.Unknown = x.Provider, x.unknown()
	if x.Shown() {
		view.Owner = &control.Owner{Workspace: x.Workspace, Program: x.Program, PID: x.PID, Isolated: x.Isolated, KeepsFiles: x.KeepsFiles}
	}
	expires := x.listed.ExpiresAt
	if x.status != nil {
		expires = x.status.ExpiresAt
		x.describeWork(&view)
	}
	if !expires.IsZero() {
		view.ExpiresAt = &expires
	}
	return view
}

func (x Sandbox) describeWork(view *control.Sandbox) {
	status := x.status
	if status.Gone {
		view.State = control.SandboxExpired
	} else if status.Problem != "" {
		view.State, view.Problem = control.SandboxUnavailable, status.Problem
	}
	if n := len(status.Events); n > 0 {
		view.Revision = int(status.Events[n-1].Seq)
	}
	for _, call := range status.Calls {
		view.Calls = append(view.Calls, control.Invocation{
			Agent: call.Agent, Prompt: call.Task, Since: call.Since, Phase: control.Phase(call.Phase),
			Tool: call.Tool, Model: call.Model, StepSince: call.StepSince,
		})
	}
	view.Turn, view.Paused = x.describeTurn(status.Holder), x.describeTurn(status.Suspended)
	if other := status.Elsewhere; other != nil {
		view.Elsewhere = phrase.Elsewhere(&workspace.FolderTurn{
			Folder: other.Folder, Workspace: other.Workspace, Agent: other.Agent, PID: other.PID, Since: other.StartedAt,
		})
	}
	for _, waiting := range status.Queue {
		name := cmp.Or(waiting.Agent, itself)
		waiter := control.Waiter{Agent: name, Since: waiting.QueuedAt, Prompt: x.callOf(waiting).Task, Landing: waiting.Landing}
		view.Queue, view.Waiting = append(view.Queue, name), append(view.Waiting, waiter)
	}
	for _, agent := range status.Agents {
		view.Agents = append(view.Agents, x.describeAgent(agent, *view))
	}
}

// callOf returns the call that waits for a turn or runs in it. It is zero if there is none.
func (x Sandbox) callOf(turn beacon.Turn) (found beacon.Call) {
	waits := turn.Number == 0 && !turn.Landing
	for _, call := range x.status.Calls {
		switch {
		case call.Agent != turn.Agent:
		case !waits && call.Phase != string(control.PhaseAcquire):
			return call
		case !call.Since.After(turn.QueuedAt): // The latest that began before it has asked for it.
			found = call
		}
	}
	return found
}

// describeTurn returns nil for no turn.
func (x Sandbox) describeTurn(held *beacon.Turn) *control.Turn {
	if held == nil {
		return nil
	}
	call := x.callOf(*held)
	view := &control.Turn{
		Number: held.Number, Holder: cmp.Or(held.Agent, itself), Since: held.StartedAt, QueuedAt: held.QueuedAt,
		Phase: cmp.Or(control.Phase(call.Phase), control.PhaseRun), Command: call.Tool, Prompt: call.Task, Landing: held.Landing,
	}
	if held.Ending {
		view.Phase = control.PhaseRelease
	} else if held.Landing {
		view.Phase, view.DraftedAt = control.PhaseRun, call.Since
	}
	if view.Command == "" && x.runsCommand(*held) {
		view.Command = "a command"
	}
	return view
}

func (x Sandbox) describeAgent(agent beacon.Agent, sb control.Sandbox) control.Agent {
	view := control.Agent{
		Name: agent.Name, Mode: workspace.Mode(agent.Mode), State: control.AgentIdle, Attention: control.AttentionIdle,
		Enforcement: control.Cooperative, Reason: "the library checks its calls, in its program",
	}
	switch {
	case sb.Turn != nil && sb.Turn.Holder == agent.Name:
		view.State, view.Attention = control.AgentHolding, control.AttentionWorking
	case sb.Paused != nil && sb.Paused.Holder == agent.Name:
		view.State, view.Attention = control.AgentPaused, control.AttentionWaiting
	case slices.Contains(sb.Queue, agent.Name):
		view.State, view.Attention = control.AgentWaiting, control.AttentionWaiting
	case slices.ContainsFunc(sb.Calls, func(call control.Invocation) bool { return call.Agent == agent.Name }):
		view.Attention = control.AttentionWorking
	}
	if agent.Draft != nil {
		view.Draft, view.Check, view.Land = x.describeDraft(agent, view.State != control.AgentIdle), agent.Draft.Check, control.LandAuto
		if agent.Draft.Review {
			view.Land = control.LandReview
		}
	}
	return view
}

// describeDraft describes an agent's draft. landing means that the agent has or awaits the workspace's turn, which it does only to land.
func (x Sandbox) describeDraft(agent beacon.Agent, landing bool) *control.Draft {
	d := agent.Draft
	view := &control.Draft{
		State: control.DraftClean, Files: d.Files, Added: d.Added, Removed: d.Removed, Paths: d.Paths,
		Conflicts: append([]string{}, d.Conflicts...), CheckOutput: d.CheckOutput,
	}
	switch {
	case landing:
		view.State = control.DraftLanding
		view.Checking = d.Check != "" && x.runsCommand(beacon.Turn{Agent: agent.Name})
	case d.Working:
		view.State = control.DraftWorking
	case len(d.Conflicts) > 0:
		view.State = control.DraftConflict
	case d.CheckFailed:
		view.State = control.DraftCheckFailed
	case d.Files > 0 || d.Failure != "":
		view.State, view.Review, view.Reason = control.DraftUnlanded, d.Review && d.Failure == "", d.Failure
	}
	if i := slices.IndexFunc(x.status.Calls, func(call beacon.Call) bool { return call.Agent == agent.Name }); i >= 0 {
		view.Since, view.About = x.status.Calls[i].Since, x.status.Calls[i].Task
	}
	return view
}

func describeEvent(event beacon.Event) control.Event {
	view := control.Event{
		Seq: event.Seq, Time: event.Time, Kind: control.EventKind(event.Kind), Agent: cmp.Or(event.Agent, itself), Message: event.Message,
	}
	switch {
	case event.Kind == beacon.Intervention:
		view.Agent = control.Operator
	case event.Failed:
		view.Outcome = control.OutcomeFailed
	case event.Kind == beacon.TurnEnded || event.Kind == beacon.CallEnded:
		view.Outcome = control.OutcomeOK
	}
	return view
}

// Facts lists the program and its commands, for a diagnosis.
func (x Sandbox) Facts() stall.Facts {
	facts := stall.Facts{Sandbox: x.Name}
	add := func(agent string, pid int) {
		stored := ledger.Program{Keeper: strconv.Itoa(pid), KeeperPID: pid, Agent: cmp.Or(agent, itself)}
		facts.Programs = append(facts.Programs, &stall.Program{Program: stored, PID: pid, Bare: true})
	}
	if x.PID != 0 {
		add(itself, x.PID)
	}
	if x.status == nil {
		return facts
	}
	for _, command := range x.status.Commands {
		add(command.Agent, command.PID)
	}
	if held := x.status.Holder; held != nil {
		facts.Holder = x.turnFacts(*held)
	}
	for _, waiting := range x.status.Queue {
		facts.Queue = append(facts.Queue, x.turnFacts(waiting))
	}
	return facts
}

func (x Sandbox) turnFacts(of beacon.Turn) *stall.Turn {
	view, kind := x.describeTurn(&of), turn.Prompt
	if of.Landing {
		kind = turn.Landing
	}
	return &stall.Turn{
		Number: of.Number, Kind: kind, Agent: view.Holder, QueuedAt: of.QueuedAt, Since: of.StartedAt, Phase: view.Phase, Ending: of.Ending,
	}
}
