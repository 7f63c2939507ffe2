package checkpoint

import (
	"cmp"
	"context"
	"slices"

	"github.com/baton/baton/sandbox/internal/linediff"
	"github.com/baton/baton/sandbox/internal/task"
)

// ChangeKind is what happened to a path.
type ChangeKind string

// The kinds of change.
const (
	Added    ChangeKind = "added"
	Modified ChangeKind = "modified"
	Deleted  ChangeKind = "deleted"
)

// Change is how a file or link differs between two checkpoints. A folder is listed,
// with a slash at its end, only if it is empty or its mode changed.
type Change struct {
	Path string     `json:"path"`
	Kind ChangeKind `json:"kind"`
	// Added and Removed count lines. They are zero unless Content is Text.
	Added   int     `json:"added"`
	Removed int     `json:"removed"`
	Content Content `json:"content"`
}

// Content says what a diff shows of a change.
type Content string

// The kinds of content.
const (
	Text Content = "text"
	// Binary has a zero byte, or is too long to compare by lines: over 8 MiB or
	// 500,000 lines.
	Binary Content = "binary"
	// Secret is a file such as .env, which is stored and restored but never shown.
	Secret Content = "secret"
	// TooLarge is a file that was too large to store, in one checkpoint or in both.
	TooLarge Content = "too_large"
)

// Changes lists the files that differ between two checkpoints, in order of path.
func (s *Store) Changes(ctx context.Context, from, to ID) ([]Change, error) {
	return s.Stat(ctx, from, to, DiffOptions{})
}

// Stat is [Store.Changes] for only the paths that opts keeps.
func (s *Store) Stat(ctx context.Context, from, to ID, opts DiffOptions) ([]Change, error) {
	roots, done, err := s.use(from, to)
	if err != nil {
		return nil, err
	}
	defer done()
	pairs, err := s.shown(ctx, roots[0], roots[1], opts)
	if err != nil {
		return nil, err
	}
	changes := make([]Change, len(pairs))
	comparing := task.Begin(s.onTask, "Comparing files", len(pairs))
	defer comparing.End()
	for i, p := range pairs {
		comparing.Step()
		if changes[i], err = s.describe(ctx, p); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

func (s *Store) describe(ctx context.Context, p pair) (Change, error) {
	change := Change{Path: p.path, Kind: p.kind(), Content: cmp.Or(p.withheld(), Text)}
	if p.isFolder() || change.Content != Text {
		return change, nil
	}
	texts, isText, err := s.texts(ctx, p.from, p.to)
	if !isText {
		change.Content = Binary
		return change, err
	}
	change.Added, change.Removed = countLines(texts[0], texts[1])
	return change, nil
}

func countLines(from, to linediff.Text) (added, removed int) {
	for _, e := range linediff.Diff(from, to) {
		added += e.To.Len()
		removed += e.From.Len()
	}
	return added, removed
}

// texts reads stored leaves as lines, unless one of them is binary or too long. An absent one is empty.
func (s *Store) texts(ctx context.Context, nodes ...node) (texts []linediff.Text, ok bool, err error) {
	if slices.ContainsFunc(nodes, func(n node) bool { return n.size > linediff.MaxSize }) {
		return nil, false, nil
	}
	texts = make([]linediff.Text, len(nodes))
	for i, n := range nodes {
		data := []byte(n.target)
		if n.kind == file {
			if data, err = s.objects.read(ctx, n.sum); err != nil {
				return nil, false, err
			}
		}
		if texts[i], ok = linediff.Split(data); !ok {
			return nil, false, nil
		}
	}
	return texts, true, nil
}

// Paths lists a checkpoint's files and links, in order.
func (s *Store) Paths(ctx context.Context, id ID) ([]string, error) {
	roots, done, err := s.use(id)
	if err != nil {
		return nil, err
	}
	defer done()
	paths, err := s.appendPaths(ctx, nil, ".", roots[0])
	slices.Sort(paths)
	return paths, err
}

func (s *Store) appendPaths(ctx context.Context, paths []string, at string, dir node) ([]string, error) {
	nodes, err := s.children(ctx, dir)
	for i := 0; err == nil && i < len(nodes); i++ {
		if n := nodes[i]; n.leaf() {
			paths = append(paths, join(at, n.name))
		} else {
			paths, err = s.appendPaths(ctx, paths, join(at, n.name), n)
		}
	}
	if err != nil {
		return nil, err
	}
	return paths, nil
}
