package panel

import tea "charm.land/bubbletea/v2"

// A part asks for something by returning one of these messages, or a tea.Cmd to be run. The workbench acts on it at once, before the
// next key. A message that the workbench does not know goes to every part.
type (
	// A Step is called with the present scene, and returns a further message.
	Step = func(s *Scene) tea.Msg
	// A Batch is several messages, which are acted on in order.
	Batch []tea.Msg
	// To gives Msg to one part. If that part returns nil, Else is acted on.
	To struct {
		ID        ID
		Msg, Else tea.Msg
	}

	// Inform shows a notice in the footer.
	Inform string
	// Complain is like Inform, for what has gone wrong.
	Complain string
	// Copy sets the clipboard.
	Copy string

	// Focus moves the focus to a panel.
	Focus ID
	// EnterPane selects a pane and its agent, and gives the pane the keys.
	EnterPane string

	// Ask opens a dialog in place of any other. A nil *Ask closes it.
	Ask struct {
		Dialog
		// Accept may begin an operation, which keeps the dialog until it has succeeded.
		Accept tea.Msg
		// Sandbox, if set, is what it is about. It closes if that sandbox goes.
		Sandbox string
		// Under comes back if this dialog is dismissed.
		Under *Ask
		// Sudden means that the user may still be typing something else, so keys are ignored for a moment.
		Sudden bool
	}
	// Edit opens a line of text in the footer, until the user presses Enter or Escape.
	Edit struct {
		*Input
		// Enter and Escape say what those keys do.
		Enter, Escape string
		// Handle gets every key and paste, and those two as well.
		Handle func(s *Scene, msg tea.Msg) tea.Msg
	}
	// Push opens a page. Under, if set, comes back when the user leaves the page.
	Push struct {
		Page  Page
		Under *Ask
	}
	// Back leaves the page in front.
	Back struct{}
	// ClosePages closes the pages for which it returns true.
	ClosePages func(Page) bool
)

// The workbench tells a part these.
type (
	// Move moves a cursor, or scrolls, down by Rows.
	Move struct {
		Rows  int
		Wheel bool
	}
	// Click is a click at a cell, counted from the part's corner.
	Click struct {
		X, Y     int
		HadFocus bool
	}
	// Drag tells a page where the mouse has gone since a [Click], with its button held.
	Drag struct{ X, Y int }
	// Follow comes after every change. It is the time to start or stop a feed.
	Follow struct{}
	// Closed is the last message that a page gets.
	Closed struct{}
)

// Each of these moves a panel's cursor to a name, if the panel has that name.
type (
	// SelectSandbox selects a sandbox.
	SelectSandbox string
	// SelectAgent selects an agent of the selected sandbox.
	SelectAgent string
	// SelectPane selects a pane of the selected sandbox, and so brings it on view.
	SelectPane string
)

// KeyMode says what keys do. As a message, it changes that.
type KeyMode int

// Keys steer the workbench, are typed into the selected pane, or move through its text.
const (
	Steering KeyMode = iota
	Typing
	Reading
)

// Zoom says what fills the screen. As a message, it changes that.
type Zoom int

// All panels share the screen, or the focused one fills it, or one pane of a split does.
const (
	NoZoom Zoom = iota
	ZoomPanel
	ZoomTile
)

// EveryPage is a [ClosePages] for all of them.
func EveryPage(Page) bool { return true }

// Close closes one page, if it is open.
func Close(page Page) ClosePages { return func(open Page) bool { return open == page } }

// isA reports whether a page is a P.
func isA[P Page](page Page) bool {
	_, is := page.(P)
	return is
}
