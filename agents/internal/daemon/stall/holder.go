package stall

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/process/gate"
)

// explainUnavailable is for a sandbox whose folder or container is gone.
func (e *examination) explainUnavailable() *finding {
	root, problem := e.view.Root, e.view.Problem
	f := e.newFinding(control.CauseRootGone, control.Operator)
	f.Stalled, f.Blocks = true, e.waiters()
	if e.Remote && (root == "" || !strings.Contains(problem, root)) {
		f.say("%s cannot be reached: %s.", e.Sandbox, problem)
		back := "Put that right, and the sandbox comes back by itself"
		if e.Ended {
			back = fmt.Sprintf("Bring it back: `baton start %s`", e.Sandbox)
		}
		f.Remedies = append(f.Remedies, back, fmt.Sprintf("Forget the sandbox: `baton rm %s`", e.Sandbox))
		return f
	}
	f.say("The folder of %s, %s, is missing or cannot be reached. Bring it back, restore it, or forget the sandbox.", e.Sandbox, root)
	f.Evidence = append(f.Evidence, problem)
	f.Remedies = append(f.Remedies, "Put the folder back at "+root,
		fmt.Sprintf("Make it anew from a checkpoint: `baton restore %s TURN`", e.Sandbox),
		fmt.Sprintf("Forget the sandbox and its checkpoints: `baton rm %s`", e.Sandbox))
	return f
}

// explainTurn has something to say whenever the turn is not free.
func (e *examination) explainTurn() []*finding {
	findings := append(e.explainElsewhere(), e.explainWriters()...)
	if e.Holder != nil {
		running := e.Holder.Phase == control.PhaseRun
		if len(findings) == 0 || running {
			findings = append(e.explainHolder(), findings...)
		}
		for _, f := range findings {
			if f.Agent == e.Holder.Agent || !running {
				e.blameHolder(f)
			}
		}
	}
	if paused := e.Paused; paused != nil {
		f := e.newFinding(control.CauseStopped, paused.Agent)
		f.say("%s is paused in turn %d, because you took over. It goes on when you release the turn.", paused.Agent, paused.Number)
		if e.Holder != nil {
			handBack := control.Fix{Kind: control.FixRelease, Label: "Hand the turn back to " + paused.Agent, Turn: e.Holder.Number}
			f.offer(handBack, "release", "")
		}
		findings = append(findings, f)
	}
	return findings
}

// explainElsewhere has a finding while another program has the turn on the folder.
func (e *examination) explainElsewhere() []*finding {
	other := e.view.Elsewhere
	if other == nil || e.Holder != nil {
		return nil
	}
	f := e.newFinding(control.CauseElsewhere, control.Operator)
	if f.Blocks = e.waiters(); len(f.Blocks) > 0 {
		f.Agent = f.Blocks[0]
		f.say("%s waited %s for the folder.", whoHas(f.Agent), since(e.Queue[0].QueuedAt))
	}
	f.say("%s asked for the turn on %s %s ago, and comes first.", other.Holder, other.Folder, since(other.Since))
	f.Remedies = append(f.Remedies, "Find its sandbox in `baton ls`, and ask `baton why` of that",
		fmt.Sprintf("End process %d yourself, which frees the folder", other.PID))
	return []*finding{f}
}

// waiters names who is in line, each once.
func (e *examination) waiters() []string {
	names := []string{}
	for _, t := range e.Queue {
		if !slices.Contains(names, t.Agent) {
			names = append(names, t.Agent)
		}
	}
	return names
}

// programsOf returns the programs that act under a turn, and then the other commands in it.
func (e *examination) programsOf(t *Turn) (programs []*examined) {
	for _, keeper := range slices.Concat(t.Acting, t.Commands) {
		i := slices.IndexFunc(e.programs, func(p *examined) bool { return p.Keeper == keeper })
		if i >= 0 && !slices.Contains(programs, e.programs[i]) {
			programs = append(programs, e.programs[i])
		}
	}
	return programs
}

func (e *examination) holderRunsCommand() bool {
	return slices.ContainsFunc(e.programsOf(e.Holder), func(p *examined) bool { return p.TurnID == e.Holder.ID })
}

// causeLeads reports whether a finding about the holder begins with its cause, which a narrow screen would otherwise cut off.
func (e *examination) causeLeads(f *finding) bool {
	return f.Stalled && f.program != nil && len(e.Queue) == 0
}

// sayWhoWaits adds to a finding about the holder who waits for it, and for how long.
func (e *examination) sayWhoWaits(f *finding) {
	t := e.Holder
	f.Blocks = e.waiters()
	lead := fmt.Sprintf("%s held the turn for %s", whoHas(t.Agent), since(t.Since))
	if len(f.Blocks) > 0 {
		lead = fmt.Sprintf("%s waited %s for %s", whoHas(f.Blocks[0]), since(e.Queue[0].QueuedAt), whom(t.Agent))
	}
	if len(f.Blocks) > 1 {
		lead += ", ahead of " + joinNames(f.Blocks[1:])
	}
	if e.causeLeads(f) {
		f.say("%s.", lead)
	} else {
		f.Summary = lead + ". " + f.Summary
	}
	f.Evidence = append(f.Evidence, fmt.Sprintf("turn %d (%s) is in its %s phase: %s", t.Number, t.Kind, t.Phase, progress(t.Phase)))
}

