package hostfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/baton/baton/sandbox"
)

// maxLinks bounds the links followed, and the retries after a swap, in one path.
const maxLinks = 40

var (
	errState   = fmt.Errorf("%w: it holds baton's own state", sandbox.ErrOutside)
	errSwapped = errors.New("it kept changing while it was being opened")
)

// Under returns path relative to dir if it starts with dir. It does not clean
// path, so that "/workspace/../tmp" stays an escape from the workspace.
func Under(dir, path string) (rel string, ok bool) {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	if !ok || (rest != "" && rest[0] != '/') {
		return "", false
	}
	return "." + rest, true
}

// locate maps a sandbox path to the host folder that it is in and a path inside
// that. Host paths are matched before /tmp, since roots often live there.
func (h *FS) locate(path string) (area, rel string, err error) {
	if path == "" || strings.ContainsRune(path, 0) {
		return "", "", fs.ErrInvalid
	}
	area, rel = h.Root, path
	if filepath.IsAbs(path) {
		var ok bool
		if area, rel, ok = h.locateAbs(path); !ok {
			return "", "", fmt.Errorf("%w: use a path under %s or %s", sandbox.ErrOutside, sandbox.WorkspaceDir, sandbox.TempDir)
		}
	}
	if !filepath.IsLocal(rel) {
		return "", "", sandbox.ErrOutside
	}
	if area == h.Temp {
		err = Unavailable(EnsureTemp(area))
	}
	return area, filepath.Clean(rel), err
}

func (h *FS) locateAbs(path string) (area, rel string, ok bool) {
	root, temp := h.Root, h.Temp
	for _, alias := range []struct{ prefix, area string }{
		{root, root}, {RealPath(root), root}, {sandbox.WorkspaceDir, root}, {temp, temp}, {sandbox.TempDir, temp},
	} {
		if rel, ok := Under(alias.prefix, path); ok && alias.area != "" {
			return alias.area, rel, true
		}
	}
	return "", "", false
}

// A place is a resolved path: an open folder and a name in it. Calls go through
// the open folder, so swapping a link afterwards cannot redirect them.
type place struct {
	dir  *os.Root
	name string      // "." for the folder itself
	info fs.FileInfo // nil if nothing has that name
}

type resolveOptions struct {
	followLast  bool
	makeParents bool
}

// A walk resolves one path a component at a time. os.Root alone would confine it,
// but refuses absolute links that stay inside and cannot hide the state folder.
type walk struct {
	resolveOptions
	area string
	// names are what an absolute link calls the area.
	names   func() []string
	isRoot  bool
	state   fs.FileInfo
	dirs    []*os.Root // from the area down to the current folder
	pending []string
	detours int
}

// resolve counts as use. The caller closes the place's folder.
func (h *FS) resolve(path string, opts resolveOptions) (place, error) {
	if h.Use != nil {
		if err := h.Use(); err != nil {
			return place{}, err
		}
	}
	area, rel, err := h.locate(path)
	if err != nil {
		return place{}, err
	}
	top, err := os.OpenRoot(area)
	if err != nil {
		return place{}, Unavailable(err)
	}
	w := walk{resolveOptions: opts, area: area, isRoot: area == h.Root, dirs: []*os.Root{top}, pending: Components(rel)}
	w.names = func() []string { return h.namesOf(area) }
	defer func() { w.closeFrom(0) }()
	if w.state, err = h.hidden(); err != nil {
		return place{}, err
	}
	at, err := w.run()
	if err != nil {
		return place{}, err
	}
	w.dirs = w.dirs[:len(w.dirs)-1]
	return at, nil
}

