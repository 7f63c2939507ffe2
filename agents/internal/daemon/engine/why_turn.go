package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/gate"
)

func (s *scene) rootMissing(view control.Sandbox) *finding {
	f := s.newFinding(control.CauseRootGone, control.Operator)
	f.Stalled, f.Blocks = true, s.blocked()
	if s.remote && (view.Root == "" || !strings.Contains(view.Problem, view.Root)) {
		f.say("%s cannot be reached: %s.", s.sandbox, view.Problem)
		back := "Put that right, and the sandbox comes back by itself"
		if s.ended {
			back = fmt.Sprintf("Bring it back: `baton start %s`", s.sandbox)
		}
		f.Remedies = append(f.Remedies, back, fmt.Sprintf("Forget the sandbox: `baton rm %s`", s.sandbox))
		return f
	}
	f.say("The folder of %s, %s, is missing or cannot be reached. Bring it back, restore it, or forget the sandbox.", s.sandbox, view.Root)
	f.Evidence = append(f.Evidence, view.Problem)
	f.Remedies = append(f.Remedies, "Put the folder back at "+view.Root,
		fmt.Sprintf("Make it anew from a checkpoint: `baton restore %s TURN`", s.sandbox),
		fmt.Sprintf("Forget the sandbox and its checkpoints: `baton rm %s`", s.sandbox))
	return f
}

// explainTurn has something to say whenever the turn is not free.
func (s *scene) explainTurn() []*finding {
	findings := s.explainWriters()
	if s.holder != nil {
		if len(findings) == 0 || s.holder.phase == control.PhaseRun {
			findings = append(s.explainHolder(), findings...)
		}
		for _, f := range findings {
			if f.Agent == s.holder.Agent || s.holder.phase != control.PhaseRun {
				s.blame(f)
			}
		}
	}
	if turn := s.paused; turn != nil {
		f := s.newFinding(control.CauseStopped, turn.Agent)
		f.say("%s is paused in turn %d, because you took over. It goes on when you release the turn.", turn.Agent, turn.Number)
		if s.holder != nil {
			f.offer(control.Fix{Kind: control.FixRelease, Label: "Hand the turn back to " + turn.Agent, Turn: s.holder.Number}, "release %s", s.sandbox)
		}
		findings = append(findings, f)
	}
	return findings
}

// blocked names who is in line, each once.
func (s *scene) blocked() []string {
	names := []string{}
	for _, turn := range s.queue {
		if !slices.Contains(names, turn.Agent) {
			names = append(names, turn.Agent)
		}
	}
	return names
}

// blame makes a finding the holder's: it says who waits, and offers to free the turn.
func (s *scene) blame(f *finding) {
	turn := s.holder
	lead := fmt.Sprintf("%s held the turn for %s.", whoHas(turn.Agent), since(turn.since))
	if f.Blocks = s.blocked(); len(f.Blocks) > 0 {
		lead = fmt.Sprintf("%s waited %s for %s", whoHas(f.Blocks[0]), since(s.queue[0].QueuedAt), whom(turn.Agent))
		if len(f.Blocks) > 1 {
			lead += ", ahead of " + joinNames(f.Blocks[1:])
		}
		lead += "."
	}
	f.Summary = lead + " " + f.Summary
	f.Evidence = append(f.Evidence, fmt.Sprintf("turn %d (%s) is in its %s phase", turn.Number, turn.Kind, turn.phase))

	writer := f.Cause == control.CauseOpenWriter
	if turn.phase != control.PhaseRun && !writer {
		return
	}
	release, flag := control.Fix{Kind: control.FixRelease, Label: "Release the turn", Turn: turn.Number}, ""
	if writer || turn.runsCommand() {
		release.Label, flag = "End the turn and its program", " --force"
	}
	f.offer(release, "release %s%s", s.sandbox, flag)
	if f.Cause == control.CauseIdleHolder { // For an idle holder it is the first thing to do.
		f.Fixes, f.Remedies = lastFirst(f.Fixes), lastFirst(f.Remedies)
	}
	if turn.Agent != control.Operator && !writer {
		f.offer(control.Fix{Kind: control.FixTakeOver, Label: "Pause " + turn.Agent + " and take the turn", Turn: turn.Number}, "take %s --now", s.sandbox)
	}
}

