package checkpoint

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/sandbox/internal/gitrepo"
	"github.com/baton/baton/sandbox/internal/tree"
)

// outputFolders are the usual names of folders that a build or an installer fills, and can fill again.
var outputFolders = sync.OnceValue(func() *gitrepo.Patterns {
	return new(gitrepo.Patterns).With("", strings.Join(tree.Caches(), "\n")+`
build
_build
dist
target
obj
coverage
htmlcov
vendor
venv
*cache
*.egg-info
.gradle
.next
.nuxt
.svelte-kit
.tox
.turbo
`)
})

// isOutput reports whether an ignored folder is one of the outputFolders. Files vanish from
// those with every build, which is no sign that work was moved.
func isOutput(ignored node) bool {
	isIgnored := ignored.kind == unseenFolder || ignored.note.remark == ofPartlyIgnored
	return isIgnored && outputFolders().Match(ignored.name, true, false)
}

// checkOnlyCopies doubts an undo that destroys content which may have been moved out of an ignored folder, or in
// from outside the workspace. The undo cannot put it back there. There are two signs: something has gone from an
// ignored folder that holds work, or the file is older than the changes that brought it.
func (u *undo) checkOnlyCopies(ctx context.Context, changes []pair) error {
	// A file that was renamed and then edited is older than the changes too, and is harmless. Each file that the
	// undo brings back may be the old name of such a file, unless an unedited file accounts for it.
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
		case inaccessible(err):
		case err != nil:
			return err
		case u.predates(info.ModTime):
			older = append(older, p.path)
		case deleted && u.predates(u.birthTime(p.path)):
			bornEarlier = append(bornEarlier, p.path)
		}
	}
	if len(bornEarlier) > renames {
		older = append(older, bornEarlier...)
	}
	if len(afterRemoval) > 0 {
		u.doubt("a turn removed the git-ignored %s, and %s may be the only copy", listSome(u.found.removedIgnored), listSome(afterRemoval))
	}
	if len(older) > 0 {
		u.doubt("%s may be the only copy of something that was moved in, being older than the turn that brought it", listSome(older))
	}
	return nil
}

// birthTime is when a file of the workspace was made, which a move keeps. It is zero if that cannot be told.
func (s site) birthTime(at string) time.Time {
	if s.hostRoot == "" {
		return time.Time{}
	}
	return birthTime(path.Join(s.hostRoot, at))
}

// predates reports whether a file's time is from before the changes began, allowing for the coarse clock that stamps files. The zero
// time is unknown, and does not.
func (u *undo) predates(stamped time.Time) bool {
	return !stamped.IsZero() && tree.Stamp{Changed: stamped.UnixNano()}.Settles().Before(u.opts.Began)
}
