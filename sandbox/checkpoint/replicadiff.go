package checkpoint

import (
	"context"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/linediff"
	"github.com/baton/baton/sandbox/internal/replica"
	"github.com/baton/baton/sandbox/internal/tree"
)

func (r *storeReplica) Differences(ctx context.Context, base, own ID) (found []replica.Difference, _ error) {
	roots, done, err := r.use(ctx, base, own)
	if err != nil {
		return nil, err
	}
	defer done()
	if base == own {
		return nil, nil
	}
	pairs, err := r.store.compare(ctx, roots[0], roots[1], nil)
	if err != nil {
		return nil, err
	}
	rules, err := r.rules(ctx, roots[0])
	if err != nil {
		return nil, err
	}
	for _, p := range pairs {
		difference := replica.Difference{Path: p.path}
		if !p.isFolder() {
			if difference, err = rules.judge(ctx, p); err != nil {
				return nil, err
			}
		} else if p.from.kind != p.to.kind && p.from.sum != emptyFolder && p.to.sum != emptyFolder {
			continue // It is there only for the sake of something ignored.
		}
		found = append(found, difference)
	}
	found, err = r.appendUnrecorded(ctx, found, ".", roots[0], roots[1])
	slices.SortStableFunc(found, func(a, b replica.Difference) int { return strings.Compare(a.Path, b.Path) })
	return found, err
}

// appendUnrecorded adds the ignored files and folders that are new in own, whose content no checkpoint holds.
func (r *storeReplica) appendUnrecorded(
	ctx context.Context, found []replica.Difference, at string, base, own node,
) ([]replica.Difference, error) {
	if own.kind != folder || base.sum == own.sum {
		return found, nil
	}
	rows, err := align(ctx, r.store.children, base, own)
	if err != nil {
		return nil, err
	}
	for name, row := range rows {
		inBase, inOwn := row[0], row[1]
		if inOwn.unseen() && !inBase.unseen() && !inOwn.masks(inBase) && !isEditorFile(name) {
			found = append(found, replica.Difference{Path: join(at, name) + inOwn.folderSuffix(), Ignored: true, Unrecorded: true})
		} else if found, err = r.appendUnrecorded(ctx, found, join(at, name), inBase, inOwn); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// ignoreRules tells which of a replica's changes are ignored. That takes the rules of both trees, since the agent may have edited a
// .gitignore.
type ignoreRules struct {
	original, replica scopes
	// ownGit has the replica's own repositories, whose indexes know what was added by force.
	ownGit scopes
}

func (r *storeReplica) rules(ctx context.Context, base node) (ignoreRules, error) {
	where, err := r.site(ctx, base, r.Original)
	rules := ignoreRules{original: where.newScopes()}
	where.files = r.Files
	rules.replica = where.newScopes()
	where.hostRoot, where.repositories = hostfs.RealPath(r.Files.Root), nil
	rules.ownGit = where.newScopes()
	return rules, err
}

// judge says whether a changed file is ignored. The replica's own rules decide, with two exceptions. A secret, or a file that the base
// has, stays ignored if the original ignores it, so that no edit of the rules exposes it. And no rule of the replica's hides a
// deletion.
func (rules ignoreRules) judge(ctx context.Context, p pair) (found replica.Difference, err error) {
	found.Path = p.path
	if p.from.leaf() || p.secret {
		found.Guarded, err = rules.original.ignored(ctx, p.path)
	}
	found.Ignored = found.Guarded
	if err == nil && !found.Ignored && p.to.leaf() {
		found.Ignored, err = rules.replica.ignored(ctx, p.path)
	}
	if err != nil || !found.Ignored || found.Guarded {
		return found, err
	}
	in, err := rules.ownGit.of(ctx, path.Dir(p.path))
	if err != nil {
		return found, err
	}
	tracked, err := in.Tracks(path.Base(p.path), false)
	found.Ignored = !tracked
	return found, err
}

func (r *storeReplica) Same(ctx context.Context, a, b ID, at string) (bool, error) {
	roots, done, err := r.use(ctx, a, b)
	if err != nil {
		return false, err
	}
	defer done()
	var found [2]node
	for i, root := range roots {
		if found[i], err = r.store.nodeAt(ctx, root, at); err != nil {
			return false, err
		}
	}
	if found[0].kind == folder && found[1].kind == folder {
		pairs, err := r.store.compare(ctx, found[0], found[1], nil)
		return len(pairs) == 0, err
	}
	return found[0] == found[1], nil
}

func (r *storeReplica) Text(ctx context.Context, id ID, at string) ([]byte, error) {
	roots, done, err := r.use(ctx, id)
	if err != nil {
		return nil, err
	}
	defer done()
	n, err := r.store.nodeAt(ctx, roots[0], at)
	if err != nil || n.kind != file || n.size > 4*linediff.MaxSize { // It may hold both sides, and have grown since.
		return nil, err
	}
	return r.store.objects.read(ctx, n.sum)
}

func (r *storeReplica) Open(ctx context.Context, id ID, at string) (io.ReadCloser, error) {
	roots, done, err := r.use(ctx, id)
	if err != nil {
		return nil, err
	}
	defer done()
	n, err := r.store.nodeAt(ctx, roots[0], at)
	if err != nil {
		return nil, err
	} else if !r.store.objects.has(n.sum) {
		return r.Files.Open(ctx, at)
	}
	return r.store.objects.open(ctx, n.sum)
}

// nodeAt follows no link, and returns an absent node if there is nothing at a path.
func (s *Store) nodeAt(ctx context.Context, n node, at string) (_ node, err error) {
	v := view{store: s}
	for name := range strings.SplitSeq(at, "/") {
		if n.kind != folder {
			return node{}, nil
		}
		if n, err = v.child(ctx, n, name); err != nil {
			return node{}, err
		}
	}
	return n, nil
}

func (r *storeReplica) Stow(ctx context.Context, base, own ID) (tooLarge []string, _ error) {
	roots, done, err := r.use(ctx, base, own)
	if err != nil {
		return nil, err
	}
	defer done()
	pairs, err := r.store.compare(ctx, roots[0], roots[1], nil)
	if err != nil {
		return nil, err
	}
	for _, p := range pairs {
		if (p.from.kind == largeFile && p.from.size > maxHashed) || (p.to.kind == largeFile && p.to.size > maxHashed) {
			tooLarge = append(tooLarge, p.path)
			continue
		}
		for files, n := range map[*hostfs.FS]node{r.Original: p.from, r.Files: p.to} {
			if n.kind == largeFile && !r.store.objects.has(n.sum) {
				if err := r.stow(ctx, files, p.path, n); err != nil {
					return nil, err
				}
			}
		}
	}
	return tooLarge, nil
}

// stow stores a large file, unless it is no longer the one recorded. Whoever then needs it finds that out.
func (r *storeReplica) stow(ctx context.Context, files *hostfs.FS, at string, n node) error {
	if now, err := tree.Stat(ctx, files, at); err != nil || !now.IsFile() || now.Size != n.size {
		return err
	}
	content, err := files.Open(ctx, at)
	if err != nil {
		return err
	}
	defer content.Close()
	_, _, err = r.store.objects.putStream(hostfs.Cancellable(ctx, content))
	return err
}
