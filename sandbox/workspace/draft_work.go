package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/internal/replica"
	"github.com/baton/baton/sandbox/internal/tree"
)

// A sight is a draft at one moment.
type sight struct {
	// own is the tree, and differences how that differs from the base.
	own         checkpoint.ID
	differences []replica.Difference
	// conflicts are those that are not settled, the ones in ignored files included.
	conflicts []conflictRecord

	// Only describe sets the fields below.
	work Work
	// displaced means that some differences are git's doing, and no work.
	displaced, scratch bool
}

// look scans the tree.
func (f *draftFiles) look(ctx context.Context) (sight, error) {
	own, err := f.tree.Take(ctx, f.record.Base)
	if err != nil {
		return sight{}, err
	}
	return f.assess(ctx, own)
}

// assess is look for a tree that is known to be as own records it.
func (f *draftFiles) assess(ctx context.Context, own checkpoint.ID) (seen sight, err error) {
	seen.own = own
	if seen.differences, err = f.tree.Differences(ctx, f.record.Base, own); err != nil {
		return sight{}, err
	}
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
			return sight{}, err
		}
	}
	seen.conflicts, err = f.unsettled(ctx, seen)
	return seen, err
}

// paths lists the differences that keep accepts.
func (s sight) paths(keep func(replica.Difference) bool) (paths []string) {
	for _, difference := range s.differences {
		if keep(difference) {
			paths = append(paths, difference.Path)
		}
	}
	return paths
}

// describe fills in the work, and keeps the sight for those who ask during a landing.
func (f *draftFiles) describe(ctx context.Context, seen *sight) error {
	base, own := f.record.Base, seen.own
	began, err := f.trueBase(ctx, *seen)
	if seen.displaced = began != base; err == nil && seen.displaced {
		own, _, err = f.tree.Merge(ctx, began, own, base, ownWins)
	}
	if err != nil {
		return err
	}
	after, err := f.tree.Pick(ctx, base, own, seen.paths(selection(nil).has))
	if err != nil {
		return err
	}
	work := Work{Step: checkpoint.Step{Before: base, After: after}, Conflicts: selection(nil).conflicts(*seen)}
	if work.Changes, err = f.store.Changes(ctx, base, after); err != nil {
		return err
	}
	if work.Commits, err = f.git.unlanded(ctx); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	work.Private = union(seen.paths(func(d replica.Difference) bool { return d.Ignored && !isToolCache(d.Path) }), f.changedInView)
	seen.work, seen.scratch = work, f.record.Scratch
	f.seen = *seen
	return nil
}

func (f *draftFiles) lastSeen() sight {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.seen
}

// observe is survey for a caller that has not entered. During a landing it returns what that has found.
func (f *draftFiles) observe(ctx context.Context) (sight, error) {
	f.mu.Lock()
	landing := f.landing
	f.mu.Unlock()
	if err := f.enter(ctx, landing); errors.Is(err, errLandingUnderWay) {
		return f.lastSeen(), nil
	} else if err != nil {
		return sight{}, err
	}
	defer f.leave()
	return f.survey(ctx)
}

// survey is look and describe. It also looks at the ignored folders, which a landing has no time for.
func (f *draftFiles) survey(ctx context.Context) (sight, error) {
	seen, err := f.look(ctx)
	if err == nil {
		f.changedInView, err = f.view.changed(ctx)
	}
	if err == nil {
		err = f.describe(ctx, &seen)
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
	chosen, err := choose([]string{path})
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

// A selection is clean paths, each of which stands for all under it but what is ignored. An empty one stands for the top.
type selection []string

func choose(paths []string) (chosen selection, _ error) {
	for _, given := range paths {
		if !filepath.IsLocal(given) {
			return nil, fmt.Errorf("%w: %q: give a path inside the workspace, relative to it", fs.ErrInvalid, given)
		}
		chosen = append(chosen, path.Clean(given))
	}
	return chosen, nil
}

func (s selection) has(difference replica.Difference) bool {
	at := strings.TrimSuffix(difference.Path, "/")
	if difference.Ignored {
		return slices.Contains(s, at)
	}
	return len(s) == 0 || slices.ContainsFunc(s, func(chosen string) bool { return tree.Within(at, chosen) })
}

// touches is has for a conflict, which may be at a folder above what is chosen.
func (s selection) touches(c conflictRecord) bool {
	return s.has(replica.Difference{Path: c.Path, Ignored: c.Ignored}) ||
		slices.ContainsFunc(s, func(chosen string) bool { return tree.Within(chosen, c.Path) })
}

func (s selection) conflicts(seen sight) (conflicts []DraftConflict) {
	for _, c := range seen.conflicts {
		if s.touches(c) {
			conflicts = append(conflicts, c.DraftConflict)
		}
	}
	return conflicts
}

// check refuses a path that stands for nothing, since it is likely mistyped. ignored is what the view knows to have changed.
func (s selection) check(seen sight, ignored []string) error {
	for _, at := range s {
		one := selection{at}
		if at != "." && len(seen.paths(one.has)) == 0 && len(one.conflicts(seen)) == 0 && !listsPath(ignored, at) {
			return fmt.Errorf("%w: %s has no unlanded work; an ignored file must be named by itself", ErrNotInDraft, quotePath(at))
		}
	}
	return nil
}

// listsPath reports whether a list has a path, as a file or as a folder.
func listsPath(list []string, at string) bool {
	return slices.Contains(list, at) || slices.Contains(list, at+"/")
}

// union returns a new list, in order and with nothing twice.
func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

// without returns a new list of what is in a and not in b.
func without(a, b []string) []string {
	b = union(b, nil)
	return slices.DeleteFunc(slices.Clone(a), func(at string) bool {
		_, found := slices.BinarySearch(b, at)
		return found
	})
}

func common(a, b []string) []string { return without(a, without(a, b)) }
