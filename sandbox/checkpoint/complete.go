package checkpoint

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/tree"
)

var _ tree.Partial = (*view)(nil)

// CompletedFrom implements [tree.Partial].
func (v *view) CompletedFrom(present sandbox.FS) sandbox.FS {
	return completed{view: v, present: present}
}

// completed is a checkpoint to copy from. A file that was too large to store is read from
// the workspace, and a walk is told of all else that the checkpoint lacks.
type completed struct {
	*view
	present sandbox.FS
}

var errOutdated = tree.LeftOut(tree.Outdated)

func (c completed) Open(ctx context.Context, at string) (io.ReadCloser, error) {
	recorded, err := c.node(ctx, "read", at, true)
	if err != nil {
		return nil, err
	}
	if recorded.kind != largeFile {
		return c.view.Open(ctx, at)
	}
	return openLarge(ctx, c.present, at, recorded)
}

// openLarge reads a file that was too large to store from the workspace. It fails with errOutdated if that has another by now.
func openLarge(ctx context.Context, present sandbox.FS, at string, recorded node) (io.ReadCloser, error) {
	info, err := present.Lstat(ctx, at)
	if tree.Vanished(err) || (err == nil && (!info.Mode.IsRegular() || info.Size != recorded.size)) {
		return nil, errOutdated
	}
	file, err := present.Open(ctx, at)
	if tree.Vanished(err) {
		return nil, errOutdated
	} else if err != nil {
		return nil, err
	}
	return &checkedReader{ctx: ctx, content: file, Closer: file, hash: sha256.New(), check: func(found sum) error {
		if found == recorded.sum || stampSumAt(ctx, present, at) == recorded.sum {
			return nil
		}
		return errOutdated
	}}, nil
}

// stampSum stands in for the sum of a file above maxHashed.
func stampSum(listed *tree.Listed) sum {
	return sha256.Sum256(fmt.Append(nil, listed.Size, stampOf(listed)))
}

// stampSumAt is zero for a file that is not there.
func stampSumAt(ctx context.Context, files sandbox.FS, at string) sum {
	dir, listing, err := tree.List(ctx, files, path.Dir(at))
	if err != nil {
		return sum{}
	}
	defer dir.Close()
	if now := lookUp(listing, path.Base(at)); now != nil {
		return stampSum(now)
	}
	return sum{}
}

// OpenFolder implements [tree.Opener].
func (c completed) OpenFolder(ctx context.Context, at string) (tree.Folder, error) {
	present, listing, err := tree.List(ctx, c.present, at)
	if err != nil {
		return nil, err
	}
	return pairedFolder{files: c, path: at, present: present, listing: listing}, nil
}

// A pairedFolder is a recorded folder, beside the one that has its path now.
type pairedFolder struct {
	files completed
	path  string
	// present is nil, and listing empty, if there is no such folder any more.
	present tree.Folder
	listing []tree.Listed
}

func (f pairedFolder) List(ctx context.Context) ([]tree.Listed, error) {
	var nodes []node
	err := f.files.at(ctx, "list", f.path, true, func(dir node) (err error) {
		nodes, err = f.files.store.children(ctx, dir)
		return err
	})
	if err != nil {
		return nil, err
	}
	var recorded, unrecorded []tree.Listed
	for _, n := range nodes {
		recorded = append(recorded, tree.Listed{FileInfo: n.info(), Omit: f.reasonToOmit(ctx, n)})
	}
	for _, now := range f.listing {
		special := now.Mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
		if neverRecorded(now.Name) {
			now.Omit = tree.Excluded
		}
		if (special || now.Omit != "") && lookUp(recorded, now.Name) == nil {
			unrecorded = append(unrecorded, now)
		}
	}
	all := slices.Concat(recorded, unrecorded)
	slices.SortFunc(all, func(a, b tree.Listed) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
}

// reasonToOmit says why a copy must skip n, if it must. That includes a file which has become
// unreadable, since the checkpoint has only an older version of it.
func (f pairedFolder) reasonToOmit(ctx context.Context, n node) tree.Reason {
	now := lookUp(f.listing, n.name)
	suspect := now != nil && (n.unseen() || (n.regular() && (now.Mode.Perm() != n.perm || now.Size != n.size)))
	switch {
	case suspect && f.unreadable(ctx, now):
		return tree.Unreadable
	case n.unseen():
		return tree.Ignored
	}
	return ""
}

func (f pairedFolder) unreadable(ctx context.Context, now *tree.Listed) bool {
	if now.Mode.IsDir() {
		inner, _, err := tree.Descend(ctx, f.present, now.Name)
		if err == nil {
			inner.Close()
		}
		return errors.Is(err, fs.ErrPermission)
	}
	file, err := f.present.Open(ctx, now.Name)
	if err == nil {
		file.Close()
	}
	return errors.Is(err, fs.ErrPermission)
}

func (f pairedFolder) Enter(ctx context.Context, name string) (_ tree.Folder, err error) {
	inner := pairedFolder{files: f.files, path: join(f.path, name)}
	if now := lookUp(f.listing, name); now != nil && now.Mode.IsDir() {
		inner.present, inner.listing, err = tree.Descend(ctx, f.present, name)
	}
	if err != nil && !tree.Vanished(err) {
		return nil, err
	}
	return inner, nil
}

func (f pairedFolder) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	return f.files.Open(ctx, join(f.path, name))
}

func (f pairedFolder) Close() {
	if f.present != nil {
		f.present.Close()
	}
}

// lookUp finds a name in a sorted listing, or returns nil.
func lookUp(listing []tree.Listed, name string) *tree.Listed {
	i, found := slices.BinarySearchFunc(listing, name, func(l tree.Listed, name string) int { return strings.Compare(l.Name, name) })
	if !found {
		return nil
	}
	return &listing[i]
}
