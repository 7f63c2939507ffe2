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
	"syscall"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// FS returns a checkpoint's files, read-only. One that was too large is unreadable.
// Secrets are readable, and no file has a time.
func (s *Store) FS(id ID) sandbox.FS { return &view{store: s, id: id, listings: map[sum][]node{}} }

type view struct {
	store *Store
	id    ID

	mu sync.Mutex
	// listings spares a copy from decoding a folder again for each file in it.
	listings map[sum][]node
}

const (
	maxListings = 256
	maxLinks    = 40
)

func (v *view) children(ctx context.Context, dir node) (nodes []node, err error) {
	if dir.kind != folder {
		return nil, sandbox.ErrNotDir
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	nodes, ok := v.listings[dir.sum]
	if ok {
		return nodes, ctx.Err()
	}
	if nodes, err = v.store.children(ctx, dir); err != nil {
		return nil, err
	}
	if len(v.listings) == maxListings {
		clear(v.listings)
	}
	nodes = slices.DeleteFunc(nodes, node.unseen)
	v.listings[dir.sum] = nodes
	return nodes, nil
}

// at calls use with the node at a path, while Collect cannot take it.
func (v *view) at(ctx context.Context, op, name string, followLast bool, use func(node) error) error {
	roots, done, err := v.store.use(v.id)
	if err == nil {
		defer done()
		var found node
		if found, err = v.resolve(ctx, node{kind: folder, name: ".", perm: 0o755, sum: roots[0].sum}, name, followLast); err == nil {
			err = use(found)
		}
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}

func (v *view) resolve(ctx context.Context, root node, name string, followLast bool) (node, error) {
	if name == "" {
		return node{}, fs.ErrInvalid
	}
	trail, links := []node{root}, 0
	for rest := name; rest != ""; {
		if path.IsAbs(rest) {
			var ok bool
			if rest, ok = hostfs.Under(sandbox.WorkspaceDir, rest); !ok {
				return node{}, sandbox.ErrOutside
			}
			trail = trail[:1]
		}
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		rest = strings.TrimLeft(rest, "/")
		switch {
		case part == ".":
			continue
		case part == ".." && len(trail) == 1:
			return node{}, sandbox.ErrOutside
		case part == "..":
			trail = trail[:len(trail)-1]
			continue
		}
		nodes, err := v.children(ctx, trail[len(trail)-1])
		if err != nil {
			return node{}, err
		}
		i, ok := slices.BinarySearchFunc(nodes, part, func(n node, name string) int { return strings.Compare(n.name, name) })
		switch {
		case !ok:
			return node{}, fs.ErrNotExist
		case nodes[i].kind != link || (rest == "" && !followLast):
			trail = append(trail, nodes[i])
		case links == maxLinks:
			return node{}, syscall.ELOOP
		default:
			rest, links = nodes[i].target+"/"+rest, links+1
		}
	}
	return trail[len(trail)-1], nil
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
			infos = append(infos, n.info())
		}
		return err
	})
	return infos, err
}

func (v *view) Lstat(ctx context.Context, path string) (info sandbox.FileInfo, err error) {
	err = v.at(ctx, "stat", path, false, func(n node) error {
		info = n.info()
		return nil
	})
	return info, err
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
