package hostfs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/baton/baton/sandbox"
)

// A nearFolder is a folder that is resolved once, for a run of calls on the names directly in it.
type nearFolder struct {
	// path is relative to the root. prefix is how the paths of the names in it begin.
	path, prefix string
	// dir is nil until the first call, and after a release.
	dir *os.Root
	// hidden is the FS's Hidden folder, if it has one.
	hidden fs.FileInfo
}

// Near implements [tree.Nearer]. Unlike [FS.Cursor] it runs the usual calls, so writes stay atomic.
func (h *FS) Near(dir string) (view sandbox.FS, release func()) {
	near := *h
	near.near = &nearFolder{path: dir}
	if dir != "." {
		near.near.prefix = dir + "/"
	}
	return &near, near.near.release
}

func (n *nearFolder) release() {
	if n.dir != nil {
		n.dir.Close()
		n.dir = nil
	}
}

// open resolves the folder in files, unless it is open. It reports whether it is open afterwards.
func (n *nearFolder) open(ctx context.Context, files FS) bool {
	if n.dir != nil {
		return true
	}
	files.near, files.Use = nil, nil // Use runs once for each call of the caller's.
	err := files.at(ctx, "open", n.path, resolveOptions{followLast: true}, func(at place) (err error) {
		if n.hidden, err = files.hidden(); err == nil {
			n.dir, err = at.openDir()
		}
		return err
	})
	return err == nil
}

// placeNear looks a path up in the open folder. It is not ok for any path that needs the rules of a full
// resolution: one elsewhere, a link that is to be followed, or baton's own state. The caller must not close the place.
func (h *FS) placeNear(ctx context.Context, file string, opts resolveOptions) (_ place, ok bool) {
	if h.near == nil || path.IsAbs(file) {
		return place{}, false
	}
	prefix, name := path.Split(file)
	isPlainName := name != "" && name != "." && name != ".." && !strings.EqualFold(name, PrivateDir)
	if prefix != h.near.prefix || !isPlainName || !h.near.open(ctx, *h) {
		return place{}, false
	}
	info, err := h.near.dir.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return place{dir: h.near.dir, name: name}, true
	case err != nil, os.SameFile(info, h.near.hidden), opts.followLast && info.Mode()&fs.ModeSymlink != 0:
		return place{}, false
	}
	return place{dir: h.near.dir, name: name, info: info}, true
}
