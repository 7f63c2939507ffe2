package workspace

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/internal/gitdraft"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/replica"
	"github.com/baton/baton/sandbox/internal/tree"
)

// CatchUp merges what has changed in the workspace into the draft, and keeps the unlanded work. It waits for no
// other agent: while a turn is held, it takes the workspace as it was before that. The agent must not be at work.
// It withdraws a landing of this draft that is in line, and waits for one that has begun.
func (d *Draft) CatchUp(ctx context.Context, opts CatchUpOptions) (news News, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("bring %q's draft up to date: %w", d.agent.name, err)
		}
	}()
	if begun := d.withdrawLanding(); begun != nil && d.agent.turnIn(ctx, d.workspace.lock) != begun {
		if err := awaitEnd(ctx, []*Turn{begun}); err != nil {
			return News{}, err
		}
	}
	f := d.files
	if err := f.enter(ctx, nil); err != nil {
		return News{}, err
	}
	defer f.leave()
	to, err := f.settled(ctx)
	if err != nil {
		return News{}, err
	}
	standing, err := f.git.standing(ctx)
	if err != nil {
		return News{}, err
	}
	var seen sight
	switch scratch := opts.Reset && d.mode() == ReadOnly; {
	case opts.Reset || f.record.Scratch:
		err = f.reset(ctx, to, scratch)
	case standing.Away != "":
		seen, err = f.stayBehind(ctx, standing)
	case to == f.record.Base && !f.record.Marked && len(f.record.Conflicts) == 0 && !standing.Stirred:
		err = f.follow(ctx, gitdraft.FollowOptions{})
	default:
		if seen, err = f.look(ctx); err == nil {
			seen, err = f.catchUp(ctx, seen, to)
		}
	}
	if err != nil {
		return News{}, err
	}
	news = News{Changed: f.record.Changed, Conflicts: selection(nil).conflicts(seen), Notes: f.notes}
	if f.record.Changed, f.notes = nil, nil; len(news.Changed) > 0 {
		_ = f.save(ctx, f.record) // Failing that, the next process tells them again.
	}
	return news, nil
}

// mode is empty if the agent is not attached to the draft's workspace.
func (d *Draft) mode() Mode {
	if w, mode, _ := d.agent.Workspace(); w == d.workspace {
		return mode
	}
	return ""
}

// settled returns the workspace as the draft is to see it, safe from collections.
func (f *draftFiles) settled(ctx context.Context) (id checkpoint.ID, err error) {
	for range 3 {
		if id, err = f.history.Settled(ctx); err != nil {
			return "", err
		}
		if _, err = f.tree.Outline(ctx, id); !errors.Is(err, checkpoint.ErrGone) {
			break
		}
	}
	return id, err
}

// catchUp makes to the base, and returns the draft as it is then.
func (f *draftFiles) catchUp(ctx context.Context, seen sight, to checkpoint.ID) (_ sight, err error) {
	began := f.record.Base
	if seen, err = f.takeTrueBase(ctx, seen); err != nil {
		return sight{}, err
	}
	worked := f.workedOn(began, len(seen.paths(selection(nil).has)) > 0)
	// A second round is for what the first found in its way: a file in a folder that is no longer ignored, or one saved just then.
	for round := 0; round == 0 || (round == 1 && f.record.Base != to); round++ {
		if to == f.record.Base && len(seen.conflicts) == len(f.record.Conflicts) {
			break
		}
		merged, conflicts, err := f.merge(ctx, seen, to)
		if err != nil {
			return sight{}, err
		}
		next := f.record
		next.Conflicts, next.Guarded = conflicts, seen.paths(func(d replica.Difference) bool { return d.Guarded })
		next.Marked = next.Marked || slices.ContainsFunc(conflicts, func(c conflictRecord) bool { return c.Kind == ConflictMarked })
		if err := f.advance(ctx, next, to, seen.own, merged); err != nil {
			return sight{}, err
		}
		if f.record.Base == to {
			seen, err = f.assess(ctx, merged)
		} else {
			seen, err = f.look(ctx)
		}
		if err != nil {
			return sight{}, err
		}
	}
	return seen, f.follow(ctx, worked)
}

// reset makes the draft a copy of to. scratch says whether what is done in it from now on is a read-only agent's.
func (f *draftFiles) reset(ctx context.Context, to checkpoint.ID, scratch bool) error {
	seen, err := f.look(ctx)
	if err != nil {
		return err
	}
	next := f.record
	if !next.Scratch || !scratch { // The agent's mode has changed, so this may be a writer's work.
		kept, err := f.keepCopy(ctx, seen, nil)
		if err != nil {
			return err
		}
		if !next.Scratch {
			if kept.Commits, err = f.git.discard(ctx, nil); err != nil {
				return err
			} else if err := f.git.leave(ctx); err != nil {
				return err
			}
		}
		if where := kept.where(); where != "" {
			f.notes = append(f.notes, "Your draft was reset. Its earlier changes are kept in "+where+".")
		}
	}
	for _, at := range seen.paths(func(d replica.Difference) bool { return d.Unrecorded }) {
		if err := hostfs.RemoveTree(filepath.Join(f.view.tree, at)); err != nil {
			return err
		}
	}
	if err := f.view.reset(ctx); err != nil {
		return err
	}
	next.Conflicts, next.Guarded, next.Scratch, f.changedInView = nil, nil, scratch, nil
	if seen.own != to || next.Base != to || !f.record.Scratch || !scratch {
		if err := f.advance(ctx, next, to, seen.own, to); err != nil {
			return err
		}
	}
	return f.follow(ctx, gitdraft.FollowOptions{Reset: true})
}

