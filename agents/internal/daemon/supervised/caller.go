package supervised

import (
	"context"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/journal"
	"github.com/baton/baton/agents/internal/daemon/launch"
	"github.com/baton/baton/agents/internal/wire"
)

// Origin is what every request brings of its caller's circumstances.
type Origin struct {
	Dir   string
	Umask int
	// Guest is nil for a caller on the host.
	Guest *launch.Guest
}

type originKey struct{}

// WithOrigin returns the context for a request.
func WithOrigin(ctx context.Context, origin Origin) context.Context {
	return context.WithValue(ctx, originKey{}, origin)
}

// OriginOf returns what WithOrigin was given.
func OriginOf(ctx context.Context) Origin {
	origin, _ := ctx.Value(originKey{}).(Origin)
	return origin
}

// A Caller is who makes a request: the agent of the nearest agent's keeper above the calling
// process, and otherwise the operator, as which the zero Caller acts. It guards against an agent's
// mistakes, not against a program that sets out to get around it.
type Caller struct {
	agent string
	// program is the nearest program of an agent's above the caller, or nil for the operator.
	// between has the pids from the caller up to that program's keeper.
	program *program
	between []int
	// above is every program that it runs under, in any sandbox, the outermost first.
	above []*program
}

// Identify finds out who a process is from its ancestors, the nearest first. It takes no sandbox's mutex.
func (shared *Shared) Identify(ancestors []int) (caller Caller) {
	for depth, pid := range slices.Backward(ancestors) {
		p := shared.programOf(pid)
		if p == nil {
			continue
		}
		caller.above = append(caller.above, p)
		if p.Agent != "" {
			caller.agent, caller.program, caller.between = p.Agent, p, ancestors[:depth]
		}
	}
	return caller
}

// Is reports whether the caller runs as that guest's agent. A guest's process that does not must be
// refused, since it would count as the operator.
func (c Caller) Is(guest launch.Guest) bool {
	return c.program != nil && c.program.s.Name == guest.Sandbox && c.agent == guest.Agent
}

// InProgram reports whether the caller runs under a keeper, as the operator does in a pane.
func (c Caller) InProgram() bool { return len(c.above) > 0 }

// RequireOperator refuses an agent. action completes "only the operator can". It takes no mutex.
func (c Caller) RequireOperator(action string) error { return c.require(nil, "", action) }

// require admits the operator, and the named agent of s. It refuses anybody else, and logs that.
func (c Caller) require(s *Sandbox, agent, action string) error {
	if c.program == nil || (c.program.s == s && c.agent == agent) {
		return nil
	}
	return refuse(c.program.s.journal, c.agent, action, "an agent", wire.Refused.Withf(
		"this runs as agent %s, and only the operator can %s: run it outside the agent's pane or turn", c.agent, action))
}

// refuse puts a refusal in a sandbox's journal, and returns err.
func refuse(log *journal.Journal, agent, action, reason string, err error) error {
	log.Logf(control.EventRefused, agent, "refused (%s): %s", reason, action)
	return err
}

// noteOwnProcesses notes that the processes between the caller and its keeper are the agent itself.
func (c Caller) noteOwnProcesses() { c.program.gate.self = c.between }

// inside reports whether the caller acts within the holder's turn. holder may be nil.
func (c Caller) inside(holder *liveTurn) bool {
	if holder == nil || holder.agent != c.agent || holder.Ending() {
		return false
	}
	return holder.kind.OpenEnded() || slices.ContainsFunc(c.above, func(p *program) bool { return p.s == holder.s && p.turn == holder })
}

// pane returns the pane of s that the caller runs in, or nil.
func (c Caller) pane(s *Sandbox) *Pane {
	for _, p := range c.above {
		if p.s == s && p.shown() && s.Programs.byKeeper(p.Keeper) == p {
			return p.pane
		}
	}
	return nil
}
