package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/baton/baton/sandbox/internal/copydir"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/layout"
	"github.com/baton/baton/sandbox/internal/tree"
)

// manyCopied is the number of copied names past which only tiny folders are copied, since each catch-up looks at all of them.
const manyCopied = 4000

// A folder within its limit is copied, since an overlay cannot be deleted or renamed.
var (
	smallFolder = copydir.Limit{Names: 1000, Bytes: 16 << 20}
	tinyFolder  = copydir.Limit{Names: 200, Bytes: 4 << 20}
	anyFolder   = copydir.Limit{Names: math.MaxInt, Bytes: math.MaxInt64}
)

// followFolders makes the folders that checkpoints leave out follow the workspace, and keeps the agent's changes to them.
// It returns notes for the model.
func (v *draftView) followFolders(ctx context.Context, folders []string) (notes []string, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	layout.Sweep(v.dir)
	listed := tree.PathSet{}
	for _, at := range folders {
		listed[path.Clean(at)] = true
	}
	for at, folder := range v.state.Folders {
		if listed[at] {
			folder.Recorded = false
		} else if _, missing := os.Lstat(filepath.Join(v.root, at)); missing == nil && !folder.Recorded {
			if upper := filepath.Join(v.files.Upper.Root, at); folder.Overlaid && hasChanges(upper) {
				notes = append(notes, fmt.Sprintf("%q is no longer ignored, and now has the checkout's files. Your changes are in %q.", at, upper))
			}
			if folder, err = v.stopIgnoring(ctx, at); err != nil {
				return nil, fmt.Errorf("take the folder %q out of the draft: %w", at, err)
			}
		}
		v.state.set(at, folder)
	}
	for at := range listed {
		if _, known := v.state.Folders[at]; !known && !v.holdsDraft(at) {
			v.state.set(at, ignoredFolder{Own: !isVacant(v.tree, at)})
		}
	}
	// A copy that a crash cuts short must not pass for the agent's own.
	if err := v.saveLocked(ctx); err != nil {
		return nil, err
	}
	more, err := v.followLocked(ctx)
	return append(notes, more...), err
}

// stopIgnoring makes room for the files that checkpoints now record at a path. What the agent has changed stays where it is.
func (v *draftView) stopIgnoring(ctx context.Context, at string) (folder ignoredFolder, err error) {
	folder = v.state.Folders[at]
	switch {
	case !isFolder(v.tree, at):
	case folder.Overlaid:
		_ = syscall.Rmdir(filepath.Join(v.tree, at)) // If it holds something, that is the agent's.
	default:
		_, err = copydir.Follow(ctx, v.root, v.tree, at, folder.Copied, nil)
	}
	folder.Recorded, folder.Copied = true, nil
	return folder, err
}

// holdsDraft reports whether the draft's own folder is inside a folder of the workspace, which then cannot be copied into it.
func (v *draftView) holdsDraft(at string) bool {
	_, holds := hostfs.Under(filepath.Join(hostfs.RealPath(v.root), at), v.dir)
	return holds
}

// followLocked brings each ignored folder up to date, and publishes the result.
func (v *draftView) followLocked(ctx context.Context) (notes []string, err error) {
	var overlaid []string
	copied := 0
	for _, at := range v.state.ignored() {
		folder := v.state.Folders[at]
		if folder.Overlaid && !v.canOverlay {
			folder.Overlaid = false
			if hasChanges(filepath.Join(v.files.Upper.Root, at)) {
				notes = append(notes, fmt.Sprintf("%q is a fresh copy of the checkout's, since this host can no longer overlay it. "+
					"Your changes to it are in %q.", at, filepath.Join(v.files.Upper.Root, at)))
			}
		}
		switch {
		case !isFolder(v.tree, path.Dir(at)) && isFolder(v.root, at): // The agent has deleted or replaced a folder above it.
		case folder.Own && !isVacant(v.tree, at):
		case folder.Overlaid:
			err = v.followOverlay(ctx, at)
		default:
			err = v.followCopy(ctx, at, copied)
			if v.state.Folders[at].Overlaid {
				overlaid = append(overlaid, strconv.Quote(at))
			}
			copied += v.state.Folders[at].Copied.Count()
		}
		if err != nil {
			err = fmt.Errorf("bring the ignored folder %q into the draft: %w", at, err)
			break
		}
	}
	if len(overlaid) > 0 {
		notes = append(notes, overlayNote(overlaid))
	}
	return notes, errors.Join(err, v.publishLocked(ctx))
}

func overlayNote(folders []string) string {
	const most = 5

	return "These large ignored folders are mount points: " + joinAtMost(most, folders) + ". You can change all that is in them, " +
		"but cannot delete or rename them. To empty one, run `find FOLDER -mindepth 1 -delete`."
}

