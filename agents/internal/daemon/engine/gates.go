package engine

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/gate"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/sandbox/workspace"
)

// evictionGrace is how long a leftover may keep others waiting.
const evictionGrace = 2 * time.Second

// gating is what the engine has asked of a program's gate.
type gating struct {
	wantOpen bool
	order    int64
	// stale asks for the order again.
	stale bool
	// self is the agent's own processes, as far as they have spoken for it.
	self []int
	// The rest belongs to one order to close.
	told, evicting bool
	eviction       *time.Timer
	evicted        []int
}

// enforcement also counts the programs that began while the gate was off.
func (e *Engine) enforcement(b *box, a ledger.Agent) (_ control.Enforcement, reason string) {
	switch gap := b.gateGap(a.Name); {
	case a.NoGate:
		return control.Cooperative, "its gate is switched off"
	case gap != "":
		return control.Cooperative, gap
	case b.Provider.Isolated():
		return b.enforcementInside(a, e.noGateIn(b))
	case e.noGate() != nil:
		return control.Cooperative, e.noGate().Error()
	}
	for _, p := range b.programs {
		if p.Agent == a.Name && !p.empty() && !b.behindGate(p) {
			return control.Cooperative, p.Command + " began while its gate was off: restart that"
		}
	}
	return control.Kernel, ""
}

// gateGap says where one of an agent's programs can write past its gate, if any can.
func (b *box) gateGap(agent string) string {
	for _, p := range b.programs {
		if p.Agent != agent || !p.Gated || !p.heardFrom || p.empty() {
			continue
		}
		if p.status.GateGap != "" {
			return p.status.GateGap + ": restart " + p.Command
		}
		if p.status.GatesGit {
			continue
		}
		for _, folder := range gate.GitFolders(b.Root) {
			_, hidden := os.Stat(fmt.Sprintf("/proc/%d/root%s", p.status.PID, folder))
			if !b.Provider.Isolated() || hidden == nil {
				return fmt.Sprintf("%s began under an older baton, whose gate leaves out %s: restart that", p.Command, folder)
			}
		}
	}
	return ""
}

// enforcementInside needs no gate: a mount can be read-only for good, and all of a turn's
// command ends with it.
func (b *box) enforcementInside(a ledger.Agent, noGate error) (_ control.Enforcement, reason string) {
	for _, p := range b.programs {
		switch {
		case p.Agent != a.Name || p.Over || p.Gated || p.ReadOnly || p.lease != nil:
		case a.Mode == workspace.ReadOnly:
			return control.Cooperative, p.Command + " began while it could write: restart that"
		case noGate != nil:
			return control.Cooperative, fmt.Sprintf("%s runs outside a turn, and %v", p.Command, noGate)
		default:
			return control.Cooperative, p.Command + " began while its gate was off: restart that"
		}
	}
	return control.Kernel, ""
}

var errFixedMounts = errors.New("a container's mount cannot be switched")

// noGateIn says why a box's agents can have no gates.
func (e *Engine) noGateIn(b *box) error {
	if b.Provider.Remote() {
		return errFixedMounts
	}
	return e.noGate()
}

func (b *box) behindGate(p *program) bool {
	outer := b.program(p.Outer)
	return p.Gated || (outer != nil && b.behindGate(outer))
}

// NeedsGate reports whether a command's keeper must have a gate of its own. One
// that is started behind a gate would only get a copy, which no longer follows it.
func (e *Engine) NeedsGate(caller Caller, sandbox, name string) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	b, err := e.findLocked(sandbox)
	return err == nil && e.needsGateLocked(b, name, caller.program)
}

func (e *Engine) needsGateLocked(b *box, name string, outer *program) bool {
	a := b.agent(name)
	return a != nil && !a.NoGate && e.noGateIn(b) == nil && (outer == nil || !b.behindGate(outer))
}

// empty reports whether nothing is left under a keeper.
func (p *program) empty() bool { return p.status.Done && len(p.status.Survivors) == 0 }

// obeyed reports whether the gate stands as it was last ordered to.
func (p *program) obeyed() bool {
	return !p.Gated || p.empty() || (p.status.GateOrder == p.gate.order && p.status.Gate != keeper.GateStuck)
}

func (p *program) stuck() bool {
	return p.status.GateOrder == p.gate.order && p.status.Gate == keeper.GateStuck
}

// mayWrite says whose gate is open: what runs in the turn, what that runs under,
// and in a turn with no command of its own the agent's panes.
func (b *box) mayWrite(p *program, holder *lease) bool {
	if holder == nil || !holder.writable || holder.Agent != p.Agent {
		return false
	}
	if p.lease == holder || (p.lease == nil && !p.Over && holder.openEnded()) {
		return true
	}
	return slices.ContainsFunc(b.programs, func(inner *program) bool { return inner.Outer == p.Keeper && b.mayWrite(inner, holder) })
}

// syncGatesLocked follows any change to who may write.
func (e *Engine) syncGatesLocked(b *box) {
	holder := b.lockState().holder
	for _, p := range b.programs {
		open := b.mayWrite(p, holder)
		if p.Gated && (p.Pane != "" || len(p.status.Survivors) > 0) && !b.Provider.Isolated() {
			e.guardRootLocked(b)
		}
		if p.Gated && !p.empty() && (open != p.gate.wantOpen || p.gate.stale) {
			if p.gate.eviction != nil {
				p.gate.eviction.Stop()
			}
			p.gate = gating{wantOpen: open, order: time.Now().UnixNano(), self: p.gate.self}
			p.link.SetGate(open, p.gate.order)
		}
		if open {
			e.explainRefusalLocked(b, p, false)
		}
	}
}

// awaitGatesLocked returns once no gate that matters is still to obey.
func (e *Engine) awaitGatesLocked(b *box, cancelled <-chan struct{}, matters func(*program) bool) {
	e.syncGatesLocked(b)
	e.awaitLocked(b, cancelled, func() bool {
		return !slices.ContainsFunc(b.programs, func(p *program) bool { return !p.obeyed() && matters(p) })
	})
}
