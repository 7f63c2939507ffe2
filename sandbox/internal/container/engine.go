// Package container is what the docker, kube and e2b providers share: all that can be done
// with a container, or a rented machine, once something can start it and run sh in it.
//
// No program of baton's goes into the container. Commands run under a few lines of sh,
// and file calls are requests to a long-lived sh.
package container

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/baton/baton/sandbox"
)

// ControlDir is a small volume beside the workspace and /tmp, which lasts as long as they do.
const ControlDir = "/.baton"

// The labels of all that an engine makes: whose registry it is in, and under which id.
const (
	OwnerLabel   = "baton.owner"
	SandboxLabel = "baton.sandbox"
)

// An Engine makes two containers for each sandbox, which share their volumes. In the
// second, only /tmp is writable. One that has no second says so in [Options.NoReader].
// Its errors give the cause and the fix.
type Engine interface {
	Probe(ctx context.Context) error
	// Start makes whatever is missing of a sandbox, and returns once Exec can work.
	Start(ctx context.Context, plan Plan) error
	Exec(ctx context.Context, ref Ref, exec Exec) (Stream, error)
	State(ctx context.Context, ref Ref) (State, error)
	// Remove deletes all that was made for a sandbox, if anything was.
	Remove(ctx context.Context, ref Ref) error
	// List returns the ids of the sandboxes of which something is there.
	List(ctx context.Context, owner string) ([]string, error)
}

// A Fencer is an [Engine] whose Start may leave a sandbox the network that its plan denies.
type Fencer interface {
	// Fence makes sure that it is gone, or fails. run runs a script in the sandbox, and returns its output.
	Fence(ctx context.Context, ref Ref, run func(ctx context.Context, script string) (string, error)) error
}

// A Timekeeper is an [Engine] that itself ends a sandbox which baton has lost, and so has no use for Plan.Init.
type Timekeeper interface {
	// EndAfter sets how long the sandbox lasts, from now, unless it is called again.
	EndAfter(ctx context.Context, ref Ref, lifetime time.Duration) error
}

// Unready is how long a new sandbox waits for its files, before it is given a lifetime.
const Unready = time.Hour

// Ref names a sandbox to its engine. Both parts are fit for names and labels.
type Ref struct{ Owner, ID string }

// Name returns what its container or pod is called, or begins with.
func (r Ref) Name() string { return "baton-" + r.ID + "-" + r.Owner[:4] }

// Labels returns the labels of its parts.
func (r Ref) Labels() map[string]string {
	return map[string]string{OwnerLabel: r.Owner, SandboxLabel: r.ID}
}

// A Plan is a sandbox to start.
type Plan struct {
	Ref
	Network   sandbox.Network
	Resources sandbox.Resources
	// Init and Env are for the first process of each container.
	Init, Env []string
	// HostRoot and HostTemp are set for a sandbox in place.
	HostRoot, HostTemp string
}

// Exec is a process to start in a sandbox.
type Exec struct {
	Args          []string
	ReadOnly, TTY bool
	// Command marks a caller's command, which baton kills if its stream fails. Any other process is a shell of baton's own, and ends
	// when Close ends its input.
	Command bool
}

// A Stream is the connection to one Exec. Closing it does not end the process.
type Stream interface {
	// Write and CloseWrite are its stdin.
	io.Writer
	CloseWrite() error
	// Copy delivers its output until that ends.
	Copy(stdout, stderr io.Writer) error
	Resize(ctx context.Context, size sandbox.Size) error
	Close()
}

// State is how a sandbox's first container is.
type State struct {
	Running bool
	// Paused means that it runs, but somebody has frozen its processes. Start thaws them.
	Paused bool
	// HasFiles means that Start would find its volumes.
	HasFiles bool
	// OutOfMemory means that its limit has just ended it.
	OutOfMemory bool
	// Cause is a sentence about why it is paused, or not running.
	Cause string
	// Class, if set, is what the errors about that match, besides [sandbox.ErrUnavailable].
	Class error
}

// Failure returns a [sandbox.ErrUnavailable] that also matches class, which may be nil, and does not repeat its words.
func Failure(class error, format string, args ...any) error {
	return &sandbox.UnavailableError{Cause: classed{fmt.Errorf(format, args...), class}}
}

type classed struct{ cause, class error }

func (c classed) Error() string        { return c.cause.Error() }
func (c classed) Unwrap() error        { return c.cause }
func (c classed) Is(target error) bool { return target == c.class }

// LacksShell reports whether a container's runtime, which said this as it failed to start one, found no sh.
// Docker, Podman and Kubernetes pass on only the runtime's words, with a status that other causes share.
func LacksShell(runtimeSaid string) bool { return strings.Contains(runtimeSaid, "executable file") }

// NoShell returns the error for an image that has no sh.
func NoShell(image string) error {
	return fmt.Errorf("%w: the image %s has no sh: choose one that has", sandbox.ErrUnsupported, image)
}
