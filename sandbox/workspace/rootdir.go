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

// A hostRoot is the host folder that holds a sandbox's files. A provider with a RootDir gives every sandbox
// that one folder, and never empties it, so hostRoot keeps workspaces from meeting each other's files there.
// With any other provider its methods do nothing.
type hostRoot struct {
	path    string // empty if the files are not on this host
	seed    string
	exclude tree.Filter
	note    *os.File // the locked seedNote; nil unless the workspace has seeded a RootDir
	claims  []func() // each frees a claim on the RootDir
}

// running has the workspaces of this process that are on a RootDir now.
var running registry.Tenants

const (
	useRootsDir = "set RootsDir instead, which gives each workspace a folder of its own"
	emptyRoot   = "empty it once its work is safe, or " + useRootsDir
)

func (r *hostRoot) refuse(why, fix string) error {
	return fmt.Errorf("%w: the RootDir %s %s: %s", sandbox.ErrUnsupported, r.path, why, fix)
}

// enter refuses a RootDir that another workspace runs on, or that the Manager has given to one before.
func (r *hostRoot) enter(id string, manager *Manager) error {
	if !registry.IsUsersRoot(r.path) {
		return nil
	}
	leave, other := running.Enter(r.path, id)
	if leave != nil {
		r.claims = append(r.claims, leave)
	}
	if other == "" && manager != nil {
		_, other = manager.roots.Enter(r.path, id)
	}
	if other != "" {
		return r.refuse(fmt.Sprintf("has the files of workspace %q", other), useRootsDir)
	}
	return nil
}

func (r *hostRoot) leave() {
	for _, free := range r.claims {
		free()
	}
	r.claims = nil
}

const seedNoteVersion = 1

// A seedNote stays in a seeded RootDir, and tells the next workspace what the files there are.
type seedNote struct {
	Version int
	Seed    string
	// Disposable holds the files that the seed folder had too, or that the caller chose to drop.
	Disposable listing
}

// openSeedNote reads the note, and locks it against other processes until the workspace stops.
func (r *hostRoot) openSeedNote() (note seedNote, err error) {
	root, err := os.OpenRoot(r.path) // A command may have put a link in the note's place.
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
	r.claims = append(r.claims, func() {
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN) // A command that is starting may share the descriptor.
		file.Close()
		r.note = nil
	})
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return note, r.refuse("is in use by another seeded workspace", useRootsDir)
	} else if err != nil {
		return note, err
	}
	info, err := file.Stat()
	if err != nil {
		return note, err
	}
	r.note = file
	err = gob.NewDecoder(io.NewSectionReader(file, 0, info.Size())).Decode(&note)
	if err != nil || note.Version != seedNoteVersion {
		note = seedNote{} // With no note, no file counts as disposable.
	}
	return note, nil
}

// noteDisposable tells the next workspace on a seeded RootDir that it may delete these files.
func (r *hostRoot) noteDisposable(files listing) error {
	if r.note == nil {
		return nil
	}
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(seedNote{seedNoteVersion, hostfs.RealPath(r.seed), files}); err != nil {
		return err
	}
	if _, err := r.note.WriteAt(data.Bytes(), 0); err != nil {
		return err
	}
	return r.note.Truncate(int64(data.Len()))
}

// dropChanges lets the next workspace on a RootDir replace all that is there now.
func (r *hostRoot) dropChanges(ctx context.Context) {
	if r.note == nil {
		return
	}
	// After a failure the next Start refuses the folder, and says why.
	if found, err := scan(ctx, &hostfs.FS{Root: r.path}, ".", r.exclude); err == nil {
		_ = r.noteDisposable(indexByPath(found.Entries))
	}
}

// clear readies a RootDir for seeding. It deletes what an earlier workspace left of the same seed, and refuses
// any other file, which seeding might overwrite and a flush would take for new work. It returns the folders that stay.
func (r *hostRoot) clear(ctx context.Context, sb sandbox.Sandbox, seed sandbox.FS) (staying []tree.Entry, err error) {
	if !registry.IsUsersRoot(r.path) {
		return nil, nil
	}
	note, err := r.openSeedNote()
	if err != nil {
		return nil, err
	}
	found, err := scan(ctx, sb, ".", r.exclude)
	if err != nil {
		return nil, err
	}
	if note.Seed != "" && note.Seed != hostfs.RealPath(r.seed) && len(found.Entries)+len(found.Skipped) > 0 {
		return nil, r.refuse("holds a copy of "+note.Seed, emptyRoot)
	}
	if err := r.checkLeftovers(ctx, found, note.Disposable, seed); err != nil {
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

// checkLeftovers refuses the RootDir unless each entry that was found there is disposable, or the same in the seed.
func (r *hostRoot) checkLeftovers(ctx context.Context, found tree.Tree, disposable listing, seed sandbox.FS) error {
	refuse := func(at string) error {
		return r.refuse(fmt.Sprintf("holds %q, which is not from %s or was never flushed there", at, r.seed), emptyRoot)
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
