package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/baton/baton/sandbox/internal/task"
)

// Collect frees the room of every checkpoint but those in keep, which a crash at any moment leaves whole.
// It also keeps the results of the last Take and the last Revert, what drafts need, and whatever other calls read or make while it runs.
func (s *Store) Collect(ctx context.Context, keep []ID) error {
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	_, done, err := s.use()
	if err != nil {
		return err
	}
	defer done()
	defer task.Begin(s.onTask, "Deleting old checkpoints", 0).End()
	if err := s.expireUnneeded(ctx, keep); err != nil {
		return fmt.Errorf("no checkpoint was deleted: %w", err)
	}
	// On a full disk, some bases stay until the packs that are emptied next have made room.
	failed := s.objects.rebase(ctx)
	s.objects.sweep()
	// It empties one pack at a time, so that it needs little room and a Take hardly waits.
	retired := s.objects.retire()
	packing := task.Begin(s.onTask, "Repacking checkpoints", len(retired))
	defer packing.End()
	for _, id := range retired {
		packing.Step()
		if err := s.objects.evacuate(ctx, id); err != nil {
			return err
		}
	}
	return cmp.Or(s.objects.writeIndex(), failed)
}

// madeLocked saves a new root from a Collect that is under way.
func (s *Store) madeLocked(root sum) {
	if s.made != nil {
		s.made[root] = true
	}
}

// expireUnneeded marks as expired all that is not needed, so that no new tree relies on it.
func (s *Store) expireUnneeded(ctx context.Context, keep []ID) error {
	s.mu.Lock()
	s.made = map[sum]bool{s.reverted: true}
	if s.latest != nil {
		s.made[s.latest.sum] = true
	}
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.made = nil
	}()

	recorded, err := s.keptByReplicas()
	if err != nil {
		return err
	}
	m := reachable{Store: s, folders: map[sum]bool{}, files: map[sum]bool{}}
	for _, id := range keep {
		if root, ok := id.sum(); ok && s.objects.lists(root) {
			if err := m.mark(ctx, root); err != nil {
				return err
			}
		}
	}

	for _, root := range recorded {
		if err := m.markIfSound(ctx, root); err != nil {
			return err
		}
	}

	// The roots that are in use share most of their folders with those in keep, so the locks are held only briefly.
	resume, err := s.stopBuilding(ctx)
	if err != nil {
		return err
	}
	defer resume()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, root := range slices.AppendSeq(slices.Collect(maps.Keys(s.made)), maps.Keys(s.pins)) {
		if err := m.markIfSound(ctx, root); err != nil {
			return err
		}
	}
	s.objects.mu.Lock()
	defer s.objects.mu.Unlock()
	for object, at := range s.objects.index {
		at.expired = !m.folders[object] && !m.files[object]
		s.objects.index[object] = at
		if at.expired {
			s.objects.losses.Add(1)
		}
	}
	return nil
}

// reachable collects the objects that the kept checkpoints need. Folders are apart from files, since a file may have the same bytes as a
// listing, and must not pass for a folder that has been visited.
type reachable struct {
	*Store
	folders, files map[sum]bool
}

// markIfSound is mark, but passes over damage. It is for the roots that the caller did not ask to keep, whose damage must not make
// every Collect fail.
func (m reachable) markIfSound(ctx context.Context, root sum) error {
	if err := m.mark(ctx, root); !errors.Is(err, errDamaged) {
		return err
	}
	return nil
}

// mark adds a folder and all under it.
func (m reachable) mark(ctx context.Context, dir sum) error {
	if m.folders[dir] {
		return nil
	}
	m.folders[dir] = true
	nodes, err := m.notedChildren(ctx, node{kind: folder, sum: dir})
	for _, n := range nodes {
		if names, listed := n.note.names(); listed {
			m.files[names] = true
		}
		switch n.kind {
		case file, largeFile: // A replica may have stowed a large one.
			m.files[n.sum] = true
		case folder:
			// It goes on after damage, but must not let that hide another failure.
			if failed := m.mark(ctx, n.sum); failed != nil && (err == nil || errors.Is(err, errDamaged)) {
				err = failed
			}
		}
	}
	return err
}
