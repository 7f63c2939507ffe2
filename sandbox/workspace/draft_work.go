package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/internal/replica"
)

// A draftScan is a draft as one scan found it.
type draftScan struct {
	// own is the checkpoint of the tree, and differences lists how that differs from the base.
	own         checkpoint.ID
	differences []replica.Difference
	// conflicts are those that are not settled, the ones in ignored files included.
	conflicts []conflictRecord

	// work, displaced and scratch are zero until findWork fills them in.
	work Work
	// displaced means that some differences are git's doing, as after `git reset --hard`, and are not in work. scratch means that the
	// work is a read-only agent's.
	displaced, scratch bool
}

// scan scans the tree, and finds its differences and conflicts.
func (f *draftFiles) scan(ctx context.Context) (draftScan, error) {
	own, err := f.replica.Take(ctx, f.record.Base)
	if err != nil {
		return draftScan{}, err
	}
	return f.assessTree(ctx, own)
}

// assessTree finds the differences and conflicts of a tree that the checkpoint own is known to record. It adds the newly guarded files to
// the record.
func (f *draftFiles) assessTree(ctx context.Context, own checkpoint.ID) (seen draftScan, err error) {
	seen.own = own
	if seen.differences, err = f.replica.Differences(ctx, f.record.Base, own); err != nil {
		return draftScan{}, err
	}
	seen.differences = slices.DeleteFunc(seen.differences, isMountPoint)
	var guarded []string
	for i, difference := range seen.differences {
		if _, known := slices.BinarySearch(f.record.Guarded, difference.Path); known {
			seen.differences[i].Ignored, seen.differences[i].Guarded = true, true
		} else if difference.Guarded {
			guarded = append(guarded, difference.Path)
		}
	}
	if len(guarded) > 0 {
		next := f.record
		next.Guarded = union(next.Guarded, guarded)
		if err := f.save(ctx, next); err != nil {
			return draftScan{}, err
		}
	}
	seen.conflicts, err = f.standingConflicts(ctx, seen)
	return seen, err
}

// isMountPoint reports whether a difference is an empty folder that Codex's own sandbox makes, to mount over. Codex leaves it
// if another Codex is at work on the same path, as one in another draft is.
func isMountPoint(d replica.Difference) bool {
	return slices.Contains([]string{".agents/", ".aws/", ".codex/"}, d.Path)
}

// paths lists the differences that keep accepts.
func (s draftScan) paths(keep func(replica.Difference) bool) (paths []string) {
	for _, difference := range s.differences {
		if keep(difference) {
			paths = append(paths, difference.Path)
		}
	}
	return paths
}

// findWork fills in a scan's work, and keeps the result for the calls that ask during a landing.
func (f *draftFiles) findWork(ctx context.Context, seen *draftScan) error {
	base, own := f.record.Base, seen.own
	began, err := f.trueBase(ctx, *seen)
	seen.displaced = began != base
	if err == nil && seen.displaced { // With the displaced work merged back in, only the agent's changes differ.
		own, _, err = f.replica.Merge(ctx, began, own, base, ownWins)
	}
	if err != nil {
		return err
	}
	after, err := f.replica.Pick(ctx, base, own, seen.paths(allWork.has))
	if err != nil {
		return err
	}
	work := Work{Step: checkpoint.Step{Before: base, After: after}, Conflicts: allWork.conflicts(*seen)}
	if work.Changes, err = f.store.Changes(ctx, base, after); err != nil {
		return err
	}
	if work.Commits, err = f.git.countUnlanded(ctx); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	work.Private = union(seen.paths(func(d replica.Difference) bool { return d.Ignored && !isToolCache(d.Path) }), f.changedInView)
	seen.work, seen.scratch = work, f.record.Scratch
	f.seen = *seen
	return nil
}

func (f *draftFiles) lastSeen() draftScan {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.seen
}

// observe enters the draft and surveys it. During a landing it does not wait, and returns that landing's scan.
func (f *draftFiles) observe(ctx context.Context) (draftScan, error) {
	f.mu.Lock()
	landing := f.landing
	f.mu.Unlock()
	if err := f.enterUnless(ctx, landing); errors.Is(err, errLandingUnderWay) {
		return f.lastSeen(), nil
	} else if err != nil {
		return draftScan{}, err
	}
	defer f.leave()
	return f.survey(ctx)
}

// survey scans the tree and describes its work. Unlike a landing, it also takes the time to look for changes in the ignored folders.
func (f *draftFiles) survey(ctx context.Context) (draftScan, error) {
	seen, err := f.scan(ctx)
	if err == nil {
		f.changedInView, err = f.view.changed(ctx)
	}
	if err == nil {
		err = f.findWork(ctx, &seen)
	}
	if err == nil {
		f.surveyedIn = f.calls
	}
	return seen, err
}

// Work looks at the draft, and returns what has not landed. It changes nothing there, so the agent may be at work.
// During a landing it returns what was found before that, and does not wait for the check.
func (d *Draft) Work(ctx context.Context) (Work, error) {
	seen, err := d.files.observe(ctx)
	return seen.work, err
}

// paths lists what has changed or is in conflict.
func (w Work) paths() (paths []string) {
	for _, change := range w.Changes {
		paths = append(paths, change.Path)
	}
	for _, conflict := range w.Conflicts {
		paths = append(paths, conflict.Path)
	}
	return union(paths, nil)
}

// Diff writes the unlanded work as a patch.
func (d *Draft) Diff(ctx context.Context, out io.Writer, opts checkpoint.DiffOptions) error {
	work, err := d.Work(ctx)
	if err != nil {
		return err
	}
	return d.files.store.Diff(ctx, out, work.Step.Before, work.Step.After, opts)
}

// Sides returns what each side has done to a path in conflict.
func (d *Draft) Sides(ctx context.Context, path string) (Sides, error) {
	chosen, err := newSelection([]string{path})
	if err != nil {
		return Sides{}, err
	}
	seen, err := d.files.observe(ctx)
	if err != nil {
		return Sides{}, err
	}
	i := slices.IndexFunc(seen.conflicts, func(c conflictRecord) bool { return c.Path == chosen[0] })
	if i < 0 {
		return Sides{}, fmt.Errorf("%w: %s is not in conflict", ErrNotInDraft, quotePath(path))
	}
	c, opts := seen.conflicts[i], checkpoint.DiffOptions{Paths: chosen, NoBinary: true}
	var own, other bytes.Buffer
	err = errors.Join(d.files.store.Diff(ctx, &own, c.Base, c.Own, opts), d.files.store.Diff(ctx, &other, c.Base, c.Other, opts))
	return Sides{DraftConflict: c.DraftConflict, Draft: own.Bytes(), Checkout: other.Bytes()}, err
}
