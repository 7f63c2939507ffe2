package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/internal/gitdraft"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/replica"
)

// Discard drops the unlanded work at or under some paths, or with none all of it, and keeps a copy.
// An ignored file or folder goes only if it is named. The agent must not be at work.
func (d *Draft) Discard(ctx context.Context, paths ...string) (Discarded, error) {
	chosen, err := newSelection(paths)
	if err != nil {
		return Discarded{}, err
	}
	defer d.showWork(ctx, nil)
	f := d.files
	if err := f.enter(ctx); err != nil {
		return Discarded{}, err
	}
	defer f.leave()
	seen, err := f.survey(ctx)
	if err == nil {
		seen, err = f.takeTrueBase(ctx, seen)
	}
	if err == nil {
		err = chosen.check(seen, f.changedInView)
	}
	if err != nil {
		return Discarded{}, err
	}
	dropped, err := f.keepCopy(ctx, seen, chosen)
	if err != nil {
		return Discarded{}, fmt.Errorf("nothing was discarded: keep a copy: %w", err)
	}
	// Commits that hold a discarded change go too, or they would land it after all. With no paths, all commits go.
	var inCommits []string
	if len(chosen) > 0 && !slices.Contains(chosen, ".") {
		inCommits = append(seen.paths(chosen.has), chosen...)
	}
	if dropped.Commits, err = f.git.discard(ctx, inCommits); err != nil {
		return Discarded{}, fmt.Errorf("nothing was discarded: %w", err)
	}
	inView := slices.DeleteFunc(slices.Clone(chosen), func(at string) bool { return !listsPath(f.changedInView, at) })
	dropped.Reset = union(inView, seen.paths(chosen.hasUnrecorded))
	return dropped, f.drop(ctx, seen, chosen)
}

// drop makes the chosen paths as the base has them, or for an ignored one as the workspace has it.
func (f *draftFiles) drop(ctx context.Context, seen draftScan, chosen selection) error {
	if err := f.removeFromTree(seen.paths(chosen.hasUnrecorded)); err != nil {
		return err
	}
	for _, at := range chosen {
		if listsPath(f.changedInView, at) {
			if err := f.view.reset(ctx, at); err != nil {
				return err
			}
		}
	}
	paths := seen.paths(func(d replica.Difference) bool { return !d.Unrecorded && chosen.has(d) })
	rest, err := f.replica.Pick(ctx, seen.own, f.record.Base, paths)
	if err != nil {
		return err
	}
	next := f.record
	next.Conflicts = slices.DeleteFunc(slices.Clone(next.Conflicts), chosen.touches)
	next.Guarded = seen.paths(func(d replica.Difference) bool { return d.Guarded && !chosen.has(d) })
	if err := f.rewrite(ctx, next, seen.own, rest); err != nil {
		return err
	}
	if seen, err = f.scan(ctx); err != nil {
		return err
	}
	if left := seen.paths(func(d replica.Difference) bool { return slices.Contains(paths, d.Path) }); len(left) > 0 {
		return fmt.Errorf("%s could not be put back: delete it in %s, and discard again", namePaths(left), f.view.tree)
	}
	return f.followUnrecorded(ctx, gitdraft.FollowOptions{Frozen: true})
}

// removeFromTree deletes paths that no checkpoint holds, and that a rewrite would therefore leave.
func (f *draftFiles) removeFromTree(paths []string) error {
	for _, at := range paths {
		if err := hostfs.RemoveTree(filepath.Join(f.view.tree, at)); err != nil {
			return err
		}
	}
	return nil
}

// keepCopy stores the chosen work in a new folder beside the drafts, where it outlasts this one: as a patch, and as copies of the
// files that no patch shows.
func (f *draftFiles) keepCopy(ctx context.Context, seen draftScan, chosen selection) (kept Discarded, err error) {
	base := f.record.Base
	work, err := f.replica.Pick(ctx, base, seen.own, seen.paths(chosen.has))
	for _, c := range seen.conflicts {
		if err == nil && chosen.touches(c) && c.Kind == ConflictBinary { // The draft's side is no longer in the tree.
			work, err = f.replica.Graft(ctx, work, c.Own, []string{c.Path})
		}
	}
	if err != nil {
		return Discarded{}, err
	}
	if kept.Changes, err = f.store.Changes(ctx, base, work); err != nil || len(kept.Changes) == 0 {
		return kept, err
	}
	dir := filepath.Join(filepath.Dir(f.view.dir), "discarded")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Discarded{}, err
	}
	if dir, err = os.MkdirTemp(dir, filepath.Base(f.view.dir)+time.Now().Format("-20060102-150405-")); err != nil {
		return Discarded{}, err
	}
	var patch bytes.Buffer
	if err := f.store.Diff(ctx, &patch, base, work, checkpoint.DiffOptions{}); err != nil {
		return Discarded{}, err
	}
	for _, change := range kept.Changes {
		switch withheld := change.Content == checkpoint.Secret || change.Content == checkpoint.TooLarge; {
		case strings.HasSuffix(change.Path, "/"), withheld && change.Kind == checkpoint.Deleted:
		case withheld:
			kept.Copies = filepath.Join(dir, "files")
			err = errors.Join(err, f.copyOut(ctx, work, change.Path, kept.Copies))
		default:
			kept.Patch = filepath.Join(dir, "changes.patch")
		}
	}
	if err == nil && kept.Patch != "" {
		err = hostfs.WritePrivate(ctx, kept.Patch, &patch)
	}
	return kept, errors.Join(err, hostfs.Sync(filepath.Dir(dir)))
}

