package hostfs

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/baton/baton/sandbox"
)

// These are the rules for paths and links that every [sandbox.FS] shares. Each looks names up in its own way.

// maxLinks bounds the links followed, and the retries after a swap, in one path.
const maxLinks = 40

// Under returns path relative to dir if it starts with dir. It does not clean
// path, so that "/workspace/../tmp" stays an escape from the workspace.
func Under(dir, path string) (rel string, ok bool) {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(dir, "/"))
	if !ok || (rest != "" && rest[0] != '/') {
		return "", false
	}
	return "." + rest, true
}

// Components splits a path into the names that lead somewhere.
func Components(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." })
}

// An Alias is an absolute path by which a caller may name an area, such as the workspace.
type Alias struct{ Name, Area string }

// Locate returns the area that a sandbox's path is in, and a clean path inside that. A relative path is
// in home, and an absolute one in the area of the first alias that it is under. An empty area matches nothing.
func Locate(path, home string, aliases []Alias) (area, rel string, err error) {
	if path == "" || strings.ContainsRune(path, 0) {
		return "", "", fs.ErrInvalid
	}
	area, rel = home, path
	for _, alias := range aliases {
		if inside, ok := Under(alias.Name, path); ok && alias.Area != "" {
			area, rel = alias.Area, inside
			break
		}
	}
	switch {
	case filepath.IsAbs(rel):
		return "", "", fmt.Errorf("%w: use a path under %s or %s", sandbox.ErrOutside, sandbox.WorkspaceDir, sandbox.TempDir)
	case !filepath.IsLocal(rel):
		return "", "", sandbox.ErrOutside
	}
	return area, filepath.Clean(rel), nil
}

// A Route is what remains of a path that is being resolved.
type Route struct {
	Names []string
	// Depth is how far below the top of the area the next name is. The caller adds one for each folder that it enters.
	Depth   int
	detours int
}

// Next goes up for each ".." and then takes one name off the route. At the end of the route that is ".".
func (r *Route) Next() (name string, err error) {
	for len(r.Names) > 0 {
		name, r.Names = r.Names[0], r.Names[1:]
		if name != ".." {
			return name, nil
		}
		if r.Depth == 0 {
			return "", sandbox.ErrOutside
		}
		r.Depth--
	}
	return ".", nil
}

// Follow puts the target of a link ahead of the names that remain. An absolute target
// leads back to the top, and must be under one of tops, which are names for the area.
func (r *Route) Follow(link, target string, tops ...string) error {
	if !filepath.IsAbs(target) {
		return r.detour(Components(target)...)
	}
	for _, top := range tops {
		if rel, ok := Under(top, target); ok {
			r.Depth = 0
			return r.detour(Components(rel)...)
		}
	}
	return fmt.Errorf("%w: %s links to %s", sandbox.ErrOutside, link, target)
}

func (r *Route) detour(names ...string) error {
	r.Names = slices.Concat(names, r.Names)
	r.detours++
	if r.detours > maxLinks {
		return syscall.ELOOP
	}
	return nil
}
