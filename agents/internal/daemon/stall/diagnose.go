package stall

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/profile"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/process/inspect"
)

// Why looks at a sandbox's processes, and diagnoses it.
func Why(ctx context.Context, subject Subject) control.Diagnosis {
	earlier := subject.Facts()
	tree := inspect.Look(ctx, earlier.keepers())
	// The facts are taken again, so that no process is blamed for a turn that ended during the look.
	facts := subject.Facts()
	facts.pausedEarlier, facts.view = earlier.pausedKeepers(), subject.View(ctx)
	for _, p := range facts.Programs {
		if p.Screen != nil && !p.Over {
			p.activity = profile.Observe(p.CLI, p.Sight)
		}
	}
	limits := append([]string{}, tree.Limits...)
	if facts.Remote {
		limits = append(limits, "baton does not look at the processes in a container, and goes by their screens")
	}
	return control.Diagnosis{Findings: Diagnose(facts, tree), Limits: limits}
}

// Diagnose says what the holder and each draft are doing, and which other programs are stalled. It changes nothing.
func Diagnose(facts Facts, tree *inspect.Tree) []control.Finding {
	e := examine(facts, tree)
	for _, p := range e.programs {
		p.line = p.lastLine()
	}
	if facts.view.Kind == control.SandboxExternal {
		return mostUrgentFirst(e.explainExternal())
	}
	var findings []*finding
	if facts.view.State == control.SandboxUnavailable {
		findings = append(findings, e.explainUnavailable())
	}
	findings = append(findings, e.explainTurn()...)
	for _, d := range e.Drafts {
		findings = append(findings, e.explainDraft(d)...)
	}
	for _, p := range e.programs {
		if p.turn != nil || p.Over {
			continue
		}
		// A program without the turn is only worth a word if it is stalled, or may have asked something.
		if f := e.findStall(p); f != nil && (f.Stalled || f.Cause == control.CauseInput) {
			findings = append(findings, f)
		}
	}
	for _, held := range e.Prompts {
		findings = append(findings, e.explainPrompt(held))
	}
	return mostUrgentFirst(findings)
}

// mostUrgentFirst sorts findings. It also drops the second finding about one process, which a
// command in a turn and the pane that it was started in would give.
func mostUrgentFirst(findings []*finding) []control.Finding {
	list := []control.Finding{}
	for _, f := range findings {
		if f.PID == 0 || !slices.ContainsFunc(list, func(other control.Finding) bool { return other.PID == f.PID }) {
			list = append(list, f.Finding)
		}
	}
	urgency := func(f control.Finding) (score int) {
		for i, urgent := range []bool{f.Stalled, len(f.Blocks) > 0, f.Cause == control.CauseRootGone} {
			if urgent {
				score += 1 << i // Each outweighs all that come before it.
			}
		}
		return score
	}
	slices.SortStableFunc(list, func(a, b control.Finding) int { return urgency(b) - urgency(a) })
	return list
}

// An examination joins the facts of a sandbox with one look at its processes.
type examination struct {
	Facts
	tree     *inspect.Tree
	programs []*examined
}

// An examined program is a [Program] together with what was seen of it.
type examined struct {
	*Program
	// turn is the one that it holds, was paused in or has in a draft, or nil.
	turn *Turn
	// main is its own process, or nil if that has gone. processes is all under its keeper, but for baton's own.
	main      *inspect.Process
	processes []*inspect.Process
	// line is the last on its screen.
	line string
}

func examine(facts Facts, tree *inspect.Tree) *examination {
	e := &examination{Facts: facts, tree: tree}
	for _, program := range facts.Programs {
		p := &examined{Program: program, turn: facts.turnOf(program), main: tree.Process(program.PID)}
		p.processes = slices.DeleteFunc(p.family(tree), func(process *inspect.Process) bool {
			return process.Baton && (process != p.main || !p.CLI.RunsInBaton())
		})
		e.programs = append(e.programs, p)
	}
	return e
}

// owner returns the program of the nearest keeper above a process, or nil outside the sandbox.
func (e *examination) owner(process *inspect.Process) *examined {
	for ; process != nil; process = process.Parent {
		if i := slices.IndexFunc(e.programs, func(p *examined) bool { return p.KeeperPID == process.PID }); i >= 0 {
			return e.programs[i]
		}
	}
	return nil
}

// pausedByBaton reports whether baton itself had the process stopped at some time during the look.
func (e *examination) pausedByBaton(process *inspect.Process) bool {
	return slices.ContainsFunc(slices.Concat(e.pausedEarlier, e.pausedKeepers()), func(keeper int) bool {
		return process.Under(e.tree.Process(keeper))
	})
}

// holds reports whether the program acts under a turn of the workspace's.
func (p *examined) holds() bool { return p.turn != nil && !p.turn.InDraft }

func (p *Program) agent() string { return cmp.Or(p.Agent, control.Operator) }

// MidPrompt reports whether an agent whose latest signal is last has begun a prompt, and has not ended it.
func MidPrompt(last control.Signal) bool { return last.Kind != "" && last.Kind != control.SignalEnd }

// isAgent reports whether a process, which may be nil, is the program itself or one that its hooks spoke for.
func (p *Program) isAgent(process *inspect.Process) bool {
	return process != nil && (process.PID == p.PID || slices.Contains(p.Self, process.PID))
}

// family returns the processes under the program's keeper, each after its parent.
func (p *examined) family(tree *inspect.Tree) []*inspect.Process {
	return slices.DeleteFunc(tree.Process(p.KeeperPID).Family(), func(process *inspect.Process) bool {
		return !p.Bare && (process.PID == p.KeeperPID || p.wrappedBy(process))
	})
}

// wrappedBy reports whether a process is only bubblewrap around the program.
func (p *examined) wrappedBy(process *inspect.Process) bool {
	return p.main != nil && p.main.Under(process)
}

// lastLine returns the last line on the program's screen. It is empty until the program has
// printed, since a pane keeps its predecessor's output.
func (p *examined) lastLine() string {
	if p.Screen == nil || p.Over || p.main == nil || p.Screen.LastOutput().Before(p.main.Born) {
		return ""
	}
	text := strings.TrimSpace(strings.TrimSuffix(p.Screen.Text(control.ReadPaneOptions{Unwrap: true}), p.Notice))
	return phrase.Excerpt(text[strings.LastIndexByte(text, '\n')+1:])
}
