// Package tree is the one walk, comparison and copy behind seeding, flushing,
// projection, snapshots and checkpoints. It works on any [sandbox.FS], and follows
// no link.
package tree

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/baton/baton/sandbox"
)

// Entry is a file, folder or link. The zero Entry is a path with nothing there.
type Entry struct {
	// Path is clean, and relative to the workspace.
	Path    string
	Mode    fs.FileMode
	Size    int64
	ModTime time.Time
	Target  string
	// Sum is a file's SHA-256, once it has been read.
	Sum [32]byte
}

// SpecialBits are never copied or recorded. A folder that has them keeps them when its permissions change.
const SpecialBits = fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

func entryOf(at string, info sandbox.FileInfo) Entry {
	entry := Entry{Path: at, Mode: info.Mode & (fs.ModeType | fs.ModePerm), ModTime: info.ModTime, Target: info.LinkTarget}
	if entry.IsFile() {
		entry.Size = info.Size
	}
	return entry
}

// Exists reports whether anything is there.
func (e Entry) Exists() bool { return e.Path != "" }

// IsFile reports whether it is a regular file.
func (e Entry) IsFile() bool { return e.Exists() && e.Mode.IsRegular() }

// IsDir reports whether it is a folder.
func (e Entry) IsDir() bool { return e.Mode.IsDir() }

// IsLink reports whether it is a link.
func (e Entry) IsLink() bool { return e.Mode&fs.ModeSymlink != 0 }

// Same compares kind, permissions and content. Files must have their Sum.
func (e Entry) Same(other Entry) bool {
	if e.IsLink() {
		return other.IsLink() && e.Target == other.Target
	}
	return e.Exists() == other.Exists() && e.Mode == other.Mode && e.Sum == other.Sum
}

// A Reason is why a path was left out.
type Reason string

// The reasons.
const (
	Excluded   Reason = "excluded"
	Special    Reason = "not a file, folder or link"
	Unreadable Reason = "unreadable"
	// Only a copy of a checkpoint has these two.
	Ignored  Reason = "ignored"
	Outdated Reason = "too large for a checkpoint, and changed since"
)

// LeftOut is a failure to read a file that makes a copy skip it, and go on.
type LeftOut Reason

func (l LeftOut) Error() string { return string(l) }

// Skip is a path that was left out, with all that is under it.
type Skip struct {
	Path   string
	Reason Reason
}

// Tree is what a walk found. Each folder comes before what is in it.
type Tree struct {
	Entries []Entry
	Skipped []Skip

	// view is the walked file system's own faster way to the files, if it has one.
	view sandbox.FS
}

// Files returns where to open the files that a walk of fsys has found. It may give
// them as they were during the walk.
func (t *Tree) Files(fsys sandbox.FS) sandbox.FS {
	if t.view != nil {
		return t.view
	}
	return fsys
}

// A Filter reports whether to leave a path out. Nil leaves out nothing.
type Filter func(path string) bool

// Within reports whether a path is dir or lies under it.
func Within(path, dir string) bool {
	return dir == "." || path == dir || strings.HasPrefix(path, dir+"/")
}

// A PathSet holds clean paths, each of which stands for all under it.
type PathSet map[string]bool

// Covers reports whether at, or a folder above it, is in the set.
func (set PathSet) Covers(at string) bool {
	for !set[at] && at != path.Dir(at) {
		at = path.Dir(at)
	}
	return set[at]
}

// Stat describes one path, without its Sum. A missing one is the zero Entry.
func Stat(ctx context.Context, fsys sandbox.FS, at string) (Entry, error) {
	info, err := fsys.Lstat(ctx, at)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, sandbox.ErrNotDir) {
		return Entry{}, nil
	}
	if err != nil {
		return Entry{}, err
	}
	return entryOf(at, info), nil
}

// Walk lists top and all under it. The workspace itself, ".", is not listed, and nor
// is a staging file. It reads no file.
func Walk(ctx context.Context, fsys sandbox.FS, top string, exclude Filter) (Tree, error) {
	w := walker{exclude: exclude}
	entry := Entry{Path: top, Mode: fs.ModeDir}
	if top != "." {
		var err error
		if entry, err = Stat(ctx, fsys, top); err != nil || !entry.Exists() || !w.admit(entry, "") {
			return w.Tree, err
		}
	}
	folder, listing, err := List(ctx, fsys, top)
	switch {
	case err == nil:
		defer folder.Close()
		if fast, ok := folder.(interface{ Files() sandbox.FS }); ok {
			w.view = fast.Files()
		}
		err = w.visit(ctx, entry, folder, listing)
	case top != ".":
		err = w.leaveOut(top, err)
	}
	return w.Tree, err
}

type walker struct {
	Tree
	exclude Filter
}

// admit adds an entry to the tree, or skips it. For a folder that is still to be entered it does neither, and returns true.
func (w *walker) admit(entry Entry, omit Reason) bool {
	switch {
	case IsStaging(path.Base(entry.Path)):
	case w.exclude != nil && w.exclude(entry.Path):
		w.Skipped = append(w.Skipped, Skip{entry.Path, Excluded})
	case omit != "":
		w.Skipped = append(w.Skipped, Skip{entry.Path, omit})
	case entry.IsFile() || entry.IsLink():
		w.Entries = append(w.Entries, entry)
	case !entry.IsDir():
		w.Skipped = append(w.Skipped, Skip{entry.Path, Special})
	default:
		return true
	}
	return false
}

func (w *walker) visit(ctx context.Context, dir Entry, folder Folder, listing []Listed) error {
	if dir.Path != "." {
		w.Entries = append(w.Entries, dir)
	}
	for _, listed := range listing {
		entry := entryOf(path.Join(dir.Path, listed.Name), listed.FileInfo)
		if !w.admit(entry, listed.Omit) {
			continue
		}
		inner, inside, err := Descend(ctx, folder, listed.Name)
		if err == nil {
			err = w.visit(ctx, entry, inner, inside)
			inner.Close()
		} else {
			err = w.leaveOut(entry.Path, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// leaveOut deals with a failure to read a path. It skips one that is closed to us, forgets one
// that has vanished since it was listed, and returns any other error.
func (t *Tree) leaveOut(path string, err error) error {
	reason, leftOut := errors.AsType[LeftOut](err)
	switch {
	case leftOut:
		t.Skipped = append(t.Skipped, Skip{path, Reason(reason)})
	case errors.Is(err, fs.ErrPermission):
		t.Skipped = append(t.Skipped, Skip{path, Unreadable})
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return nil
}

// Vanished reports whether err means that a path is not there, or is no longer of the kind that its folder's listing said.
func Vanished(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, sandbox.ErrNotDir) ||
		errors.Is(err, sandbox.ErrNotFile) || errors.Is(err, sandbox.ErrOutside)
}
