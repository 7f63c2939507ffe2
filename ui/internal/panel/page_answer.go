package panel

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// answerPage has prompts and their answers in full.
type answerPage struct {
	title   string
	prompts []control.Prompt

	// lines are wrapped for width, and offset is the first on view.
	lines               []string
	width, offset, rows int
}

// answerAction shows the prompt and the answer of the page's turn.
func answerAction() Action {
	return act("", "a", "Turn's prompt and answer", showAnswer).looks().needs(needTurn).hint("answer", OnPage)
}

func showAnswer(s *Scene) tea.Msg {
	fetch := func(ctx context.Context, sandbox string) ([]control.Prompt, error) {
		return s.Client.Prompts.List(ctx, sandbox, control.PromptsOptions{Turn: s.Turn})
	}
	if s.Turn == 0 {
		return Complain("the beginning has no prompt")
	}
	return load(s, "", fetch, func(_ *Scene, prompts []control.Prompt) tea.Msg {
		if len(prompts) == 0 {
			return Complain(fmt.Sprintf("no prompt is on record for turn %d", s.Turn))
		}
		return Push{Page: &answerPage{title: fmt.Sprint("Turn ", s.Turn), prompts: prompts}}
	})
}

func (p *answerPage) Actions() []Action {
	last := p.prompts[len(p.prompts)-1]
	needAnswer := func(*Scene) string { return unless(last.Answer != "", "there is no answer") }
	copyAnswer := asks(Batch{Copy(last.Answer), Inform("sent the answer to the clipboard")})
	return []Action{act("", "y", "Copy the answer", copyAnswer).looks().needs(needAnswer).hint("copy answer", OnPage)}
}

func (p *answerPage) Contribute(s *Scene) { s.Subject = subjectOf(p.prompts[0]) }

func subjectOf(prompt control.Prompt) Subject {
	return Subject{Turn: prompt.Turn, HasTurn: prompt.Turn > 0}
}

func (p *answerPage) Update(_ *Scene, msg tea.Msg) tea.Msg {
	if move, ok := msg.(Move); ok {
		p.offset = max(min(p.offset+move.Rows, len(p.lines)-p.rows), 0)
	}
	return nil
}

func (p *answerPage) Rows() int { return p.rows }

func (p *answerPage) View(c Canvas, at Place, _ *Scene) []string {
	if p.width != at.W {
		p.width, p.lines = at.W, nil
		for _, prompt := range p.prompts {
			text, outcome := promptText(c, prompt.Text, at.W-4, math.MaxInt), promptOutcome(c, prompt, at.W-4, math.MaxInt)
			p.lines = slices.Concat(p.lines, text, outcome, []string{""})
		}
	}
	p.rows = at.H - 2
	p.offset = max(min(p.offset, len(p.lines)-p.rows), 0)
	frame := Frame{Title: c.Accent.Bold(true).Render(p.title), Focused: true}
	if len(p.lines) > p.rows {
		frame.FooterNote = c.Muted.Render(fmt.Sprintf("%d%%", (p.offset+p.rows)*100/len(p.lines)))
	}
	return c.Box(at.Rect, frame, p.lines[p.offset:])
}

// briefAnswer returns the start of an answer on one line, after its agent's name, or "".
func briefAnswer(agent, answer string) string {
	const most = 150
	if answer == "" {
		return ""
	}
	return agent + ": " + plain.Gist(answer, most)
}

// answerBanner returns the start of a turn's answer, to stand above its diff. It ignores a failure, since the diff is worth showing
// without.
func answerBanner(ctx context.Context, s *Scene, turn int) []string {
	if turn == 0 {
		return nil
	}
	prompts, _ := s.Client.Prompts.List(ctx, s.Sandbox.Name, control.PromptsOptions{Turn: turn})
	for _, prompt := range slices.Backward(prompts) {
		if prompt.Answer != "" {
			return []string{briefAnswer(prompt.Agent, prompt.Answer)}
		}
	}
	return nil
}

func promptText(c Canvas, text string, width, rows int) []string {
	return c.Hang(c.Accent.Render("> "), c.prose(text, width-2, rows))
}

// promptOutcome draws what has come of a prompt so far.
func promptOutcome(c Canvas, prompt control.Prompt, width, answerRows int) (lines []string) {
	if prompt.Reason != "" {
		style := c.Waiting
		if prompt.State == control.PromptOver {
			style = c.Failure
		}
		lines = c.Hang(style.Render("! "), c.Wrap(prompt.Reason, width-2, style))
	}
	if prompt.State != control.PromptOver {
		return lines
	}
	lines = append(lines, "", c.Spread(c.Strong.Render(plain.Line(prompt.Agent)), c.Muted.Render(plain.Usage(prompt.Usage)), width))
	if prompt.Answer == "" {
		return append(lines, c.Muted.Render("It reported no answer."))
	}
	return append(lines, c.prose(prompt.Answer, width, answerRows)...)
}

// prose makes text harmless and wraps each of its lines. Past rows, it ends in an ellipsis.
func (c Canvas) prose(text string, width, rows int) (lines []string) {
	rows = max(rows, 1)
	for line := range strings.Lines(text) {
		lines = append(lines, strings.Split(c.Method.Wrap(plain.Code(strings.TrimRight(line, "\r\n")), width, ""), "\n")...)
		if len(lines) > rows {
			return append(lines[:rows-1], c.Method.Truncate(lines[rows-1], width-2, "")+c.Muted.Render(" …"))
		}
	}
	return lines
}
