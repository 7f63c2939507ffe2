package panel

import (
	"cmp"
	"time"
	"unicode"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

// Panes shows the selected sandbox's panes, one in each tile of its split. A key's way to a program and back must be quick,
// so the workbench calls [Panes.Type], [Panes.Hover], [Panes.Apply] and [Panes.Redraw] without drawing anything else.
type Panes struct {
	leaveKey string
	// list has its cursor on the current tile's pane.
	list List
	// split is the selected sandbox's, and splits remembers every sandbox's.
	split  *split
	splits map[string]*split
	press  press
	rung   time.Time
	// drawn are the tiles that View last drew.
	drawn []*tile
}

// Contribute adds the selected pane.
func (p *Panes) Contribute(s *Scene) {
	p.arrange(s.Sandbox)
	s.Pane = findPane(s.Sandbox, p.list.selected)
	s.paneSize = sizeOf(p.tileRects(s, s.PaneRoom)[p.split.index()])
	for t := range p.tilesOnView(s) {
		s.panesOnView = append(s.panesOnView, t.pane)
	}
}

// Update implements [Part]. A [control.Input] goes to the selected pane.
func (p *Panes) Update(s *Scene, msg tea.Msg) tea.Msg {
	switch msg := msg.(type) {
	case SelectPane:
		p.list.Select(string(msg))
	case control.Input:
		p.split.current.send(msg)
	case Move:
		if !msg.Wheel { // The wheel scrolls a pane only over its text.
			p.split.current.send(control.Input{Scroll: -msg.Rows})
		}
	case Click:
		return p.clickBorder(s, s.Places[PanesID].X+msg.X, s.Places[PanesID].Y+msg.Y)
	case startFilter:
		if s.Pane.Name != "" {
			return searchPane()
		}
	case Follow:
		return tea.Batch(p.keepLinks(s), p.split.keepLayout(s))
	}
	return nil
}

// ShowPane selects a pane, and takes the agents' cursor along.
func ShowPane(name string) tea.Msg { return Batch{SelectPane(name), selectPanesAgent} }

func selectPanesAgent(s *Scene) tea.Msg { return SelectAgent(s.Pane.Agent) }

// View implements [Part].
func (p *Panes) View(c Canvas, at Place, s *Scene) []string {
	p.drawn = nil
	for t, rect := range p.tilesOnView(s) {
		showing := Showing{
			Pane: t.pane, Tabs: p.split.tabsOf(s.Sandbox, t), Current: t == p.split.current,
			Message: paneMessage(c, s, t, rect.Inner().W), Notice: paneNotice(s, findPane(s.Sandbox, t.pane)),
		}
		if showing.Current {
			showing.Badge = map[KeyMode]string{Typing: "TYPING", Reading: "READING"}[s.KeyMode]
		}
		t.place, t.showing, t.lines = Place{Rect: rect, Key: at.Key, Focused: showing.Current && at.Focused}, showing, nil
		p.drawn = append(p.drawn, t)
	}
	return p.Redraw(c, at, s)
}

// Redraw is like View, when nothing but the panes' text has changed since.
func (p *Panes) Redraw(c Canvas, at Place, s *Scene) []string {
	lines := make([]string, at.H)
	for _, t := range p.drawn {
		if t.lines == nil {
			t.lines = t.screen.View(c, t.place, s.Sandbox, t.showing)
		}
		for y, line := range t.lines {
			lines[t.place.Y-at.Y+y] += line
		}
	}
	return lines
}

var cursorShapes = map[control.CursorShape]tea.CursorShape{
	control.CursorBlock: tea.CursorBlock, control.CursorUnderline: tea.CursorUnderline, control.CursorBar: tea.CursorBar,
}

// Cursor returns the cursor of the pane that has the keys, as it was last drawn, or nil.
func (p *Panes) Cursor() *tea.Cursor {
	for _, t := range p.drawn {
		cursor, inner := t.screen.frame.Cursor, t.place.Inner()
		if x, y := inner.X+cursor.X, inner.Y+cursor.Y; t.showing.Badge != "" && cursor.Visible && inner.Contains(x, y) {
			shown := tea.NewCursor(x, y)
			shown.Shape, shown.Blink = cursorShapes[cursor.Shape], cursor.Blink
			return shown
		}
	}
	return nil
}

// Wants returns the input that the selected pane's program has asked for.
func (p *Panes) Wants() control.Wants { return p.split.current.screen.frame.Wants }

// Linked reports whether input for the selected pane has somewhere to go.
func (p *Panes) Linked() bool { return p.split.current.link != nil }

// Type sends a key or a paste to the selected pane's program, and reports whether that is where it belongs.
func (p *Panes) Type(s *Scene, msg tea.Msg) bool {
	if !p.Linked() || s.Pane.State != control.PaneRunning {
		return false
	}
	if key, ok := msg.(tea.KeyMsg); ok && key.String() != p.leaveKey {
		p.split.current.send(s.KeyInput(key))
		return true
	}
	if paste, ok := msg.(tea.PasteMsg); ok && len(paste.Content) <= control.MaxSend {
		p.split.current.send(control.Input{Paste: paste.Content})
		return true
	}
	return false
}

// keypadText is the text of the keypad's keys, which a terminal leaves out when a modifier is held.
var keypadText = map[rune]string{
	tea.KeyKpEqual: "=", tea.KeyKpMultiply: "*", tea.KeyKpPlus: "+", tea.KeyKpComma: ",", tea.KeyKpSep: ",",
	tea.KeyKpMinus: "-", tea.KeyKpDecimal: ".", tea.KeyKpDivide: "/",
}

// KeyInput describes a key in full. The supervisor knows what the program can be told.
func (t Terminal) KeyInput(msg tea.KeyMsg) control.Input {
	k := msg.Key()
	key := &control.Key{Modifiers: modifiers(k.Mod), Keypad: k.Code >= tea.KeyKpEnter && k.Code <= tea.KeyKpBegin}
	key.MaybeEscape = key.Alt && !t.ExactKeys
	if _, released := msg.(tea.KeyReleaseMsg); released {
		key.Event = control.KeyReleased
	} else if k.IsRepeat {
		key.Event = control.KeyRepeated
	}
	switch {
	case k.Text != "" || keypadText[k.Code] != "":
		key.Text = cmp.Or(k.Text, keypadText[k.Code])
	case k.Code >= tea.KeyKp0 && k.Code <= tea.KeyKp9:
		key.Text = string('0' + k.Code - tea.KeyKp0)
	case !unicode.IsPrint(k.Code):
		key.Name = control.KeyName(tea.Key{Code: k.Code}.Keystroke())
	case key.Shift:
		key.Text = string(cmp.Or(k.ShiftedCode, unicode.ToUpper(k.Code)))
	default:
		key.Text = string(k.Code)
	}
	if key.Shift && unicode.IsPrint(k.Code) && key.Text != string(k.Code) {
		key.Base = k.Code
	}
	return control.Input{Key: key}
}

func modifiers(mod tea.KeyMod) control.Modifiers {
	return control.Modifiers{
		Shift: mod.Contains(tea.ModShift), Alt: mod.Contains(tea.ModAlt), Ctrl: mod.Contains(tea.ModCtrl),
		Super: mod.Contains(tea.ModSuper), Hyper: mod.Contains(tea.ModHyper), Meta: mod.Contains(tea.ModMeta),
	}
}
