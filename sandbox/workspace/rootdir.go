package workspace

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/registry"
	"github.com/baton/baton/sandbox/internal/tree"
)

// A provider with a RootDir gives every sandbox that one folder, and never empties it.
// This file keeps workspaces from meeting each other's files there.

// running has the workspaces of this process that are on a RootDir now.
var running registry.Tenants

const (
	useRootsDir = "set RootsDir instead, which gives each workspace a folder of its own"
	emptyRoot   = "empty it once its work is safe, or " + useRootsDir
)

func (w *Workspace) refuseRoot(why, fix string) error {
	return fmt.Errorf("%w: the RootDir %s %s: %s", sandbox.ErrUnsupported, w.hostRoot, why, fix)
}

// enterRoot refuses a RootDir that another workspace runs on, or that the Manager has given to one before.
func (w *Workspace) enterRoot() error {
	if !registry.IsUsersRoot(w.hostRoot) {
		return nil
	}
	leave, other := running.Enter(w.hostRoot, w.ID())
	if leave != nil {
		w.rootClaims = append(w.rootClaims, leave)
	}
	if other == "" && w.manager != nil {
		_, other = w.manager.roots.Enter(w.hostRoot, w.ID())
	}
	if other != "" {
		return w.refuseRoot(fmt.Sprintf("has the files of workspace %q", other), useRootsDir)
	}
	return nil
}

func (w *Workspace) leaveRoot() {
	for _, free := range w.rootClaims {
		free()
	}
	w.rootClaims = nil
}

const seedNoteVersion = 1

// A seedNote stays in a seeded RootDir, and tells the next workspace what the files there are.
type seedNote struct {
	Version int
	Seed    string
	// Disposable is what the seed folder had too, or what the caller chose to drop.
	Disposable listing
}

// openSeedNote locks the note against other processes until the workspace stops.
func (w *Workspace) openSeedNote() (note seedNote, err error) {
	root, err := os.OpenRoot(w.hostRoot) // A command may have put a link in the note's place.
	if err != nil {
		return note, err
	}
	defer root.Close()
	if err := root.MkdirAll(hostfs.PrivateDir, 0o700); err != nil {
		return note, err
	}
	file, err := root.OpenFile(path.Join(hostfs.PrivateDir, "seed"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return note, err
	}
	w.rootClaims = append(w.rootClaims, func() {
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // A command that is starting may share the descriptor.
		file.Close()
		w.seedNote = nil
	})
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return note, w.refuseRoot("is in use by another seeded workspace", useRootsDir)
	} else if err != nil {
		return note, err
	}
	info, err := file.Stat()
	if err != nil {
		return note, err
	}
	w.seedNote = file
	err = gob.NewDecoder(io.NewSectionReader(file, 0, info.Size())).Decode(&note)
	if err != nil || note.Version != seedNoteVersion {
		note = seedNote{} // With no note, no file counts as disposable.
	}
	return note, nil
}

// noteDisposable does nothing unless the workspace has seeded a RootDir.
func (w *Workspace) noteDisposable(files listing) error {
	if w.seedNote == nil {
		return nil
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(seedNote{seedNoteVersion, hostfs.RealPath(w.opts.Seed), files}); err != nil {
		return err
	}
	if _, err := w.seedNote.WriteAt(data.Bytes(), 0); err != nil {
		return err
	}
	return w.seedNote.Truncate(int64(data.Len()))
}

// dropChanges lets the next workspace on a RootDir replace all that is there now.
func (w *Workspace) dropChanges(ctx context.Context) {
	if w.seedNote == nil {
		return
	}
	// After a failure the next Start refuses the folder, and says why.
	if found, err := scan(ctx, &hostfs.FS{Root: w.hostRoot}, ".", w.exclude); err == nil {
		_ = w.noteDisposable(index(found.Entries))
	}
}

// clearRoot readies a RootDir for seeding. It deletes what an earlier workspace left of the same seed, and refuses
// any other file, which seeding might overwrite and a flush would take for new work. It returns the folders that stay.
func (w *Workspace) clearRoot(ctx context.Context, sb sandbox.Sandbox, seed sandbox.FS) (staying []tree.Entry, err error) {
	if !registry.IsUsersRoot(w.hostRoot) {
		return nil, nil
	}
	note, err := w.openSeedNote()
	if err != nil {
		return nil, err
	}
	found, err := scan(ctx, sb, ".", w.exclude)
	if err != nil {
		return nil, err
	}
	if note.Seed != "" && note.Seed != hostfs.RealPath(w.opts.Seed) && len(found.Entries)+len(found.Skipped) > 0 {
		return nil, w.refuseRoot("holds a copy of "+note.Seed, emptyRoot)
	}
	if err := w.checkLeftovers(ctx, found, note.Disposable, seed); err != nil {
		return nil, err
	}

	for i, entry := range found.Entries {
		if entry.IsDir() && entry.Mode&ownerAll != ownerAll {
			found.Entries[i].Mode |= ownerAll
			if err := setFolderPerm(ctx, sb, entry.Path, entry.Mode.Perm()|ownerAll); err != nil {
				return nil, err
			}
		}
	}
	for _, entry := range slices.Backward(found.Entries) {
		gone := false
		if note.Disposable[entry.Path].Exists() {
			if gone, err = tree.Remove(ctx, sb, entry); err != nil {
				return nil, err
			}
		}
		if !gone && entry.IsDir() {
			staying = append(staying, entry)
		}
	}
	return staying, nil
}

// checkLeftovers wants each entry to be disposable, or the same in the seed.
func (w *Workspace) checkLeftovers(ctx context.Context, found tree.Tree, disposable listing, seed sandbox.FS) error {
	refuse := func(at string) error {
		return w.refuseRoot(fmt.Sprintf("holds %q, which is not from %s or was never flushed there", at, w.opts.Seed), emptyRoot)
	}
	for _, skip := range found.Skipped {
		if skip.Reason == tree.Unreadable {
			return refuse(skip.Path)
		}
	}
	for _, entry := range found.Entries {
		matches := func(other tree.Entry) bool { return entry.Same(other) || (entry.IsDir() && other.IsDir()) }
		if matches(disposable[entry.Path]) {
			continue
		}
		inSeed, err := readEntry(ctx, seed, entry.Path)
		if err != nil {
			return err
		}
		if !matches(inSeed) {
			return refuse(entry.Path)
		}
	}
	return nil
}