// advance is rewrite with a new base.
func (f *draftFiles) advance(ctx context.Context, next draftRecord, base, from, to checkpoint.ID) error {
	edits, err := f.store.Edits(ctx, next.Base, base)
	if err != nil {
		return err
	}
	changed := make([]string, len(edits))
	for i, edit := range edits {
		changed[i] = edit.Path
	}
	before, err := f.tree.Outline(ctx, f.record.Base)
	if err != nil {
		return err
	}
	after, err := f.tree.Outline(ctx, base)
	if err != nil {
		return err
	}
	// What the new base no longer leaves out would be in the way of its files.
	staying := replica.Outline{Folders: common(before.Folders, after.Folders), Files: common(before.Files, after.Files)}
	if len(staying.Folders)+len(staying.Files) < len(before.Folders)+len(before.Files) {
		if err := f.followIgnored(ctx, staying); err != nil {
			return err
		}
	}
	copies, err := f.mereCopies(ctx, from, without(slices.Concat(after.Folders, after.Files), slices.Concat(before.Folders, before.Files)))
	if err != nil {
		return err
	}
	next.Base, next.Changed = base, union(next.Changed, changed)
	if err := f.rewrite(ctx, next, from, to); err != nil {
		return err
	}
	for _, at := range copies {
		err = errors.Join(err, removeIn(f.view.tree, at))
	}
	return err
}

// mereCopies returns those of some newly ignored paths at which the tree has just what the base has.
// The view would take that for the agent's own, and not let it follow.
func (f *draftFiles) mereCopies(ctx context.Context, own checkpoint.ID, paths []string) ([]string, error) {
	paths = slices.DeleteFunc(paths, func(at string) bool { return isVacant(f.view.tree, at) })
	if len(paths) == 0 {
		return nil, nil
	}
	changed, err := f.view.changed(ctx)
	if err != nil {
		return nil, err
	}
	differences, err := f.tree.Differences(ctx, f.record.Base, own)
	if err != nil {
		return nil, err
	}
	for _, difference := range differences {
		changed = append(changed, difference.Path)
	}
	stored := f.store.FS(f.record.Base)
	return slices.DeleteFunc(paths, func(at string) bool {
		_, err := stored.Lstat(ctx, at)
		return err != nil || slices.ContainsFunc(changed, func(inner string) bool { return tree.Within(inner, at) })
	}), nil
}

func (f *draftFiles) followIgnored(ctx context.Context, outline replica.Outline) error {
	notes, err := f.view.followFiles(ctx, outline.Files)
	if f.notes = append(f.notes, notes...); err != nil {
		return err
	}
	notes, err = f.view.follow(ctx, outline.Folders)
	f.notes = append(f.notes, notes...)
	return err
}

// follow brings in what checkpoints do not hold: the ignored folders, and git.
func (f *draftFiles) follow(ctx context.Context, opts gitdraft.FollowOptions) error {
	outline, err := f.tree.Outline(ctx, f.record.Base)
	if err != nil {
		return err
	}
	if err := f.followIgnored(ctx, outline); err != nil {
		return err
	}
	opts.Commit = f.store.Head(ctx, f.record.Base)
	notes, err := f.git.follow(ctx, outline.Repositories, opts)
	f.notes = append(f.notes, notes...)
	return err
}

// A rewrite is a change of the tree that has been decided on.
type rewrite struct {
	checkpoint.Step
	// OldBase stays the base for the paths that it cannot write, so that those do not look like the agent's changes.
	OldBase checkpoint.ID
	// Returns means that it brings back work that was set aside, which must be merged with what is in its way.
	Returns bool
}

// rewrite changes the tree and the record as one: after a crash, recover does the rest.
func (f *draftFiles) rewrite(ctx context.Context, next draftRecord, from, to checkpoint.ID) error {
	if from != to {
		next.Rewrite = &rewrite{Step: checkpoint.Step{Before: from, After: to}, OldBase: f.record.Base}
	}
	if err := f.save(ctx, next); err != nil {
		return err
	}
	return f.finishRewrite(context.WithoutCancel(ctx))
}

func (f *draftFiles) finishRewrite(ctx context.Context) error {
	w, next := f.record.Rewrite, f.record
	if w == nil {
		return nil
	}
	left, err := f.tree.Write(ctx, w.Before, w.After)
	if err != nil {
		return err
	}
	next.Rewrite = nil
	left = slices.DeleteFunc(left, func(at string) bool { return path.Base(at) == ".git" })
	if len(left) > 0 && w.Returns {
		return f.mergeBack(ctx, next, w.Step, left)
	}
	if next.Base, err = f.tree.Graft(ctx, next.Base, w.OldBase, left); err != nil {
		return err
	}
	return f.save(ctx, next)
}

// mergeBack returns set-aside work to the paths that a check has changed. Where the two collide, the work wins.
func (f *draftFiles) mergeBack(ctx context.Context, next draftRecord, back checkpoint.Step, paths []string) error {
	now, err := f.tree.Take(ctx, next.Base)
	if err != nil {
		return err
	}
	checked, err := f.tree.Graft(ctx, back.Before, now, paths)
	if err != nil {
		return err
	}
	both, _, err := f.tree.Merge(ctx, back.Before, back.After, checked, ownWins)
	if err != nil {
		return err
	}
	if both, err = f.tree.Graft(ctx, now, both, paths); err != nil {
		return err
	}
	return f.rewrite(ctx, next, now, both)
}

var ownWins = replica.MergeOptions{KeepsOwn: func(string) bool { return true }}
