package control

import (
	"context"
	"io"
	"net/http"
	"net/http/httptrace"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/agents/internal/wire/nowait"
	"github.com/baton/baton/agents/internal/wire/packed"
)

// A Frame is what changed in a view of a pane.
type Frame struct {
	// Rows maps a row of the view, from zero, to its new content: text, SGR and
	// hyperlink sequences, starting and ending in the default style. It holds no other
	// control, whatever the program printed.
	Rows   map[int]string `json:",omitempty"`
	Cursor Cursor
	Title  string `json:",omitempty"`
	// Scrolled is how many lines the view is above the live screen, and History how many it can be.
	Scrolled, History int
	// Notice reports input of this view's that did not reach the program.
	Notice string `json:",omitempty"`

	// Wants is the input that a terminal sends only on request.
	Wants Wants `json:",omitzero"`
	// Reading means that keys should move the reading cursor, which Cursor then is.
	Reading bool `json:",omitempty"`
	// Selecting means that some text is selected, and Search is what was last looked for.
	Selecting bool   `json:",omitempty"`
	Search    string `json:",omitempty"`
	// The last three are set in one frame only. Copied is what the viewer has copied, and Clipboard what the
	// program wants on the clipboard.
	Copied, Clipboard string `json:",omitempty"`
	Bell              bool   `json:",omitempty"`
}

// Wants is what a pane's program has asked to hear of.
type Wants struct {
	// Motion is the movement of the mouse with no button held. KeyEvents are the repeats and releases of keys.
	Motion, KeyEvents bool `json:",omitempty"`
}

// Cursor is the text cursor, in the view's coordinates.
type Cursor struct {
	X, Y    int
	Visible bool
	Shape   CursorShape
	Blink   bool
}

// CursorShape is how the program wants the cursor drawn.
type CursorShape int

// The shapes.
const (
	CursorBlock CursorShape = iota
	CursorUnderline
	CursorBar
)

// Input is one thing that a viewer does. Set one field.
type Input struct {
	Key   *Key   `json:",omitempty"`
	Paste string `json:",omitempty"`
	Mouse *Mouse `json:",omitempty"`
	// Size is the room that the view has. The pane takes the size of the viewer
	// that typed or took the focus last.
	Size *Size `json:",omitempty"`
	// Focus says whether this viewer's keys now go to the pane.
	Focus *bool `json:",omitempty"`
	// Scroll moves the view that many lines back in history, or forward if negative.
	Scroll int `json:",omitempty"`
	// Read moves through the pane's text, and selects it. Typing ends that.
	Read ReadAction `json:",omitempty"`
	// Search moves the reading cursor to the nearest match above it.
	Search string `json:",omitempty"`
	// Colors are the viewer's terminal's, for a program that asks.
	Colors *Colors `json:",omitempty"`
	// Graphemes says whether the viewer measures text by grapheme. Until it does, rows
	// are laid out by wcwidth. The two differ on emoji sequences.
	Graphemes *bool `json:",omitempty"`
}

// Colors are a terminal's own, each as "#rrggbb" or empty.
type Colors struct{ Foreground, Background string }

// ReadAction is one step in reading a pane. Any but ReadEnd begins the reading.
type ReadAction string

// The steps.
const (
	ReadBegin     ReadAction = "begin"
	ReadEnd       ReadAction = "end"
	ReadUp        ReadAction = "up"
	ReadDown      ReadAction = "down"
	ReadLeft      ReadAction = "left"
	ReadRight     ReadAction = "right"
	ReadWordLeft  ReadAction = "word_left"
	ReadWordRight ReadAction = "word_right"
	ReadLineStart ReadAction = "line_start"
	ReadLineEnd   ReadAction = "line_end"
	ReadPageUp    ReadAction = "page_up"
	ReadPageDown  ReadAction = "page_down"
	ReadTop       ReadAction = "top"
	ReadBottom    ReadAction = "bottom"
	// ReadOlder and ReadNewer go to the next match of the last search.
	ReadOlder ReadAction = "older"
	ReadNewer ReadAction = "newer"
	// ReadSelect and ReadSelectLines begin a selection at the cursor, or drop it.
	ReadSelect      ReadAction = "select"
	ReadSelectLines ReadAction = "select_lines"
	// ReadCopy copies the selection, or with none the cursor's line, and ends the reading.
	ReadCopy ReadAction = "copy"
)

// Modifiers are the keys held during a key press or mouse event.
type Modifiers struct {
	Shift, Alt, Ctrl, Super, Hyper, Meta bool `json:",omitempty"`
}

