package panel

import (
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
)

func TestThePromptsPageSaysWhatBecameOfEach(t *testing.T) {
	prompts := []control.Prompt{
		{
			ID: 1, Agent: "coder", Text: "mend the cart\nand test it", State: control.PromptOver, Outcome: control.OutcomeOK, Turn: 7,
			Answer: "Mended.\x1b[2J\r\n\tIt passes.", Usage: &control.Usage{InputTokens: 1200, OutputTokens: 34},
		},
		{ID: 2, Agent: "reader", Text: "look", State: control.PromptOver, Outcome: control.OutcomeFailed, Reason: "it was not confirmed"},
		{ID: 3, Agent: "coder", Text: strings.Repeat("more\n", 99), State: control.PromptQueued, Reason: "it asks for permission"},
	}
	var p promptsPage
	p.Set(prompts)
	expectOnPage(t, &p, "◇ queued", "✗ failed", "✓ ok", "more …", "! it asks for permission")
	p.list.Move(1)
	expectOnPage(t, &p, "> look", "! it was not confirmed", "tokens unknown", "It reported no answer.")
	p.list.Move(1)
	p.Set(append(prompts, control.Prompt{ID: 4}))
	expectOnPage(t, &p, "> mend the cart", "  and test it", `Mended.\x1b[2J`, "    It passes.", "1.2k in, 34 out")
}

func TestALongAnswerScrollsToItsEnd(t *testing.T) {
	answer := strings.Repeat("word ", 2000) + "\nthe end"
	p := &answerPage{prompts: []control.Prompt{{Text: "explain", State: control.PromptOver, Answer: answer}}}
	expectOnPage(t, p, "> explain")
	p.Update(nil, Move{Rows: keyRows("end", 0)})
	expectOnPage(t, p, "the end", "100%")
}