func (w *walk) run() (place, error) {
	for {
		if w.detours > maxLinks {
			return place{}, syscall.ELOOP
		}
		dir, name := w.dirs[len(w.dirs)-1], "."
		if len(w.pending) > 0 {
			name, w.pending = w.pending[0], w.pending[1:]
		}
		last := len(w.pending) == 0
		if name == ".." {
			if len(w.dirs) == 1 {
				return place{}, sandbox.ErrOutside
			}
			w.closeFrom(len(w.dirs) - 1)
			continue
		}

		info, err := dir.Lstat(name)
		if w.isState(name, info) {
			return place{}, errState
		}
		switch missing := errors.Is(err, fs.ErrNotExist); {
		case missing && last:
			return place{dir: dir, name: name}, nil
		case missing && w.makeParents:
			if err = dir.Mkdir(name, 0o777); err == nil || errors.Is(err, fs.ErrExist) {
				w.pending, err = slices.Insert(w.pending, 0, name), nil
			}
		case err != nil:
		case info.Mode()&fs.ModeSymlink != 0 && (!last || w.followLast):
			err = w.follow(dir, name)
		case last:
			return place{dir: dir, name: name, info: info}, nil
		default:
			err = w.descend(place{dir: dir, name: name, info: info})
		}
		if errors.Is(err, errSwapped) {
			w.detours++
			w.pending = slices.Insert(w.pending, 0, name)
		} else if err != nil {
			return place{}, err
		}
	}
}

func (w *walk) isState(name string, info fs.FileInfo) bool {
	if w.isRoot && len(w.dirs) == 1 && strings.EqualFold(name, PrivateDir) {
		return true
	}
	return info != nil && os.SameFile(info, w.state)
}

func (w *walk) descend(at place) error {
	next, err := at.openDir()
	if err == nil {
		w.dirs = append(w.dirs, next)
	}
	return err
}

func (w *walk) follow(dir *os.Root, name string) error {
	target, err := dir.Readlink(name)
	if err != nil {
		return errSwapped
	}
	w.detours++
	if filepath.IsAbs(target) {
		var rel string
		inside := func(name string) (ok bool) {
			rel, ok = Under(name, target)
			return ok
		}
		if !slices.ContainsFunc(w.names(), inside) {
			return fmt.Errorf("%w: %s links to %s", sandbox.ErrOutside, name, target)
		}
		w.closeFrom(1)
		target = rel
	}
	w.pending = append(Components(target), w.pending...)
	return nil
}

// namesOf gives a link the meaning that it has to the commands that use it.
func (h *FS) namesOf(area string) []string {
	switch {
	case !h.Mounted:
		return []string{area, RealPath(area)}
	case area == h.Root:
		return []string{sandbox.WorkspaceDir}
	}
	return []string{sandbox.TempDir}
}

func (w *walk) closeFrom(depth int) {
	for _, dir := range w.dirs[depth:] {
		dir.Close()
	}
	w.dirs = w.dirs[:depth]
}

// openDir opens the very folder that was inspected.
func (at place) openDir() (*os.Root, error) {
	if at.info == nil {
		return nil, syscall.ENOENT
	}
	if !at.info.IsDir() {
		return nil, sandbox.ErrNotDir
	}
	dir, err := at.dir.OpenRoot(at.name)
	if err != nil {
		return nil, at.explain(err)
	}
	if opened, err := dir.Stat("."); err != nil || !os.SameFile(opened, at.info) {
		dir.Close()
		return nil, errSwapped
	}
	return dir, nil
}

// openFile opens the very file that was inspected.
func (at place) openFile() (*os.File, error) {
	if at.info == nil {
		return nil, syscall.ENOENT
	}
	if !at.info.Mode().IsRegular() {
		return nil, sandbox.ErrNotFile
	}
	// Non-blocking, in case a FIFO has taken its place.
	file, err := at.dir.OpenFile(at.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, at.explain(err)
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(opened, at.info) {
		file.Close()
		return nil, errSwapped
	}
	return file, nil
}

// explain tells a failure to open from a race with whoever replaced the entry.
func (at place) explain(err error) error {
	var errno syscall.Errno
	if now, statErr := at.dir.Lstat(at.name); statErr != nil || !os.SameFile(now, at.info) || !errors.As(err, &errno) {
		return errSwapped
	}
	return err
}

// Components splits a path into the names that lead somewhere.
func Components(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." })
}

func isAncestor(dir fs.FileInfo, path string) bool {
	for path = RealPath(path); path != "/"; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, dir) {
			return true
		}
	}
	return false
}