// Key is a key press. The supervisor encodes it for the program's current modes.
type Key struct {
	// Name is set for a key that types no text, and otherwise Text is.
	Name KeyName `json:",omitempty"`
	Text string  `json:",omitempty"`
	// Base is the key's character without Shift, if that is known and differs from Text.
	Base rune `json:",omitempty"`
	// Keypad means that it is the numeric keypad's.
	Keypad bool     `json:",omitempty"`
	Event  KeyEvent `json:",omitempty"`
	// MaybeEscape means that the terminal reports Alt as it does a quick Escape before
	// the key. The program then gets it as that too, and decides for itself.
	MaybeEscape bool `json:",omitempty"`
	Modifiers
}

// KeyEvent is what a key did.
type KeyEvent int

// The events. Most programs get a repeat as a press, and no release.
const (
	KeyPressed KeyEvent = iota
	KeyRepeated
	KeyReleased
)

// KeyName names a key that types no text: one of the constants, or "f1" to "f35".
type KeyName string

// The named keys.
const (
	KeyEnter       KeyName = "enter"
	KeyTab         KeyName = "tab"
	KeyBackspace   KeyName = "backspace"
	KeyEscape      KeyName = "esc"
	KeyUp          KeyName = "up"
	KeyDown        KeyName = "down"
	KeyLeft        KeyName = "left"
	KeyRight       KeyName = "right"
	KeyHome        KeyName = "home"
	KeyEnd         KeyName = "end"
	KeyPageUp      KeyName = "pgup"
	KeyPageDown    KeyName = "pgdown"
	KeyInsert      KeyName = "insert"
	KeyDelete      KeyName = "delete"
	KeyBegin       KeyName = "begin"
	KeyMenu        KeyName = "menu"
	KeyPause       KeyName = "pause"
	KeyPrintScreen KeyName = "printscreen"
)

// Mouse is a mouse event, in the view's coordinates. If the program does not want
// the mouse, or Shift is held, the wheel scrolls, and a drag or a double or triple
// click selects and copies.
type Mouse struct {
	X, Y   int
	Button MouseButton
	Action MouseAction
	Modifiers
}

// MouseButton is a button or a direction of the wheel.
type MouseButton int

// The buttons.
const (
	MouseNone MouseButton = iota
	MouseLeft
	MouseMiddle
	MouseRight
	MouseWheelUp
	MouseWheelDown
	MouseWheelLeft
	MouseWheelRight
	MouseBackward
	MouseForward
)

// MouseAction is what the mouse did.
type MouseAction int

// The actions.
const (
	MousePress MouseAction = iota
	MouseRelease
	MouseMove
)

// A View is a live connection to a pane. One goroutine may call Send while
// another calls Next.
type View struct {
	conn   io.Closer
	stream *packed.Stream
}

// ViewPane opens a live view of a pane, in size cells. ctx bounds only the opening, and the caller closes the view.
func (c *Client) ViewPane(ctx context.Context, sandbox, pane string, size Size) (*View, error) {
	return c.openView(ctx, request{op: wire.OpPaneView, sandbox: sandbox, name: pane}, size)
}

// WatchPane opens a view that can scroll and read, but neither reaches the program
// nor changes the pane's size.
func (c *Client) WatchPane(ctx context.Context, sandbox, pane string, size Size) (*View, error) {
	return c.openView(ctx, request{op: wire.OpPaneWatch, sandbox: sandbox, name: pane}, size)
}

func (c *Client) openView(ctx context.Context, r request, size Size) (*View, error) {
	layout := packed.Protocol(Input{}, Frame{})
	r.direct, r.header = true, http.Header{"Connection": {"Upgrade"}, "Upgrade": {wire.PaneProtocol}, packed.Header: {layout}}
	var socket io.ReadWriter // No frame comes before the size has gone, so the response holds nothing back from it.
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { socket = nowait.Socket(got.Conn) }})
	response, err := c.rpc.send(ctx, r, nil)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusSwitchingProtocols {
		response.Body.Close()
		return nil, errDied
	}
	view := &View{conn: response.Body, stream: packed.NewStream(socket, socket, response.Header.Get(packed.Header) == layout)}
	if err := view.Send(Input{Size: &size}); err != nil {
		view.Close()
		return nil, errDied
	}
	return view, nil
}

// Send delivers input, in order.
func (v *View) Send(input Input) error { return v.stream.Encode(&input) }

// Next waits for a frame. A slow reader skips frames, and misses no change. It
// fails once the pane, the view or the supervisor has gone.
func (v *View) Next() (frame Frame, err error) {
	err = v.stream.Decode(&frame)
	return frame, err
}

// Close ends the view. The pane goes on.
func (v *View) Close() error { return v.conn.Close() }
