package tui

import (
	"errors"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

func TestTheComposerBeginsAtTheSelectedAgentAndTakesSeveral(t *testing.T) {
	u := onAPI(t).press("j", "P").sees("○ api-coder", "▸ ● api-tester")
	u.press("tab").sees("▸ ● api-coder", "○ api-tester")
	u.press("ctrl+x", "tab").sees("✓ api-coder", "▸ ○ api-tester")
	u.press("ctrl+x").sees("✓ api-coder", "▸ ✓ api-tester")
}

func TestAnUnsentPromptIsKeptForItsSandbox(t *testing.T) {
	u := onAPI(t).press("P", "enter").sees("nothing to send")
	u.send(tea.PasteMsg{Content: "mend the cart"}).press("ctrl+j", "q", "?", "esc").lacks("mend the cart")
	u.press("1", "j", "P").sees("What should it do?").lacks("mend the cart")
	u.press("esc", "k", "P").sees("mend the cart", "┃ q?")

	u.press("enter").send(doneMsg{operation: u.m.pending, err: errors.New("api-coder takes no prompts")})
	u.sees("mend the cart", "api-coder takes no prompts")
	u.press("enter").send(doneMsg{operation: u.m.pending}).sees("queued for api-coder").lacks("mend the cart")
	u.press("P").sees("What should it do?")
}

func TestTheAgentsPanelCountsQueuedPrompts(t *testing.T) {
	sb := running("api")
	sb.Prompts = []control.Prompt{
		{Agent: "api-coder", State: control.PromptRunning}, {Agent: "api-coder", State: control.PromptQueued}, {Agent: "api-coder", State: control.PromptQueued},
	}
	onAPI(t).lacks("Q prompts").watchShows(sb).sees("+2 rw", "Q prompts").lacks("+3", "+0")
}
