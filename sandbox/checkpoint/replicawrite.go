package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// noteCopy remembers what a file that has just been written is a copy of, if no scan is going to read it.
func (r *storeReplica) noteCopy(ctx context.Context, dir string, n node) {
	if n.kind == largeFile && n.size > maxHashed {
		r.originals[stampSumAt(ctx, r.Files, join(dir, n.name))] = n.sum
	}
}

// copyLarge writes a file of the replica from the original's, or leaves it if that is no longer the one recorded.
func (p *restorer) copyLarge(ctx context.Context, at string, n node) error {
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

func (r *storeReplica) Write(ctx context.Context, from, to ID) ([]string, error) {
	p := restorer{Store: r.store, replica: r, files: r.Files}
	left, err := p.restore(ctx, from, to, RestoreOptions{})
	if err != nil {
		return nil, err
	}
	return left, syncPaths(r.Files.Root, p.touched)
}

func (r *storeReplica) Deliver(ctx context.Context, from, to ID) (ID, []string, error) {
	p := restorer{Store: r.store, replica: r, files: r.Original, shared: r.Original}
	left, err := p.restore(ctx, from, to, RestoreOptions{})
	if err == nil {
		err = syncPaths(r.Original.Root, p.touched)
	}
	if err == nil && len(left) == 0 {
		return to, nil, nil
	}
	var written []string
	for _, at := range p.touched {
		if !slices.Contains(p.left, at) {
			written = append(written, at, at+"/")
		}
	}
	reached, failed := r.Pick(ctx, from, to, written)
	if failed != nil {
		reached = to
	}
	return reached, left, errors.Join(err, failed)
}

// fewPaths is how many are quicker to sync one by one than with their whole file system.
const fewPaths = 64

// syncPaths puts some paths, and their names in their folders, on the disk.
func syncPaths(root string, paths []string) error {
	if len(paths) > fewPaths {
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