// copyOut puts one file of a checkpoint of the draft's under dir.
func (f *draftFiles) copyOut(ctx context.Context, id checkpoint.ID, at, dir string) error {
	stored, to := f.store.FS(id), filepath.Join(dir, at)
	info, err := stored.Lstat(ctx, at)
	if err != nil {
		return err
	} else if info.Mode&fs.ModeSymlink != 0 {
		return errors.Join(os.MkdirAll(filepath.Dir(to), 0o700), os.Symlink(info.LinkTarget, to))
	}
	content, err := f.replica.Open(ctx, id, at)
	if err != nil {
		return err
	}
	defer content.Close()
	return hostfs.WritePrivate(ctx, to, content)
}

// where lists the places in which the work is kept, for a sentence. It is empty if nothing was kept.
func (d Discarded) where() string {
	return strings.Join(slices.DeleteFunc([]string{d.Patch, d.Copies, d.Commits}, func(at string) bool { return at == "" }), " and ")
}

// Remove deletes the draft, and the agent takes turns again. With unlanded work it refuses with [ErrUnlanded].
func (d *Draft) Remove(ctx context.Context) error {
	f := d.files
	if err := f.enter(ctx); errors.Is(err, errRemoved) {
		return nil
	} else if err != nil {
		return err
	}
	defer f.leave()
	seen, err := f.survey(ctx)
	switch holder := d.State().Holder; {
	case err != nil:
		return err
	case holder != nil && holder.Err() == nil:
		return fmt.Errorf("%w: %q is at work in its draft: wait until it has finished", ErrUnlanded, d.agent.name)
	case seen.work.Unlanded() && !seen.scratch:
		return fmt.Errorf("%w from %q's draft: land or discard it first", ErrUnlanded, d.agent.name)
	}
	if !seen.scratch {
		if err := f.git.keepRefs(ctx); err != nil {
			return err
		}
	}
	// It is moved away first, since a crash must not leave half a tree, whose gaps would land as deletions.
	doomed := filepath.Join(filepath.Dir(f.view.dir), "removed", filepath.Base(f.view.dir))
	if err := errors.Join(hostfs.RemoveTree(doomed), os.MkdirAll(filepath.Dir(doomed), 0o700), os.Rename(f.view.dir, doomed)); err != nil {
		return err
	}
	f.closed.Store(&errRemoved)
	d.agent.draft.CompareAndSwap(d, nil)
	d.lock.endTurns(d.agent, errRemoved)
	return errors.Join(f.replica.Close(), hostfs.RemoveTree(doomed))
}

var errRemoved = errors.New("the draft has been removed")

// reset drops all that was done in the draft, and makes it a copy of the checkpoint to. It keeps a copy of what may be a writer's
// work. scratch says whether what is done in it from now on is a read-only agent's.
func (f *draftFiles) reset(ctx context.Context, to checkpoint.ID, scratch bool) error {
	seen, err := f.scan(ctx)
	if err != nil {
		return err
	}
	next := f.record
	staysScratch := f.record.Scratch && scratch
	if !staysScratch { // The agent is or has been a writer.
		if err := f.keepBeforeReset(ctx, seen); err != nil {
			return err
		}
	}
	if err := f.removeFromTree(seen.paths(func(d replica.Difference) bool { return d.Unrecorded })); err != nil {
		return err
	}
	if err := f.view.reset(ctx); err != nil {
		return err
	}
	next.Conflicts, next.Guarded, next.Scratch = nil, nil, scratch
	f.changedInView = nil
	if seen.own != to || next.Base != to || !staysScratch {
		if err := f.moveBase(ctx, next, to, seen.own, to); err != nil {
			return err
		}
	}
	return f.followUnrecorded(ctx, gitdraft.FollowOptions{Reset: true})
}

// keepBeforeReset saves the draft's changes and a writer's commits, and notes for the model where they are.
func (f *draftFiles) keepBeforeReset(ctx context.Context, seen draftScan) error {
	kept, err := f.keepCopy(ctx, seen, allWork)
	if err != nil {
		return err
	}
	if !f.record.Scratch {
		if kept.Commits, err = f.git.discard(ctx, nil); err != nil {
			return err
		}
		if err := f.git.keepRefs(ctx); err != nil {
			return err
		}
	}
	if where := kept.where(); where != "" {
		f.notes = append(f.notes, "Your draft was reset. Its earlier changes are kept in "+where+".")
	}
	return nil
}
