package tui

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/ui/internal/panel"
)

// notes is a panel that the workbench has never heard of.
type notes struct {
	rows   []string
	cursor int
	pinned []string
}

const notesID panel.ID = "Notes"

func (n *notes) Actions() []panel.Action {
	pin := func(s *panel.Scene) tea.Msg {
		n.pinned = append(n.pinned, n.rows[n.cursor])
		return panel.Inform("pinned " + n.rows[n.cursor] + " in " + s.Sandbox.Name)
	}
	last := func(*panel.Scene) tea.Msg { return panel.To{ID: notesID, Msg: panel.Move{Rows: len(n.rows)}} }
	return []panel.Action{
		{Name: "pin_note", Group: "Notes", Title: "Pin a note", Keys: []string{"P"}, Hint: "pin", HintIn: []panel.ID{notesID}, Run: pin},
		{Group: panel.Here, Title: "Last note", Keys: []string{"n"}, Run: last},
	}
}

func (n *notes) Update(_ *panel.Scene, msg tea.Msg) tea.Msg {
	switch msg := msg.(type) {
	case panel.Move:
		n.cursor = max(0, min(n.cursor+msg.Rows, len(n.rows)-1))
	case panel.Click:
		n.cursor = msg.Y - 1
	}
	return nil
}

func (n *notes) View(c panel.Canvas, at panel.Place, _ *panel.Scene) []string {
	rows := slices.Clone(n.rows)
	rows[n.cursor] = "> " + rows[n.cursor]
	return c.Box(at.Rect, panel.Frame{Title: at.Key + " Notes", Focused: at.Focused}, rows)
}

func withNotes(t *testing.T, cols, rows int) (*user, *notes) {
	n := &notes{rows: []string{"milk", "eggs", "flour"}}
	return newUser(t, workbench(t, Options{Sandbox: "api"}, cols, rows, panel.Panel{ID: notesID, Part: n})), n
}

func TestANewPanelNeedsOnlyItsLineInTheList(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {100, 40}, {120, 36}} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			u, n := withNotes(t, size[0], size[1])
			u.lacks("P pin", "┏━ 6 Notes")
			u.press("6").sees("┏━ 6 Notes", "> milk", "eggs", "P pin")
			u.press("j").sees("> eggs")
			u.press("P").sees("pinned eggs in api")
			u.click("milk").sees("> milk")
			u.wheelDown("eggs").sees("> flour")
			u.press("k").click("P pin")
			u.press("?").sees("Last note", "Pin a note").press("esc")
			u.press("k", ":", "p", "i", "n", "space", "a").sees("Pin a note").press("enter")
			if want := []string{"eggs", "eggs", "milk"}; !slices.Equal(n.pinned, want) {
				t.Errorf("the key, the footer and the palette pinned %q, want %q", n.pinned, want)
			}
			u.press("z").sees("6 Notes").lacks("api-coder")
			u.press("z", "5", "tab").sees("┏━ 6 Notes")
			u.press("tab").lacks("┏━ 6 Notes").press("?").sees("0-6 tab")
		})
	}
}

func TestAClickMovesTheFocusToANewPanel(t *testing.T) {
	u, _ := withNotes(t, 120, 36)
	u.sees("╭─ 6 Notes", "5 Activity").click("flour").sees("┏━ 6 Notes", "> flour")
}

func TestAPanelsOwnKeyWinsOnlyWhileItHasTheFocus(t *testing.T) {
	u, _ := withNotes(t, 120, 36)
	u.press("6", "n").sees("> flour").lacks("New sandbox")
	u.press("2", "n").sees("New sandbox")
}

func TestANewPanelsKeyCanBeRebound(t *testing.T) {
	table, err := bind(panel.DefaultTable([]panel.Panel{{ID: notesID, Part: &notes{}}}), settingsWith("pin_note", "ctrl+n"), "config.toml")
	if err != nil || keysToShow(table)["pin_note"] != "ctrl+n" {
		t.Errorf("got %v, %v", keysToShow(table), err)
	}
}

// composer is an editor of several lines that the workbench has never heard of.
type composer struct{ text, problem string }

func (d *composer) Refuse(problem string) { d.problem = problem }

func (d *composer) Update(msg tea.Msg) panel.Verdict {
	if panel.KeyName(msg) == "ctrl+s" {
		return panel.Accepted
	}
	switch msg := msg.(type) {
	case tea.KeyPressMsg:
		d.text += cmp.Or(msg.Text, "\n")
	case tea.PasteMsg:
		d.text += msg.Content
	}
	return panel.Undecided
}

func (d *composer) View(c panel.Canvas, width, height int) ([]string, *tea.Cursor) {
	return c.Box(panel.Rect{W: width, H: height}, panel.Frame{Title: "Compose", Footer: d.problem}, strings.Split(d.text, "\n")), nil
}

func TestANewDialogTakesFreeTextAndKeepsItAfterAFailure(t *testing.T) {
	d := &composer{}
	u := onAPI(t).send(&panel.Ask{Dialog: d, Accept: panel.Operation{Sandbox: "api", Done: panel.Inform("sent")}})
	u.press("q", "?", "enter").send(tea.PasteMsg{Content: "one\ntwo"}).press("ctrl+s")
	u.send(doneMsg{operation: u.m.pending, err: errors.New("it is busy")}).sees("Compose", "│ q?", "│ one", "│ two", "it is busy")
	u.press("ctrl+s")
	u.send(doneMsg{operation: u.m.pending}).sees("sent").lacks("Compose")
}
