package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/registry"
	"github.com/baton/baton/sandbox/internal/tree"
)

// start readies the workspace:
//
//	ready  found        does
//	yes    the root     writes the ephemeral entries
//	yes    a snapshot   restores it, and writes the ephemeral entries
//	no     a snapshot   restores it, and writes every entry
//	any    nothing      writes every entry
func (s *session) start(ctx context.Context) (err error) {
	info, err := s.sandbox.Info(ctx)
	if err != nil {
		return err
	}
	if err := s.enterRoot(info.HostRoot); err != nil {
		return err
	}
	restored := false
	if !s.found {
		if restored, err = s.restore(ctx); err != nil {
			return err
		}
	}
	preserved := s.state.Ready && (s.found || restored)

	for _, entry := range s.opts.Entries {
		if entry.ephemeral || !preserved {
			skipped, err := entry.write(ctx, s.sandbox)
			if preserved && s.owned() && isInTheWay(err) {
				skipped, err = append(skipped, tree.Skip{Path: entry.path, Reason: inTheWay}), nil
			}
			s.reportSkips(PhaseStart, skipped)
			if err != nil {
				return fmt.Errorf("write the entry %q: %w", entry.path, err)
			}
		}
	}
	if !preserved {
		s.state.Projected, s.state.Archived = nil, nil
	} else if restored {
		s.state.Projected = s.state.Archived
	}
	projected, skipped, err := s.opts.Projection.apply(ctx, s.sandbox, s.state.Projected)
	s.reportSkips(PhaseStart, skipped)
	if err != nil {
		return fmt.Errorf("project from %s: %w", s.opts.Projection.Root, err)
	}
	// Once the state says ready, the next call trusts this root over the snapshot, also after a power cut.
	if _, inMemory := s.opts.States.(*MemoryStates); restored && !inMemory && info.HostRoot != "" {
		if err := hostfs.SyncAll(info.HostRoot); err != nil {
			return fmt.Errorf("sync the restored files: %w", err)
		}
	}
	s.state.Ready, s.state.SandboxID, s.state.Projected = true, s.sandbox.ID(), projected
	if !s.owned() {
		s.lent.save(s.state.SandboxID, projected)
	}
	return nil
}

// enterRoot refuses a second key on a provider's RootDir, where each snapshot would take in the other's files.
func (s *session) enterRoot(hostRoot string) error {
	if !s.saved() || s.opts.Snapshots == nil || !registry.IsUsersRoot(hostRoot) {
		return nil
	}
	if leave, _ := s.roots.Enter(hostRoot, string(s.snapshotKey())); leave == nil {
		return fmt.Errorf("%w: the RootDir %s has another key's files: set RootsDir instead, which gives each key a folder of its own",
			sandbox.ErrUnsupported, hostRoot)
	}
	return nil
}

func (s *session) restore(ctx context.Context) (restored bool, err error) {
	if s.opts.Snapshots == nil || s.state.Snapshot == "" {
		return false, nil
	}
	archive, err := s.opts.Snapshots.Open(ctx, s.state.Snapshot)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err == nil {
		defer archive.Close()
		err = tree.Extract(ctx, archive, s.sandbox)
	}
	if err != nil {
		name := string(s.state.Snapshot)
		if file, ok := archive.(interface{ Name() string }); ok {
			name = file.Name()
		}
		if errors.Is(err, tree.ErrBadArchive) {
			err = fmt.Errorf("%w; replace it with a good copy, or move it aside to start afresh", err)
		}
		return false, fmt.Errorf("restore the snapshot %s, which is left as it is: %w", name, err)
	}
	return true, nil
}

// ErrSkipped marks an [Event] about a path that was left out, such as a socket.
var ErrSkipped = errors.New("left out")

// inTheWay is a reason to skip a path and not an error. Only a call could clear the way, so a failed start would never recover.
const inTheWay tree.Reason = "the sandbox has something of its own in the way"

// isInTheWay reports whether a write met the wrong kind of file, or a link that leads out.
func isInTheWay(err error) bool {
	return errors.Is(err, sandbox.ErrNotDir) || errors.Is(err, sandbox.ErrNotFile) ||
		errors.Is(err, sandbox.ErrOutside) || errors.Is(err, fs.ErrExist)
}

func (s *session) reportSkips(phase Phase, skipped []tree.Skip) {
	for _, skip := range skipped {
		if skip.Reason != tree.Excluded {
			s.notify(phase, fmt.Errorf("%w %q: %s", ErrSkipped, skip.Path, skip.Reason))
		}
	}
}