func lastFirst[T any](list []T) []T { return slices.Concat(list[len(list)-1:], list[:len(list)-1]) }

func (s *scene) explainHolder() []*finding {
	turn := s.holder
	f := s.newFinding(control.CauseUnknown, turn.Agent)
	switch {
	case turn.phase != control.PhaseRun || turn.Suspended:
		step := "beginning"
		if turn.phase == control.PhaseRelease {
			step = "ending"
		} else if turn.Suspended {
			step = "changing hands"
		}
		for _, p := range s.suspects {
			if stopped := s.findStoppedKeeper(p); stopped != nil && p.Agent == turn.Agent {
				return []*finding{stopped}
			}
		}
		if s.checkpointing {
			f.say("The turn is %s, and waits for baton to finish a checkpoint of the files.", step)
		} else {
			f.say("The turn is %s, and waits for its programs and their gates.", step)
		}
	case turn.Kind == ledger.TurnErrand:
		f.say("baton is at work in it: %s.", turn.Command)
	case turn.Agent == control.Operator:
		f.Cause, f.Stalled = control.CauseIdleHolder, len(s.queue) > 0
		f.say("The turn is yours until you release it.")
	case turn.Kind == ledger.TurnTools && !turn.runsCommand():
		f.say("%s holds it for its tool calls, and runs no command now. The turn ends once the calls stop.", turn.Agent)
	case len(turn.programs) == 0 && turn.Kind == ledger.TurnHeld:
		f.Cause, f.Stalled = control.CauseIdleHolder, true
		f.say("%s was given the turn, and runs no program in the sandbox. It keeps the turn until you release it.", turn.Agent)
	case len(turn.programs) == 0:
		f.say("Its program has just ended.")
	default:
		return s.explainPrograms(turn.programs)
	}
	return []*finding{f}
}

// explainPrograms calls a holder idle only if all of its programs are.
func (s *scene) explainPrograms(programs []*suspect) []*finding {
	var active, idle []*finding
	for _, p := range programs {
		if f := s.explainProgram(p); f.Cause == control.CauseIdleHolder {
			idle = append(idle, f)
		} else {
			active = append(active, f)
		}
	}
	if len(active) == 0 {
		return idle[:1]
	}
	return active
}

// explainWriters has a finding for each program whose gate cannot close.
func (s *scene) explainWriters() (findings []*finding) {
	for _, p := range s.suspects {
		if len(p.writers) == 0 {
			continue
		}
		w := p.writers[max(slices.IndexFunc(p.writers, func(w control.OpenWriter) bool { return w.Agent }), 0)]
		process := s.tree.Process(w.PID)
		f := s.about(control.CauseOpenWriter, p, process)
		f.PID, f.Command, f.Stalled = w.PID, cmp.Or(f.Command, w.Command), w.Agent
		f.say("%s can still write, since %s.", p.agent(), describeWriter(w))
		switch {
		case s.paused != nil && s.paused.Agent == p.Agent:
			f.Stalled = false
			f.say("It cannot use that while it is paused.")
		case !w.Agent:
			f.say("That is a leftover, which baton ends once somebody waits.")
		case w.Path == "" || w.Path == gate.SomeFile:
			f.say("The turn ends when that process does.")
		default:
			f.say("The turn ends when that file is closed.")
		}
		for _, w := range p.writers[:min(len(p.writers), maxListed)] {
			f.Evidence = append(f.Evidence, describeWriter(w))
		}
		f.offerPane(p)
		f.offerSignal(control.FixEnd, process)
		findings = append(findings, f)
	}
	return findings
}
