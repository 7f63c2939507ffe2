package checkpoint

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// FS returns a checkpoint's files, read-only. A file that was too large to store cannot be opened.
// Secrets can be read, and no file has a time.
func (s *Store) FS(id ID) sandbox.FS { return &view{store: s, id: id} }

// A view reads the files of a checkpoint by path. One with no id serves only as a cache of listings, for find and child.
type view struct {
	store *Store
	id    ID

	mu sync.Mutex
	// listings spares a copy from decoding a folder again for each file in it.
	listings map[sum][]node
}

const maxListings = 256

// children is [Store.children] with a cache. The caller must not change the result.
func (v *view) children(ctx context.Context, dir node) (nodes []node, err error) {
	if dir.kind != folder {
		return nil, sandbox.ErrNotDir
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if nodes, ok := v.listings[dir.sum]; ok {
		return nodes, ctx.Err()
	}
	if nodes, err = v.store.children(ctx, dir); err != nil {
		return nil, err
	}
	if v.listings == nil || len(v.listings) == maxListings {
		v.listings = map[sum][]node{}
	}
	v.listings[dir.sum] = nodes
	return nodes, nil
}

// child returns an absent node if dir has no such name.
func (v *view) child(ctx context.Context, dir node, name string) (node, error) {
	nodes, err := v.children(ctx, dir)
	if i, found := slices.BinarySearchFunc(nodes, name, func(n node, name string) int { return strings.Compare(n.name, name) }); found {
		return nodes[i], err
	}
	return node{}, err
}

// at calls use with the node at a path. Collect keeps the checkpoint meanwhile.
func (v *view) at(ctx context.Context, op, name string, followLast bool, use func(node) error) error {
	roots, done, err := v.store.use(v.id)
	if err == nil {
		defer done()
		var found node
		top := node{kind: folder, name: ".", perm: 0o755, sum: roots[0].sum}
		if found, err = v.resolve(ctx, top, name, followLast); err == nil {
			err = use(found)
		}
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}

func (v *view) node(ctx context.Context, op, name string, followLast bool) (found node, err error) {
	err = v.at(ctx, op, name, followLast, func(n node) error {
		found = n
		return nil
	})
	return found, err
}

func (v *view) resolve(ctx context.Context, top node, given string, followLast bool) (node, error) {
	if given == "" {
		return node{}, fs.ErrInvalid
	}
	if rel, ok := hostfs.Under(sandbox.WorkspaceDir, given); ok {
		given = rel
	} else if path.IsAbs(given) {
		return node{}, sandbox.ErrOutside
	}
	followLast = followLast || path.Base(given) == "." // "link/." names what the link leads to.
	trail, route := []node{top}, hostfs.Route{Names: hostfs.Components(given)}
	for {
		name, err := route.Next()
		trail = trail[:route.Depth+1]
		if err != nil || name == "." {
			return trail[route.Depth], err
		}
		n, err := v.child(ctx, trail[route.Depth], name)
		switch {
		case err != nil:
		case !n.recorded():
			err = fs.ErrNotExist
		case n.kind == link && (followLast || len(route.Names) > 0):
			err = route.Follow(name, n.target, sandbox.WorkspaceDir)
		default:
			trail = append(trail, n)
			route.Depth++
		}
		if err != nil {
			return node{}, err
		}
	}
}

func (n node) info() sandbox.FileInfo {
	info := sandbox.FileInfo{Name: n.name, Mode: n.perm, Size: n.size, LinkTarget: n.target}
	switch n.kind {
	case folder:
		info.Mode |= fs.ModeDir
	case link:
		info.Mode, info.Size = fs.ModeSymlink|fs.ModePerm, int64(len(n.target))
	}
	return info
}

// A refusal is a denied permission, with the reason.
type refusal string

func (r refusal) Error() string { return string(r) }
func (refusal) Unwrap() error   { return fs.ErrPermission }

func (v *view) Open(ctx context.Context, path string) (content io.ReadCloser, err error) {
	err = v.at(ctx, "read", path, true, func(n node) error {
		switch n.kind {
		case largeFile:
			return refusal(fmt.Sprintf("at %d bytes it was too large to be stored", n.size))
		case folder:
			return sandbox.ErrNotFile
		}
		object, err := v.store.objects.open(ctx, n.sum)
		if err == nil {
			content = object
		}
		return err
	})
	return content, err
}

func (v *view) ReadDir(ctx context.Context, path string) (infos []sandbox.FileInfo, err error) {
	err = v.at(ctx, "list", path, true, func(dir node) error {
		nodes, err := v.children(ctx, dir)
		for _, n := range nodes {
			if n.recorded() {
				infos = append(infos, n.info())
			}
		}
		return err
	})
	return infos, err
}

func (v *view) Lstat(ctx context.Context, path string) (sandbox.FileInfo, error) {
	n, err := v.node(ctx, "stat", path, false)
	return n.info(), err
}

func readOnly(op, path string) error {
	return &fs.PathError{Op: op, Path: path, Err: refusal("a checkpoint is read-only")}
}

func (*view) WriteFile(_ context.Context, path string, _ io.Reader, _ sandbox.WriteOptions) error {
	return readOnly("write", path)
}

func (*view) Chmod(_ context.Context, path string, _ fs.FileMode) error {
	return readOnly("chmod", path)
}

func (*view) MkdirAll(_ context.Context, path string) error   { return readOnly("mkdir", path) }
func (*view) Symlink(_ context.Context, _, path string) error { return readOnly("link", path) }
func (*view) Rename(_ context.Context, from, _ string) error  { return readOnly("move", from) }
func (*view) Remove(_ context.Context, path string) error     { return readOnly("remove", path) }
func (*view) RemoveAll(_ context.Context, path string) error  { return readOnly("remove", path) }
