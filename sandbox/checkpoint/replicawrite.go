package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

func (r *replicated) Fill(ctx context.Context, id ID) (left []string, _ error) {
	roots, done, err := r.use(ctx, id)
	if err != nil {
		return nil, err
	}
	defer done()
	if _, err := r.outline(ctx, roots[0]); err != nil {
		return nil, err
	}
	var listed tree.Tree
	r.guide.walk(".", func(dir string, it *item) {
		if it.recorded() {
			entry := tree.Entry{Path: join(dir, it.name), Mode: it.info().Mode, Size: it.size, Target: it.target}
			if it.stamp.modified != 0 { // With the original's times, the builds in its ignored folders are still up to date.
				entry.ModTime = time.Unix(0, it.stamp.modified)
			}
			listed.Entries = append(listed.Entries, entry)
		}
	})
	if err := listed.Copy(ctx, r.completed(id), r.Files, tree.CopyOptions{Unwatched: true}); err != nil {
		return nil, err
	}
	for _, skip := range listed.Skipped {
		left = append(left, skip.Path)
	}
	r.guide.walk(".", func(dir string, it *item) { r.noteCopy(ctx, dir, it.node) })
	if _, err := r.scan(ctx, roots[0], true); err != nil {
		return nil, err
	}
	return left, r.store.saveCache(&r.cache)
}

func (r *replicated) completed(id ID) sandbox.FS {
	return completed{view: &view{store: r.store, id: id}, present: r.Original}
}

// noteCopy remembers what a file that has just been written is a copy of, if no scan is going to read it.
func (r *replicated) noteCopy(ctx context.Context, dir string, n node) {
	if n.kind == largeFile && n.size > maxHashed {
		r.originals[stampSumAt(ctx, r.Files, join(dir, n.name))] = n.sum
	}
}

// copyLarge writes a file of the replica from the original's, or leaves it if that is no longer the one recorded.
func (p *planner) copyLarge(ctx context.Context, at string, n node) error {
	content, err := openLarge(ctx, p.replica.Original, at, n)
	if err == nil {
		defer content.Close()
		err = tree.Put(ctx, p.files, tree.Entry{Path: at, Mode: n.perm}, content, false)
	}
	if errors.Is(err, errOutdated) {
		p.left = append(p.left, at)
		return nil
	} else if err == nil {
		p.replica.noteCopy(ctx, path.Dir(at), n)
	}
	return err
}

func (r *replicated) Write(ctx context.Context, from, to ID) ([]string, error) {
	return r.restore(ctx, planner{files: r.Files}, r.Files.Root, from, to)
}

func (r *replicated) Deliver(ctx context.Context, from, to ID) ([]string, error) {
	return r.restore(ctx, planner{files: r.Original, shared: r.Original}, r.Original.Root, from, to)
}

func (r *replicated) restore(ctx context.Context, p planner, root string, from, to ID) ([]string, error) {
	p.Store, p.replica = r.store, r
	left, err := p.restore(ctx, from, to, RestoreOptions{})
	if err != nil {
		return p.left, err
	}
	return left, syncPaths(root, p.touched)
}

// syncPaths puts some paths, and their names in their folders, on the disk.
func syncPaths(root string, paths []string) error {
	const oneByOne = 64
	if len(paths) > oneByOne {
		return hostfs.SyncAll(root)
	}
	files, unique := &hostfs.FS{Root: root}, map[string]bool{}
	for _, at := range paths {
		unique[at], unique[path.Dir(at)] = true, true
	}
	var syncs errgroup.Group // Side by side they share a commit of the file system's journal.
	for at := range unique {
		syncs.Go(func() error {
			info, err := files.Lstat(context.Background(), at)
			if err == nil && info.Mode.Type()&^fs.ModeDir == 0 {
				err = hostfs.Sync(filepath.Join(root, at))
			}
			if inaccessible(err) {
				return nil
			}
			return err
		})
	}
	return syncs.Wait()
}
