package control

import (
	"context"
	"iter"
	"time"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
)

// NewOptions describes a sandbox to make. Root and TTL are required.
type NewOptions struct {
	// Root is the absolute path of the folder to work in.
	Root string
	TTL  time.Duration
	// Provider is "local", which is also the default.
	Provider                string
	Network                 sandbox.Network
	UnsafeAllowHostCommands bool
}

// New makes a sandbox in place on a folder. One that overlaps the folder of
// another sandbox is refused, since the two would have separate locks.
func (c *Client) New(ctx context.Context, name string, opts NewOptions) (Sandbox, error) {
	return ask[Sandbox](ctx, c, request{op: wire.OpNew, sandbox: name}, opts)
}

// UnsafeAllowHostCommands lets a sandbox run commands on the host, where they can
// reach whatever the user can.
func (c *Client) UnsafeAllowHostCommands(ctx context.Context, name string) error {
	return tell(ctx, c, request{op: wire.OpAllow, sandbox: name}, wire.None{})
}

// List returns every sandbox, oldest first.
func (c *Client) List(ctx context.Context) ([]Sandbox, error) {
	return ask[[]Sandbox](ctx, c, request{op: wire.OpList}, wire.None{})
}

// Show returns one sandbox.
func (c *Client) Show(ctx context.Context, name string) (Sandbox, error) {
	return ask[Sandbox](ctx, c, request{op: wire.OpShow, sandbox: name}, wire.None{})
}

// StopOptions adjusts [Client.Stop].
type StopOptions struct{}

// Stop ends a sandbox's processes and turns. Files, history and agents stay.
func (c *Client) Stop(ctx context.Context, name string, opts StopOptions) error {
	return tell(ctx, c, request{op: wire.OpStop, sandbox: name}, opts)
}

// Start resumes a stopped or expired sandbox.
func (c *Client) Start(ctx context.Context, name string) error {
	return tell(ctx, c, request{op: wire.OpStart, sandbox: name}, wire.None{})
}

// RemoveOptions adjusts [Client.Remove].
type RemoveOptions struct {
	// Force ends running panes and commands instead of refusing.
	Force bool
}

// Remove forgets a sandbox and its history. It never deletes the user's folder.
func (c *Client) Remove(ctx context.Context, name string, opts RemoveOptions) error {
	return tell(ctx, c, request{op: wire.OpRemove, sandbox: name}, opts)
}

// An Update is a change to the set of sandboxes.
type Update struct {
	// Names lists every sandbox, oldest first.
	Names []string
	// Changed holds those that differ from the last update. The first has all.
	Changed []Sandbox
}

// Watch yields an update at once and another after each change. A slow reader
// gets fewer and larger updates.
func (c *Client) Watch(ctx context.Context) iter.Seq2[Update, error] {
	return stream[Update](ctx, c, request{op: wire.OpWatch}, wire.None{})
}

// EventsOptions selects events.
type EventsOptions struct {
	// Last starts that many events from the end. Zero starts at the first.
	Last int
	// Follow goes on with new events as they happen.
	Follow bool
}

// Events yields a sandbox's events in batches, oldest first.
func (c *Client) Events(ctx context.Context, name string, opts EventsOptions) iter.Seq2[[]Event, error] {
	return stream[[]Event](ctx, c, request{op: wire.OpEvents, sandbox: name}, opts)
}
