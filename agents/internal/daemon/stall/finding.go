package stall

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/inspect"
)

// A finding is a [control.Finding] that is being written.
type finding struct {
	control.Finding
	sandbox string
	// program and process are what it is about. Either may be nil.
	program *examined
	process *inspect.Process
}

func (e *examination) newFinding(cause control.Cause, agent string) *finding {
	return &finding{sandbox: e.Sandbox, Finding: control.Finding{
		Cause: cause, Agent: agent, Blocks: []string{}, Remedies: []string{}, Fixes: []control.Fix{}, Evidence: []string{},
	}}
}

// about begins a finding about a program, and a process of it that may be nil.
func (e *examination) about(cause control.Cause, p *examined, process *inspect.Process) *finding {
	f := e.newFinding(cause, p.agent())
	f.program, f.process, f.Pane = p, process, p.Pane
	if process != nil {
		f.PID, f.Command, f.Evidence = process.PID, process.Name, append(f.Evidence, process.Evidence())
	}
	if p.Signal.Kind != "" {
		f.Evidence = append(f.Evidence, fmt.Sprintf("its last hook, %s ago, signalled %s", since(p.SignalAt), p.Signal.Kind))
	}
	if p.Screen != nil && !p.Screen.LastOutput().IsZero() {
		f.Evidence = append(f.Evidence, fmt.Sprintf("pane %s last printed %s ago", p.Pane, since(p.Screen.LastOutput())))
	}
	return f
}

// say adds sentences to the summary.
func (f *finding) say(format string, args ...any) {
	f.Summary = strings.TrimSpace(f.Summary + " " + fmt.Sprintf(format, args...))
}

// offer adds a fix, and the baton command that does the same. rest follows the sandbox's name in that command.
func (f *finding) offer(fix control.Fix, command, rest string) {
	if !slices.Contains(f.Fixes, fix) {
		f.Fixes = append(f.Fixes, fix)
		f.Remedies = append(f.Remedies, fmt.Sprintf("%s: `baton %s %s%s`", fix.Label, command, f.sandbox, rest))
	}
}

func (f *finding) offerPane() {
	if f.program.Screen != nil && !f.program.Over {
		f.offer(control.Fix{Kind: control.FixOpen, Label: "Go to pane " + f.Pane, Pane: f.Pane}, "open", " "+f.Pane)
	}
}

func (f *finding) offerRestart() {
	if f.program.Screen != nil {
		f.offerRestartOf(f.Pane)
	}
}

func (f *finding) offerRestartOf(pane string) {
	f.offer(control.Fix{Kind: control.FixRestart, Label: "Restart pane " + pane, Pane: pane}, "pane restart", " "+pane)
}

var signalFixes = map[control.FixKind]struct{ label, flag string }{
	control.FixInterrupt: {"Interrupt %s (pid %d)", " --interrupt"},
	control.FixContinue:  {"Continue %s (pid %d)", " --continue"},
	control.FixEnd:       {"End %s (pid %d)", ""},
	control.FixEndTree:   {"End %s (pid %d) and all that it started", " --tree"},
}

// offerSignal is only for the sandbox's own processes. process may be nil.
func (f *finding) offerSignal(kind control.FixKind, process *inspect.Process) {
	if process != nil {
		label := fmt.Sprintf(signalFixes[kind].label, process.Label(), process.PID)
		fix := control.Fix{Kind: kind, Label: label, PID: process.PID, Started: process.Started}
		f.offer(fix, "kill", fmt.Sprintf(" %d%s", process.PID, signalFixes[kind].flag))
	}
}

// offerEnds offers the ways to be rid of the finding's process, the gentlest first.
func (f *finding) offerEnds() {
	p, process := f.program, f.process
	if process == nil {
		return
	}
	// A pager, an editor and an agent's CLI take an interrupt as a key, and a stopped process cannot take it at all.
	if !process.ShowsFile() && process.Wait.Kind != inspect.Stopped && (p.CLI == "" || !p.isAgent(process)) {
		f.offerSignal(control.FixInterrupt, process)
	}
	f.offerSignal(endKind(process), process)
}

func endKind(process *inspect.Process) control.FixKind {
	if process.Leaf() {
		return control.FixEnd
	}
	return control.FixEndTree
}

// chain names a process by its agent and its parents: "coder › git log › less". It
// leaves out baton, an agent's own CLI, and the shells that only run other programs.
func (e *examination) chain(process *inspect.Process) string {
	const longest = 4
	p := e.owner(process)
	names := []string{process.Label()}
	for above := process.Parent; e.owner(above) == p && above.PID != p.KeeperPID && !p.wrappedBy(above); above = above.Parent {
		label := above.Label()
		leftOut := above.Baton || (p.CLI != "" && above == p.main) || (above.Shell() && label == above.Name)
		if !leftOut && label != names[0] {
			names = slices.Insert(names, 0, label)
		}
	}
	if len(names) > longest {
		names = slices.Replace(names, 1, len(names)-longest+2, "…")
	}
	top := p.agent()
	if p.Agent == "" && p.Pane != "" {
		top = "pane " + p.Pane
	}
	return top + " › " + strings.Join(names, " › ")
}

// where returns the words that follow "Answer it".
func (p *Program) where() string {
	if p.Pane == "" {
		return "in the terminal that it was started from"
	}
	return "in pane " + p.Pane
}

// quoting puts text in quotes after lead. It returns nothing for no text.
func quoting(lead, text string) string {
	if text == "" {
		return ""
	}
	return lead + "“" + text + "”"
}

func since(t time.Time) string {
	switch d := max(time.Since(t), 0); {
	case t.IsZero() || d < time.Second:
		return "under 1 s"
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	default:
		return fmt.Sprintf("%d h", d/time.Hour)
	}
}

func whoHas(agent string) string {
	if agent == control.Operator {
		return "You have"
	}
	return agent + " has"
}

func whom(agent string) string {
	if agent == control.Operator {
		return "you"
	}
	return agent
}

func joinNames(agents []string) string {
	last := whom(agents[len(agents)-1])
	if len(agents) == 1 {
		return last
	}
	return strings.Join(agents[:len(agents)-1], ", ") + " and " + last
}
