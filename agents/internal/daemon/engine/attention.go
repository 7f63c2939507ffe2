package engine

import (
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

// midTurn reports whether hooks with that last word have signalled a start, and no end since.
func midTurn(last control.Signal) bool { return last.Kind != "" && last.Kind != control.SignalEnd }

func (b *box) attention(a *agent, state control.AgentState) control.Attention {
	// A reader has no turn to tell by.
	reading := a.Mode == workspace.ReadOnly && slices.ContainsFunc(b.programs, func(p *program) bool {
		return p.Agent == a.Name && !p.Over && (midTurn(p.hooks.last) || (p.Pane != "" && p.Pane != a.Name))
	})
	switch own := b.tab(a.Name); {
	case slices.ContainsFunc(b.alerts, func(f control.Finding) bool { return f.Agent == a.Name }):
		return control.AttentionNeedsYou
	case state == control.AgentWaiting || state == control.AgentPaused:
		return control.AttentionWaiting
	case state == control.AgentHolding || reading:
		return control.AttentionWorking
	case own != nil && own.Agent == a.Name && !own.AsTurn && own.State != control.PaneRunning:
		return control.AttentionExited
	case a.unseen:
		return control.AttentionFinished
	}
	return control.AttentionIdle
}

// Seen notes that the operator has looked at an agent's work.
func (e *Engine) Seen(sandbox, name string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	b, err := e.findLocked(sandbox)
	if err != nil {
		return err
	}
	a := b.agent(name)
	if a == nil {
		return b.unknownAgent(name)
	}
	if a.unseen {
		a.unseen = false
		e.touchLocked(b)
	}
	return nil
}
