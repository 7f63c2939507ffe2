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

var (
	errState   = fmt.Errorf("%w: it holds baton's own state", sandbox.ErrOutside)
	errSwapped = errors.New("it kept changing while it was being opened")
)

// locate maps a sandbox path to the host folder that it is in and a path inside
// that. Host paths are matched before /tmp, since roots often live there.
func (h *FS) locate(path string) (area, rel string, err error) {
	var aliases []Alias
	if filepath.IsAbs(path) {
		root, temp := h.Root, h.Temp
		aliases = []Alias{{root, root}, {RealPath(root), root}, {sandbox.WorkspaceDir, root}, {temp, temp}, {sandbox.TempDir, temp}}
	}
	area, rel, err = Locate(path, h.Root, aliases)
	if err == nil && area == h.Temp {
		err = Unavailable(EnsureTemp(area))
	}
	return area, rel, err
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
	Route
	fs    *FS
	area  string
	state fs.FileInfo // the Hidden folder, if there is one
	dirs  []*os.Root  // from the area down to the current folder
}

// resolve follows a path to its place. The caller closes the place's folder.
func (h *FS) resolve(path string, opts resolveOptions) (place, error) {
	area, rel, err := h.locate(path)
	if err != nil {
		return place{}, err
	}
	top, err := os.OpenRoot(area)
	if err != nil {
		return place{}, Unavailable(err)
	}
	w := walk{resolveOptions: opts, Route: Route{Names: Components(rel)}, fs: h, area: area, dirs: []*os.Root{top}}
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
		name, err := w.Next()
		if err != nil {
			return place{}, err
		}
		w.closeFrom(w.Depth + 1)
		dir, last := w.dirs[w.Depth], len(w.Names) == 0
		info, err := dir.Lstat(name)
		if w.isState(name, info) {
			return place{}, errState
		}
		switch missing := errors.Is(err, fs.ErrNotExist); {
		case missing && last:
			return place{dir: dir, name: name}, nil
		case missing && w.makeParents:
			if err = dir.Mkdir(name, 0o777); err == nil || errors.Is(err, fs.ErrExist) {
				w.Names, err = slices.Insert(w.Names, 0, name), nil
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
			err = w.detour(name)
		}
		if err != nil {
			return place{}, err
		}
	}
}

func (w *walk) isState(name string, info fs.FileInfo) bool {
	if w.area == w.fs.Root && w.Depth == 0 && strings.EqualFold(name, PrivateDir) {
		return true
	}
	return info != nil && os.SameFile(info, w.state)
}

func (w *walk) descend(at place) error {
	next, err := at.openDir()
	if err == nil {
		w.dirs = append(w.dirs, next)
		w.Depth++
	}
	return err
}

func (w *walk) follow(dir *os.Root, name string) error {
	target, err := dir.Readlink(name)
	if err != nil {
		return errSwapped
	}
	return w.Follow(name, target, w.fs.namesOf(w.area)...)
}

// namesOf returns what an absolute link may call an area: the paths by which the sandbox's commands see it.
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

// explain returns errSwapped if a failure to open came from somebody replacing the entry, and otherwise err.
func (at place) explain(err error) error {
	var errno syscall.Errno
	if now, statErr := at.dir.Lstat(at.name); statErr != nil || !os.SameFile(now, at.info) || !errors.As(err, &errno) {
		return errSwapped
	}
	return err
}

func isAncestor(dir fs.FileInfo, path string) bool {
	for path = RealPath(path); path != "/"; path = filepath.Dir(path) {
		if info, err := os.Stat(path); err == nil && os.SameFile(info, dir) {
			return true
		}
	}
	return false
}
