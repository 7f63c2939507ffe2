package checkpoint

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/internal/tree"
)

// A note says what a checkpoint knows of a name beyond its content. It is never a change, and is
// never restored: it lets an undo say what it does not cover.
type note struct {
	remark remark
	text   string
}

// A remark is stored by its number.
type remark uint8

const (
	// ofRepository is on an unseen .git, and its text is where HEAD was. The top of a workspace
	// has one also for a repository above it.
	ofRepository remark = iota + 1
	// ofSpecial is on an unseen FIFO, socket or device.
	ofSpecial
	// ofEditor is on an unseen swap or lock file. Its text names the file that was saved from it, if any.
	ofEditor
	// ofIgnored is on an unseen folder. Its text is the sum of the names directly in it, if they were listed.
	ofIgnored
	// ofPartlyIgnored is on an ignored folder in which only what git tracks is recorded.
	ofPartlyIgnored
	// ofUnreadable is on what could not be read. That is recorded as it last was, or else unseen.
	ofUnreadable
	// ofLinked is on a file that has other hard links.
	ofLinked
)

// onlyNoted reports whether n is in its folder's listing only to carry a note.
func (n node) onlyNoted() bool { return n.note.remark == ofRepository || n.note.remark == ofSpecial }

// bare returns n without its note, or an absent node if it is only noted. Only an undo's plan and [Store.Head] read notes.
func (n node) bare() node {
	if n.onlyNoted() {
		return node{}
	}
	n.note = note{}
	return n
}

// names returns the sum of the object that lists the names in an ignored folder. listed is false for any other note, and for a folder
// that was not listed.
func (n note) names() (s sum, listed bool) {
	return s, n.remark == ofIgnored && copy(s[:], n.text) == len(s)
}

// maxListedFolder is the size of a folder itself, not of its files, above which listing it would
// slow every turn. That is some thousands of names.
const maxListedFolder = 256 << 10

// ignoredFolder notes the names directly in a folder, and reads them only if they may have changed.
func (sc *scan) ignoredFolder(ctx context.Context, it *item, parent tree.Folder, listed *tree.Listed, old *item) error {
	now := stampOf(listed)
	if names, ok := old.note.names(); ok && now.Changed != 0 && now == old.stamp && sc.objects.has(names) {
		*it = *old
		return nil
	}
	it.node = node{kind: unseenFolder, name: listed.Name, note: note{remark: ofIgnored}}
	if listed.Size > maxListedFolder || sc.measured != nil {
		return nil
	}
	dir, listing, err := tree.Descend(ctx, parent, listed.Name)
	if errors.Is(err, fs.ErrPermission) {
		return nil
	} else if err != nil {
		return err
	}
	defer dir.Close()
	var names []byte
	for _, inner := range listing {
		names = appendName(names, inner.Name)
	}
	stored, err := sc.objects.put(names)
	it.note.text = string(stored[:])
	if now.Changed != 0 && now.Settles().Before(sc.began) {
		it.stamp = now
	}
	return err
}

// appendName adds to the list of what is directly in a folder.
func appendName(names []byte, name string) []byte {
	if isEditorFile(name) {
		return names
	}
	return append(append(names, name...), '/')
}

// removedNames returns what is directly in an ignored folder before, and no longer after.
func (s *Store) removedNames(ctx context.Context, before, after note) ([]string, error) {
	var lists [2][]string
	for i, side := range []note{before, after} {
		object, listed := side.names()
		if !listed || before == after {
			return nil, nil
		}
		data, err := s.objects.read(ctx, object)
		if err != nil {
			return nil, err
		}
		lists[i] = strings.FieldsFunc(string(data), func(c rune) bool { return c == '/' })
	}
	return slices.DeleteFunc(lists[0], func(name string) bool {
		_, stays := slices.BinarySearch(lists[1], name)
		return stays
	}), nil
}
