package panel

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

// composeDialog takes a text for one agent or several.
type composeDialog struct {
	Title string
	// Above is shown between the agents and the text, such as what will go with it. With any, the text may stay empty.
	Above []string
	Text  *Text
	// Single keeps the choice to one agent.
	Single bool

	agents []control.Agent
	// cursor is the agent that gets the text, unless some are marked.
	cursor  int
	marked  []string
	problem string
}

// newComposer returns a dialog for a text to a sandbox's agents, of which there must be at least one. Its cursor begins on the agent
// named to.
func newComposer(sb control.Sandbox, title, placeholder, to string) *composeDialog {
	return &composeDialog{Title: title, Text: NewText(placeholder), agents: sb.Agents, cursor: max(slices.Index(agentNames(sb), to), 0)}
}

// To returns the chosen agents.
func (d *composeDialog) To() []string {
	if len(d.marked) > 0 {
		return d.marked
	}
	return []string{d.agents[d.cursor].Name}
}

func (d *composeDialog) Refuse(problem string) { d.problem = problem }

func (d *composeDialog) Update(msg tea.Msg) Verdict {
	d.problem = ""
	switch key := KeyName(msg); {
	case key == "enter" && d.Text.Value() == "" && len(d.Above) == 0:
		d.problem = "there is nothing to send yet"
	case key == "enter":
		return Accepted
	case key == "esc" || key == "ctrl+c":
		return Dismissed
	case key == "tab":
		d.cursor = around(d.cursor+1, len(d.agents))
	case key == "shift+tab":
		d.cursor = around(d.cursor-1, len(d.agents))
	case key == markKey && !d.Single:
		d.marked = toggled(d.marked, d.agents[d.cursor].Name)
	default:
		d.Text.Update(msg)
	}
	return Undecided
}

const markKey = "ctrl+x"

func (d *composeDialog) View(c Canvas, width, height int) ([]string, *tea.Cursor) {
	const leastRows = 5
	room := textDialogRoom(width)
	head := append(d.recipients(c, room), "")
	if above := c.wrapAll(d.Above, room, c.Muted); len(above) > 0 {
		head = slices.Concat(head, above[:min(len(above), height/3)], []string{""})
	}
	hints := []string{c.Hint("enter", "send"), c.Hint(newLineKey, "new line")}
	if len(d.agents) > 1 {
		hints = append(hints, c.Hint("tab", "agent"))
		if !d.Single {
			hints = append(hints, c.Hint(markKey, "tick it"))
		}
	}
	hints = append(hints, c.Hint("esc", "close"))
	frame := Frame{Title: c.Accent.Bold(true).Render(plain.Line(d.Title)), Footer: strings.Join(hints, "  "), Focused: true}
	return d.Text.viewInDialog(c, frame, head, d.problem, leastRows, width, height)
}

// recipients draws the agents in rows, and only the few rows around the cursor.
func (d *composeDialog) recipients(c Canvas, width int) []string {
	const label, mostRows = "To ", 3
	rows, cursorRow := []string{""}, 0
	for i, agent := range d.agents {
		glyph, style := "○ ", c.Muted
		if slices.Contains(d.To(), agent.Name) {
			glyph, style = "● ", c.Strong
		}
		if slices.Contains(d.marked, agent.Name) {
			glyph = "✓ "
		}
		choice := pointer(c, i == d.cursor) + style.Render(glyph+plain.Line(agent.Name))
		if agent.Mode == workspace.ReadOnly {
			choice += c.Muted.Render(" ro")
		}
		if last := rows[len(rows)-1]; last != "" && c.Width(label+last+choice) > width {
			rows = append(rows, "")
		}
		rows[len(rows)-1] += choice + " "
		if i == d.cursor {
			cursorRow = len(rows) - 1
		}
	}
	first := scrollTo(cursorRow, 0, mostRows, len(rows))
	return c.Hang(label, rows[first:min(first+mostRows, len(rows))])
}
