package supervised

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/mountns"
	"github.com/baton/baton/sandbox/workspace"
)

var errFixedMounts = errors.New("a container's mount cannot be switched")

// probe finds out whether there are gates, which waits for a process the first time. It runs without the mutex, before
// the sandbox gets an agent, so that unavailable never has to wait.
func (g *gates) probe() { _ = g.unavailable() }

// unavailable returns why the sandbox's agents can have no gates, if they cannot.
func (g *gates) unavailable() error {
	if g.s.can.Remote {
		return errFixedMounts
	}
	return g.s.shared.host.NoGate()
}

// needed reports whether a program of an agent's gets a gate of its own. outer is the program that starts it, or nil.
// A program behind outer's gate gets none: that would be a copy of outer's, and no longer open and close with it.
func (g *gates) needed(a ledger.Agent, outer *program) bool {
	if a.Name == "" || a.NoGate || a.Draft || g.unavailable() != nil {
		return false
	}
	behindOuterGate := outer != nil && outer.s == g.s && outer.behindGate()
	return !behindOuterGate
}

// enforcement says whether the kernel holds an agent to its mode, and if not, why. It also counts
// the programs that began while the agent's gate was off.
func (g *gates) enforcement(a ledger.Agent) (_ control.Enforcement, reason string) {
	if a.NoGate {
		return control.Cooperative, "its gate is switched off"
	}
	if d := g.s.Drafts.of(a.Name); d != nil && a.Draft {
		if d.cooperative() {
			return control.Cooperative, "its draft is a folder at a path of its own, since " + d.handle.Place().Cooperative.Error()
		}
		return control.Kernel, ""
	}
	var gap, ungated, gateless string
	for _, p := range g.s.Programs.all {
		if p.Agent == a.Name && !p.empty() {
			gap, ungated = cmp.Or(gap, g.gap(p)), cmp.Or(ungated, g.ungated(a, p))
		}
	}
	if err := g.unavailable(); err != nil && !g.s.can.Isolated {
		gateless = err.Error()
	}
	reason = cmp.Or(gap, gateless, ungated)
	if reason != "" {
		return control.Cooperative, reason
	}
	return control.Kernel, ""
}

// gap says where a program can write past its gate, if it can.
func (g *gates) gap(p *program) string {
	switch {
	case !p.Gated || !p.heardFrom:
		return ""
	case p.status.GateGap != "":
		return p.status.GateGap + ": restart " + p.Command
	case p.status.GatesGit:
		return ""
	}
	for _, folder := range mountns.GitFolders(g.s.Root) {
		_, err := os.Stat(fmt.Sprintf("/proc/%d/root%s", p.status.PID, folder))
		inSight := !g.s.can.Isolated || err == nil
		if inSight {
			return fmt.Sprintf("%s began under an older baton, whose gate leaves out %s: restart that", p.Command, folder)
		}
	}
	return ""
}

// ungated says why a program can write outside its agent's turns, if it can. An isolated one may need
// no gate: its mount can be read-only for good, and all of a turn's command ends with the turn.
func (g *gates) ungated(a ledger.Agent, p *program) string {
	isolated := g.s.can.Isolated
	switch {
	case !isolated && p.behindGate():
		return ""
	case isolated && (p.Over || p.Gated || p.ReadOnly || p.turn != nil):
		return ""
	case isolated && a.Mode == workspace.ReadOnly:
		return p.Command + " began while it could write: restart that"
	case isolated && g.unavailable() != nil:
		return fmt.Sprintf("%s runs outside a turn, and %v", p.Command, g.unavailable())
	}
	return p.Command + " began while its gate was off: restart that"
}

// checkShell keeps a read-only agent's shell behind a closed gate.
func (g *gates) checkShell(a ledger.Agent) error {
	if !a.AllowShell || a.Draft || a.Mode != workspace.ReadOnly {
		return nil
	}
	if enforcement, reason := g.enforcement(a); enforcement != control.Kernel {
		return wire.Refused.Withf("with a shell, read-only %s could write, since %s: use --allow-shell=false", a.Name, reason)
	}
	return nil
}
