package checkpoint

import (
	"context"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/sandbox/internal/copydir"
	"github.com/baton/baton/sandbox/internal/task"
)

func (r *storeReplica) Fill(ctx context.Context, id ID) (held ID, flushed bool, _ error) {
	f := filling{storeReplica: r}
	if err := f.run(ctx, id); err != nil {
		return "", false, err
	}
	var written []string
	r.guide.walk(".", func(dir string, it *item) bool {
		if len(written) <= fewPaths && it.recorded() {
			written = append(written, join(dir, it.name))
		}
		return len(written) <= fewPaths
	})
	held, err := r.graft(ctx, id, id, f.left, func(node) (node, error) { return node{}, nil })
	if err != nil || len(written) > fewPaths {
		return held, false, err
	}
	return held, true, syncPaths(r.Files.Root, written)
}

// A filling is one Fill. A file whose stamp shows that the original still has it is cloned from there, which needs no
// reading or hashing. It keeps its time, so the builds in the ignored folders are as up to date as the original's.
type filling struct {
	*storeReplica
	workers *errgroup.Group
	task    *task.Task

	// mu guards left and the replica's originals.
	mu   sync.Mutex
	left []string
}

func (f *filling) run(ctx context.Context, id ID) error {
	roots, done, err := f.use(ctx, id)
	if err != nil {
		return err
	}
	defer done()
	if _, err := f.outline(ctx, roots[0]); err != nil {
		return err
	}
	top, err := copydir.OpenFresh(f.Original.Root, f.Files.Root)
	if err != nil {
		return err
	}
	defer top.Close()
	files := 0
	f.guide.walk(".", func(_ string, it *item) bool {
		if it.leaf() {
			files++
		}
		return true
	})
	f.task = task.Begin(f.store.onTask, "Filling a draft", files)
	var working context.Context
	f.workers, working = errgroup.WithContext(ctx)
	f.workers.SetLimit(min(runtime.GOMAXPROCS(0)+1, 8))
	f.workers.Go(func() error { return f.folder(working, top, ".", f.guide) })
	err = f.workers.Wait()
	f.task.End()
	if err != nil {
		return err
	}
	if _, err := f.scan(ctx, roots[0], true); err != nil {
		return err
	}
	return f.store.saveCache(&f.cache)
}

func (f *filling) folder(ctx context.Context, dir copydir.Fresh, at string, guide *scanned) (err error) {
	for i := 0; err == nil && i < len(guide.items); i++ {
		switch it := &guide.items[i]; {
		case ctx.Err() != nil:
			err = ctx.Err()
		case it.kind == folder:
			err = f.subfolder(ctx, dir, join(at, it.name), it)
		case it.leaf():
			err = f.leaf(ctx, dir, at, it)
			f.task.Step()
		}
	}
	return err
}

// subfolder hands a folder to another worker if one is free. Writers in one folder would wait for each other in the kernel.
func (f *filling) subfolder(ctx context.Context, parent copydir.Fresh, at string, it *item) error {
	dir, err := parent.Make(it.name)
	if err != nil {
		return err
	}
	fill := func() error {
		defer dir.Close()
		if err := f.folder(ctx, dir, at, it.inside); err != nil {
			return err
		}
		return dir.Chmod(it.perm)
	}
	if f.workers.TryGo(fill) {
		return nil
	}
	return fill()
}

func (f *filling) leaf(ctx context.Context, dir copydir.Fresh, at string, it *item) (err error) {
	made := false
	if it.stamp != (stamp{}) {
		made, err = dir.Clone(it.name, it.stamp.Stamp, it.size, it.perm, time.Unix(0, it.stamp.modified))
	}
	switch {
	case err != nil, made && it.kind != largeFile:
		return err
	case it.kind != largeFile:
		return f.store.put(ctx, f.Files, join(at, it.name), it.node, false)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if made {
		f.noteCopy(ctx, at, it.node)
		return nil
	}
	p := restorer{Store: f.store, replica: f.storeReplica, files: f.Files}
	err = p.copyLarge(ctx, join(at, it.name), it.node)
	f.left = append(f.left, p.left...)
	return err
}
