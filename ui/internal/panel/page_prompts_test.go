package panel

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
)

func expectOnPage(t *testing.T, page Page, wanted ...string) {
	t.Helper()
	drawn := strings.Join(page.View(testCanvas, Place{Rect: Rect{W: 80, H: 22}}, nil), "\n")
	for _, want := range wanted {
		if text := ansi.Strip(drawn); !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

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

func TestTheHistoryShowsATurnsPromptAndAnswer(t *testing.T) {
	var h historyPage
	h.Set([]control.TurnRecord{{Number: 1, Agent: "coder", Prompt: "mend the cart", Answer: "It is mended.", Usage: &control.Usage{InputTokens: 9}}})
	expectOnPage(t, &h, "> mend the cart", "It is mended.", "9 in, 0 out")
}
