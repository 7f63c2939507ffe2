package checkpoint

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/sandbox"
)

// UndoOptions adjusts [Store.PlanUndo].
type UndoOptions struct {
	// Paths limits the undo to what is at or under them, and Except takes such paths out of it.
	Paths, Except []string
	// Lines, unless zero, limits the undo to some lines of the one file that Paths names. The error for a bad choice is [ErrNoLines].
	Lines Lines
	// Began is when the changes began. A file that they brought, and that is older than that,
	// was moved in from somewhere that is not recorded. Zero skips this check.
	Began time.Time
	// KeepEditorSaves leaves out of the undo the files that Vim seems to have saved during the changes.
	// A file that Paths names by itself is undone all the same.
	KeepEditorSaves bool
}

// An UndoPlan is a tree with some changes taken back, and all that should be known before it is restored.
type UndoPlan struct {
	// ID and Conflicts are as in a [Reversal].
	ID        ID
	Conflicts []string
	// Left holds the paths that changed and that the undo leaves as they are, each with the reason.
	Left map[string]LeftReason
	// NotCovered lists the paths that are ignored or unreadable, so that their changes are unknown. A folder ends in a slash.
	NotCovered []string
	// Unlinked lists the files that have other hard links, and will come back as separate files.
	Unlinked []string
	// Committed lists what the undo takes back although git has committed it since the changes began.
	Committed []Committed
	// Doubts say, each in a clause, why the undo may do harm: HEAD has moved, or it deletes what may be the only copy.
	Doubts []string
}

// A LeftReason is why an undo leaves a path as it is.
type LeftReason string

// The reasons.
const (
	// NotStored is a file that has a version above the largest size that is stored.
	NotStored LeftReason = "too_large"
	// NotRecorded is what no checkpoint holds: a repository, a special file, or what is in an ignored folder.
	NotRecorded LeftReason = "not_recorded"
	// ChangedSince is an ignored file that has changed again.
	ChangedSince LeftReason = "ignored_and_changed"
	// SavedInEditor is a file that [UndoOptions.KeepEditorSaves] keeps.
	SavedInEditor LeftReason = "saved_in_editor"
	// Obstructed is a path at which there is now something that would be lost.
	Obstructed LeftReason = "obstructed"
)

// PlanUndo is [Store.Revert] for a workspace that is in use. files is that workspace, which it only
// reads, to tell what git ignores and has committed. If it is nil, those checks are skipped.
// With after the same as current, it plans a restore of before.
func (s *Store) PlanUndo(ctx context.Context, files sandbox.FS, before, after, current ID, opts UndoOptions) (UndoPlan, error) {
	roots, done, err := s.use(before, after, current)
	if err != nil {
		return UndoPlan{}, err
	}
	defer done()
	where, err := s.site(ctx, files)
	if err != nil {
		return UndoPlan{}, err
	}
	u := undo{
		scopes: where.newScopes(), opts: opts, choice: newChoice(opts.Paths, opts.Except),
		before: roots[0], after: roots[1], current: roots[2], plan: UndoPlan{Left: map[string]LeftReason{}},
	}
	if u.found, err = s.survey(ctx, u.before, u.after, u.current); err != nil {
		return UndoPlan{}, err
	}
	u.nameUnrecorded()
	if err := u.leaveOthersWork(ctx); err != nil {
		return UndoPlan{}, err
	}
	narrowed := func() (node, error) {
		if opts.Lines != (Lines{}) {
			part, err := u.narrowLines(ctx)
			if err != nil {
				return node{}, err
			}
			u.part = &part
		}
		return u.narrow(ctx, ".", u.before, u.after)
	}
	u.plan.ID, u.plan.Conflicts, err = s.revert(ctx, u.after, u.current, narrowed)
	if err != nil || len(u.plan.Conflicts) > 0 || files == nil {
		return u.plan, err
	}
	return u.plan, u.findHarm(ctx)
}

// An undo is one PlanUndo.
type undo struct {
	scopes
	opts                   UndoOptions
	choice                 choice
	before, after, current node
	found                  survey
	plan                   UndoPlan
	// part is set if lines are chosen. It stands in for their file as it was before.
	part *node
}

// nameUnrecorded lists in the plan those of the chosen paths that no checkpoint holds.
func (u *undo) nameUnrecorded() {
	for _, at := range slices.Concat(u.found.removed, u.found.specials) {
		if u.choice.has(at) {
			u.plan.Left[at] = NotRecorded
		}
	}
	for _, at := range u.found.notCovered {
		if u.choice.reaches(strings.TrimSuffix(at, "/")) {
			u.plan.NotCovered = append(u.plan.NotCovered, at)
		}
	}
}

// leaveOthersWork takes out of the choice the files that a watcher or an editor has written.
func (u *undo) leaveOthersWork(ctx context.Context) error {
	changed, err := u.compare(ctx, u.before, u.after, nil)
	if err != nil {
		return err
	}
	leave := func(at string, reason LeftReason) {
		u.plan.Left[at] = reason
		u.choice.add(u.choice.except, at)
	}
	current := &view{store: u.Store}
	for _, p := range changed {
		if p.isFolder() || !u.choice.has(p.path) {
			continue
		}
		now, err := current.find(ctx, u.current, p.path)
		if err != nil {
			return err
		}
		switch {
		case now == p.from: // It is back already.
		case now.unseen() && isEditorFile(now.name): // An older baton recorded it.
			u.choice.add(u.choice.except, p.path)
		case now.unseen() && now.name == path.Base(p.path) && now.kind == unseenFolder: // The merge deals with a folder in its place.
		case now.unseen():
			leave(p.path, NotRecorded)
		case u.opts.KeepEditorSaves && p.to.leaf() && !u.choice.only[p.path] && u.savedInEditor(ctx, p.path, now == p.to):
			leave(p.path, SavedInEditor)
		case now != p.to && u.files != nil:
			if ignored, err := u.ignored(ctx, p.path); err != nil {
				return err
			} else if ignored {
				leave(p.path, ChangedSince)
			}
		}
	}
	return nil
}

// find returns the leaf at a path, or whatever is unseen there or above it.
func (v *view) find(ctx context.Context, root node, at string) (n node, err error) {
	n = root
	for name := range strings.SplitSeq(at, "/") {
		if n.kind != folder {
			return only(n, n.kind == unseenFolder), nil
		}
		if n, err = v.child(ctx, n, name); err != nil {
			return node{}, err
		}
	}
	return only(n, n.kind != folder), nil
}

// findHarm looks at what the plan would really change, and fills in Unlinked, Committed and Doubts.
func (u *undo) findHarm(ctx context.Context) error {
	roots, done, err := u.use(u.plan.ID)
	if err != nil {
		return err
	}
	defer done()
	changes, err := u.compare(ctx, u.current, roots[0], nil)
	if err != nil {
		return err
	}
	changes = slices.DeleteFunc(changes, pair.isFolder)
	for _, p := range changes {
		if u.found.linked[p.path] && p.to.kind == file && p.from.kind != largeFile {
			u.plan.Unlinked = append(u.plan.Unlinked, p.path)
		}
	}
	if err := u.checkRepositories(ctx, changes); err != nil {
		return err
	}
	return u.checkOnlyCopies(ctx, changes)
}

func (u *undo) doubt(format string, args ...any) {
	u.plan.Doubts = append(u.plan.Doubts, fmt.Sprintf(format, args...))
}

// listSome names the first few paths.
func listSome(paths []string) string {
	const most = 5
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), len(paths)-most)
	}
	return strings.Join(paths, ", ")
}
