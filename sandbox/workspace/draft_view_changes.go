package workspace

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/internal/copydir"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// changed returns the ignored folders and files that the agent has changed. A folder ends in a slash.
func (v *draftView) changed(ctx context.Context) (folders []string, _ error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, at := range v.state.ignored() {
		changed := false
		switch folder := v.state.Folders[at]; {
		case isToolCache(at):
		case folder.Own:
			changed = !isVacant(v.tree, at)
		case folder.Overlaid:
			changed = hasChanges(filepath.Join(v.files.Upper.Root, at))
		default:
			changes, err := v.changesToCopy(ctx, at)
			if err != nil {
				return nil, err
			}
			changed = slices.ContainsFunc(changes, func(at string) bool { return !isToolCache(at) })
		}
		if changed {
			folders = append(folders, at+"/")
		}
	}
	files, err := v.changedFilesLocked(ctx)
	return append(folders, files...), err
}

func (v *draftView) changesToCopy(ctx context.Context, at string) ([]string, error) {
	left := v.state.Folders[at].Copied
	// A folder that has outgrown this limit has certainly changed, and may be a whole installation, so its scan stops there.
	limit := copydir.Limit{Names: 2*left.Count() + smallFolder.Names, Bytes: anyFolder.Bytes}
	present, err := copydir.Scan(ctx, &hostfs.FS{Root: v.tree}, at, limit)
	if errors.Is(err, copydir.ErrLarge) {
		return []string{at}, nil
	}
	return copydir.Changes(at, left, present), err
}

// reset drops the agent's changes to the folders at or under some paths, or with none to all.
func (v *draftView) reset(ctx context.Context, paths ...string) (err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	chosen := tree.PathSet{}
	for _, at := range paths {
		chosen[path.Clean(at)] = true
	}
	err = v.resetFilesLocked(ctx, chosen)
	for _, at := range v.state.ignored() {
		if len(paths) == 0 || chosen.Covers(at) {
			err = errors.Join(err, v.resetFolder(ctx, at))
		}
	}
	_, failed := v.followLocked(ctx)
	return errors.Join(err, failed)
}

// resetFolder deletes what was changed, so that following brings the workspace's files back.
func (v *draftView) resetFolder(ctx context.Context, top string) error {
	folder := v.state.Folders[top]
	switch {
	case folder.Overlaid:
		return removeIn(v.files.Upper.Root, top)
	case folder.Own:
		return removeIn(v.tree, top)
	}
	changes, err := v.changesToCopy(ctx, top)
	for _, at := range changes {
		err, v.state.dirty = errors.Join(err, removeIn(v.tree, at)), true
		if rel, inside := strings.CutPrefix(at, top+"/"); inside {
			folder.Copied.Forget(rel)
		} else {
			v.state.set(top, ignoredFolder{})
		}
	}
	return err
}
