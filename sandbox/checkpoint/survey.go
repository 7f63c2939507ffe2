package checkpoint

import (
	"context"

	"github.com/baton/baton/sandbox/internal/gitrepo"
)

// A survey is what three checkpoints tell of the things that they do not record.
type survey struct {
	// removed is what was unrecorded before the changes, and gone after them. removedIgnored is
	// the part of it that can hold work, and removedFolders the part that was a whole ignored folder.
	removed, removedIgnored, removedFolders []string
	// specials are the special files that the changes made, and that are still there.
	specials   []string
	notCovered []string
	moves      []headMove
	// editorSaves holds the files whose version after the changes may be Vim's.
	editorSaves map[string]bool
	// contents holds all that was stored before the changes.
	contents map[sum]bool
}

// A headMove is a repository whose HEAD is not where it was before the changes.
type headMove struct {
	at       string
	from, to gitrepo.Head
}

func (s *Store) survey(ctx context.Context, before, after, current node) (survey, error) {
	v := surveyor{Store: s, survey: survey{editorSaves: map[string]bool{}, contents: map[sum]bool{}}}
	err := v.folder(ctx, ".", before, after, current)
	return v.survey, err
}

type surveyor struct {
	*Store
	survey
}

func (v *surveyor) folder(ctx context.Context, at string, before, after, current node) error {
	if after.kind == unseenFolder { // Nothing is known to have changed in it.
		after = before
	}
	rows, err := v.alignNoted(ctx, before, after, current)
	if err != nil {
		return err
	}
	isNamedWhole := before.note.remark == ofPartlyIgnored || current.note.remark == ofPartlyIgnored
	for name, row := range rows {
		b, a, c, inner := row[0], row[1], row[2], join(at, name)
		switch {
		case v.skip[inner]:
			continue
		case b.note.remark == ofEditor || a.note.remark == ofEditor || c.note.remark == ofEditor:
			v.editorFile(at, b, a)
			continue
		case b.note.remark == ofRepository && c.note.remark == ofRepository && b.note != c.note:
			v.moves = append(v.moves, headMove{at, gitrepo.DecodeHead(b.note.text), gitrepo.DecodeHead(c.note.text)})
		case b.kind == file:
			v.contents[b.sum] = true
		}
		if err := v.findRemoved(ctx, inner, b, a); err != nil {
			return err
		}
		if a.note.remark == ofSpecial && c.note.remark == ofSpecial && b.note.remark != ofSpecial {
			v.specials = append(v.specials, inner)
		}
		v.findNotCovered(inner, b, a, c, isNamedWhole)
		if b.kind == folder || a.kind == folder || c.kind == folder {
			if err := v.folder(ctx, inner, b, a, c); err != nil {
				return err
			}
		}
	}
	return nil
}

// findNotCovered is told whether the folder above is named already, for all that is ignored in it.
func (v *surveyor) findNotCovered(at string, before, after, current node, isNamedWhole bool) {
	switch {
	case !isNamedWhole && current.bare().kind != absent && (before.incomplete() || after.incomplete() || current.incomplete()):
		v.notCovered = append(v.notCovered, at+current.slash())
	case before.note.remark == ofUnreadable: // What comes back is only what was last read.
		v.notCovered = append(v.notCovered, at+before.slash())
	case current.note.remark == ofUnreadable:
		v.notCovered = append(v.notCovered, at+current.slash())
	}
}

// incomplete reports a file or folder of which the checkpoint may not have all.
func (n node) incomplete() bool {
	return n.bare().unseen() || n.note.remark == ofPartlyIgnored || n.note.remark == ofUnreadable
}

func (n node) slash() string {
	if n.kind == folder || n.kind == unseenFolder {
		return "/"
	}
	return ""
}

// editorFile also counts a file as saved if Vim was closed during the changes, as by :wq.
func (v *surveyor) editorFile(dir string, before, after node) {
	if after.note.remark == ofEditor && after.note.text != "" {
		v.editorSaves[join(dir, after.note.text)] = true
	}
	if before.note.remark == ofEditor && after.kind == absent {
		for _, name := range swappedNames(before.name) {
			v.editorSaves[join(dir, name)] = true
		}
	}
}

func (v *surveyor) findRemoved(ctx context.Context, at string, before, after node) error {
	switch {
	case !before.unseen():
	case before.onlyNoted():
		if after.note.remark != before.note.remark {
			v.removed = append(v.removed, at)
		}
	case after.bare().kind != before.kind && !before.masks(after):
		v.removed, v.removedIgnored = append(v.removed, at), append(v.removedIgnored, at)
		if before.kind == unseenFolder {
			v.removedFolders = append(v.removedFolders, at)
		}
	default:
		names, err := v.removedNames(ctx, before.note, after.note)
		for _, name := range names {
			v.removed = append(v.removed, join(at, name))
			if !isCache(before.name) {
				v.removedIgnored = append(v.removedIgnored, join(at, name))
			}
		}
		return err
	}
	return nil
}
