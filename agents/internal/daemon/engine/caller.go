package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
)

// A Caller is who makes a request: the agent of the nearest agent's keeper above
// the calling process, and otherwise the operator. It guards against an agent's
// mistakes, not against a program that sets out to get around it.
type Caller struct {
	box   *box   // the agent's
	agent string // empty for the operator
	above []*program
	// program is the agent's that it runs under, and line the processes in between.
	program *program
	line    []int
}

// Origin is what every request brings of its caller's circumstances.
type Origin struct {
	Dir   string
	Umask int
	// Guest is nil for a caller on the host.
	Guest *Guest
}

type originKey struct{}

// WithOrigin returns the context for a request.
func WithOrigin(ctx context.Context, origin Origin) context.Context {
	return context.WithValue(ctx, originKey{}, origin)
}

func originOf(ctx context.Context) Origin {
	origin, _ := ctx.Value(originKey{}).(Origin)
	return origin
}

// Identify finds out who a process is. It refuses an agent that no box follows, which would pass for the operator.
func (e *Engine) Identify(pid int) (Caller, error) {
	ancestors := proc.Ancestors(pid)
	e.mu.Lock()
	defer e.mu.Unlock()
	above := func(o *orphan) bool { return o.isAgent() && slices.Contains(ancestors, o.KeeperPID) }
	if slices.ContainsFunc(e.orphans, above) {
		e.retryAllLocked()
		if slices.ContainsFunc(e.orphansLocked(), above) { // As with no supervisor, a hook then tells its keeper of a turn's end.
			return Caller{}, wire.NoServer.With("the supervisor has lost track of this agent: see `baton server status`")
		}
	}
	var caller Caller
	nearest := len(ancestors)
	for _, b := range e.boxes {
		for _, p := range b.programs {
			depth := slices.Index(ancestors, p.KeeperPID)
			if depth < 0 {
				continue
			}
			caller.above = append(caller.above, p)
			if p.Agent != "" && depth < nearest {
				nearest, caller.box, caller.agent = depth, b, p.Agent
				caller.program, caller.line = p, ancestors[:depth]
			}
		}
	}
	return caller, nil
}

// Is reports whether the caller is that guest's agent. Anything less would pass for the operator.
func (c Caller) Is(guest Guest) bool {
	return c.box != nil && c.box.Name == guest.Sandbox && c.agent == guest.Agent
}

// RequireOperator refuses an agent. action completes "only the operator can".
func (e *Engine) RequireOperator(caller Caller, action string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.requireLocked(caller, nil, "", action)
}

// requireLocked admits the operator, and the named agent of b.
func (e *Engine) requireLocked(caller Caller, b *box, agent, action string) error {
	if caller.agent == "" || (caller.box == b && caller.agent == agent) {
		return nil
	}
	return e.refuseLocked(caller.box, caller.agent, action, "an agent", wire.Refused.With(fmt.Sprintf(
		"this runs as agent %s, and only the operator can %s: run it outside the agent's pane or turn", caller.agent, action)))
}

// refuseLocked puts a refusal in the log, and returns err.
func (e *Engine) refuseLocked(b *box, agent, action, reason string, err error) error {
	e.logLocked(b, control.EventRefused, agent, "refused ("+reason+"): "+action)
	return err
}

// speaks notes that the processes above the caller are the agent itself.
func (c Caller) speaks() { c.program.gate.self = c.line }
