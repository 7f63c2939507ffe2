package panel

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// recentPrompts is how many prompts the usage page looks at.
const recentPrompts = 50

// usagePage shows what each agent has consumed, and then each recent prompt.
type usagePage struct {
	feed feed
	usageReport
	// list names each prompt by its id.
	list List
}

type usageReport struct {
	totals []control.AgentUsage
	// prompts has the newest first.
	prompts []control.Prompt
}

func fetchUsage(ctx context.Context, client *control.Client, sandbox string) (report usageReport, err error) {
	if report.totals, err = client.Prompts.Usage(ctx, sandbox); err != nil {
		return report, err
	}
	report.prompts, err = client.Prompts.List(ctx, sandbox, control.PromptsOptions{Last: recentPrompts})
	report.prompts = slices.DeleteFunc(report.prompts, func(p control.Prompt) bool {
		return p.State == control.PromptQueued || p.State == control.PromptSent
	})
	slices.Reverse(report.prompts)
	return report, err
}

func showUsage(s *Scene) tea.Msg {
	fetch := func(ctx context.Context, name string) (usageReport, error) { return fetchUsage(ctx, s.Client, name) }
	return load(s, "Adding up…", fetch, func(_ *Scene, report usageReport) tea.Msg {
		p := &usagePage{}
		p.set(report)
		return Batch{ClosePages(isA[*usagePage]), Push{Page: p}}
	})
}

func (p *usagePage) set(report usageReport) {
	p.usageReport, p.list.words, p.list.problem = report, map[string]string{}, ""
	for _, prompt := range p.prompts {
		p.list.words[strconv.Itoa(prompt.ID)] = prompt.Agent + " " + promptGist(prompt)
	}
	p.list.SetNames(each(p.prompts, func(prompt control.Prompt) string { return strconv.Itoa(prompt.ID) }))
}

// promptGist returns the start of a prompt on one line. That is longer than any row, so that the filter finds more than is shown.
func promptGist(prompt control.Prompt) string {
	const most = 1000
	return strings.Join(strings.Fields(strings.ToValidUTF8(prompt.Text[:min(len(prompt.Text), most)], "")), " ")
}

func (*usagePage) Actions() []Action { return []Action{filterAction("Filter by words", "filter")} }

func (p *usagePage) Rows() int { return p.list.height }

func (p *usagePage) Update(s *Scene, msg tea.Msg) tea.Msg {
	switch msg := msg.(type) {
	case Click:
		msg.Y -= p.totalsHeight(s.Places[OnPage].H)
		return p.list.update(msg)
	case Move, startFilter, clearFilter:
		return p.list.update(msg)
	case Closed:
		p.feed.end()
	case Follow: // Each new figure makes a new revision.
		sandbox, wanted := s.Sandbox.Name, s.Page == p && s.onView(OnPage)
		return p.feed.follow(s, wanted, fmt.Sprint(s.Sandbox.Revision), func(ctx context.Context, deliver func(Step)) {
			if report, err := fetchUsage(ctx, s.Client, sandbox); err != nil {
				deliver(does(func() { p.list.problem = err.Error() }))
			} else {
				deliver(does(func() { p.set(report) }))
			}
		})
	}
	return nil
}

// totalsHeight is the height of the box of totals on a page of that height. It leaves at least a third to the prompts.
func (p *usagePage) totalsHeight(page int) int {
	const edgesAndHeading = 3
	rows := len(p.totals)
	if rows != 1 {
		rows++
	}
	return min(rows+edgesAndHeading, page*2/3)
}

func (p *usagePage) View(c Canvas, at Place, s *Scene) []string {
	top, rest := at.SplitTop(p.totalsHeight(at.H))
	at.Rect = rest
	frame := Frame{Title: c.Accent.Bold(true).Render("Recent prompts")}
	empty := []string{c.Muted.Render("No prompts yet."), c.Hint("esc", "goes back")}
	p.list.heading = c.Muted.Render("  " + p.columns(c, "agent", "turn", "input", "output", "cost") + "prompt")
	return append(p.viewTotals(c, top, s.Sandbox.Name), p.list.draw(c, at, frame, empty, func(name string) (string, string) {
		prompt := find(p.prompts, func(prompt control.Prompt) bool { return strconv.Itoa(prompt.ID) == name })
		turn, state := "", ""
		if prompt.Turn > 0 {
			turn = strconv.Itoa(prompt.Turn)
		}
		if prompt.State == control.PromptRunning {
			state = c.Holding.Render("running")
		} else if prompt.Outcome != control.OutcomeOK {
			state = c.Muted.Render(plain.Words(prompt.Outcome))
		}
		return p.row(c, prompt.Agent, turn, prompt.Usage) + plain.Line(promptGist(prompt)), state
	})...)
}

func (p *usagePage) viewTotals(c Canvas, area Rect, sandbox string) []string {
	frame := Frame{Title: c.Accent.Bold(true).Render("Usage of " + plain.Line(sandbox))}
	frame.Note = c.Muted.Render("tokens, as agents report them")
	rows := p.totals
	if len(rows) > 1 {
		shown := min(len(rows), max(area.H-4, 0))
		if hidden := len(rows) - shown; hidden > 0 {
			frame.FooterNote = c.Muted.Render(fmt.Sprintf("%d more in `baton usage`", hidden))
		}
		rows = append(slices.Clone(rows[:shown]), plain.Total(p.totals))
	}
	body := []string{c.Muted.Render("  " + p.columns(c, "agent", "prompts", "input", "output", "cost"))}
	for _, total := range rows {
		body = append(body, "  "+p.row(c, total.Agent, strconv.Itoa(total.Prompts), total.Usage)+c.Waiting.Render(plain.Lacking(total)))
	}
	if len(rows) == 0 {
		body = []string{c.Muted.Render("No agent has reported any yet.")}
	}
	return c.Box(area, frame, body)
}

func (p *usagePage) row(c Canvas, agent, number string, usage *control.Usage) string {
	styled := func(figure string) string {
		if figure == plain.Unknown {
			return c.Muted.Render(figure)
		}
		return figure
	}
	input, output, cost := plain.Figures(usage)
	return p.columns(c, plain.Line(agent), number, styled(input), styled(output), styled(cost))
}

func (p *usagePage) columns(c Canvas, agent, number, input, output, cost string) string {
	const narrowest, widest = 6, 16
	width := c.widest(each(p.totals, func(total control.AgentUsage) string { return total.Agent }))
	agent = c.Fit(agent, min(max(width, narrowest), widest))
	return agent + c.right(number, 8) + c.right(input, 8) + c.right(output, 8) + c.right(cost, 9) + "  "
}
