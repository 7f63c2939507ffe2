package workspace

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/baton/baton/sandbox/internal/copydir"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// This file has the single files that checkpoints leave out, such as those beside a tracked .gitkeep in an ignored folder.
// No overlay can show them, so they are copied.

// maxLooseBytes bounds what each draft copies of them.
const maxLooseBytes = 256 << 20

// followFiles brings the copies of those files up to date, and keeps the agent's changes. A copy whose file is no longer listed is
// deleted, unless the agent has changed it. The notes are for the model.
func (v *draftView) followFiles(ctx context.Context, files []string) (notes []string, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	originals, err := copydir.ScanFiles(ctx, &hostfs.FS{Root: v.root}, files)
	if err != nil {
		return nil, err
	}
	if v.state.Files == nil {
		v.state.Files = map[string]*copydir.Node{}
	}
	var lacking []string
	room := int64(maxLooseBytes)
	for _, at := range union(files, slices.Collect(maps.Keys(v.state.Files))) {
		before, original := v.state.Files[at], originals[at]
		if original != nil && original.Size > room {
			original, lacking = nil, append(lacking, at)
		} else if original != nil {
			room -= original.Size
		}
		if copydir.Same(before, original) || !isFolder(v.tree, path.Dir(at)) {
			continue
		}
		v.state.dirty = true
		v.state.Files[at], err = copydir.Follow(ctx, v.root, v.tree, at, before, original)
		if v.state.Files[at] == nil {
			delete(v.state.Files, at)
		}
		if err != nil {
			return nil, errors.Join(fmt.Errorf("bring the ignored file %q into the draft: %w", at, err), v.saveLocked(ctx))
		}
	}
	if !slices.Equal(lacking, v.state.Lacking) {
		v.state.Lacking, v.state.dirty = lacking, true
		if len(lacking) > 0 {
			notes = append(notes, "These ignored files are not in your draft, being too much to copy: "+namePaths(lacking)+".")
		}
	}
	return notes, v.saveLocked(ctx)
}

// changedFilesLocked returns the copied files that the agent has changed or deleted.
func (v *draftView) changedFilesLocked(ctx context.Context) ([]string, error) {
	files := slices.Sorted(maps.Keys(v.state.Files))
	present, err := copydir.ScanFiles(ctx, &hostfs.FS{Root: v.tree}, files)
	return slices.DeleteFunc(files, func(at string) bool { return len(copydir.Changes(at, v.state.Files[at], present[at])) == 0 }), err
}

// resetFilesLocked deletes the chosen files, or with no choice all, if they were changed. Following brings them back.
func (v *draftView) resetFilesLocked(ctx context.Context, chosen tree.PathSet) error {
	changed, err := v.changedFilesLocked(ctx)
	for _, at := range changed {
		if len(chosen) == 0 || chosen.Covers(at) {
			err, v.state.dirty = errors.Join(err, removeIn(v.tree, at)), true
			delete(v.state.Files, at)
		}
	}
	return err
}
