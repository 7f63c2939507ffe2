package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/task"
	"github.com/baton/baton/sandbox/internal/tree"
)

// RestoreOptions adjusts [Store.Restore].
type RestoreOptions struct {
	// DryRun only reports what would be left.
	DryRun bool
}

// Restore changes the workspace in files from checkpoint from to checkpoint to. It returns the paths
// that it left as they are: either one of their versions was too large to store, or what is there now
// is in no checkpoint and would be lost. A folder that holds something unrecorded stays too, and is
// listed only if it is in a file's way.
//
// After a failure, the same call does the rest.
func (s *Store) Restore(ctx context.Context, files sandbox.FS, from, to ID, opts RestoreOptions) (left []string, err error) {
	p := restorer{Store: s, files: files}
	return p.restore(ctx, from, to, opts)
}

func (p *restorer) restore(ctx context.Context, from, to ID, opts RestoreOptions) (left []string, err error) {
	roots, done, err := p.use(from, to)
	if err != nil {
		return nil, err
	}
	defer done()
	top, err := p.files.Lstat(ctx, ".")
	if err != nil {
		return nil, err
	}
	p.task = task.Begin(p.onTask, "Checking files", 0)
	steps, _, err := p.inside(ctx, ".", roots[0], roots[1], true)
	p.task.End()
	if err == nil {
		p.task = task.Begin(p.onTask, "Checking stored files", countFiles(steps))
		err = p.verify(ctx, ".", steps)
		p.task.End()
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was restored: %w", err)
	}
	refused := p.shared != nil && len(p.left) > 0 // A delivery writes all or nothing.
	if !opts.DryRun && len(steps) > 0 && !refused {
		// The store may hold the only other copy of what is about to be replaced.
		if err := p.objects.sync(); err != nil {
			return nil, fmt.Errorf("nothing was restored: %w", err)
		}
		p.task = task.Begin(p.onTask, "Changing files", countFiles(steps))
		defer p.task.End()
		if p.replica == nil { // A replica's large files and swaps change its state without a lock.
			p.helpers = make(helperPool, min(2*runtime.GOMAXPROCS(0), 8))
		}
		err := p.enter(ctx, ".", step{inside: steps, was: top.Mode, to: node{perm: top.Mode.Perm()}})
		if err != nil && p.replica == nil { // A draft recovers by itself.
			err = fmt.Errorf("the files are only partly restored: put this right, and restore again: %w", err)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(p.left)
	return slices.Compact(p.left), nil
}

func (st step) isOfFile() bool { return st.action != enter && (st.action == write || !st.was.IsDir()) }

func countFiles(steps []step) (n int) {
	for _, st := range steps {
		if st.isOfFile() {
			n++
		}
		n += countFiles(st.inside)
	}
	return n
}

// verify reads all that the steps will write, so that damage in the store shows before anything has changed.
func (p *restorer) verify(ctx context.Context, at string, steps []step) error {
	for _, st := range steps {
		if st.isOfFile() {
			p.task.Step()
		}
		if st.action == write && st.to.kind == file {
			if err := p.objects.copyTo(ctx, io.Discard, st.to.sum); err != nil {
				return fmt.Errorf("%s: %w", quote(join(at, st.name)), err)
			}
		}
		if err := p.verify(ctx, join(at, st.name), st.inside); err != nil {
			return err
		}
	}
	return nil
}

// enter runs the steps in a folder, which is writable meanwhile.
func (p *restorer) enter(ctx context.Context, at string, dir step) (err error) {
	mode := dir.was & (fs.ModePerm | tree.SpecialBits)
	if len(dir.inside) > 0 && mode&0o700 != 0o700 {
		// Another user's folder may be open to us as it is. If not, the step says so.
		if p.files.Chmod(ctx, at, mode|0o700) == nil {
			mode |= 0o700
		}
	}
	helpers, working := errgroup.WithContext(ctx)
	err = p.applyAll(working, helpers, at, dir.inside)
	if failed := helpers.Wait(); err == nil || errors.Is(err, context.Canceled) { // A helper's failure stops the others.
		err = cmp.Or(failed, err)
	}
	if final := dir.to.perm | mode&tree.SpecialBits; final != mode {
		err = errors.Join(err, p.files.Chmod(context.WithoutCancel(ctx), at, final))
	}
	return err
}

// stepsPerResolve is how many steps in a folder share one resolution of its path. It bounds
// what is still written in a folder after somebody has moved that away.
const stepsPerResolve = 64

// applyAll runs the steps in a folder, up to the first that fails.
func (p *restorer) applyAll(ctx context.Context, helpers *errgroup.Group, dir string, steps []step) error {
	files, release := tree.Near(p.files, dir)
	defer release()
	for i, st := range steps {
		if err := p.apply(ctx, helpers, files, join(dir, st.name), st); err != nil {
			return err
		}
		if st.action == enter || (i+1)%stepsPerResolve == 0 { // A subfolder may have taken long.
			release()
		}
	}
	return nil
}

// outdatedBy reports whether what is at the step's path is no longer what it was planned for.
func (st step) outdatedBy(now tree.Entry) bool {
	cameOrWent := now.Exists() == st.fresh
	replaced := now.Exists() && now.Mode.Type() != st.was.Type()
	rewritten := now.IsFile() && (now.Size != st.size || !now.ModTime.Equal(st.modified))
	return cameOrWent || replaced || rewritten
}

// apply runs one step. files is the view of p.files for the step's folder.
func (p *restorer) apply(ctx context.Context, helpers *errgroup.Group, files sandbox.FS, at string, st step) error {
	if st.isOfFile() {
		p.task.Step()
	}
	// The path is looked at again, since a link or an edit may have come since the plan. Also, where
	// the file system ignores case, a name that the listing lacked may be taken.
	now, err := tree.Stat(ctx, files, at)
	if err != nil {
		return err
	}
	if st.outdatedBy(now) {
		if now.Exists() || st.action != remove {
			p.appendPath(&p.left, at)
		}
		return nil
	}
	p.appendPath(&p.touched, at)
	if p.shared != nil && (st.action == write || (st.action == remove && !now.IsDir())) {
		return p.swap(ctx, at, st)
	}
	switch st.action {
	case remove:
		_, err := tree.Remove(ctx, files, now)
		return err
	case chmod:
		return files.Chmod(ctx, at, st.to.perm)
	case enter:
		if st.fresh {
			if err := files.MkdirAll(ctx, at); err != nil {
				return err
			}
			made, err := files.Lstat(ctx, at)
			if err != nil {
				return err
			}
			st.was = made.Mode
			// No later step depends on what is in a folder that has just been made.
			return p.helpers.share(helpers, func() error { return p.enter(ctx, at, st) })
		}
		return p.enter(ctx, at, st)
	}
	if st.to.kind == largeFile && !p.objects.has(st.to.sum) {
		return p.copyLarge(ctx, at, st.to)
	}
	return p.put(ctx, files, at, st.to, false)
}

func (p *restorer) appendPath(paths *[]string, at string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	*paths = append(*paths, at)
}

// put writes a stored file, or a link.
func (s *Store) put(ctx context.Context, files sandbox.FS, at string, n node, durable bool) error {
	if n.kind == link {
		return tree.Put(ctx, files, tree.Entry{Path: at, Mode: fs.ModeSymlink, Target: n.target}, nil, false)
	}
	content, err := s.objects.open(ctx, n.sum)
	if err != nil {
		return err
	}
	defer content.Close()
	// Its time is now, so that build tools notice.
	return tree.Put(ctx, files, tree.Entry{Path: at, Mode: n.perm}, content, durable)
}
