package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/baton/baton/agents/internal/gate"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/keeper"
	"github.com/baton/baton/agents/internal/ledger"
	"github.com/baton/baton/agents/internal/wire"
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
	switch {
	case a.NoGate:
		return control.Cooperative, "its gate is switched off"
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
	return a != nil && !a.NoGate && e.noGate() == nil && (outer == nil || !b.behindGate(outer))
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
		if p.Gated && p.Pane != "" {
			e.guardRootLocked(b)
		}
		if p.Gated && !p.empty() && (open != p.gate.wantOpen || p.gate.stale) {
			if p.gate.eviction != nil {
				p.gate.eviction.Stop()
			}
			p.gate = gating{wantOpen: open, order: time.Now().UnixNano(), self: p.gate.self}
			p.link.SetGate(open, p.gate.order)
		}
	}
}

// guardRootLocked has the gates mounted anew whenever a folder takes the place of a
// box's root, since a mount goes with the folder that it was made on.
func (e *Engine) guardRootLocked(b *box) {
	var err error
	if e.parents == nil {
		if e.parents, err = fsnotify.NewWatcher(); err == nil {
			go e.followRoots(e.parents)
		}
	}
	if err == nil && !b.rootGuarded {
		err = e.parents.Add(filepath.Dir(b.Root))
	}
	if err != nil && !b.rootGuarded {
		e.logLocked(b, control.EventFailure, "", fmt.Sprintf("cannot watch the folder, so restart the agents' panes if you replace it: %v", err))
	}
	b.rootGuarded = true
}

func (e *Engine) followRoots(watcher *fsnotify.Watcher) {
	for open := true; open; {
		var event fsnotify.Event
		var lost error
		select {
		case event, open = <-watcher.Events:
		case lost, open = <-watcher.Errors:
		}
		if lost == nil && !event.Has(fsnotify.Create) {
			continue
		}
		e.mu.Lock()
		for _, b := range e.boxes {
			if lost != nil || b.Root == event.Name {
				for _, p := range b.programs {
					p.gate.stale = true
				}
				e.syncGatesLocked(b)
			}
		}
		e.mu.Unlock()
	}
}

// awaitGatesLocked returns once no gate that matters is still to obey.
func (e *Engine) awaitGatesLocked(b *box, cancelled <-chan struct{}, matters func(*program) bool) {
	e.syncGatesLocked(b)
	e.awaitLocked(b, cancelled, func() bool {
		return !slices.ContainsFunc(b.programs, func(p *program) bool { return !p.obeyed() && matters(p) })
	})
}

func (p *program) openWriters() (writers []control.OpenWriter) {
	if !p.stuck() {
		return nil
	}
	for _, w := range p.status.Writers {
		self := !p.Over && (w.Own || w.PID == p.status.PID || slices.Contains(p.gate.self, w.PID))
		writers = append(writers, control.OpenWriter{PID: w.PID, Command: w.Command, Path: w.Path, Agent: self})
	}
	return writers
}

func (b *box) openWriters(agent string) (writers []control.OpenWriter) {
	for _, p := range b.programs {
		if p.Agent == agent {
			writers = append(writers, p.openWriters()...)
		}
	}
	return writers
}

func describeWriter(w control.OpenWriter) string {
	if w.Path == "" {
		return fmt.Sprintf("%s (pid %d) has a writable mount of its own", w.Command, w.PID)
	}
	if w.Path == gate.SomeFile {
		return fmt.Sprintf("%s (pid %d) may have a file open for writing", w.Command, w.PID)
	}
	return fmt.Sprintf("%s (pid %d) has %s open for writing", w.Command, w.PID, describe([]string{w.Path}))
}

// pressGatesLocked follows any change to a stuck gate, or to who waits for one.
func (e *Engine) pressGatesLocked(b *box) {
	for _, p := range b.programs {
		if !p.stuck() {
			continue
		}
		writers := p.openWriters()
		if !p.gate.told && len(writers) > 0 && writers[0].Path != "" {
			p.gate.told = true
			if l := b.lockState().holder; l != nil { // A later supervisor must not reopen it.
				e.report(b, e.ledger.UpdateTurn(l.Turn))
			}
			e.logLocked(b, control.EventOpenWriter, p.Agent, "can still write, since "+describeWriter(writers[0]))
		}
		awaited := b.gateAwaited(p)
		if awaited && p.gate.eviction == nil {
			order := p.gate.order
			p.gate.eviction = time.AfterFunc(evictionGrace, func() {
				e.mu.Lock()
				defer e.mu.Unlock()
				if p.gate.order == order && b.program(p.Keeper) == p {
					p.gate.evicting = true
					e.pressGatesLocked(b)
				}
			})
		}
		for _, w := range writers {
			// No later moment could close a mount that is not the gate's.
			if !w.Agent && !p.status.Paused && !slices.Contains(p.gate.evicted, w.PID) && (w.Path == "" || (awaited && p.gate.evicting)) {
				p.gate.evicted = append(p.gate.evicted, w.PID)
				p.link.Evict([]int{w.PID})
				e.logLocked(b, control.EventOpenWriter, p.Agent, "ended a leftover that kept the gate open: "+describeWriter(w))
			}
		}
	}
}

// gateAwaited reports whether anybody waits for a gate to close.
func (b *box) gateAwaited(p *program) bool {
	state := b.lockState()
	if l := state.suspended; l != nil && l.Agent == p.Agent && l.Outcome == "" {
		return false
	}
	return len(state.queue) > 0 || (state.holder != nil && (state.holder.awaited || state.holder.Outcome == "" || state.holder.Agent != p.Agent))
}

// awaitReleaseLocked waits for an ending lease. If the agent itself keeps its gate
// open, force ends the agent, and otherwise the wait fails.
func (e *Engine) awaitReleaseLocked(ctx context.Context, b *box, l *lease, force bool) error {
	l.awaited = true
	e.pressGatesLocked(b)
	ctx, cancel := context.WithTimeoutCause(ctx, endTimeout, errWontDie)
	defer cancel()
	var refusal error
	over := e.awaitLocked(b, ctx.Done(), func() bool {
		for _, p := range b.programs {
			writers := p.openWriters()
			own := slices.IndexFunc(writers, func(w control.OpenWriter) bool { return w.Agent })
			switch {
			case p.Agent != l.Agent || !p.stuck():
			case force && own >= 0:
				p.end("it kept the gate open")
			case force && !p.gate.evicting:
				p.gate.evicting = true
				e.pressGatesLocked(b)
			case own >= 0:
				refusal = wire.Refused.With(fmt.Sprintf(
					"%s can still write, since %s: the turn ends when that is closed; or end the program with `baton release %s --force`",
					l.Agent, describeWriter(writers[own]), b.Name))
			}
		}
		return refusal != nil || l.over()
	})
	if !over {
		return context.Cause(ctx)
	}
	return refusal
}
