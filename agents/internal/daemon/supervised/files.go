package supervised

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
)

// Files is the operator's way to a sandbox's files, which no mode or lock binds.
type Files struct{ s *Sandbox }

// Read runs a file call that changes nothing.
func (f *Files) Read(call func(sandbox.Sandbox) error) error { return f.use("", call) }

// use takes the mutex, and runs a file call without it. If that succeeds, change goes in the journal.
func (f *Files) use(change string, call func(sandbox.Sandbox) error) error {
	s := f.s
	defer s.lock()()
	if err := s.checkRunning(); err != nil {
		return err
	}
	handle := s.live.handle
	err := s.unlocked(func() error { return call(handle) })
	s.journal.Touch() // The time to expiry has changed.
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return wire.NotFound.Withf("%v: see what is there with `baton file ls %s`", err, s.Name)
	case err == nil && change != "":
		s.journal.Logf(control.EventFileChanged, "", "%s", change)
	}
	return s.explain(err)
}

// Put replaces a file.
func (f *Files) Put(ctx context.Context, path string, content io.Reader) error {
	return f.use("wrote "+phrase.Command(path), func(sb sandbox.Sandbox) error {
		release, err := sb.Hold(ctx) // The content may be slow to come.
		if err != nil {
			return err
		}
		defer release()
		var opts sandbox.WriteOptions
		if _, err := sb.Lstat(ctx, path); errors.Is(err, fs.ErrNotExist) {
			opts.Perm = 0o666 &^ fs.FileMode(OriginOf(ctx).Umask)
		}
		return sb.WriteFile(ctx, path, content, opts)
	})
}

// Remove deletes a path.
func (f *Files) Remove(ctx context.Context, path string, opts control.RemoveFileOptions) error {
	return f.use("removed "+phrase.Command(path), func(sb sandbox.Sandbox) error {
		if opts.Recursive {
			return sb.RemoveAll(ctx, path)
		}
		err := sb.Remove(ctx, path)
		if errors.Is(err, syscall.ENOTEMPTY) {
			return fmt.Errorf("%w: add --recursive to remove all that is in it", err)
		}
		return err
	})
}

// Move renames a path.
func (f *Files) Move(ctx context.Context, from, to string) error {
	change := "moved " + phrase.Command(from) + " to " + phrase.Command(to)
	return f.use(change, func(sb sandbox.Sandbox) error { return sb.Rename(ctx, from, to) })
}
