package checkpoint

import (
	"context"
	"slices"

	"github.com/baton/baton/sandbox/internal/linediff"
)

// A Reversal is a tree with some changes taken back.
type Reversal struct {
	// ID is that tree. A path in conflict is as it was before the changes.
	ID ID
	// Conflicts are the paths whose later edits cannot be kept.
	Conflicts []string
	// Unrecorded are the ignored folders that the changes removed or moved, which
	// nothing can bring back.
	Unrecorded []string
}

// Revert takes the changes from before to after out of current, and keeps later changes. It merges
// three ways, by line within a text file. It only stores the result: [Store.Restore] writes it to a workspace.
func (s *Store) Revert(ctx context.Context, before, after, current ID) (Reversal, error) {
	roots, done, err := s.use(before, after, current)
	if err != nil {
		return Reversal{}, err
	}
	defer done()
	found, err := s.survey(ctx, roots[0], roots[1], roots[2])
	if err != nil {
		return Reversal{}, err
	}
	id, conflicts, err := s.revert(ctx, roots[1], roots[2], func() (node, error) { return roots[0], nil })
	if err != nil {
		return Reversal{}, err
	}
	return Reversal{ID: id, Conflicts: conflicts, Unrecorded: found.removedFolders}, nil
}

// revert is the merge behind Revert and PlanUndo. makeBefore may add objects, since Collect is shut out while it runs.
func (s *Store) revert(ctx context.Context, after, current node, makeBefore func() (node, error)) (_ ID, conflicts []string, _ error) {
	if err := s.writing.Acquire(ctx, 1); err != nil {
		return "", nil, err
	}
	defer s.writing.Release(1)
	before, err := makeBefore()
	if err != nil {
		return "", nil, err
	}
	r := reversal{Store: s}
	root, err := r.merge(ctx, ".", before, after, current)
	if err != nil {
		return "", nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reverted = root.sum
	s.madeLocked(root.sum)
	slices.Sort(r.conflicts)
	return root.sum.id(), r.conflicts, nil
}

// A reversal is one three-way merge of trees. It takes the changes from before to after out of current.
type reversal struct {
	*Store
	conflicts []string
	// settle, if set, says what stands at a path in conflict.
	settle func(at string, before, after, current node) (node, error)
}

func (r *reversal) merge(ctx context.Context, at string, before, after, current node) (node, error) {
	switch {
	case before == after, current == before, before.masks(after), !before.recorded() && !after.recorded():
		return current, nil // Nothing is known to have changed, or it is already back.
	case current == after:
		return before, nil
	case after.masks(before), !before.recorded() && current.kind == absent:
		return current, nil
	case current.unseen():
		// It is no longer recorded, so it may have changed again: that is a conflict.
	case !before.leaf() && !after.leaf() && !current.leaf():
		return r.mergeFolders(ctx, at, before, after, current)
	case before.regular() && after.regular() && current.regular():
		if merged, ok, err := r.mergeFiles(ctx, before, after, current); ok || err != nil {
			return merged, err
		}
	}
	if r.settle != nil {
		return r.settle(at, before, after, current)
	}
	r.conflicts = append(r.conflicts, at)
	return before, nil
}

// takeBack merges one value three ways. It is not ok if all three differ.
func takeBack[T comparable](before, after, current T) (merged T, ok bool) {
	if current == after {
		return before, true
	}
	return current, before == after || current == before
}

func (r *reversal) mergeFolders(ctx context.Context, at string, before, after, current node) (node, error) {
	rows, err := align(ctx, r.notedChildren, before, after, current)
	if err != nil {
		return node{}, err
	}
	var data []byte
	empty := true
	for name, row := range rows {
		n, err := r.merge(ctx, join(at, name), row[0].bare(), row[1].bare(), row[2].bare())
		if err != nil {
			return node{}, err
		}
		empty = empty && n.kind == absent
		n = withNote(n, row[0], row[1], row[2])
		if n.kind != absent {
			data = appendNode(data, n)
		}
	}
	merged := current
	switch {
	case empty && (before.kind != folder || current.kind != folder):
		return node{}, nil // These changes made it, or a later one deleted it.
	case current.kind != folder:
		merged = before
	case before.kind == folder && after.kind == folder:
		// A later mode stays, and is not worth refusing the whole for.
		merged.perm, _ = takeBack(before.perm, after.perm, current.perm)
	}
	merged.sum, err = r.objects.putVersion(data, current.sum)
	return merged, err
}

// withNote gives a merged node the note from before the changes if they changed it, and otherwise the current one.
func withNote(merged, before, after, current node) node {
	source := current
	if before.note != after.note {
		source = before
	}
	switch {
	case merged.kind == absent && source.onlyNoted():
		return source
	case merged.kind == source.kind && !source.onlyNoted():
		merged.note = source.note
	}
	return merged
}

func (r *reversal) mergeFiles(ctx context.Context, before, after, current node) (merged node, ok bool, err error) {
	perm, ok := takeBack(before.perm, after.perm, current.perm)
	if !ok {
		return node{}, false, nil
	}
	merged = current
	if content, ok := takeBack(before.sum, after.sum, current.sum); ok {
		if content != current.sum {
			merged = before
		}
		merged.perm = perm
		return merged, true, nil
	}
	if before.kind != file || after.kind != file || current.kind != file {
		return node{}, false, nil
	}
	texts, ok, err := r.texts(ctx, after, before, current)
	if !ok {
		return node{}, false, err
	}
	data, ok := linediff.Merge(texts[0], texts[1], texts[2])
	if !ok {
		return node{}, false, nil
	}
	merged.perm, merged.size = perm, int64(len(data))
	merged.sum, err = r.objects.putVersion(data, current.sum)
	return merged, true, err
}
