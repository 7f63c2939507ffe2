package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"

	"github.com/baton/baton/sandbox/internal/tree"
)

// swap writes or removes a file or link that somebody may save at any moment. Looking first would leave a gap before the
// rename. So it looks afterwards, at what it has displaced, and puts that back unless it is the version that was expected.
func (p *restorer) swap(ctx context.Context, at string, st step) error {
	staging := path.Join(path.Dir(at), tree.StagingName())
	if st.action == write {
		if err := p.put(ctx, p.files, staging, st.to, true); err != nil {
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
		err = p.exchange(ctx, at, staging, st)
	}
	if tree.Vanished(err) || errors.Is(err, fs.ErrExist) {
		p.left, err = append(p.left, at), nil
	}
	if failed := p.files.Remove(ctx, staging); !tree.Vanished(failed) {
		err = errors.Join(err, failed)
	}
	return err
}

// takeAway moves a file to staging. It fails with [fs.ErrExist] if that is not the one expected.
func (p *restorer) takeAway(ctx context.Context, at, staging string, expected node) error {
	if err := p.shared.RenameNew(ctx, at, staging); err != nil {
		return err
	}
	if found, _ := p.lookWhenClosed(ctx, staging, expected); found.sameLeaf(expected) {
		return nil
	}
	if err := p.shared.RenameNew(ctx, staging, at); err != nil { // If the name is taken, that is a later save still.
		return err
	}
	return fs.ErrExist
}

// exchange puts staging, which holds st.to, in a file's place. It fails with [fs.ErrExist] if that is not the one expected.
func (p *restorer) exchange(ctx context.Context, at, staging string, st step) error {
	// Writing has waited for the disk, and a save in that time need not be displaced at all.
	if now, err := tree.Stat(ctx, p.files, at); err != nil || st.outdatedBy(now) {
		return cmp.Or(err, fs.ErrExist)
	}
	if err := p.shared.Exchange(ctx, staging, at); err != nil {
		return err
	}
	displaced, _ := p.lookWhenClosed(ctx, staging, st.from, st.to)
	if displaced.sameLeaf(st.from) || displaced.sameLeaf(st.to) {
		return nil
	}
	if err := p.shared.Exchange(ctx, staging, at); err != nil {
		return err
	}
	if back, err := p.lookWhenClosed(ctx, staging, st.to); err != nil || back.sameLeaf(st.to) {
		return cmp.Or(err, fs.ErrExist)
	}
	return cmp.Or(p.keepSecondSave(ctx, at, staging, st.to), fs.ErrExist)
}

// keepSecondSave is for a second save, which went to the new file, written, in the moment that this stood in the file's place. That
// file is back in staging now. If the save only appended, its addition is appended to the first save. Otherwise it is the later one,
// and takes the first one's place.
func (p *restorer) keepSecondSave(ctx context.Context, at, staging string, written node) error {
	if content, err := p.files.Open(ctx, staging); err == nil {
		defer content.Close()
		if start, _, err := tree.Digest(io.LimitReader(content, written.size)); err == nil && start == written.sum {
			return p.shared.Append(ctx, at, content)
		}
	}
	return p.shared.Exchange(ctx, staging, at)
}

// lookWhenClosed identifies a file that has just been renamed. It first waits a moment for whoever had opened it by its old name, and
// may not have written yet.
func (p *restorer) lookWhenClosed(ctx context.Context, at string, candidates ...node) (node, error) {
	p.shared.AwaitWriters(ctx, at)
	info, err := p.files.Lstat(ctx, at)
	if err != nil {
		return node{}, err
	}
	return p.identify(ctx, at, info, candidates...)
}
