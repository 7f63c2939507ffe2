package workspace

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/internal/gitdraft"
)

// Git can change a draft's files wholesale, as a reset, a stash or a switch of branch does.
// This file keeps such changes from landing as the agent's work.

// trueBase returns the base without the workspace's work that git has taken out of the tree, as `git reset --hard` does.
// The agent has not deleted that work, and its edits since have begun from the files without it.
func (f *draftFiles) trueBase(ctx context.Context, seen draftScan) (checkpoint.ID, error) {
	base := f.record.Base
	committed, err := f.git.displaced(ctx, f.store.FS(base), f.store.FS(seen.own), seen.paths(allWork.has))
	if err != nil || len(committed) == 0 {
		return base, err
	}
	base, err = f.replica.Graft(ctx, base, seen.own, slices.Collect(maps.Keys(committed)))
	for at, content := range committed {
		if err == nil && content != nil {
			base, err = f.replica.Rewrite(ctx, base, at, content)
		}
	}
	return base, err
}

// takeTrueBase stores trueBase as the base, so that the next merge brings the displaced work back. It returns the draft as seen from
// there.
func (f *draftFiles) takeTrueBase(ctx context.Context, seen draftScan) (_ draftScan, err error) {
	next := f.record
	if next.Base, err = f.trueBase(ctx, seen); err != nil || next.Base == f.record.Base {
		return seen, err
	}
	if err := f.save(ctx, next); err != nil {
		return draftScan{}, err
	}
	f.notes = append(f.notes, "Git had taken work of others out of your files, as `git reset --hard` and `git stash` do. It is back. "+
		"To remove it from the project, edit the files.")
	return f.assessTree(ctx, seen.own)
}

// warnOfWiping returns a note for the user if a landing has removed others' uncommitted work, as `git restore` and `git clean` do.
func (f *draftFiles) warnOfWiping(ctx context.Context, work checkpoint.Step, landed []string, turn int) []string {
	wiped, _ := f.git.wiped(ctx, f.store.FS(work.Before), f.store.FS(work.After), landed) // Damage to git holds no files back.
	if len(wiped) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s has taken away uncommitted work that was not its own, in %s. Undoing turn %d brings it back.",
		f.agent, namePaths(wiped), turn)}
}

// followOptions returns the options that tell git which base the agent worked on, and whether it has changed files.
func (f *draftFiles) followOptions(base checkpoint.ID, edited bool) gitdraft.FollowOptions {
	return gitdraft.FollowOptions{Before: f.store.FS(base), Edited: edited}
}

// likeness says which files of a new tree are the same as the workspace's, so that git need not read them. They differ if the
// workspace is in the middle of a turn. It is zero if that cannot be told.
func (f *draftFiles) likeness(ctx context.Context) gitdraft.Likeness {
	like := gitdraft.Likeness{At: time.Now().Add(-clockTick), Except: map[string]bool{}}
	now, err := f.store.Take(ctx, f.checkout)
	if err != nil {
		return gitdraft.Likeness{}
	}
	edits, err := f.store.Edits(ctx, f.record.Base, now.ID)
	if err != nil {
		return gitdraft.Likeness{}
	}
	for _, edit := range edits {
		like.Except[edit.Path] = true
	}
	return like
}

// clockTick is how far the time of a file may lag behind the clock.
const clockTick = 20 * time.Millisecond

// stayBehind stands in for a catch-up, which would mix the workspace's files into another branch, or into a merge that is under way.
func (f *draftFiles) stayBehind(ctx context.Context, standing gitdraft.Standing) (draftScan, error) {
	note := "Your draft " + standing.Away + ". Until that ends, it does not get the changes of others, and its files do not land."
	if !slices.Contains(f.notes, note) {
		f.notes = append(f.notes, note)
	}
	if err := f.followUnrecorded(ctx, gitdraft.FollowOptions{Frozen: true}); err != nil {
		return draftScan{}, err
	}
	return f.scan(ctx)
}

// An awayError is an [ErrOtherBranch], or an [ErrUnlanded] while git has stopped midway and no option helps.
type awayError struct {
	gitdraft.Standing
	// notes say where its branches are in the workspace.
	notes []string
}

func (e awayError) Error() string {
	text := "nothing has landed: the draft " + e.Away
	if e.Midway {
		text += ", which must be finished or aborted there"
	}
	if len(e.notes) > 0 {
		text += fmt.Sprintf(" (%s)", strings.TrimSuffix(strings.Join(e.notes, " "), "."))
	}
	return text
}

func (e awayError) Unwrap() error {
	if e.Midway {
		return ErrUnlanded
	}
	return ErrOtherBranch
}
