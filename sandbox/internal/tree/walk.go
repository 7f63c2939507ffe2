// Package tree is the one walk, comparison and copy behind seeding, flushing,
// projection and snapshots. It works on any [sandbox.FS], and follows no link.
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

// keptBits leaves out setuid and its like, which must not cross between sides.
const keptBits = fs.ModeType | fs.ModePerm

func entryOf(at string, info sandbox.FileInfo) Entry {
	entry := Entry{Path: at, Mode: info.Mode & keptBits, ModTime: info.ModTime, Target: info.LinkTarget}
	if entry.IsFile() {
		entry.Size = info.Size
	}
	return entry
}

// Exists reports whether anything is there.
func (e Entry) Exists() bool { return e.Path != "" }

// IsFile reports a regular file.
func (e Entry) IsFile() bool { return e.Exists() && e.Mode.IsRegular() }

// IsDir reports a folder.
func (e Entry) IsDir() bool { return e.Mode.IsDir() }

// IsLink reports a link.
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
)

// Skip is a path that was left out, with all that is under it.
type Skip struct {
	Path   string
	Reason Reason
}

// Tree is what a walk found. Each folder comes before what is in it.
type Tree struct {
	Entries []Entry
	Skipped []Skip
}

// A Filter reports whether to leave a path out. Nil leaves out nothing.
type Filter func(path string) bool

// Within reports whether a path is dir or lies under it.
func Within(path, dir string) bool {
	return dir == "." || path == dir || strings.HasPrefix(path, dir+"/")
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

// Walk lists top and all under it. The workspace itself, ".", is not listed. It
// reads no file.
func Walk(ctx context.Context, fsys sandbox.FS, top string, exclude Filter) (Tree, error) {
	w := walker{fsys: fsys, exclude: exclude}
	if top == "." {
		infos, err := fsys.ReadDir(ctx, top)
		if err == nil {
			err = w.visitAll(ctx, top, infos)
		}
		return w.Tree, err
	}
	entry, err := Stat(ctx, fsys, top)
	if err == nil && entry.Exists() {
		err = w.visit(ctx, entry)
	}
	return w.Tree, err
}

type walker struct {
	Tree
	fsys    sandbox.FS
	exclude Filter
}

func (w *walker) visitAll(ctx context.Context, dir string, infos []sandbox.FileInfo) error {
	for _, info := range infos {
		if err := w.visit(ctx, entryOf(path.Join(dir, info.Name), info)); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) visit(ctx context.Context, entry Entry) error {
	switch {
	case w.exclude != nil && w.exclude(entry.Path):
		w.Skipped = append(w.Skipped, Skip{entry.Path, Excluded})
	case entry.IsFile() || entry.IsLink():
		w.Entries = append(w.Entries, entry)
	case !entry.IsDir():
		w.Skipped = append(w.Skipped, Skip{entry.Path, Special})
	default:
		infos, err := w.fsys.ReadDir(ctx, entry.Path)
		if err != nil {
			return w.leaveOut(entry.Path, err)
		}
		w.Entries = append(w.Entries, entry)
		return w.visitAll(ctx, entry.Path, infos)
	}
	return nil
}

// leaveOut absorbs the failure to read a path that is closed to us, or has
// vanished since it was listed.
func (t *Tree) leaveOut(path string, err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		t.Skipped = append(t.Skipped, Skip{path, Unreadable})
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return nil
}
