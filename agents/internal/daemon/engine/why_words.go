package engine

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/inspect"
)

// A finding is one that is being written.
type finding struct {
	control.Finding
	sandbox string
}

func (s *scene) newFinding(cause control.Cause, agent string) *finding {
	return &finding{sandbox: s.sandbox, Finding: control.Finding{
		Cause: cause, Agent: agent, Blocks: []string{}, Remedies: []string{}, Fixes: []control.Fix{}, Evidence: []string{},
	}}
}

// about begins a finding about a program, and a process of it that may be nil.
func (s *scene) about(cause control.Cause, p *suspect, process *inspect.Process) *finding {
	f := s.newFinding(cause, p.agent())
	if f.Pane = p.Pane; process != nil {
		f.PID, f.Command, f.Evidence = process.PID, process.Name, append(f.Evidence, process.Evidence())
	}
	if p.signal.Kind != "" {
		f.Evidence = append(f.Evidence, fmt.Sprintf("its last hook, %s ago, signalled %s", since(p.signalAt), p.signal.Kind))
	}
	if p.screen != nil && !p.screen.LastOutput().IsZero() {
		f.Evidence = append(f.Evidence, fmt.Sprintf("pane %s last printed %s ago", p.Pane, since(p.screen.LastOutput())))
	}
	return f
}

func (f *finding) say(format string, args ...any) {
	f.Summary = strings.TrimSpace(f.Summary + " " + fmt.Sprintf(format, args...))
}

// offer adds a fix, and the baton command that does the same.
func (f *finding) offer(fix control.Fix, command string, args ...any) {
	if !slices.Contains(f.Fixes, fix) {
		f.Fixes, f.Remedies = append(f.Fixes, fix), append(f.Remedies, fmt.Sprintf("%s: `baton %s`", fix.Label, fmt.Sprintf(command, args...)))
	}
}

func (f *finding) offerPane(p *suspect) {
	if p.screen != nil && !p.Over {
		f.offer(control.Fix{Kind: control.FixOpen, Label: "Go to pane " + p.Pane, Pane: p.Pane}, "open %s %s", f.sandbox, p.Pane)
	}
}

func (f *finding) offerRestart(p *suspect) {
	if p.screen != nil {
		f.offer(control.Fix{Kind: control.FixRestart, Label: "Restart pane " + p.Pane, Pane: p.Pane}, "pane restart %s %s", f.sandbox, p.Pane)
	}
}

var signalFixes = map[control.FixKind]struct{ label, flag string }{
	control.FixInterrupt: {"Interrupt %s (pid %d)", " --interrupt"},
	control.FixContinue:  {"Continue %s (pid %d)", " --continue"},
	control.FixEnd:       {"End %s (pid %d)", ""},
	control.FixEndTree:   {"End %s (pid %d) and all that it started", " --tree"},
}

// offerSignal is only for the sandbox's own processes. process may be nil.
func (f *finding) offerSignal(kind control.FixKind, process *inspect.Process) {
	if words := signalFixes[kind]; process != nil {
		fix := control.Fix{Kind: kind, Label: fmt.Sprintf(words.label, process.Label(), process.PID), PID: process.PID, Started: process.Started}
		f.offer(fix, "kill %s %d%s", f.sandbox, process.PID, words.flag)
	}
}

// offerEnds offers the ways to be rid of a process, the gentlest first.
func (f *finding) offerEnds(p *suspect, process *inspect.Process) {
	if process == nil {
		return
	}
	// These take an interrupt as a key, or cannot take it at all.
	if !process.ShowsFile() && process.Wait.Kind != inspect.Stopped && (p.cli == "" || !p.isAgent(process)) {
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
func (s *scene) chain(process *inspect.Process) string {
	const longest = 4
	p := s.owner(process)
	names := []string{process.Label()}
	for above := process.Parent; above != nil && above.PID != p.KeeperPID && !p.wraps(s, above); above = above.Parent {
		label := above.Label()
		if !above.Baton && (!above.Shell() || label != above.Name) && (p.cli == "" || above.PID != p.pid) && label != names[0] {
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

// where completes "answer it".
func (p *suspect) where() string {
	if p.Pane == "" {
		return "in the terminal that it was started from"
	}
	return "in pane " + p.Pane
}

// quoting returns nothing for no text.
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
