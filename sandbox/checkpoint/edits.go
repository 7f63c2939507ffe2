package checkpoint

import (
	"context"
	"crypto/sha256"
	"encoding/hex"

	"github.com/baton/baton/sandbox/internal/gitrepo"
	"github.com/baton/baton/sandbox/internal/linediff"
)

// An Edit is a file or link that differs between two checkpoints in a way that git would see.
type Edit struct {
	Path          string
	Before, After Version
	// Withheld is [Secret], [TooLarge] or empty.
	Withheld Content
}

// A Version is one state of a file or link. The zero Version is its absence.
type Version struct {
	// Mode is as git writes it, such as "100644". Sum is equal for equal contents.
	Mode, Sum string
}

// Edits is like [Store.Changes], but reads no content. [Store.FS] has that.
func (s *Store) Edits(ctx context.Context, from, to ID) (edits []Edit, _ error) {
	roots, done, err := s.use(from, to)
	if err != nil {
		return nil, err
	}
	defer done()
	pairs, err := s.compare(ctx, roots[0], roots[1], nil)
	for _, p := range pairs {
		if before, after := p.from.version(), p.to.version(); before != after {
			edits = append(edits, Edit{p.path, before, after, p.withheld()})
		}
	}
	return edits, err
}

// Head returns the commit that git's HEAD was at in a checkpoint. It is empty if there was none, or if that cannot be told.
func (s *Store) Head(ctx context.Context, id ID) string {
	roots, done, err := s.use(id)
	if err != nil {
		return ""
	}
	defer done()
	top, _ := s.notedChildren(ctx, roots[0])
	for _, n := range top {
		if n.note.remark == ofRepository {
			return gitrepo.DecodeHead(n.note.text).Commit
		}
	}
	return ""
}

func (n node) version() Version {
	if !n.leaf() {
		return Version{}
	}
	if n.kind == link {
		n.sum = sha256.Sum256([]byte(n.target))
	}
	return Version{gitMode(n), hex.EncodeToString(n.sum[:])}
}

// MergeLines returns base with the edits that lead to left and those that lead to right, as an undo merges them.
// It is not ok if they conflict, or if any of the three is [Binary].
func MergeLines(base, left, right []byte) (merged []byte, ok bool) {
	texts, ok := splitAll(base, left, right)
	if !ok {
		return nil, false
	}
	return linediff.Merge(texts[0], texts[1], texts[2])
}

// CountLines counts lines as a [Change] does. It is not ok if either content is [Binary].
func CountLines(from, to []byte) (added, removed int, ok bool) {
	texts, ok := splitAll(from, to)
	if !ok {
		return 0, 0, false
	}
	added, removed = countLines(texts[0], texts[1])
	return added, removed, true
}

func splitAll(contents ...[]byte) (texts []linediff.Text, ok bool) {
	for _, data := range contents {
		text, ok := linediff.Split(data)
		if !ok || len(data) > linediff.MaxSize {
			return nil, false
		}
		texts = append(texts, text)
	}
	return texts, true
}
