package tree

import (
	"context"
	"io"
	"io/fs"
	"path"
	"syscall"
	"time"

	"github.com/baton/baton/sandbox"
)

// A Stamp changes with every write to a file, since no program can put a change
// time back. It is zero where the file system has none.
type Stamp struct {
	// Changed is in nanoseconds since 1970.
	Changed int64
	Inode   uint64
}

// Settles returns the time after which another write must get another change time. Kernels stamp files
// from a clock that ticks at least every 10 ms, and some file systems round that to one or two seconds.
func (s Stamp) Settles() time.Time {
	if s.Changed%int64(time.Second) == 0 {
		return time.Unix(0, s.Changed).Add(2100 * time.Millisecond)
	}
	return time.Unix(0, s.Changed).Add(50 * time.Millisecond)
}

// Listed is one name in a [Folder].
type Listed struct {
	sandbox.FileInfo
	Stamp Stamp
	// Links counts its hard links. It is zero where the file system does not tell.
	Links uint64
	// Omit is set for a name that is known to be there, but cannot be copied.
	Omit Reason
}

// A Partial is a record of a workspace that lacks some of it.
type Partial interface {
	// CompletedFrom reads what the record lacks from the workspace, where that is still the
	// same. A walk or a copy of the result lists the rest as skipped.
	CompletedFrom(present sandbox.FS) sandbox.FS
}

// A Folder is one step of a walk. Enter and Open take a name from its listing, and
// may be called side by side.
type Folder interface {
	// List returns the folder's names in order. Call it only once.
	List(ctx context.Context) ([]Listed, error)
	Enter(ctx context.Context, name string) (Folder, error)
	Open(ctx context.Context, name string) (io.ReadCloser, error)
	Close()
}

// An Opener is a file system with a faster way to walk than ReadDir.
type Opener interface {
	OpenFolder(ctx context.Context, at string) (Folder, error)
}

// A Nearer is a file system that can resolve a folder once for many calls.
type Nearer interface {
	// Near returns a view, for one goroutine, that is faster for the names directly in dir, which is a clean relative path.
	// The view keeps that folder open, wherever it is moved, until release is called. It can be used again after that.
	Near(dir string) (view sandbox.FS, release func())
}

// Near is [Nearer.Near] for any file system.
func Near(fsys sandbox.FS, dir string) (view sandbox.FS, release func()) {
	if fast, ok := fsys.(Nearer); ok {
		return fast.Near(dir)
	}
	return fsys, func() {}
}

// Open opens the folder at which a walk starts.
func Open(ctx context.Context, fsys sandbox.FS, at string) (Folder, error) {
	if fast, ok := fsys.(Opener); ok {
		return fast.OpenFolder(ctx, at)
	}
	return plainFolder{fsys, at}, nil
}

// List opens and lists the folder at which a walk starts. The caller closes it, unless there is an error.
func List(ctx context.Context, fsys sandbox.FS, at string) (Folder, []Listed, error) {
	return openAndList(ctx, func(ctx context.Context, at string) (Folder, error) { return Open(ctx, fsys, at) }, at)
}

// Descend is [List] for a name in an open folder.
func Descend(ctx context.Context, parent Folder, name string) (Folder, []Listed, error) {
	return openAndList(ctx, parent.Enter, name)
}

func openAndList(ctx context.Context, open func(context.Context, string) (Folder, error), at string) (Folder, []Listed, error) {
	folder, err := open(ctx, at)
	if err != nil {
		return nil, nil, err
	}
	listing, err := folder.List(ctx)
	if err != nil {
		folder.Close()
		return nil, nil, err
	}
	return folder, listing, nil
}

// FolderAt returns a folder that is not open, and so costs nothing until it is used.
func FolderAt(fsys sandbox.FS, at string) Folder { return plainFolder{fsys, at} }

type plainFolder struct {
	fsys sandbox.FS
	path string
}

func (f plainFolder) List(ctx context.Context) ([]Listed, error) {
	infos, err := f.fsys.ReadDir(ctx, f.path)
	listing := make([]Listed, len(infos))
	for i, info := range infos {
		listing[i].FileInfo = info
	}
	return listing, err
}

func (f plainFolder) Enter(_ context.Context, name string) (Folder, error) {
	return plainFolder{f.fsys, path.Join(f.path, name)}, nil
}

func (f plainFolder) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	return f.fsys.Open(ctx, path.Join(f.path, name))
}

func (plainFolder) Close() {}

// ModeOf reads the st_mode of stat(2). It keeps only the parts that a walk tells apart.
func ModeOf(raw uint64) fs.FileMode {
	mode := fs.FileMode(raw).Perm()
	switch raw & syscall.S_IFMT {
	case syscall.S_IFREG:
		return mode
	case syscall.S_IFDIR:
		return mode | fs.ModeDir
	case syscall.S_IFLNK:
		return mode | fs.ModeSymlink
	}
	return mode | fs.ModeIrregular
}
