package panel

import (
	"context"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// promptActions send prompts, and show what has become of them.
func promptActions() []Action {
	unsent := unsentPrompts{}
	return group("Agent",
		act("prompt", "P", "Prompt an agent", unsent.compose).onPages().needs(needSandbox, needRunning, needAgent).
			urgentHint("prompt", AgentsID, PanesID, TurnID),
		act("prompts", "Q", "Prompts and answers", showPrompts).looks().onPages().needs(needSandbox).
			urgentHint("prompts", AgentsID, PanesID, TurnID).hintIf(hasQueuedPrompts),
	)
}

func hasQueuedPrompts(s *Scene) bool { return len(queuedPrompts(s.Sandbox, "")) > 0 }

// queuedPrompts returns the prompts that agent has yet to get. An empty agent stands for all of them.
func queuedPrompts(sb control.Sandbox, agent string) []control.Prompt {
	return only(sb.Prompts, func(p control.Prompt) bool {
		return p.State == control.PromptQueued && (agent == "" || p.Agent == agent)
	})
}

// unsentPrompts has, by sandbox, the prompt that the user has begun and not sent, so that Escape loses nothing.
type unsentPrompts map[string]*Text

func (unsent unsentPrompts) compose(s *Scene) tea.Msg {
	d := newComposer(s.Sandbox, "Prompt", "What should it do?", s.Agent.Name)
	if begun := unsent[s.Sandbox.Name]; begun != nil {
		d.Text = begun
	}
	unsent[s.Sandbox.Name] = d.Text
	return askPrompt(s, d)
}

// askPrompt opens a composer whose text is queued as it is.
func askPrompt(s *Scene, d *composeDialog) *Ask {
	return ask(s, d, func(s *Scene) tea.Msg {
		to, text := d.To(), d.Text.Value()
		sent := Batch{does(func() { d.Text.SetValue("") }), SelectAgent(to[0]), showAgentsPane, Inform("queued for " + plain.List(to, "and"))}
		return change(s, sent, func(ctx context.Context, sandbox string) error {
			return errOf(s.Client.Prompts.Send(ctx, sandbox, to, text))
		})
	})
}
