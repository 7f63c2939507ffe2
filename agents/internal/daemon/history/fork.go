package history

import (
	"context"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
)

// A partialRecord is a checkpoint's files, which lack those that were too large to store.
type partialRecord interface {
	CompletedFrom(present sandbox.FS) sandbox.FS
}

// Fork calls seed with the files as they were after a turn, or with no turn as they are now. They never have half of a turn.
func (r *Recorder) Fork(ctx context.Context, after *int, seed func(sandbox.FS)) error {
	r.inUse.RLock()
	defer r.inUse.RUnlock()
	store, point, err := r.forkPoint(ctx, after)
	if err != nil {
		return err
	}
	files, present := store.FS(point), r.presentFiles()
	// Seeding reads large files from the source folder, but a container has its own.
	if record, partial := files.(partialRecord); partial && r.opts.Sandbox.Root == "" && present != nil {
		files = record.CompletedFrom(present)
	}
	seed(files)
	return nil
}

func (r *Recorder) forkPoint(ctx context.Context, after *int) (*checkpoint.Store, checkpoint.ID, error) {
	if after != nil {
		c, err := r.compare(ctx, control.Span{Turn: *after, Of: control.Restore})
		return c.store, c.to, err
	}
	point, err := r.Drafts.Settled(ctx)
	if err != nil {
		return nil, "", err
	}
	store, err := r.store.open()
	return store, point, err
}
