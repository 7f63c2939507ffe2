package panel

import (
	"slices"

	tea "charm.land/bubbletea/v2"
	"github.com/sahilm/fuzzy"

	"github.com/baton/baton/ui/internal/plain"
)

const paletteRows = 12

// A picker is a query above a cursor among its matches.
type picker struct {
	query  *Input
	cursor int
}

// pickerRows is how far down a key moves in a picker, where letters belong to the query.
var pickerRows = map[string]int{
	"down": 1, "ctrl+n": 1, "tab": 1, "up": -1, "ctrl+p": -1, "shift+tab": -1, "pgdown": pageRows, "pgup": -pageRows,
}

// update edits the query and moves the cursor. It calls match when the query has changed.
func (p *picker) update(msg tea.Msg, matches int, match func()) Verdict {
	key, before := KeyName(msg), p.query.Value()
	switch rows := pickerRows[key] + WheelRows(msg); {
	case key == "enter" && matches > 0:
		return Accepted
	case key == "esc" || key == "ctrl+c":
		return Dismissed
	case rows != 0:
		p.cursor = max(min(p.cursor+rows, matches-1), 0)
	default:
		p.query.Update(msg)
		if p.query.Value() != before {
			match()
		}
	}
	return Undecided
}

// draw returns the query after a prompt, and then as many lines as rows for the matches around the cursor.
func (p *picker) draw(c Canvas, prompt string, rows, matches int, row func(match int) string) ([]string, *tea.Cursor) {
	query, cursor := p.query.View(c, 4, 1)
	body := make([]string, rows+2)
	body[0] = c.Accent.Render(prompt) + query
	if matches == 0 {
		body[2] = c.Muted.Render("  Nothing matches.")
	}
	first := max(p.cursor-rows+1, 0)
	for y := range min(rows, matches-first) {
		body[2+y] = pointer(c, first+y == p.cursor) + row(first+y)
	}
	return body, cursor
}

// paletteDialog finds an action by a few letters of its title.
type paletteDialog struct {
	picker
	all, matches []offer
}

// An offer is an action, and why it was unavailable when the palette opened, if it was.
type offer struct {
	Action
	notNow string
}

// showPalette offers the sandboxes and panes too, so that any is a few letters away.
func showPalette(s *Scene) tea.Msg {
	offered := slices.DeleteFunc(s.listed(), func(a Action) bool { return a.Run == nil })
	for _, name := range s.Names {
		offered = append(offered, Action{Title: "Go to sandbox " + name, Run: asks(SelectSandbox(name))})
	}
	for _, pane := range s.Sandbox.Panes {
		title := "Go to pane " + pane.Name
		if pane.Label != "" {
			title = "Go to pane " + pane.Label + " (" + pane.Name + ")"
		}
		offered = append(offered, Action{Title: title, Run: asks(Batch{SelectPane(pane.Name), ClosePages(EveryPage)})})
	}
	p := &paletteDialog{picker: picker{query: NewInput("type a few letters", dialogText-2)}}
	p.all = each(offered, func(a Action) offer { return offer{a, a.Unavailable(s)} })
	p.match()
	perform := func(now *Scene) tea.Msg {
		if now.Page != s.Page { // The page's actions would act on nothing, or on another sandbox.
			return Complain("that view has closed, so nothing was done")
		}
		return p.matches[p.cursor].Perform(now, "")
	}
	return &Ask{Dialog: p, Accept: Batch{closeDialog, perform}}
}

func (p *paletteDialog) match() {
	p.cursor, p.matches = 0, p.all
	if query := p.query.Value(); query != "" {
		titles := each(p.all, func(a offer) string { return a.Title })
		p.matches = each(fuzzy.Find(query, titles), func(match fuzzy.Match) offer { return p.all[match.Index] })
	}
}

func (p *paletteDialog) Update(msg tea.Msg) Verdict { return p.update(msg, len(p.matches), p.match) }

func (p *paletteDialog) View(c Canvas, _, _ int) ([]string, *tea.Cursor) {
	body, cursor := p.draw(c, ": ", paletteRows, len(p.matches), func(i int) string {
		a, style := p.matches[i], c.Strong.Bold(i == p.cursor)
		if a.notNow != "" {
			style = style.Inherit(c.Muted)
		}
		return c.Spread(style.Render(plain.Line(a.Title)), c.Accent.Render(a.ShownKey()), dialogText-2)
	})
	var notNow string
	if len(p.matches) > 0 && p.matches[p.cursor].notNow != "" {
		notNow = c.Waiting.Render("Not now: " + plain.Line(p.matches[p.cursor].notNow))
	}
	return c.dialog("Actions", append(body, "", notNow), c.Hint("enter", "run"), c.Hint("↑↓", "choose"), c.Hint("esc", "cancel")), cursor
}
