package workspace

import (
	"context"
	"path"
	"slices"

	"github.com/baton/baton/sandbox/checkpoint"
)

// A rewrite is a change of the tree that has been decided on.
type rewrite struct {
	checkpoint.Step
	// OldBase stays the base of any path that cannot be written, so that its old content does not look like the agent's change.
	OldBase checkpoint.ID
	// Returns means that the rewrite brings back work that was set aside for a check. Where the check has written, the two are merged.
	Returns bool
}

// rewrite changes the tree from one checkpoint to another, and the record to next. It stores the plan first, so that after a crash
// recover does the rest.
func (f *draftFiles) rewrite(ctx context.Context, next draftRecord, from, to checkpoint.ID) error {
	if from != to {
		next.Rewrite = &rewrite{Step: checkpoint.Step{Before: from, After: to}, OldBase: f.record.Base}
	}
	if err := f.save(ctx, next); err != nil {
		return err
	}
	return f.finishRewrite(context.WithoutCancel(ctx))
}

// finishRewrite carries out the rewrite that the record holds, if there is one.
func (f *draftFiles) finishRewrite(ctx context.Context) error {
	w, next := f.record.Rewrite, f.record
	if w == nil {
		return nil
	}
	left, err := f.replica.Write(ctx, w.Before, w.After)
	if err != nil {
		return err
	}
	next.Rewrite = nil
	left = slices.DeleteFunc(left, func(at string) bool { return path.Base(at) == ".git" })
	if len(left) > 0 && w.Returns {
		return f.mergeBack(ctx, next, w.Step, left)
	}
	if next.Base, err = f.replica.Graft(ctx, next.Base, w.OldBase, left); err != nil {
		return err
	}
	return f.save(ctx, next)
}

// mergeBack returns set-aside work to the paths that a check has changed. Where the two collide, the work wins.
func (f *draftFiles) mergeBack(ctx context.Context, next draftRecord, back checkpoint.Step, paths []string) error {
	now, err := f.replica.Take(ctx, next.Base)
	if err != nil {
		return err
	}
	checked, err := f.replica.Graft(ctx, back.Before, now, paths)
	if err != nil {
		return err
	}
	both, _, err := f.replica.Merge(ctx, back.Before, back.After, checked, ownWins)
	if err != nil {
		return err
	}
	if both, err = f.replica.Graft(ctx, now, both, paths); err != nil {
		return err
	}
	return f.rewrite(ctx, next, now, both)
}
