package lifecycle

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/tree"
)

// stop takes the snapshot, and reports whether the sandbox's own files can now go.
func (s *session) stop(ctx context.Context) (safe bool, err error) {
	if !s.saved() || s.opts.Snapshots == nil {
		return !s.saved(), nil
	}
	found, err := tree.Walk(ctx, s.sandbox, ".", func(at string) bool {
		return slices.ContainsFunc(s.opts.Entries, func(entry Entry) bool { return entry.ephemeral && entry.path == at })
	})
	if err == nil {
		err = s.snapshot(ctx, found)
	}
	if err != nil {
		return false, fmt.Errorf("take the snapshot, so the workspace is kept for the next call: %w", err)
	}
	s.reportSkips(PhaseStop, found.Skipped)
	// A crash after the root has gone must find a state that describes this snapshot.
	if s.state.Snapshot != s.snapshotKey() || !maps.Equal(s.state.Archived, s.state.Projected) {
		s.state.Snapshot, s.state.Archived = s.snapshotKey(), s.state.Projected
		if err := s.persist(ctx); err != nil {
			return false, fmt.Errorf("record the snapshot, so the workspace is kept for the next call: %w", err)
		}
	}
	s.state.SandboxID = ""
	return true, nil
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

// shutDown kills the sandbox, and with disposable removes its files too. Where
// files die with their sandbox, one that has the only copy is left to its TTL.
func (s *session) shutDown(ctx context.Context, disposable bool) error {
	keeper, keeps := s.opts.Provider.(sandbox.RootKeeper)
	if !disposable && !keeps && (s.opts.Snapshots != nil || s.found) {
		return nil
	}
	if err := s.opts.Provider.Kill(ctx, s.sandbox.ID()); err != nil || !disposable || !keeps {
		return err
	}
	return keeper.RemoveRoot(ctx, s.sandbox.ID())
}
