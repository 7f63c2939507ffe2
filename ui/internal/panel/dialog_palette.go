package panel

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"
	"github.com/sahilm/fuzzy"

	"github.com/baton/baton/ui/internal/plain"
)

const paletteRows = 12

// Entry is an action as the palette and the help show it.
type Entry struct {
	Group, Title, Key string
	// Unavailable says why it cannot be done now, if so.
	Unavailable string
}

func (a Action) entry(s *Scene) Entry {
	return Entry{Group: a.Group, Title: a.Title, Key: cmp.Or(a.Label, a.ShownKey()), Unavailable: a.Unavailable(s)}
}

// showPalette offers the sandboxes and panes too, so that any is a few letters away.
func showPalette(s *Scene) tea.Msg {
	offered := slices.DeleteFunc(s.Actions(), func(a Action) bool { return a.Run == nil })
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
	var entries []Entry
	for _, a := range offered {
		entries = append(entries, a.entry(s))
	}
	palette := NewPalette(entries)
	return &Ask{Dialog: palette, Accept: Batch{closeDialog, func(s *Scene) tea.Msg { return offered[palette.Chosen()].Perform(s, "") }}}
}

type entries []Entry

func (e entries) String(i int) string { return e[i].Title }
func (e entries) Len() int            { return len(e) }

// Palette finds an entry by a few of its letters.
type Palette struct {
	entries entries
	query   *Input
	matches fuzzy.Matches
	cursor  int
}

// NewPalette returns a palette that shows every entry.
func NewPalette(all []Entry) *Palette {
	p := &Palette{entries: all, query: NewInput("type a few letters", dialogText-2)}
	p.match()
	return p
}

func (p *Palette) match() {
	p.cursor, p.matches = 0, fuzzy.FindFrom(p.query.Value(), p.entries)
	if p.query.Value() == "" {
		for i := range p.entries {
			p.matches = append(p.matches, fuzzy.Match{Index: i})
		}
	}
}

// Chosen returns the index of the entry that was accepted.
func (p *Palette) Chosen() int { return p.matches[p.cursor].Index }

// Update implements [Dialog].
func (p *Palette) Update(msg tea.Msg) Verdict {
	return pick(msg, p.query, &p.cursor, len(p.matches), p.match)
}

// pickRows is how far down a key moves among the matches of a query.
var pickRows = map[string]int{
	"down": 1, "ctrl+n": 1, "tab": 1, "up": -1, "ctrl+p": -1, "shift+tab": -1, "pgdown": pageRows, "pgup": -pageRows,
}

// pick edits a query and moves a cursor over its matches. It calls match when the
// query has changed.
func pick(msg tea.Msg, query *Input, cursor *int, matches int, match func()) Verdict {
	rows := pickRows[KeyName(msg)] + WheelRows(msg)
	switch key, before := KeyName(msg), query.Value(); {
	case key == "enter" && matches > 0:
		return Accepted
	case key == "esc" || key == "ctrl+c":
		return Dismissed
	case rows != 0:
		*cursor = max(min(*cursor+rows, matches-1), 0)
	default:
		query.Update(msg)
		if query.Value() != before {
			match()
		}
	}
	return Undecided
}

// View implements [Dialog].
func (p *Palette) View(c Canvas, _, _ int) ([]string, *tea.Cursor) {
	query, cursor := p.query.View(c, 4, 1)
	body := make([]string, paletteRows+4)
	body[0] = c.Accent.Render(": ") + query
	if len(p.matches) == 0 {
		body[2] = c.Muted.Render("  Nothing matches.")
	} else if reason := p.entries[p.Chosen()].Unavailable; reason != "" {
		body[len(body)-1] = c.Waiting.Render("Not now: " + plain.Line(reason))
	}
	first := max(p.cursor-paletteRows+1, 0)
	for row, match := range p.matches[first:min(first+paletteRows, len(p.matches))] {
		entry, style := p.entries[match.Index], c.Strong.Bold(first+row == p.cursor)
		if entry.Unavailable != "" {
			style = style.Inherit(c.Muted)
		}
		title := pointer(c, first+row == p.cursor) + style.Render(plain.Line(entry.Title))
		body[2+row] = c.Spread(title, c.Accent.Render(entry.Key), dialogText)
	}
	return c.dialog("Actions", body, c.Hint("enter", "run"), c.Hint("↑↓", "choose"), c.Hint("esc", "cancel")), cursor
}