// blameHolder makes a finding the holder's: it says who waits, and offers to free the turn.
func (e *examination) blameHolder(f *finding) {
	t := e.Holder
	e.sayWhoWaits(f)
	writer := f.Cause == control.CauseOpenWriter
	if t.Phase != control.PhaseRun && !writer {
		return
	}
	if writer || e.holderRunsCommand() {
		f.offer(control.Fix{Kind: control.FixRelease, Label: "End the turn and its program", Turn: t.Number}, "release", " --force")
	} else {
		f.offer(control.Fix{Kind: control.FixRelease, Label: "Release the turn", Turn: t.Number}, "release", "")
	}
	if f.Cause == control.CauseIdleHolder { // For an idle holder, releasing is the first thing to do.
		f.Fixes, f.Remedies = lastFirst(f.Fixes), lastFirst(f.Remedies)
	}
	if t.Agent != control.Operator && !writer {
		f.offer(control.Fix{Kind: control.FixTakeOver, Label: "Pause " + t.Agent + " and take the turn", Turn: t.Number}, "take", " --now")
	}
	e.offerDraft(f)
}

var phases = []control.Phase{control.PhaseAcquire, control.PhaseStart, control.PhaseBind, control.PhaseRun, control.PhaseRelease}

// progress marks the phases that are over, the current one, and those to come.
func progress(current control.Phase) string {
	var steps []string
	mark := "✓"
	for _, phase := range phases {
		if phase == current {
			steps, mark = append(steps, "●"+string(phase)), "·"
		} else {
			steps = append(steps, mark+string(phase))
		}
	}
	return strings.Join(steps, " ")
}

func lastFirst[T any](list []T) []T { return slices.Concat(list[len(list)-1:], list[:len(list)-1]) }

func (e *examination) explainHolder() []*finding {
	t, programs, landing := e.Holder, e.programsOf(e.Holder), e.landingIn(e.Holder)
	f := e.newFinding(control.CauseUnknown, t.Agent)
	switch {
	case t.Phase != control.PhaseRun || t.Paused:
		for _, p := range e.programs {
			if stopped := e.findStoppedKeeper(p); stopped != nil && p.Agent == t.Agent {
				return []*finding{stopped}
			}
		}
		step, awaited := "beginning", "its programs and their gates"
		if t.Phase == control.PhaseRelease {
			step = "ending"
		} else if t.Paused {
			step = "changing hands"
		}
		if e.Checkpointing {
			awaited = "baton to finish a checkpoint of the files"
		}
		f.say("The turn is %s, and waits for %s.", step, awaited)
	case landing != nil:
		return e.explainLanding(landing, programs)
	case t.Kind == turn.Errand:
		f.say("baton is at work in it: %s.", t.Command)
	case t.Agent == control.Operator:
		f.Cause, f.Stalled = control.CauseIdleHolder, len(e.Queue) > 0
		f.say("The turn is yours until you release it.")
	case t.Kind == turn.Tools && !e.holderRunsCommand():
		f.say("%s holds it for its tool calls, and runs no command now. The turn ends once the calls stop.", t.Agent)
	case len(programs) == 0 && t.Kind == turn.Held:
		f.Cause, f.Stalled = control.CauseIdleHolder, true
		f.say("%s was given the turn, and runs no program in the sandbox. It keeps the turn until you release it.", t.Agent)
	case len(programs) == 0:
		f.say("Its program has just ended.")
	default:
		return e.explainPrograms(programs)
	}
	return []*finding{f}
}

// explainPrograms says what the programs of one turn are doing. It calls the holder idle only if all of them are.
func (e *examination) explainPrograms(programs []*examined) (findings []*finding) {
	var firstIdle *finding
	for _, p := range programs {
		if f := e.explainProgram(p); f.Cause == control.CauseIdleHolder {
			firstIdle = cmp.Or(firstIdle, f)
		} else {
			findings = append(findings, f)
		}
	}
	if len(findings) == 0 {
		return []*finding{firstIdle}
	}
	return findings
}

// explainWriters has a finding for each program whose gate cannot close.
func (e *examination) explainWriters() (findings []*finding) {
	for _, p := range e.programs {
		if len(p.Writers) == 0 {
			continue
		}
		w := p.Writers[max(slices.IndexFunc(p.Writers, isAgentsOwn), 0)]
		f := e.about(control.CauseOpenWriter, p, e.tree.Process(w.PID))
		f.PID, f.Command, f.Stalled = w.PID, cmp.Or(f.Command, w.Command), w.Agent
		f.say("%s can still write, since %s.", p.agent(), phrase.Writer(w))
		switch {
		case e.Paused != nil && e.Paused.Agent == p.Agent:
			f.Stalled = false
			f.say("It cannot use that while it is paused.")
		case !w.Agent:
			f.say("That is a leftover, which baton ends once somebody waits.")
		case w.Path == "" || w.Path == gate.SomeFile:
			f.say("The turn ends when that process does.")
		default:
			f.say("The turn ends when that file is closed.")
		}
		for _, w := range p.Writers[:min(len(p.Writers), phrase.MaxListed)] {
			f.Evidence = append(f.Evidence, phrase.Writer(w))
		}
		f.offerPane()
		f.offerSignal(control.FixEnd, f.process)
		findings = append(findings, f)
	}
	return findings
}

// isAgentsOwn reports whether a writer is the agent itself, and not something that it left behind.
func isAgentsOwn(w control.OpenWriter) bool { return w.Agent }
