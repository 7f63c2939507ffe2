package panel

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// listedPrompts is how many prompts the page lists.
const listedPrompts = 500

// promptsPage lists the latest prompts, newest first, above the text and the answer of the one under the cursor.
type promptsPage struct {
	// list names the prompts by their ids.
	list    List
	prompts map[string]control.Prompt
	reload  feed
}

func fetchPrompts(ctx context.Context, s *Scene) ([]control.Prompt, error) {
	return s.Client.Prompts.List(ctx, s.Sandbox.Name, control.PromptsOptions{Last: listedPrompts})
}

func showPrompts(s *Scene) tea.Msg {
	fetch := func(ctx context.Context, _ string) ([]control.Prompt, error) { return fetchPrompts(ctx, s) }
	return load(s, "", fetch, func(_ *Scene, prompts []control.Prompt) tea.Msg {
		p := &promptsPage{}
		p.Set(prompts)
		return Batch{ClosePages(isA[*promptsPage]), Push{Page: p}}
	})
}

// Set replaces the prompts, which are oldest first. The cursor stays on the prompt that it was on.
func (p *promptsPage) Set(prompts []control.Prompt) {
	p.prompts, p.list.words, p.list.problem = map[string]control.Prompt{}, map[string]string{}, ""
	var ids []string
	for _, prompt := range slices.Backward(prompts) {
		id := strconv.Itoa(prompt.ID)
		p.list.words[id] = fmt.Sprintln(id, prompt.Agent, prompt.State, prompt.Outcome, prompt.Text, prompt.Answer)
		ids, p.prompts[id] = append(ids, id), prompt
	}
	p.list.SetNames(ids)
}

func (p *promptsPage) selected() control.Prompt { return p.prompts[p.list.selected] }

func (p *promptsPage) Contribute(s *Scene) { s.Subject = subjectOf(p.selected()) }

func (p *promptsPage) Actions() []Action {
	prompt := p.selected()
	needPrompt := func(s *Scene) string {
		return unless(prompt.ID > 0, "there is no prompt: press "+s.key("prompt")+" to send one")
	}
	needQueued := func(*Scene) string {
		return unless(prompt.State == control.PromptQueued, "only a queued prompt can be taken back: interrupt a running one in its pane")
	}
	needItsTurn := func(*Scene) string { return unless(prompt.Turn > 0, "that prompt has had no turn") }
	read := asks(Push{Page: &answerPage{title: fmt.Sprint("Prompt ", prompt.ID), prompts: []control.Prompt{prompt}}})
	again := func(s *Scene) tea.Msg {
		d := newComposer(s.Sandbox, "Prompt", "", prompt.Agent)
		d.Text.SetValue(prompt.Text)
		return askPrompt(s, d)
	}
	return []Action{
		act("", "enter", "Read it in full", read).looks().needs(needPrompt).urgentHint("read", OnPage),
		act("", "x", "Take the prompt back", func(s *Scene) tea.Msg { return cancelPrompt(s, prompt) }).needs(needPrompt, needQueued).
			urgentHint("take back", OnPage),
		act("", "e", "Edit and send again", again).needs(needPrompt, needRunning, needAgent).hint("send again", OnPage),
		act("", "o", "Show turn's diff", showTurnDiff).looks().needs(needPrompt, needItsTurn).hint("diff", OnPage),
		filterAction("Filter by words", "filter"),
	}
}

// cancelPrompt takes a queued prompt back without asking, since its text stays in the list.
func cancelPrompt(s *Scene, prompt control.Prompt) tea.Msg {
	return request(s, fmt.Sprint("took back prompt ", prompt.ID), func(ctx context.Context, sandbox string) error {
		return errOf(s.Client.Prompts.Cancel(ctx, sandbox, prompt.ID))
	})
}

// Update reloads the page whenever the sandbox has changed.
func (p *promptsPage) Update(s *Scene, msg tea.Msg) tea.Msg {
	switch msg.(type) {
	case Closed:
		p.reload.end()
	case Follow:
		return p.reload.follow(s, s.Page == p, strconv.Itoa(s.Sandbox.Revision), func(ctx context.Context, deliver func(Step)) {
			prompts, err := fetchPrompts(ctx, s)
			if err != nil {
				deliver(does(func() { p.list.problem = err.Error() }))
				return
			}
			deliver(does(func() { p.Set(prompts) }))
		})
	}
	return p.list.update(msg)
}

func (p *promptsPage) Rows() int { return p.list.height }

func (p *promptsPage) View(c Canvas, at Place, _ *Scene) []string {
	frame := Frame{Title: c.Accent.Bold(true).Render("Prompts")}
	if p.list.selected == "" {
		return p.list.draw(c, at, frame, []string{c.Muted.Render("No agent has had a prompt."), c.offer(c.Keys["prompt"], "sends one")}, nil)
	}
	list, details := at.SplitTop(max(at.H/3, min(len(p.prompts)+3, at.H/2)))
	at.Rect = list
	row := func(id, agent, text, state, turn string) (left, right string) {
		return c.right(id, 4) + " " + c.Fit(agent, max(9, at.W/10)) + " " + text, c.Fit(state, 13) + c.right(turn, 5)
	}
	left, right := row("id", "agent", "prompt", "state", "turn")
	p.list.heading = c.Muted.Render(c.Spread("  "+left, right, at.W-4))
	rows := p.list.draw(c, at, frame, nil, func(id string) (string, string) {
		prompt, style, turn := p.prompts[id], c.Strong.Bold(id == p.list.selected), c.Muted.Render("·")
		if prompt.Turn > 0 {
			turn = strconv.Itoa(prompt.Turn)
		}
		firstLine, _, _ := strings.Cut(strings.TrimSpace(prompt.Text), "\n")
		return row(style.Render(id), style.Render(plain.Line(prompt.Agent)), style.Render(plain.Code(firstLine)), promptState(c, prompt), turn)
	})
	return append(rows, promptDetails(c, details, p.selected())...)
}

// promptDetails draws a prompt above its outcome. The prompt gets the room that the outcome leaves, and at least a quarter.
func promptDetails(c Canvas, at Rect, prompt control.Prompt) []string {
	width, room := at.W-4, at.H-2
	outcome := promptOutcome(c, prompt, width, room)
	queuedAt := c.Muted.Render(prompt.QueuedAt.Local().Format(time.DateTime))
	frame := Frame{Title: c.Strong.Render(fmt.Sprint("Prompt ", prompt.ID)), Note: queuedAt}
	return c.Box(at, frame, append(promptText(c, prompt.Text, width, max(room-len(outcome), room/4)), outcome...))
}

func promptState(c Canvas, prompt control.Prompt) string {
	switch {
	case prompt.State == control.PromptRunning:
		return c.Holding.Render("» running")
	case prompt.State != control.PromptOver:
		return c.Waiting.Render("◇ " + plain.Words(prompt.State))
	}
	return outcomeMark(c, prompt.Outcome)
}
