// Package sandbox is the contract between baton and the providers that make
// sandboxes. The comments on its interfaces are the specification, and package
// providertest checks a provider against them.
//
// Nothing here assumes that a sandbox's files are on this host. Every method is
// safe for concurrent use, and errors are matched with [errors.Is].
package sandbox

import (
	"context"
	"time"
)

// The two folders that every sandbox has.
const (
	// WorkspaceDir holds the project. Relative paths start here.
	WorkspaceDir = "/workspace"
	// TempDir is private to one sandbox and is removed with it.
	TempDir = "/tmp"
)

// A Provider makes and finds sandboxes.
type Provider interface {
	// Capabilities reports what the provider can enforce.
	Capabilities() Capabilities

	// Probe returns nil if Create could work now, and otherwise an
	// [ErrUnavailable] that gives the cause. It creates nothing, so it also fails
	// for a root folder that Create would have to make.
	Probe(ctx context.Context) error

	// Create makes a sandbox. A policy or limit in spec that the provider cannot
	// enforce is refused with [ErrUnsupported], never ignored.
	Create(ctx context.Context, spec Spec) (Sandbox, error)

	// Connect finds a live sandbox, whichever process made it. An unknown, killed
	// or expired one is [ErrNotFound]. Connecting does not count as use.
	Connect(ctx context.Context, id string) (Sandbox, error)

	// List returns the live sandboxes, oldest first.
	List(ctx context.Context) ([]Info, error)

	// Kill ends a sandbox's commands and removes its TempDir. It never deletes
	// the user's files. Killing a sandbox that is not live succeeds.
	Kill(ctx context.Context, id string) error
}

// A RootKeeper is a [Provider] whose workspace folders outlive Kill and expiry.
type RootKeeper interface {
	// Reopen makes a sandbox live again, with its id and its workspace files. One
	// that is live is returned as it is. If the folder is gone it is [ErrNotFound].
	Reopen(ctx context.Context, id string, spec Spec) (Sandbox, error)

	// RemoveRoot deletes the folder that the provider made for a sandbox which is
	// no longer live. Where it made none, it deletes nothing and succeeds.
	RemoveRoot(ctx context.Context, id string) error
}

// Discard kills a sandbox and deletes the files that its provider would keep.
func Discard(ctx context.Context, provider Provider, id string) error {
	if discarder, ok := provider.(Discarder); ok {
		return discarder.Discard(ctx, id)
	}
	err := provider.Kill(ctx, id)
	if keeper, ok := provider.(RootKeeper); ok && err == nil {
		err = keeper.RemoveRoot(ctx, id)
	}
	return err
}

// A Discarder is a [RootKeeper] whose Kill has to fetch the files that it keeps.
type Discarder interface {
	// Discard is Kill and RemoveRoot, and fetches nothing.
	Discard(ctx context.Context, id string) error
}

// A Sandbox is a set of files and a way to run commands on them. File calls and
// commands count as use and restart its idle time. Once it is killed or has
// expired, every call fails with [ErrNotFound].
type Sandbox interface {
	FS

	// ID names the sandbox to its provider.
	ID() string

	// Info describes the sandbox as it is now. It does not count as use.
	Info(ctx context.Context) (Info, error)

	// Hold keeps the sandbox from expiring until release is called or the calling
	// process ends. Calling release again does nothing.
	Hold(ctx context.Context) (release func(), err error)

	// Start runs a command, and holds the sandbox while it runs. Cancelling ctx
	// ends the command's whole process group.
	Start(ctx context.Context, cmd Command) (Process, error)
}

// Spec describes a sandbox to create. The zero value takes every default.
type Spec struct {
	// TTL is how long the sandbox may stay idle.
	TTL       time.Duration
	Network   Network
	Resources Resources
	// BindingKey makes Create return the live sandbox with the same key, on a
	// provider whose Capabilities say so.
	BindingKey string
}

// Network is a policy for a sandbox's network access. The empty policy leaves
// the choice to the provider.
type Network string

// The network policies.
const (
	NetworkFull Network = "full"
	NetworkNone Network = "none"
)

// Resources limits what a sandbox's commands may use. Zero means no limit.
type Resources struct {
	MemoryBytes int64
	CPUs        float64
}

// Capabilities is what a provider enforces.
type Capabilities struct {
	// Isolated means that commands cannot reach the host's files and processes.
	Isolated bool
	// NetworkNone means that Create always accepts the policy of that name. Without
	// it Create accepts that only where it can show that it is enforced.
	NetworkNone bool
	// Resources means that Create accepts resource limits.
	Resources bool
	// BindingKey means that Create honours Spec.BindingKey.
	BindingKey bool
	// ReadOnly means that Start accepts Command.ReadOnly.
	ReadOnly bool
}

// Info describes a live sandbox.
type Info struct {
	ID string
	// HostRoot is the host folder seen as WorkspaceDir, if there is one.
	HostRoot string
	// Origin is the working folder of the program that made it, if known.
	Origin    string
	CreatedAt time.Time
	TTL       time.Duration
	// ExpiresAt is when the sandbox expires if nothing uses it. It is zero while
	// the sandbox is held.
	ExpiresAt time.Time
}
