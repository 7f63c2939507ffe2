package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"path"

	"github.com/baton/baton/sandbox/internal/tree"
)

// swap writes or removes a file or link that somebody may save at any moment. Looking first would leave a gap before the
// rename. So it looks afterwards, at what it has displaced, and puts that back unless it is the version that was expected.
func (p *planner) swap(ctx context.Context, at string, st step) error {
	staging := path.Join(path.Dir(at), tree.StagingName())
	if st.action == write {
		if err := p.put(ctx, staging, st.to, true); err != nil {
			return err
		}
	}
	ctx = context.WithoutCancel(ctx)
	var err error
	switch {
	case st.action == remove:
		err = p.takeAway(ctx, at, staging, st.from)
	case st.fresh:
		err = p.shared.RenameNew(ctx, staging, at)
	default:
		err = p.exchange(ctx, at, staging, st.from, st.to)
	}
	if vanished(err) || errors.Is(err, fs.ErrExist) {
		p.left, err = append(p.left, at), nil
	}
	if failed := p.files.Remove(ctx, staging); !vanished(failed) {
		err = errors.Join(err, failed)
	}
	return err
}

// takeAway moves a file to staging. It fails with [fs.ErrExist] if that is not the one expected.
func (p *planner) takeAway(ctx context.Context, at, staging string, expected node) error {
	if err := p.shared.RenameNew(ctx, at, staging); err != nil {
		return err
	}
	if found, _ := p.look(ctx, staging, expected); found.sameLeaf(expected) {
		return nil
	}
	if err := p.shared.RenameNew(ctx, staging, at); err != nil { // If the name is taken, that is a later save still.
		return err
	}
	return fs.ErrExist
}

// exchange puts staging, which holds written, in a file's place. It fails with [fs.ErrExist] if that is not the one expected.
func (p *planner) exchange(ctx context.Context, at, staging string, expected, written node) error {
	if err := p.shared.Exchange(ctx, staging, at); err != nil {
		return err
	}
	displaced, _ := p.look(ctx, staging, expected)
	if displaced.sameLeaf(expected) || displaced.sameLeaf(written) {
		return nil
	}
	if err := p.shared.Exchange(ctx, staging, at); err != nil {
		return err
	}
	if back, err := p.look(ctx, staging, written); err == nil && !back.sameLeaf(written) {
		// It was saved once more in between, and the latest save must stay.
		if err := p.shared.Exchange(ctx, staging, at); err != nil {
			return err
		}
	}
	return fs.ErrExist
}

func (p *planner) look(ctx context.Context, at string, candidate node) (node, error) {
	info, err := p.files.Lstat(ctx, at)
	if err != nil {
		return node{}, err
	}
	return p.identify(ctx, at, info, candidate)
}
