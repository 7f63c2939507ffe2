package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/internal/gitdraft"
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
	begun := d.withdrawLanding()
	if begun != nil && d.agent.turnIn(ctx, d.workspace.lock) != begun { // A caller inside that landing would wait for itself.
		if err := awaitEnd(ctx, []*Turn{begun}); err != nil {
			return News{}, err
		}
	}
	f := d.files
	if err := f.enter(ctx); err != nil {
		return News{}, err
	}
	defer f.leave()
	to, err := f.settledWorkspace(ctx)
	if err != nil {
		return News{}, err
	}
	standing, err := f.git.standing(ctx)
	if err != nil {
		return News{}, err
	}
	var seen draftScan
	mayHaveConflicts := f.record.Marked || len(f.record.Conflicts) > 0
	switch {
	case opts.Reset || f.record.Scratch:
		err = f.reset(ctx, to, opts.Reset && d.mode() == ReadOnly)
	case standing.Away != "":
		seen, err = f.stayBehind(ctx, standing)
	case to == f.record.Base && !mayHaveConflicts && !standing.Stirred: // There is nothing to merge, so no scan is needed.
		err = f.followUnrecorded(ctx, gitdraft.FollowOptions{})
	default:
		if seen, err = f.scan(ctx); err == nil {
			seen, err = f.catchUp(ctx, seen, to)
		}
	}
	if err != nil {
		return News{}, err
	}
	news = News{Changed: f.record.Changed, Conflicts: allWork.conflicts(seen), Notes: f.notes}
	f.record.Changed, f.notes = nil, nil
	if len(news.Changed) > 0 {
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

// settledWorkspace returns the checkpoint of the workspace that the draft is to catch up with. Reading its outline pins it against
// collections. If one has deleted it first, settled asks for another.
func (f *draftFiles) settledWorkspace(ctx context.Context) (id checkpoint.ID, err error) {
	for range 3 {
		if id, err = f.history.Settled(ctx); err != nil {
			return "", err
		}
		_, err = f.replica.Outline(ctx, id)
		if !errors.Is(err, checkpoint.ErrGone) {
			break
		}
	}
	return id, err
}

// catchUp merges the workspace's checkpoint to into the tree, and makes that the base. It returns the draft as it is then.
func (f *draftFiles) catchUp(ctx context.Context, seen draftScan, to checkpoint.ID) (_ draftScan, err error) {
	began := f.record.Base
	if seen, err = f.takeTrueBase(ctx, seen); err != nil {
		return draftScan{}, err
	}
	edited := len(seen.paths(allWork.has)) > 0
	// The base falls short of to where a path could not be written: a file was in the way in a folder that is
	// no longer ignored, or was saved just then. A second round merges those.
	for round := range 2 {
		if f.record.Base == to && (round > 0 || len(seen.conflicts) == len(f.record.Conflicts)) {
			break
		}
		merged, conflicts, err := f.merge(ctx, seen, to)
		if err != nil {
			return draftScan{}, err
		}
		next := f.record
		next.Conflicts, next.Guarded = conflicts, seen.paths(func(d replica.Difference) bool { return d.Guarded })
		next.Marked = next.Marked || slices.ContainsFunc(conflicts, func(c conflictRecord) bool { return c.Kind == ConflictMarked })
		if err := f.moveBase(ctx, next, to, seen.own, merged); err != nil {
			return draftScan{}, err
		}
		if f.record.Base == to {
			seen, err = f.assessTree(ctx, merged)
		} else {
			seen, err = f.scan(ctx)
		}
		if err != nil {
			return draftScan{}, err
		}
	}
	return seen, f.followUnrecorded(ctx, f.followOptions(began, edited))
}

// moveBase changes the tree from one checkpoint to another, as rewrite does, and stores next with a new base.
// It notes the paths that this base changes, for the next CatchUp to tell.
func (f *draftFiles) moveBase(ctx context.Context, next draftRecord, base, from, to checkpoint.ID) error {
	edits, err := f.store.Edits(ctx, next.Base, base)
	if err != nil {
		return err
	}
	before, err := f.replica.Outline(ctx, f.record.Base)
	if err != nil {
		return err
	}
	after, err := f.replica.Outline(ctx, base)
	if err != nil {
		return err
	}
	// The ignored paths that the new base records must leave the view first, or they would be in the way of its files.
	staying := replica.Outline{Folders: common(before.Folders, after.Folders), Files: common(before.Files, after.Files)}
	if len(staying.Folders)+len(staying.Files) < len(before.Folders)+len(before.Files) {
		if err := f.followIgnored(ctx, staying); err != nil {
			return err
		}
	}
	newlyIgnored := without(slices.Concat(after.Folders, after.Files), slices.Concat(before.Folders, before.Files))
	copies, err := f.unchangedCopies(ctx, from, newlyIgnored)
	if err != nil {
		return err
	}
	next.Base, next.Changed = base, union(next.Changed, editedPaths(edits))
	if err := f.rewrite(ctx, next, from, to); err != nil {
		return err
	}
	for _, at := range copies {
		err = errors.Join(err, removeIn(f.view.tree, at))
	}
	return err
}

// unchangedCopies returns those of some newly ignored paths that the agent has not changed. They must be deleted from the tree, or the view
// would take them for the agent's own work, and not keep them up to date.
func (f *draftFiles) unchangedCopies(ctx context.Context, own checkpoint.ID, paths []string) ([]string, error) {
	paths = slices.DeleteFunc(paths, func(at string) bool { return isVacant(f.view.tree, at) })
	if len(paths) == 0 {
		return nil, nil
	}
	changed, err := f.view.changed(ctx)
	if err != nil {
		return nil, err
	}
	differences, err := f.replica.Differences(ctx, f.record.Base, own)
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

// followIgnored brings the ignored files and folders that an outline lists up to date with the workspace.
func (f *draftFiles) followIgnored(ctx context.Context, outline replica.Outline) error {
	notes, err := f.view.followFiles(ctx, outline.Files)
	f.notes = append(f.notes, notes...)
	if err != nil {
		return err
	}
	notes, err = f.view.followFolders(ctx, outline.Folders)
	f.notes = append(f.notes, notes...)
	return err
}

// followUnrecorded brings in what checkpoints do not hold: the ignored folders, and git.
func (f *draftFiles) followUnrecorded(ctx context.Context, opts gitdraft.FollowOptions) error {
	outline, err := f.replica.Outline(ctx, f.record.Base)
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
