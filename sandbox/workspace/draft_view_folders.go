package workspace

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/copydir"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/layout"
	"github.com/baton/baton/sandbox/internal/tree"
)

const (
	viewStateFile    = "view-state"
	viewStateVersion = 1
	// manyCopied is the number of copied names past which only tiny folders are copied, since each catch-up looks at all of them.
	manyCopied = 4000
)

// A folder within its limit is copied, since an overlay cannot be deleted or renamed.
var (
	smallFolder = copydir.Limit{Names: 1000, Bytes: 16 << 20}
	tinyFolder  = copydir.Limit{Names: 200, Bytes: 4 << 20}
	anyFolder   = copydir.Limit{Names: math.MaxInt, Bytes: math.MaxInt64}
)

// viewState is stored with gob, since names may not be UTF-8.
type viewState struct {
	Version int
	Folders map[string]ignoredFolder
	// Files is what the last catch-up left of the single files, and Lacking has those that it had no room for.
	Files   map[string]*copydir.Node
	Lacking []string
	Loans   []loan
	dirty   bool
}

// An ignoredFolder is overlaid, or Own, or else copied.
type ignoredFolder struct {
	Overlaid bool
	// Own means that the agent made it before the workspace had it. Two installations would not mix, so it does not follow.
	Own bool
	// Recorded means that checkpoints no longer leave it out. They may again, so the rest is kept.
	Recorded bool
	// Copied is what the last catch-up left.
	Copied *copydir.Node
}

func (v *draftView) load() error {
	file := filepath.Join(v.dir, viewStateFile)
	v.state = viewState{Version: viewStateVersion, Folders: map[string]ignoredFolder{}}
	data, err := os.ReadFile(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case gob.NewDecoder(bytes.NewReader(data)).Decode(&v.state) != nil || v.state.Version != viewStateVersion:
		return fmt.Errorf("%s is damaged, or a newer baton's: delete it, and the draft's ignored folders count as its own", file)
	}
	return nil
}

func (v *draftView) saveLocked(ctx context.Context) error {
	if !v.state.dirty {
		return nil
	}
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(v.state)
	if err == nil {
		err = hostfs.Replace(context.WithoutCancel(ctx), filepath.Join(v.dir, viewStateFile), &data, sandbox.WriteOptions{Perm: 0o600})
	}
	v.state.dirty = err != nil
	return err
}

func (s *viewState) set(at string, folder ignoredFolder) {
	if last, known := s.Folders[at]; !known || last != folder {
		s.Folders[at], s.dirty = folder, true
	}
}

// ignored returns the paths of the folders that are the view's business, in order.
func (s *viewState) ignored() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Folders)), func(at string) bool { return s.Folders[at].Recorded })
}

// follow makes the folders that checkpoints leave out follow the workspace, and keeps the agent's changes to them.
// It returns notes for the model.
func (v *draftView) follow(ctx context.Context, folders []string) (notes []string, err error) {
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
			if folder, err = v.handOver(ctx, at); err != nil {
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

// handOver makes room for the files that checkpoints now record at a path. What the agent has changed stays where it is.
func (v *draftView) handOver(ctx context.Context, at string) (folder ignoredFolder, err error) {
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

func (v *draftView) holdsDraft(at string) bool {
	_, holds := hostfs.Under(filepath.Join(hostfs.RealPath(v.root), at), v.dir)
	return holds
}

func (v *draftView) followLocked(ctx context.Context) (notes []string, err error) {
	var overlaid []string
	copied := 0
	for _, at := range v.state.ignored() {
		folder := v.state.Folders[at]
		if folder.Overlaid && !v.canOverlay {
			if folder.Overlaid = false; hasChanges(filepath.Join(v.files.Upper.Root, at)) {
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
			if err = v.followCopy(ctx, at, copied); v.state.Folders[at].Overlaid {
				overlaid = append(overlaid, fmt.Sprintf("%q", at))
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
	if len(folders) > most {
		folders = append(folders[:most], fmt.Sprintf("and %d more", len(folders)-most))
	}
	return "These large ignored folders are mount points: " + strings.Join(folders, ", ") + ". You can change all that is in them, " +
		"but cannot delete or rename them. To empty one, run `find FOLDER -mindepth 1 -delete`."
}

// followCopy makes an overlay of a folder that is large, or has become so.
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
		v.drop(at, before != nil)
	}
	return err
}

// overlay keeps what the agent has changed in the copy that the overlay replaces.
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

// followOverlay has only to keep the mount point and the upper folder there. It never looks into the workspace's folder.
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
		v.drop(at, true)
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

// drop forgets a folder that the workspace does not have, unless something of the agent's is in it.
func (v *draftView) drop(at string, followed bool) {
	if !isVacant(v.tree, at) {
		v.state.set(at, ignoredFolder{Own: true})
		return
	}
	delete(v.state.Folders, at)
	v.state.dirty = true
	// It may have kept a catch-up from deleting the folders above.
	for at = path.Dir(at); followed && !isFolder(v.root, at) && isFolder(v.tree, at) && syscall.Rmdir(filepath.Join(v.tree, at)) == nil; {
		at = path.Dir(at)
	}
}

// changed returns those of the folders in which the agent has changed something, each with a slash at its end, and such files.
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
	// Whatever is larger has been changed, and may be a whole installation.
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