// followCopy brings a copied folder up to date, or turns it into an overlay if it is too large to copy. copiedSoFar counts the names
// in the copied folders before it.
func (v *draftView) followCopy(ctx context.Context, at string, copiedSoFar int) error {
	before, limit := v.state.Folders[at].Copied, smallFolder
	switch {
	case !v.canOverlay:
		limit = anyFolder
	case copiedSoFar > manyCopied:
		limit = tinyFolder
	}
	checkout := &hostfs.FS{Root: v.root, Hidden: v.files.Checkout.Hidden}
	scanned, err := copydir.Scan(ctx, checkout, at, limit)
	if errors.Is(err, copydir.ErrLarge) {
		if !hasUnmappedOwner(filepath.Join(v.root, at)) {
			return v.overlay(ctx, at, before)
		}
		scanned, err = copydir.Scan(ctx, checkout, at, anyFolder)
	}
	if err != nil {
		return err
	}
	var left *copydir.Node
	if isFolder(v.tree, path.Dir(at)) {
		left, err = copydir.Follow(ctx, v.root, v.tree, at, before, scanned)
	}
	v.state.set(at, ignoredFolder{Copied: left})
	if err == nil && scanned == nil {
		v.forgetFolder(at, before != nil)
	}
	return err
}

// overlay replaces a copied folder with an overlay. The agent's changes to the copy, deletions included, move to the upper folder.
// left describes the copy as the last catch-up left it.
func (v *draftView) overlay(ctx context.Context, at string, left *copydir.Node) error {
	present, err := copydir.Scan(ctx, v.files.Tree, at, anyFolder)
	if err != nil {
		return err
	}
	if present == nil && (left != nil || !isVacant(v.tree, at)) {
		return nil // The agent has deleted it.
	}
	changes := copydir.Changes(at, left, present)
	deleted := slices.DeleteFunc(changes, func(at string) bool { return v.files.OnHost(at) != "" })
	if left, err = copydir.Follow(ctx, v.root, v.tree, at, left, nil); err != nil {
		v.state.set(at, ignoredFolder{Copied: left})
		return err
	}
	own, upper := &hostfs.FS{Root: v.dir}, path.Join(layout.Upper, at)
	if !isVacant(v.tree, at) {
		err = errors.Join(hostfs.RemoveTree(filepath.Join(v.dir, upper)), own.Rename(ctx, path.Join(layout.Tree, at), upper))
	}
	if err != nil {
		return err
	}
	v.state.set(at, ignoredFolder{Overlaid: true})
	if err := v.followOverlay(ctx, at); err != nil || len(deleted) == 0 {
		return err
	}
	err = v.publishLocked(ctx)
	for _, at := range deleted {
		if failed := v.files.RemoveAll(ctx, at); !errors.Is(failed, fs.ErrNotExist) {
			err = errors.Join(err, failed)
		}
	}
	return err
}

// followOverlay makes sure that an overlay has its mount point and its upper folder. It drops one whose folder has gone from the
// workspace, unless the agent has changed something in it.
func (v *draftView) followOverlay(ctx context.Context, at string) error {
	upper := filepath.Join(v.files.Upper.Root, at)
	lower, err := os.Lstat(filepath.Join(v.root, at))
	perm := fs.FileMode(0o755)
	switch {
	case err == nil && lower.IsDir():
		perm = lower.Mode().Perm() | 0o700
	case !hasChanges(upper):
		if isFolder(v.tree, at) {
			_ = v.files.Tree.Remove(ctx, at) // If it holds something, that is the agent's own.
		}
		v.forgetFolder(at, true)
		return hostfs.RemoveTree(upper)
	}
	if err := os.MkdirAll(upper, perm); err != nil {
		return err
	}
	if isFolder(v.tree, path.Dir(at)) && !isFolder(v.tree, at) && isVacant(v.tree, at) {
		return v.files.Tree.MkdirAll(ctx, at)
	}
	return nil
}

// forgetFolder forgets a folder that the workspace no longer has. If the agent has something in it, it becomes the draft's own instead.
// followed says that the draft had it from the workspace.
func (v *draftView) forgetFolder(at string, followed bool) {
	if !isVacant(v.tree, at) {
		v.state.set(at, ignoredFolder{Own: true})
		return
	}
	delete(v.state.Folders, at)
	v.state.dirty = true
	if !followed {
		return
	}
	// While it was there, a catch-up could not delete the folders above it that the workspace has lost too.
	for dir := path.Dir(at); !isFolder(v.root, dir) && isFolder(v.tree, dir); dir = path.Dir(dir) {
		if syscall.Rmdir(filepath.Join(v.tree, dir)) != nil {
			return
		}
	}
}
