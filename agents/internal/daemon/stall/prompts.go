package stall

import (
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/phrase"
)

// A Prompt is one that holds an agent's queue up.
type Prompt struct {
	ID    int
	Agent string
	// Unconfirmed means that it was typed, and has failed. Otherwise it is queued, and Lasting if it will stay so without help.
	Unconfirmed, Lasting bool
	Reason               string
	// Behind counts the prompts that wait for it.
	Behind int
	// Restartable means that the agent has a pane whose program could be run again.
	Restartable bool
	// AlertAt is when a queued one has waited too long. It is zero if the obstacle is sure to pass.
	AlertAt time.Time
}

func (p Prompt) overdue() bool { return !p.AlertAt.IsZero() && !time.Now().Before(p.AlertAt) }

func (e *examination) explainPrompt(held Prompt) *finding {
	f := e.newFinding(control.CausePromptHeld, held.Agent)
	f.Pane, f.Stalled = held.Agent, held.Lasting || held.Unconfirmed || held.overdue()
	if held.Unconfirmed {
		f.Cause = control.CausePromptUnconfirmed
		f.say("Prompt %d has failed: %s.", held.ID, held.Reason)
	} else {
		f.say("Prompt %d is not delivered yet: %s.", held.ID, held.Reason)
	}
	if held.Behind > 0 {
		f.say("It holds up %s.", phrase.Count(held.Behind, "later prompt"))
	}
	own := slices.IndexFunc(e.programs, func(p *examined) bool { return p.Pane == held.Agent && p.Screen != nil && !p.Over })
	if own >= 0 {
		f.program = e.programs[own]
		f.offerPane()
	} else if held.Restartable {
		f.offerRestartOf(f.Pane)
	}
	return f
}
