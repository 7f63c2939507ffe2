package supervised

import (
	"context"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/wire"
)

// evictionGrace is how long a leftover may keep others waiting.
const evictionGrace = 2 * time.Second

// gates opens and closes the gates of a sandbox's programs, so that only those of the turn's holder can write.
type gates struct {
	s *Sandbox
	// guarded means that the way to its folder is being watched.
	guarded bool
}

// A gateOrder is what a program's gate has been asked to do.
type gateOrder struct {
	wantOpen bool
	number   int64
	// stale asks for the order to be given again.
	stale bool
	// self has the pids between the keeper and the agent's latest hook or request. They are the agent itself, and no leftovers.
	self []int

	// The rest is for an order to close that open files stand in the way of.

	// told means that the journal names the process with such a file.
	told bool
	// eviction runs from when somebody first waits. It then sets evicting, from when on leftovers are ended.
	eviction *time.Timer
	evicting bool
	// evicted has the pids that the keeper has been told to end.
	evicted []int
}

// nextNumber numbers the order that follows o. It goes by the clock, so that it also follows an earlier supervisor's orders.
func (o gateOrder) nextNumber() int64 { return max(time.Now().UnixNano(), o.number+1) }

// obeyed reports whether the program's gate stands as it was last ordered to.
func (p *program) obeyed() bool {
	return !p.Gated || p.empty() || (p.status.GateOrder == p.gate.number && p.status.Gate != keeper.GateStuck)
}

// stuck reports whether it was ordered closed, and cannot be.
func (p *program) stuck() bool {
	return p.status.GateOrder == p.gate.number && p.status.Gate == keeper.GateStuck
}

// behindGate reports whether it has a gate, or was started behind another's.
func (p *program) behindGate() bool {
	outer := p.s.Programs.byKeeper(p.Outer)
	return p.Gated || (outer != nil && outer.behindGate())
}

// mayWrite reports whether the program's gate is to be open in holder's turn. That holds for a program that runs in the
// turn, for the programs above such a one, and in an open-ended turn for the agent's panes. holder may be nil.
func (p *program) mayWrite(holder *liveTurn) bool {
	if holder == nil || !holder.MayWrite() || holder.agent != p.Agent {
		return false
	}
	if p.turn == holder || (p.turn == nil && !p.Over && holder.kind.OpenEnded()) {
		return true
	}
	return slices.ContainsFunc(p.s.Programs.all, func(inner *program) bool { return inner.Outer == p.Keeper && inner.mayWrite(holder) })
}

// openWriters returns the processes that keep the program's gate stuck.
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

func (g *gates) openWriters(agent string) (writers []control.OpenWriter) {
	for _, p := range g.s.Programs.all {
		if p.Agent == agent {
			writers = append(writers, p.openWriters()...)
		}
	}
	return writers
}

// sync orders each gate to open or close, where that is due. Call it after any change to who may write.
func (g *gates) sync() {
	holder := g.s.Turns.line().holder
	for _, p := range g.s.Programs.all {
		open := p.mayWrite(holder)
		if open || (holder != nil && p.turn == holder) {
			holder.ticket.Include(p.KeeperPID)
		}
		if p.Gated && (p.Pane != "" || len(p.status.Survivors) > 0) && !g.s.can.Isolated {
			g.guardFolder()
		}
		if p.Gated && !p.empty() && (open != p.gate.wantOpen || p.gate.stale) {
			if p.gate.eviction != nil {
				p.gate.eviction.Stop()
			}
			p.gate = gateOrder{wantOpen: open, number: p.gate.nextNumber(), self: p.gate.self}
			p.link.SetGate(open, p.gate.number)
		}
		if open {
			p.hooks.explainRefusal(false)
		}
	}
}

// await gives the orders that are due, and waits until every gate that matters has obeyed.
func (g *gates) await(ctx context.Context, matters func(*program) bool) {
	g.sync()
	g.s.await(ctx, func() bool {
		return !slices.ContainsFunc(g.s.Programs.all, func(p *program) bool { return !p.obeyed() && matters(p) })
	})
}

// tendStuck tells the user of stuck gates, and ends the leftovers that keep others waiting.
// Call it after any change to a stuck gate, or to who waits for one.
func (g *gates) tendStuck() {
	s := g.s
	for _, p := range s.Programs.all {
		if !p.stuck() {
			continue
		}
		writers := p.openWriters()
		if !p.gate.told && len(writers) > 0 && writers[0].Path != "" {
			p.gate.told = true
			if holder := s.Turns.line().holder; holder != nil { // A later supervisor must not open the gate again.
				holder.store()
			}
			s.journal.Logf(control.EventOpenWriter, p.Agent, "can still write, since %s", phrase.Writer(writers[0]))
		}
		awaited := g.awaited(p)
		if awaited && p.gate.eviction == nil {
			number := p.gate.number
			p.gate.eviction = s.after(evictionGrace, func() {
				if p.gate.number == number && s.Programs.byKeeper(p.Keeper) == p {
					p.gate.evicting = true
					g.tendStuck()
				}
			})
		}
		for _, w := range writers {
			ownMount := w.Path == "" // No later moment could close a mount that is not the gate's.
			due := ownMount || (awaited && p.gate.evicting)
			spared := w.Agent || p.status.Paused || slices.Contains(p.gate.evicted, w.PID)
			if due && !spared {
				p.gate.evicted = append(p.gate.evicted, w.PID)
				p.link.Evict([]int{w.PID})
				s.journal.Logf(control.EventOpenWriter, p.Agent, "ended a leftover that kept the gate open: %s", phrase.Writer(w))
			}
		}
	}
}

// awaited reports whether anybody waits for a program's gate to close.
func (g *gates) awaited(p *program) bool {
	line := g.s.Turns.line()
	if t := line.paused; t != nil && t.agent == p.Agent && !t.Ending() {
		return false
	}
	if len(line.queue) > 0 {
		return true
	}
	holder := line.holder
	if holder == nil {
		return false
	}
	ownTurnIsEnding := holder.agent == p.Agent && holder.Ending()
	return holder.awaited || !ownTurnIsEnding
}

// awaitRelease waits for a turn that is ending. If the agent itself keeps its gate
// open, force ends the agent, and otherwise the wait fails.
func (g *gates) awaitRelease(ctx context.Context, t *liveTurn, force bool) error {
	s := g.s
	t.awaited = true
	g.tendStuck()
	ctx, cancel := context.WithTimeoutCause(ctx, launch.EndTimeout, launch.ErrWontDie)
	defer cancel()
	var refusal error
	over := s.await(ctx, func() bool {
		for _, p := range s.Programs.all {
			writers := p.openWriters()
			own := slices.IndexFunc(writers, func(w control.OpenWriter) bool { return w.Agent })
			switch {
			case p.Agent != t.agent || !p.stuck():
			case force && own >= 0:
				const reason = "the turn was released by force, which ended its program"
				s.journal.Report(t.tell(ctx, turn.Overrule{Outcome: control.OutcomeRevoked, Reason: reason}))
				p.end("it kept the gate open")
			case force && !p.gate.evicting:
				p.gate.evicting = true
				g.tendStuck()
			case own >= 0:
				refusal = wire.Refused.Withf(
					"%s can still write, since %s: the turn ends when that is closed; or end the program with `baton release %s --force`",
					t.agent, phrase.Writer(writers[own]), s.Name)
			}
		}
		return refusal != nil || t.over()
	})
	if !over {
		return context.Cause(ctx)
	}
	return refusal
}
