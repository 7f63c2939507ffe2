package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/tree"
)

// stop takes the snapshot, and reports whether the sandbox's own files can now go.
func (s *session) stop(ctx context.Context) (safe bool, err error) {
	if !s.saved() || s.opts.Snapshots == nil {
		return !s.saved(), nil
	}
	found, err := tree.Walk(ctx, s.sandbox, ".", s.ephemeral)
	if err == nil {
		err = s.snapshot(ctx, found)
	}
	if err != nil {
		return false, fmt.Errorf("no snapshot was taken, so the workspace is kept for the next call: %w", err)
	}
	s.reportSkips(PhaseStop, found.Skipped)
	// A crash after the root has gone must find a state that describes this snapshot.
	if archived := s.archivedProjection(); s.state.Snapshot != s.snapshotKey() || !maps.Equal(s.state.Archived, archived) {
		s.state.Snapshot, s.state.Archived = s.snapshotKey(), archived
		if err := s.persist(ctx); err != nil {
			return false, fmt.Errorf("the snapshot was not recorded, so the workspace is kept for the next call: %w", err)
		}
	}
	return true, nil
}

// ephemeral reports whether snapshots leave a path out.
func (s *session) ephemeral(at string) bool {
	return slices.ContainsFunc(s.opts.Entries, func(entry Entry) bool { return entry.ephemeral && tree.Within(at, entry.path) })
}

// archivedProjection is as much of the projection as a restore brings back.
func (s *session) archivedProjection() map[string]string {
	archived := maps.Clone(s.state.Projected)
	maps.DeleteFunc(archived, func(name, _ string) bool {
		at, _ := strconv.Unquote(name)
		return s.ephemeral(at)
	})
	return archived
}

func (s *session) snapshot(ctx context.Context, found tree.Tree) (err error) {
	archive, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := found.Archive(ctx, s.sandbox, writer)
		writer.CloseWithError(err)
		written <- err
	}()
	// Deferred, so that a store that panics does not strand the writer.
	defer func() {
		archive.Close()
		err = cmp.Or(err, <-written)
	}()
	return s.opts.Snapshots.Save(ctx, s.snapshotKey(), archive)
}

// shutDown kills the sandbox, and if it is disposable removes its files too. If the provider cannot
// keep the files of a killed sandbox, one that has the only copy is left to expire.
func (s *session) shutDown(ctx context.Context, disposable bool) error {
	_, keeps := s.opts.Provider.(sandbox.RootKeeper)
	if !disposable && !keeps && (s.opts.Snapshots != nil || s.found) {
		return nil
	}
	info, _ := s.sandbox.Info(ctx) // It fails only for a sandbox that somebody else has ended.
	if keeps && !disposable {
		return s.opts.Provider.Kill(ctx, s.sandbox.ID())
	}
	if err := sandbox.Discard(ctx, s.opts.Provider, s.sandbox.ID()); err != nil {
		return err
	}
	// A folder of the user's stays. The next call must find it, and not restore over it.
	if _, err := os.Stat(info.HostRoot); !keeps || errors.Is(err, fs.ErrNotExist) {
		s.state.SandboxID = ""
	}
	return nil
}
