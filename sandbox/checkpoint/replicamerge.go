package checkpoint

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/internal/replica"
)

var emptyFolder = sum(sha256.Sum256(nil))

func (r *storeReplica) Merge(ctx context.Context, base, own, other ID, opts replica.MergeOptions) (ID, []replica.Clash, error) {
	roots, done, err := r.use(ctx, base, own, other)
	if err != nil {
		return "", nil, err
	}
	defer done()
	var clashes []replica.Clash
	// To bring in the changes from base to other is to take back those from other to base.
	merger := reversal{Store: r.store, settle: func(at string, other, base, own node) (node, error) {
		if own.unseen() && (own.masks(other) || !other.recorded()) {
			return other, nil // What is there is not known. A restore keeps what it does not expect.
		}
		merged, kind, clean, err := r.settle(ctx, base, own, other, opts)
		if !clean && opts.KeepsOwn != nil && opts.KeepsOwn(at) {
			merged, kind = own, replica.Kept
		}
		if !clean {
			clashes = append(clashes, replica.Clash{Path: at, Kind: kind})
		}
		return merged, err
	}}
	root, err := merger.merge(ctx, ".", roots[2], roots[0], roots[1])
	if err != nil {
		return "", nil, err
	}
	slices.SortFunc(clashes, func(a, b replica.Clash) int { return strings.Compare(a.Path, b.Path) })
	return r.hold(root.sum), clashes, nil
}

// settle decides what a merge has at a path that both sides changed in ways that an undo would refuse. The result is clean if only
// their modes are at odds, or if both added the same.
func (r *storeReplica) settle(
	ctx context.Context, base, own, other node, opts replica.MergeOptions,
) (merged node, kind replica.ClashKind, clean bool, err error) {
	switch {
	case own.kind == absent:
		return other, replica.DeletedInOwn, false, nil
	case other.kind == absent:
		return own, replica.DeletedInOther, false, nil
	case own.sameContent(other):
		return own, 0, true, nil
	case own.kind == largeFile && own.size > maxHashed, other.unseen():
		return own, replica.Replaced, false, nil
	case own.kind != file || other.kind != file || base.kind == largeFile:
		return other, replica.Replaced, false, nil
	}
	texts, isText, err := r.store.texts(ctx, only(base, base.kind == file), own, other)
	if !isText {
		return other, replica.Replaced, false, err
	}
	data, clean := opts.Markers.Merge(texts[0], texts[1], texts[2])
	merged = own
	merged.perm, _ = takeBack(other.perm, base.perm, own.perm)
	merged.size = int64(len(data))
	merged.sum, err = r.store.objects.putVersion(data, own.sum)
	return merged, replica.Marked, clean, err
}

func (r *storeReplica) Pick(ctx context.Context, into, from ID, paths []string) (ID, error) {
	return r.graft(ctx, into, from, paths, nil)
}

func (r *storeReplica) Graft(ctx context.Context, into, from ID, paths []string) (ID, error) {
	return r.graft(ctx, into, from, paths, func(from node) (node, error) { return from, nil })
}

func (r *storeReplica) Rewrite(ctx context.Context, id ID, at string, content []byte) (ID, error) {
	return r.graft(ctx, id, id, []string{at}, func(n node) (_ node, err error) {
		n.size = int64(len(content))
		n.sum, err = r.store.objects.put(content)
		return n, err
	})
}

func (r *storeReplica) graft(ctx context.Context, into, from ID, paths []string, replace func(node) (node, error)) (ID, error) {
	roots, done, err := r.use(ctx, into, from)
	if err != nil {
		return "", err
	}
	defer done()
	g := grafting{Store: r.store, choice: newChoice(nil, nil), named: map[string]bool{}, replace: replace}
	for _, at := range paths {
		g.named[at] = true
		g.add(g.only, at)
	}
	root, err := g.graft(ctx, ".", roots[0], roots[1])
	if err != nil {
		return "", err
	}
	return r.hold(root.sum), nil
}

// A grafting builds a tree from two: into, with the named paths as from has them. Unlike [undo.narrow] it keeps the notes, which a
// replica's scan goes by.
type grafting struct {
	*Store
	choice
	// named has the paths as they were given, so a folder's may end in a slash.
	named map[string]bool
	// replace, if set, gives all that stands at a named path. Otherwise only a leaf, or a folder itself, is taken.
	replace func(from node) (node, error)
}

func (g grafting) graft(ctx context.Context, at string, into, from node) (node, error) {
	switch named := g.named[at]; {
	case named && g.replace != nil:
		return g.replace(from)
	case !g.only[at] && !g.split[at], into.bare().unseen():
		return into, nil
	case named && from.leaf():
		return from, nil
	case named && into.leaf():
		into = node{}
	}
	if into.kind != folder && from.kind != folder {
		return into, nil
	}
	return g.graftFolder(ctx, at, into, from)
}

func (g grafting) graftFolder(ctx context.Context, at string, into, from node) (node, error) {
	rows, err := align(ctx, g.notedChildren, into, from)
	if err != nil {
		return node{}, err
	}
	var data []byte
	for name, row := range rows {
		n, err := g.graft(ctx, join(at, name), row[0], row[1])
		if err != nil {
			return node{}, err
		}
		if n.kind != absent {
			data = appendNode(data, n)
		}
	}
	itself := g.named[at+"/"] && from.kind == folder
	switch {
	case len(data) == 0 && from.kind != folder:
		return node{}, nil
	case len(data) == 0 && into.kind != folder && !itself:
		return into, nil
	case into.kind != folder:
		into = from
	case itself:
		into.perm = from.perm
	}
	into.sum, err = g.objects.putVersion(data, into.sum)
	return into, err
}
