package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/baton/baton/sandbox/internal/tree"
)

func isCache(name string) bool { return slices.Contains(tree.Caches(), name) }

// checkOnlyCopies doubts an undo that destroys content which may have been moved out of an ignored folder, or in
// from outside the workspace. The undo cannot put it back there. There are two signs: something has gone from an
// ignored folder, or the file is older than the changes that brought it.
func (u *undo) checkOnlyCopies(ctx context.Context, changes []pair) error {
	// Each file that comes back may be one that was renamed and then edited, which is old for no bad reason.
	renames := 0
	for _, p := range changes {
		if p.from.kind == absent && p.to.kind == file {
			renames++
		}
	}
	var afterRemoval, older, bornEarlier []string
	for _, p := range changes {
		if p.from.kind != file || p.from.size == 0 || p.to.kind == largeFile {
			continue
		}
		if u.found.contents[p.from.sum] {
			if p.to.kind == absent {
				renames--
			}
			continue
		}
		deleted := p.to.kind == absent
		if slices.ContainsFunc(u.found.removedIgnored, func(gone string) bool { return deleted || path.Base(gone) == p.from.name }) {
			afterRemoval = append(afterRemoval, p.path)
			continue
		}
		if u.opts.Began.IsZero() {
			continue
		}
		info, err := u.files.Lstat(ctx, p.path)
		switch {
		case vanished(err) || errors.Is(err, fs.ErrPermission):
		case err != nil:
			return err
		case u.predates(info.ModTime):
			older = append(older, p.path)
		case deleted && u.hostRoot != "" && u.predates(birthTime(path.Join(u.hostRoot, p.path))):
			bornEarlier = append(bornEarlier, p.path)
		}
	}
	if len(bornEarlier) > renames {
		older = append(older, bornEarlier...)
	}
	if len(afterRemoval) > 0 {
		u.doubt("a turn removed the git-ignored %s, and %s may be the only copy", some(u.found.removedIgnored), some(afterRemoval))
	}
	if len(older) > 0 {
		u.doubt("%s may be the only copy of something that was moved in, being older than the turn that brought it", some(older))
	}
	return nil
}

// predates allows for the coarse clock that stamps files. The zero time is unknown.
func (u *undo) predates(stamped time.Time) bool {
	return !stamped.IsZero() && tree.Stamp{Changed: stamped.UnixNano()}.Settles().Before(u.opts.Began)
}
