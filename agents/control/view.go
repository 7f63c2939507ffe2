package control

import (
	"context"
	"encoding/json"
	"io"
	"net/http"

	"github.com/baton/baton/agents/internal/wire"
)

// A Frame is what changed in a view of a pane.
type Frame struct {
	// Rows maps a row of the view, from zero, to its new content: text and SGR
	// sequences, starting and ending in the default style. It holds no other
	// control, whatever the program printed.
	Rows   map[int]string `json:",omitempty"`
	Cursor Cursor
	Title  string `json:",omitempty"`
	// Scrolled is how many lines the view is above the live screen, of History.
	Scrolled, History int
	// Notice reports input of this view's that did not reach the program.
	Notice string `json:",omitempty"`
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
}

// Modifiers are the keys held during a key press or mouse event.
type Modifiers struct {
	Shift, Alt, Ctrl bool `json:",omitempty"`
}

// Key is a key press. The supervisor encodes it for the program's current modes.
type Key struct {
	// Name is set for a key that types no text, and otherwise Text is.
	Name KeyName `json:",omitempty"`
	Text string  `json:",omitempty"`
	Modifiers
}

// KeyName names a key that types no text: one of the constants, or "f1" to "f12".
type KeyName string

// The named keys.
const (
	KeyEnter     KeyName = "enter"
	KeyTab       KeyName = "tab"
	KeyBackspace KeyName = "backspace"
	KeyEscape    KeyName = "esc"
	KeyUp        KeyName = "up"
	KeyDown      KeyName = "down"
	KeyLeft      KeyName = "left"
	KeyRight     KeyName = "right"
	KeyHome      KeyName = "home"
	KeyEnd       KeyName = "end"
	KeyPageUp    KeyName = "pgup"
	KeyPageDown  KeyName = "pgdown"
	KeyInsert    KeyName = "insert"
	KeyDelete    KeyName = "delete"
)

// Mouse is a mouse event, in the view's coordinates. If the program does not want
// the mouse, the wheel scrolls.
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
	inputs *json.Encoder
	frames *json.Decoder
}

// ViewPane opens a view that has the given room. ctx bounds only the opening.
func (c *Client) ViewPane(ctx context.Context, sandbox, pane string, size Size) (*View, error) {
	upgrade := http.Header{"Connection": {"Upgrade"}, "Upgrade": {wire.PaneProtocol}}
	response, err := c.send(ctx, request{op: wire.OpPaneView, sandbox: sandbox, name: pane, direct: true, header: upgrade}, nil)
	if err != nil {
		return nil, err
	}
	conn, ok := response.Body.(io.ReadWriteCloser)
	if !ok {
		response.Body.Close()
		return nil, errDied
	}
	view := &View{conn: conn, inputs: json.NewEncoder(conn), frames: json.NewDecoder(conn)}
	if err := view.Send(Input{Size: &size}); err != nil {
		view.Close()
		return nil, errDied
	}
	return view, nil
}

// Send delivers input, in order.
func (v *View) Send(input Input) error { return v.inputs.Encode(input) }

// Next waits for a frame. A slow reader skips frames, and misses no change. It
// fails once the pane, the view or the supervisor has gone.
func (v *View) Next() (frame Frame, err error) {
	err = v.frames.Decode(&frame)
	return frame, err
}

// Close ends the view. The pane goes on.
func (v *View) Close() error { return v.conn.Close() }
