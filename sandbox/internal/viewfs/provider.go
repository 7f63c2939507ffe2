package viewfs

import (
	"context"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// A Stage is a draft as a command is going to find it.
type Stage struct {
	*FS
	// Root is the host path that shows it: the checkout's once it is mounted there, and otherwise the tree's.
	Root string
	// Lent are the host paths outside it that a command must be able to read.
	Lent []string
}

// A Host is a sandbox whose commands can run in a draft.
type Host interface {
	// HostFiles returns the sandbox's own files.
	HostFiles() *hostfs.FS
	// DraftCommand is [sandbox.HostCommander.HostCommand] for a draft.
	DraftCommand(ctx context.Context, cmd sandbox.Command, stage Stage) (sandbox.HostCommand, error)
	// RunIn starts the result. With the folder of a draft, it mounts that draft first.
	RunIn(ctx context.Context, draft string, host sandbox.HostCommand, cmd sandbox.Command) (sandbox.Process, error)
}
