package control

import (
	"context"
	"encoding/json"
	"time"

	"github.com/baton/baton/agents/internal/wire"
)

// Size is a terminal's size in cells.
type Size struct {
	Cols, Rows int
}

// Launch is a program for a pane.
type Launch struct {
	// Args are the program and its arguments. Env is its whole environment, which is never stored or logged.
	Args, Env []string
	// Size defaults to 120x40. A viewer changes it.
	Size Size
	// History is how many lines of scrollback to keep.
	History int
	// Colors answer a program that asks for its terminal's colours before any viewer has sent its own.
	Colors Colors
	// Shell means that Args begin with the user's shell. A container runs its own instead.
	Shell bool
}

type launchOnWire struct {
	Args, Env wire.Words
	Size      Size
	History   int
	Colors    Colors
	Shell     bool
}

// MarshalJSON keeps arguments and environment byte for byte.
func (l Launch) MarshalJSON() ([]byte, error) {
	return json.Marshal(launchOnWire{l.Args, l.Env, l.Size, l.History, l.Colors, l.Shell})
}

// UnmarshalJSON reverses MarshalJSON.
func (l *Launch) UnmarshalJSON(data []byte) error {
	var sent launchOnWire
	err := json.Unmarshal(data, &sent)
	*l = Launch{sent.Args, sent.Env, sent.Size, sent.History, sent.Colors, sent.Shell}
	return err
}

// OpenPaneOptions describes a pane to open.
type OpenPaneOptions struct {
	Launch Launch
	// Agent runs the program as one turn of that agent, when the turn comes.
	// Empty runs it now as the operator, outside the lock.
	Agent string
	// In names an agent, and runs the program as the operator in that agent's draft. It cannot be combined with Agent.
	In string
	// Timeout ends the program after it has run this long. Zero is no limit.
	Timeout time.Duration
	// MayRead lets a read-only Agent run the program too: at once, and with no turn.
	MayRead bool
	// Task is a prompt for the Agent's profile, which then runs headless in place of Launch.Args.
	Task string
}

// OpenPane opens a pane, or reuses one of that name whose program has ended. If
// the program cannot start, the pane stays and shows why.
func (c *Client) OpenPane(ctx context.Context, sandbox, pane string, opts OpenPaneOptions) (Pane, error) {
	return ask[Pane](ctx, c.rpc, request{op: wire.OpPaneOpen.OrInDraft(opts.In, wire.OpDraftPane), sandbox: sandbox, name: pane}, opts)
}

// RestartPaneOptions adjusts [Client.RestartPane].
type RestartPaneOptions struct {
	// Env is the program's new environment, since the old one was never stored.
	Env []string
}

// RestartPane ends a pane's processes and runs its program again, below its output.
func (c *Client) RestartPane(ctx context.Context, sandbox, pane string, opts RestartPaneOptions) (Pane, error) {
	return ask[Pane](ctx, c.rpc, request{op: wire.OpPaneRestart, sandbox: sandbox, name: pane}, wire.Words(opts.Env))
}

// ClosePane ends a pane's whole process tree and removes the pane.
func (c *Client) ClosePane(ctx context.Context, sandbox, pane string) error {
	return tell(ctx, c.rpc, request{op: wire.OpPaneClose, sandbox: sandbox, name: pane}, wire.None{})
}

// LabelPane sets what a pane's tab says. Commands still know it by its name, which
// an empty label brings back.
func (c *Client) LabelPane(ctx context.Context, sandbox, pane, label string) error {
	return tell(ctx, c.rpc, request{op: wire.OpPaneLabel, sandbox: sandbox, name: pane}, label)
}

// RecordPane writes a pane's screen, and all that follows, to a new asciicast file
// at an absolute path. That goes on until StopRecording, or the end of the pane or
// the supervisor.
func (c *Client) RecordPane(ctx context.Context, sandbox, pane, path string) error {
	return tell(ctx, c.rpc, request{op: wire.OpPaneRecord, sandbox: sandbox, name: pane}, wire.Words{path})
}

// StopRecording completes a pane's recording, and returns its path.
func (c *Client) StopRecording(ctx context.Context, sandbox, pane string) (string, error) {
	return ask[string](ctx, c.rpc, request{op: wire.OpPaneUnrecord, sandbox: sandbox, name: pane}, wire.None{})
}

// MaxSend is the most input that a pane takes at once.
const MaxSend = 16 << 20

// SendOptions is input for a pane.
type SendOptions struct {
	Text []byte
	// Paste sends Text as a paste, in brackets if the program asked for them.
	Paste bool
	// Enter presses Enter afterwards.
	Enter bool
	// Force sends Text even while somebody has typed half a line there. Otherwise it
	// waits a few seconds for that line to end, and is then refused.
	Force bool
}

// SendPane types into a pane. It returns nil only if all of the input has reached
// the program's terminal.
func (c *Client) SendPane(ctx context.Context, sandbox, pane string, opts SendOptions) error {
	return tell(ctx, c.rpc, request{op: wire.OpPaneSend, sandbox: sandbox, name: pane}, opts)
}

// ReadPaneOptions adjusts [Client.ReadPane].
type ReadPaneOptions struct {
	// History puts the scrollback above the screen.
	History bool
	// Masked replaces the values of the program's environment variables with their names.
	Masked bool
	// Unwrap joins the rows of a line that was too long for the pane.
	Unwrap bool
}

// ReadPane returns a pane's screen as plain text.
func (c *Client) ReadPane(ctx context.Context, sandbox, pane string, opts ReadPaneOptions) (string, error) {
	return ask[string](ctx, c.rpc, request{op: wire.OpPaneRead, sandbox: sandbox, name: pane}, opts)
}

// WaitPaneOptions says what [Client.WaitPane] waits for.
type WaitPaneOptions struct {
	// Text is waited for on the screen. If the program exits without showing it,
	// the wait fails. Empty waits for the exit.
	Text string
	// Timeout fails the wait with ErrTimeout. Zero is no limit.
	Timeout time.Duration
}

// WaitPane waits for text or for the program's exit, and describes the pane.
func (c *Client) WaitPane(ctx context.Context, sandbox, pane string, opts WaitPaneOptions) (Pane, error) {
	return ask[Pane](ctx, c.rpc, request{op: wire.OpPaneWait, sandbox: sandbox, name: pane, deadline: deadlineIn(opts.Timeout)}, opts)
}
