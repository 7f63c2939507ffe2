package supervised

import (
	"context"
	"io"

	"github.com/baton/baton/agents/internal/daemon/history"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
)

// read runs a call that changes nothing in an agent's draft, and explains its error. It takes the mutex, and call runs without.
func (ds *Drafts) read(name string, call func(*workspace.Draft) error) error {
	defer ds.s.lock()()
	d, err := ds.find(name)
	if err != nil {
		return err
	}
	handle := d.handle
	return d.explain(ds.s.unlocked(func() error { return call(handle) }))
}

// withWork gives use a draft's unlanded work, whose checkpoints stay for as long as that runs. It takes the mutex, and use runs without.
func (ds *Drafts) withWork(ctx context.Context, name string, use func(*checkpoint.Store, workspace.Work) error) error {
	return ds.read(name, func(handle *workspace.Draft) error {
		work, err := handle.Work(ctx)
		if err != nil {
			return err
		}
		return ds.s.recorder.WithStore(func(store *checkpoint.Store) error { return use(store, work) })
	})
}

// diff writes an agent's unlanded work as a patch. It takes the mutex.
func (ds *Drafts) diff(ctx context.Context, name string, asked wire.Diff, out io.Writer) error {
	opts, err := ds.s.recorder.DraftDiffOptions(asked)
	if err != nil {
		return err
	}
	return ds.read(name, func(handle *workspace.Draft) error { return handle.Diff(ctx, out, opts) })
}

// Stat lists the files of that patch.
func (ds *Drafts) Stat(ctx context.Context, name string, asked wire.Diff) (changes []checkpoint.Change, _ error) {
	opts, err := ds.s.recorder.DraftDiffOptions(asked)
	if err != nil {
		return nil, err
	}
	err = ds.withWork(ctx, name, func(store *checkpoint.Store, work workspace.Work) (err error) {
		if len(work.Changes) > 0 {
			changes, err = store.Stat(ctx, work.Step.Before, work.Step.After, opts)
		}
		return err
	})
	return append([]checkpoint.Change{}, changes...), err
}

// Sides returns what each side has done to a file that is in conflict.
func (ds *Drafts) Sides(ctx context.Context, name, path string) (sides workspace.Sides, err error) {
	err = ds.read(name, func(handle *workspace.Draft) (err error) {
		if sides, err = handle.Sides(ctx, ds.s.recorder.Relative(path)); err == nil {
			named := []workspace.DraftConflict{sides.DraftConflict}
			ds.s.nameOtherSides(named, history.ForUser)
			sides.DraftConflict = named[0]
		}
		return err
	})
	return sides, err
}

// holdsWork reports whether the agent has a draft with work that has not landed. It takes the mutex.
func (ds *Drafts) holdsWork(name string) bool {
	defer ds.s.lock()()
	d := ds.of(name)
	if d != nil && d.changing() {
		d.lookOrLog()
	}
	return d != nil && d.Unlanded()
}
