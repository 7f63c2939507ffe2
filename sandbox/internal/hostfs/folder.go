package hostfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/tree"
)

// A folder is held open, so that a walk resolves no path and costs one system call
// for each file. It follows no link.
type folder struct {
	fd     int
	path   string
	isRoot bool
	hidden *syscall.Stat_t
}

// openFolder also returns what Lstat says of the folder. op names the call in an error.
func (h *FS) openFolder(ctx context.Context, op, path string, opts resolveOptions) (file *os.File, info fs.FileInfo, err error) {
	err = h.at(ctx, op, path, opts, func(at place) error {
		dir, err := at.openDir()
		if err != nil {
			return err
		}
		defer dir.Close()
		info = at.info
		file, err = dir.Open(".")
		return err
	})
	return file, info, err
}

// OpenFolder implements [tree.Opener].
func (h *FS) OpenFolder(ctx context.Context, path string) (tree.Folder, error) {
	file, info, err := h.openFolder(ctx, "list", path, resolveOptions{followLast: true})
	if err != nil {
		return nil, err
	}
	defer file.Close()
	root, _ := os.Stat(h.Root)
	f := &folder{path: path, isRoot: os.SameFile(info, root)}
	if state, _ := h.hidden(); state != nil {
		f.hidden, _ = state.Sys().(*syscall.Stat_t)
	}
	if f.fd, err = unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0); err != nil {
		return nil, Failure("list", path, err)
	}
	return f, nil
}

func (f *folder) Close() { unix.Close(f.fd) }

// Descriptor lets package track follow the folder.
func (f *folder) Descriptor() int { return f.fd }

func (f *folder) hides(name string, stat *unix.Stat_t) bool {
	return (f.isRoot && name == PrivateDir) || (f.hidden != nil && stat.Ino == f.hidden.Ino && stat.Dev == f.hidden.Dev)
}

func (f *folder) List(ctx context.Context) ([]tree.Listed, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	names, err := f.names()
	if err != nil {
		return nil, Failure("list", f.path, err)
	}
	listing := make([]tree.Listed, 0, len(names))
	var stat unix.Stat_t
	for _, name := range names {
		err := uninterrupted(func() error { return unix.Fstatat(f.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
		switch {
		case errors.Is(err, unix.ENOENT):
		case err != nil:
			return nil, Failure("list", f.path, err)
		case !f.hides(name, &stat):
			listing = append(listing, f.describe(name, &stat))
		}
	}
	return listing, nil
}

func (f *folder) names() (names []string, err error) {
	buffer, _ := tree.Buffers.Get().(*[tree.BufferSize]byte)
	defer tree.Buffers.Put(buffer)
	for {
		var n int
		err := uninterrupted(func() (err error) {
			n, err = unix.ReadDirent(f.fd, buffer[:])
			return err
		})
		if err != nil || n == 0 {
			slices.Sort(names)
			return slices.Compact(names), err // A name that is replaced meanwhile can come twice.
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

func (f *folder) describe(name string, stat *unix.Stat_t) tree.Listed {
	info := sandbox.FileInfo{Name: name, Mode: tree.ModeOf(uint64(stat.Mode)), Size: stat.Size, ModTime: time.Unix(stat.Mtim.Unix())}
	if info.Mode&fs.ModeSymlink != 0 {
		var target [unix.PathMax]byte
		if n, err := unix.Readlinkat(f.fd, name, target[:]); err == nil { // Empty if the link has just gone.
			info.LinkTarget = string(target[:n])
		}
	}
	links := uint64(stat.Nlink) //nolint:unconvert // It is narrower on some systems.
	return tree.Listed{FileInfo: info, Stamp: tree.Stamp{Changed: stat.Ctim.Nano(), Inode: stat.Ino}, Links: links}
}

// open opens a name that is expected to be of a kind, such as S_IFDIR. If it no longer is, it counts as gone.
func (f *folder) open(name string, flags, kind int) (fd int, err error) {
	// Non-blocking, in case a FIFO has taken its place.
	flags |= unix.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
	err = uninterrupted(func() (err error) {
		fd, err = unix.Openat(f.fd, name, flags, 0)
		return err
	})
	if errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ENXIO) {
		return -1, unix.ENOENT
	} else if err != nil {
		return -1, err
	}
	var stat unix.Stat_t
	err = unix.Fstat(fd, &stat)
	if err == nil && (int(stat.Mode)&unix.S_IFMT != kind || f.hides(name, &stat)) {
		err = unix.ENOENT
	}
	if err != nil {
		unix.Close(fd)
	}
	return fd, err
}

func (f *folder) Enter(_ context.Context, name string) (tree.Folder, error) {
	at := path.Join(f.path, name)
	fd, err := f.open(name, unix.O_DIRECTORY, unix.S_IFDIR)
	if err != nil {
		return nil, Failure("list", at, err)
	}
	return &folder{fd: fd, path: at, hidden: f.hidden}, nil
}

func (f *folder) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	at := path.Join(f.path, name)
	fd, err := f.open(name, 0, unix.S_IFREG)
	if err != nil {
		return nil, Failure("read", at, err)
	}
	return os.NewFile(uintptr(fd), at), nil
}

// uninterrupted repeats a call that a signal cuts short, as any can be on FUSE and network file systems.
func uninterrupted(call func() error) error {
	for {
		if err := call(); err == nil || !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
