package container

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

var areas = []hostfs.Alias{{Name: sandbox.WorkspaceDir, Area: sandbox.WorkspaceDir}, {Name: sandbox.TempDir, Area: sandbox.TempDir}}

// locate splits a path into /workspace or /tmp, and the names below that.
func locate(at string) (area string, names []string, err error) {
	area, rel, err := hostfs.Locate(at, sandbox.WorkspaceDir, areas)
	return area, hostfs.Components(rel), err
}

// A place is a resolved path. Its entry has only a Path unless it exists.
type place struct {
	entry
	exists, isTop bool
}

// resolve follows the links in a path, with one request if it has none.
func (r *remote) resolve(ctx context.Context, given string, followLast bool) (place, error) {
	area, names, err := locate(given)
	if err != nil {
		return place{}, err
	}
	at, route := area, hostfs.Route{Names: names}
	for {
		for ; len(route.Names) > 0 && route.Names[0] == ".."; at, route.Names = path.Dir(at), route.Names[1:] {
			if at == area {
				return place{}, sandbox.ErrOutside
			}
		}
		descent := route.Names
		if up := slices.Index(route.Names, ".."); up >= 0 {
			descent = route.Names[:up]
		}
		found, depth, err := r.look(ctx, at, descent)
		if err != nil {
			return place{}, err
		}
		at, route.Names = found.Path, route.Names[depth:]
		switch {
		case found.isLink() && (followLast || len(route.Names) > 0):
			if err := route.Follow(path.Base(found.Path), found.Target, area); err != nil {
				return place{}, err
			}
			at = path.Dir(at)
			if path.IsAbs(found.Target) {
				at = area
			}
		case len(route.Names) == 0:
			return place{entry: found, exists: true, isTop: at == area}, nil
		case !found.Mode.IsDir():
			return place{}, sandbox.ErrNotDir
		case route.Names[0] == "..":
		case slices.Contains(route.Names, ".."):
			return place{}, syscall.ENOENT
		default:
			return place{entry: entry{Path: path.Join(at, path.Join(route.Names...))}}, nil
		}
	}
}

func (r *remote) look(ctx context.Context, dir string, names []string) (found entry, depth int, err error) {
	output, err := r.ask(ctx, request{script: "look " + words(append([]string{dir}, names...)...)})
	if err != nil {
		return entry{}, 0, err
	}
	return parseLook(output, dir, names)
}

func parseLook(output, dir string, names []string) (found entry, depth int, err error) {
	count, rest, _ := strings.Cut(output, "\x00")
	entries, err := parseEntries(rest, dir)
	depth, _ = strconv.Atoi(count)
	if err != nil || depth < 0 || depth > len(names) {
		return entry{}, 0, errGarbled
	}
	entries[0].Path = path.Join(dir, path.Join(names[:depth]...))
	return entries[0], depth, nil
}
