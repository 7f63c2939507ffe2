// Package hostfs is a host folder as a [sandbox.FS]. No path leads out of it.
package hostfs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/baton/baton/sandbox"
)

// PrivateDir is baton's folder in a root. File calls never reach it.
const PrivateDir = ".baton"

// An FS serves the file calls of a sandbox from host folders. Only Root is required.
type FS struct {
	// Root is seen as /workspace, and Temp as /tmp.
	Root, Temp string
	// Hidden is a folder that calls cannot reach, wherever it is.
	Hidden string
	// Mounted means that commands see the two folders by those names, so that is what
	// an absolute link means.
	Mounted bool
	// Use runs before each call, and can refuse it.
	Use func() error

	// near is nil except in a view from Near.
	near *nearFolder
}

var _ sandbox.FS = (*FS)(nil)

func (h *FS) hidden() (fs.FileInfo, error) {
	if h.Hidden == "" {
		return nil, nil
	}
	info, err := os.Stat(h.Hidden)
	return info, Unavailable(err)
}

// HostDir returns the host path of a folder.
func (h *FS) HostDir(ctx context.Context, path string) (string, error) {
	dir, _, err := h.openFolder(ctx, "run in", path, resolveOptions{followLast: true})
	if err != nil {
		return "", err
	}
	dir.Close()
	area, rel, err := h.locate(path)
	return filepath.Join(area, rel), err
}

// WritePrivate replaces one of baton's own files, atomically and durably.
func WritePrivate(ctx context.Context, path string, content io.Reader) error {
	if err := makePrivateFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := Replace(ctx, path, content, sandbox.WriteOptions{Perm: 0o600}); err != nil {
		return err
	}
	// The new name must last too, since the caller may now delete the original.
	return Sync(filepath.Dir(path))
}

// Replace writes the file at a host path atomically. Its folder must exist.
func Replace(ctx context.Context, path string, content io.Reader, opts sandbox.WriteOptions) error {
	dir, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	return replaceFile(ctx, dir, filepath.Base(path), content, opts)
}

// EnsureTemp brings back a /tmp that a reboot or a cleaner removed. Its name is
// no secret by then, so another user may have put something there.
func EnsureTemp(dir string) error {
	if err := os.Mkdir(dir, 0o700); !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || !info.IsDir() || int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s is not a folder of yours: remove it", dir)
	}
	return nil
}

// RealPath resolves the links in a path. If it cannot, as for a missing one, it returns the path as it is.
func RealPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// Contains reports whether path is dir or lies in it, once links are resolved.
func Contains(dir, path string) bool {
	missing := ""
	for _, err := os.Stat(path); err != nil && path != filepath.Dir(path); _, err = os.Stat(path) {
		path, missing = filepath.Dir(path), filepath.Join(filepath.Base(path), missing)
	}
	_, inside := Under(RealPath(dir), filepath.Join(RealPath(path), missing))
	return inside
}

// IsShortage reports whether err is a lack of space, descriptors, processes or memory, which may pass.
func IsShortage(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case syscall.ENOSPC, syscall.EDQUOT, syscall.EMFILE, syscall.ENFILE, syscall.EAGAIN, syscall.ENOMEM:
		return true
	default:
		return false
	}
}

// Unavailable turns err into a [sandbox.ErrUnavailable]. It wraps only a shortage, so that a missing state file
// or root cannot pass for a missing path in the sandbox.
func Unavailable(err error) error {
	if err == nil {
		return nil
	}
	failure := &sandbox.UnavailableError{Cause: errors.New(err.Error())}
	if IsShortage(err) {
		failure.Cause = err
	}
	if atPath, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Path = atPath.Path
	}
	return failure
}
