package checkpoint

import (
	"context"
	"crypto/sha256"
	"path"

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
	// editorSaves holds the files whose version after the changes is Vim's, by its swap file, and
	// editorClosed those whose swap file went during the changes.
	editorSaves, editorClosed map[string]bool
	// linked holds the files that had other hard links before the changes, or have got some since.
	linked map[string]bool
	// contents holds all that was stored before the changes.
	contents map[sum]bool
}

// A headMove is a repository whose HEAD is not where it was before the changes.
type headMove struct {
	at       string
	from, to gitrepo.Head
}

func (s *Store) survey(ctx context.Context, before, after, current node) (survey, error) {
	v := surveyor{Store: s, newFolders: map[sum]bool{}, survey: survey{
		editorSaves: map[string]bool{}, editorClosed: map[string]bool{}, linked: map[string]bool{}, contents: map[sum]bool{},
	}}
	err := v.folder(ctx, ".", before, after, current, false)
	for _, gone := range v.goneOutput {
		if v.newFolders[gone.names] { // It was renamed, not cleared.
			v.removedIgnored = append(v.removedIgnored, gone.at)
		}
	}
	return v.survey, err
}

type surveyor struct {
	*Store
	survey
	// goneOutput is the folders of a build's output that the changes removed whole, and
	// newFolders holds the sum of the names directly in each folder that they added.
	goneOutput []listedFolder
	newFolders map[sum]bool
}

type listedFolder struct {
	at    string
	names sum
}

// folder surveys a folder and all under it. inOutput says that it is, or is inside, an ignored folder of a build's output.
func (v *surveyor) folder(ctx context.Context, at string, before, after, current node, inOutput bool) error {
	if after.kind == unseenFolder { // Nothing is known to have changed in it.
		after = before
	}
	rows, err := align(ctx, v.notedChildren, before, after, current)
	if err != nil {
		return err
	}
	isNamedWhole := before.note.remark == ofPartlyIgnored || current.note.remark == ofPartlyIgnored
	isNew := before.kind != folder && after.kind == folder
	var names []byte
	for name, row := range rows {
		b, a, c, inner := row[0], row[1], row[2], join(at, name)
		if isNew && a.kind != absent {
			names = appendName(names, name)
		}
		switch {
		case v.skip[inner]:
			continue
		case b.note.remark == ofEditor || a.note.remark == ofEditor || c.note.remark == ofEditor:
			v.editorFile(at, b, a)
			continue
		case b.kind == file:
			v.contents[b.sum] = true
		}
		output := inOutput || isOutput(b)
		if err := v.noteRemoved(ctx, inner, b, a, output); err != nil {
			return err
		}
		v.readNotes(inner, b.note, a.note, c.note)
		v.findNotCovered(inner, b, a, c, isNamedWhole)
		if b.kind == folder || a.kind == folder || c.kind == folder {
			if err := v.folder(ctx, inner, b, a, c, output); err != nil {
				return err
			}
		}
	}
	if len(names) > 0 {
		v.newFolders[sha256.Sum256(names)] = true
	}
	return nil
}

// readNotes finds a move of HEAD, a hard link or a new special file at a path.
func (v *surveyor) readNotes(at string, before, after, current note) {
	if before.remark == ofRepository && current.remark == ofRepository && before != current {
		v.moves = append(v.moves, headMove{path.Dir(at), gitrepo.DecodeHead(before.text), gitrepo.DecodeHead(current.text)})
	}
	if before.remark == ofLinked || (current.remark == ofLinked && after.remark != ofLinked) {
		v.linked[at] = true
	}
	if after.remark == ofSpecial && current.remark == ofSpecial && before.remark != ofSpecial {
		v.specials = append(v.specials, at)
	}
}

// findNotCovered lists a path whose changes are unknown. isNamedWhole says that its folder is listed already.
func (v *surveyor) findNotCovered(at string, before, after, current node, isNamedWhole bool) {
	switch {
	case !isNamedWhole && current.bare().kind != absent && (before.incomplete() || after.incomplete() || current.incomplete()):
		v.notCovered = append(v.notCovered, at+current.folderSuffix())
	case before.note.remark == ofUnreadable: // What comes back is only what was last read.
		v.notCovered = append(v.notCovered, at+before.folderSuffix())
	case current.note.remark == ofUnreadable:
		v.notCovered = append(v.notCovered, at+current.folderSuffix())
	}
}

// incomplete reports whether the checkpoint may lack some of a file or folder.
func (n node) incomplete() bool {
	return n.bare().unseen() || n.note.remark == ofPartlyIgnored || n.note.remark == ofUnreadable
}

func (n node) folderSuffix() string {
	if n.kind == folder || n.kind == unseenFolder {
		return "/"
	}
	return ""
}

func (v *surveyor) editorFile(dir string, before, after node) {
	if after.note.remark == ofEditor && after.note.text != "" {
		v.editorSaves[join(dir, after.note.text)] = true
	}
	if before.note.remark == ofEditor && after.kind == absent {
		for _, name := range swappedNames(before.name) {
			v.editorClosed[join(dir, name)] = true
		}
	}
}

// noteRemoved lists the unrecorded things that have gone from a path, and sets apart those that can have held work.
func (v *surveyor) noteRemoved(ctx context.Context, at string, before, after node, inOutput bool) error {
	removed, err := v.findRemoved(ctx, at, before, after)
	v.removed = append(v.removed, removed...)
	switch names, listed := before.note.names(); {
	case inOutput && listed && after.kind == absent:
		v.goneOutput = append(v.goneOutput, listedFolder{at, names})
	case !inOutput && !before.onlyNoted():
		v.removedIgnored = append(v.removedIgnored, removed...)
	}
	return err
}

// findRemoved returns what was unrecorded at a path, or directly in it, and has gone.
func (v *surveyor) findRemoved(ctx context.Context, at string, before, after node) ([]string, error) {
	switch {
	case !before.unseen(), before.onlyNoted() && after.note.remark == before.note.remark:
		return nil, nil
	case before.onlyNoted():
		return []string{at}, nil
	case after.bare().kind != before.kind && !before.masks(after):
		if before.kind == unseenFolder {
			v.removedFolders = append(v.removedFolders, at)
		}
		return []string{at}, nil
	}
	names, err := v.removedNames(ctx, before.note, after.note)
	for i, name := range names {
		names[i] = join(at, name)
	}
	return names, err
}
