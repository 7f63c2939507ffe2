package checkpoint

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/replica"
	"github.com/baton/baton/sandbox/internal/tree"
)

func (r *storeReplica) Take(ctx context.Context, base ID) (ID, error) {
	roots, done, err := r.use(ctx, base)
	if err != nil {
		return "", err
	}
	defer done()
	return r.scan(ctx, roots[0], false)
}

// scan records the replica, with base as its guide. filled says that it has just been written from base, so that no file need be read.
func (r *storeReplica) scan(ctx context.Context, base node, filled bool) (_ ID, err error) {
	s, sc := r.store, scan{replica: r, filled: filled, tracker: &r.cache.tracker}
	if sc.site, err = r.site(ctx, base, r.Files); err != nil {
		return "", err
	}
	s.mu.Lock()
	last := r.cache.latest
	s.mu.Unlock()
	saved := last == nil
	if saved {
		last = loadCache(r.Dir)
	}
	root, err := sc.run(ctx, r.guide, last)
	if err != nil {
		return "", fmt.Errorf("look at %s: %w", r.Files.Root, err)
	}
	id := r.hold(root.sum)
	s.mu.Lock()
	defer s.mu.Unlock()
	r.cache.latest = root
	if saved {
		r.cache.saved = last
	}
	return id, nil
}

// site makes base the guide, and returns the site of files, which are the replica's or the original's. Either way git's rules come
// from the original's repositories.
func (r *storeReplica) site(ctx context.Context, base node, files *hostfs.FS) (site, error) {
	outline, err := r.outline(ctx, base)
	if err != nil {
		return site{}, err
	}
	found, err := r.store.site(ctx, files)
	found.hostRoot, found.repositories = hostfs.RealPath(r.Original.Root), tree.PathSet{}
	for _, at := range outline.Repositories {
		found.repositories[at] = true
	}
	return found, err
}

func (r *storeReplica) Outline(ctx context.Context, id ID) (replica.Outline, error) {
	roots, done, err := r.use(ctx, id)
	if err != nil {
		return replica.Outline{}, err
	}
	defer done()
	return r.outline(ctx, roots[0])
}

// outline lists what a checkpoint leaves out, and makes that checkpoint the guide.
func (r *storeReplica) outline(ctx context.Context, root node) (found replica.Outline, _ error) {
	r.store.mu.Lock()
	known := []*scanned{r.store.latest, r.guide}
	r.store.mu.Unlock()
	guide, err := r.store.expand(ctx, root, known)
	if err != nil {
		return found, err
	}
	r.guide = guide
	// The top's note says nothing: it may be of a repository above, and a copy's has none.
	if _, err := os.Lstat(filepath.Join(r.Original.Root, ".git")); err == nil {
		found.Repositories = []string{"."}
	}
	guide.walk(".", func(dir string, it *item) bool {
		switch remark := it.note.remark; {
		case remark == ofRepository && dir != ".":
			found.Repositories = append(found.Repositories, dir)
		case !it.bare().unseen(), remark == ofEditor, remark == ofUnreadable, r.store.skip[join(dir, it.name)]:
		case it.kind == unseenFolder:
			found.Folders = append(found.Folders, join(dir, it.name))
		default:
			found.Files = append(found.Files, join(dir, it.name))
		}
		return it.inside != nil && !it.inside.complete
	})
	slices.Sort(found.Folders)
	slices.Sort(found.Files)
	slices.Sort(found.Repositories)
	return found, nil
}

// expand reads a stored folder and all under it. It reads nothing that one of the known trees has in the same place,
// and takes the stamps from the first.
func (s *Store) expand(ctx context.Context, dir node, known []*scanned) (*scanned, error) {
	if i := slices.IndexFunc(known, func(k *scanned) bool { return k != nil && k.sum == dir.sum }); i >= 0 {
		return known[i], nil
	}
	nodes, err := s.notedChildren(ctx, dir)
	items := make([]item, len(nodes))
	for i := 0; err == nil && i < len(nodes); i++ {
		items[i].node = nodes[i]
		if seen := known[0].find(nodes[i].name); seen.node == nodes[i] {
			items[i].stamp = seen.stamp
		}
		if nodes[i].kind == folder {
			inner := make([]*scanned, len(known))
			for j, k := range known {
				inner[j] = k.find(nodes[i].name).inside
			}
			items[i].inside, err = s.expand(ctx, nodes[i], inner)
		}
	}
	return newScanned(dir.sum, items), err
}

// completeItems completes the items of a replica's folder from dir, its guide, which may be nil. They get the guide's notes, and its unseen
// names. So a folder in which nothing has changed gets the same sum as in the guide.
func (dir *scanned) completeItems(items []item) []item {
	for i := range items {
		if it := &items[i]; it.recorded() {
			guide := dir.find(it.name)
			it.note = only(guide.node, guide.kind == it.kind).note
		}
	}
	if dir == nil {
		return items
	}
	for _, guide := range dir.items {
		if guide.unseen() {
			i, taken := searchItems(items, guide.name)
			if !taken {
				items = slices.Insert(items, i, item{node: guide.node})
			}
		}
	}
	return items
}
