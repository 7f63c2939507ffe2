package container

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

const maxLinks = 40

// locate splits a path into /workspace or /tmp, and the names below that.
func locate(at string) (area string, names []string, err error) {
	if at == "" || strings.ContainsRune(at, 0) {
		return "", nil, fs.ErrInvalid
	}
	area, rel := sandbox.WorkspaceDir, at
	if path.IsAbs(at) {
		var inside bool
		if rel, inside = hostfs.Under(area, at); !inside {
			area = sandbox.TempDir
			if rel, inside = hostfs.Under(area, at); !inside {
				return "", nil, fmt.Errorf("%w: use a path under %s or %s", sandbox.ErrOutside, sandbox.WorkspaceDir, sandbox.TempDir)
			}
		}
	}
	if !filepath.IsLocal(rel) {
		return "", nil, sandbox.ErrOutside
	}
	return area, hostfs.Components(path.Clean(rel)), nil
}

// A place is a resolved path. Its entry has only a Path unless it exists.
type place struct {
	entry
	exists, isTop bool
}

// resolve follows the links in a path, with one request if it has none.
func (r *remote) resolve(ctx context.Context, given string, followLast bool) (place, error) {
	area, pending, err := locate(given)
	if err != nil {
		return place{}, err
	}
	at := area
	for links := 0; links <= maxLinks; {
		for ; len(pending) > 0 && pending[0] == ".."; at, pending = path.Dir(at), pending[1:] {
			if at == area {
				return place{}, sandbox.ErrOutside
			}
		}
		descent := pending
		if up := slices.Index(pending, ".."); up >= 0 {
			descent = pending[:up]
		}
		found, depth, err := r.look(ctx, at, descent)
		if err != nil {
			return place{}, err
		}
		at, pending = found.Path, pending[depth:]
		switch {
		case found.isLink() && (followLast || len(pending) > 0):
			target := found.Target
			at, links = path.Dir(at), links+1
			if path.IsAbs(target) {
				var inside bool
				if target, inside = hostfs.Under(area, target); !inside {
					return place{}, fmt.Errorf("%w: %s links to %s", sandbox.ErrOutside, path.Base(found.Path), found.Target)
				}
				at = area
			}
			pending = append(hostfs.Components(target), pending...)
		case len(pending) == 0:
			return place{entry: found, exists: true, isTop: at == area}, nil
		case !found.Mode.IsDir():
			return place{}, sandbox.ErrNotDir
		case pending[0] == "..":
		case slices.Contains(pending, ".."):
			return place{}, syscall.ENOENT
		default:
			return place{entry: entry{Path: path.Join(at, path.Join(pending...))}}, nil
		}
	}
	return place{}, syscall.ELOOP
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
