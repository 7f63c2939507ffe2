// Package panel has the parts of the workbench: its panels, the pages that take their place, and the dialogs over both.
//
// A part owns its state, its actions and its view. It reads all else from a [Scene], and asks for all else by returning one
// of the messages in messages.go. It does I/O only in a tea.Cmd, an [Operation] or a feed, and never in Update.
//
// To add a panel, write a file with a type that implements [Part], and add a line to [All]. A page gets keys only
// through its actions, so what takes free text, such as an editor of several lines, is a [Dialog].
package panel

import (
	"slices"
	"strconv"

	tea "charm.land/bubbletea/v2"
)

// All returns the panels in the order of their number keys and of Tab. The panes come last, and have the key 0.
func All(leaveKey string) []Panel {
	return []Panel{
		{SandboxesID, &sandboxesPanel{}},
		{AgentsID, &agentsPanel{}},
		{TurnID, &turnPanel{}},
		{ChangesID, &changesPanel{}},
		{ActivityID, &activityPanel{}},
		{PanesID, &Panes{leaveKey: leaveKey, splits: map[string]*split{}}},
	}
}

// A Part is a panel or a page.
type Part interface {
	// Actions returns its rows of the action table, which drives the keys, the footer, the help and the palette.
	Actions() []Action
	// Update takes in a message, such as [Move], [Click] or [Follow], and returns what it asks for in turn, or nil.
	Update(s *Scene, msg tea.Msg) tea.Msg
	// View draws it as lines of exactly the size of at.
	View(c Canvas, at Place, s *Scene) []string
}

// A Panel is a part with a number key and a place among the others.
type Panel struct {
	ID ID
	Part
}

// A Page is drawn in place of all the panels. Pages stack, and all of them are about the selected sandbox.
type Page interface {
	Part
	// Rows is how many rows it last had room for.
	Rows() int
}

// A Contributor is a part that has something for the scene, such as its selection.
type Contributor interface {
	// Contribute catches up with what the parts before it have put in s, and adds its own.
	Contribute(s *Scene)
}

// A Sizer is a panel that can fill only so many rows. Any other takes what is left.
type Sizer interface {
	// Height includes the border. It is asked before the scene has places or a pane.
	Height(s *Scene) int
}

// ID is a panel's name, as its title shows it.
type ID string

// The panels that others refer to, and two names that stand for several parts.
const (
	SandboxesID ID = "Sandboxes"
	AgentsID    ID = "Agents"
	TurnID      ID = "Turn"
	ChangesID   ID = "Changes"
	ActivityID  ID = "Activity"
	PanesID     ID = "Panes"
	AnyPanel    ID = "any panel"
	// OnPage is whatever page is in front.
	OnPage ID = "page"
)

// NumberKey returns the key that goes to id, which is one of panels.
func NumberKey(panels []ID, id ID) string {
	return strconv.Itoa((slices.Index(panels, id) + 1) % len(panels))
}

// IDs names panels.
func IDs(panels []Panel) []ID { return each(panels, func(p Panel) ID { return p.ID }) }
