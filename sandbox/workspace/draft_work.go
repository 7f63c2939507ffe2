package workspace

import (
	"context"
	"errors"
	"io"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
)

// A draftShelf has a workspace's drafts, and what they share.
type draftShelf struct{ opts DraftOptions }

// open returns the agent's draft, made with newDraft if it is not open yet.
func (*draftShelf) open(context.Context, *Workspace, *Agent) (*Draft, error) {
	return nil, errors.ErrUnsupported
}

// draftFiles is a draft's folder.
type draftFiles struct {
	view *draftView
	git  *draftGit
}

func (f *draftFiles) sandbox() sandbox.Sandbox { return f.view.sandbox() }

// Work looks at the draft, and returns what has not landed. It changes nothing there, so the agent may be at work.
// During a landing it returns what was found before that, and does not wait for the check.
func (d *Draft) Work(ctx context.Context) (Work, error) { return Work{}, errors.ErrUnsupported }

// Diff writes the unlanded work as a patch.
func (d *Draft) Diff(ctx context.Context, out io.Writer, opts checkpoint.DiffOptions) error {
	return errors.ErrUnsupported
}

// Sides returns what each side has done to a path in conflict.
func (d *Draft) Sides(ctx context.Context, path string) (Sides, error) {
	return Sides{}, errors.ErrUnsupported
}

// CatchUp merges what has changed in the workspace into the draft, and keeps the unlanded work. It waits for no
// other agent: while a turn is held, it takes the workspace as it was before that. The agent must not be at work.
func (d *Draft) CatchUp(ctx context.Context, opts CatchUpOptions) (News, error) {
	return News{}, errors.ErrUnsupported
}

// Land catches up, checks, and writes the draft's changes to the workspace: all of them or none, even across a crash.
// It does so in a turn of the agent's at the workspace's lock, and takes none if there is nothing to land. The agent must
// not be at work. The error for a conflict is a [*ConflictError], and for the policy's check a [*CheckError].
func (d *Draft) Land(ctx context.Context, opts LandOptions) (Landing, error) {
	return Landing{}, errors.ErrUnsupported
}

// LastLanding returns the latest landing that was whole, be it an earlier process's. It has only its Tag and Step.
func (d *Draft) LastLanding() Landing { return Landing{} }

// Discard drops the unlanded work at or under some paths, or with none all of it, and keeps a copy.
// An ignored file or folder goes only if it is named. The agent must not be at work.
func (d *Draft) Discard(ctx context.Context, paths ...string) (Discarded, error) {
	return Discarded{}, errors.ErrUnsupported
}

// Remove deletes the draft, and the agent takes turns again. With unlanded work it refuses with [ErrUnlanded].
func (d *Draft) Remove(ctx context.Context) error { return errors.ErrUnsupported }
