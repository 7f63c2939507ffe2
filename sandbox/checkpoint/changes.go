package checkpoint

import (
	"cmp"
	"context"
	"slices"
	"strings"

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
	for _, e := range linediff.Diff(texts[0], texts[1]) {
		change.Added += e.To.Len()
		change.Removed += e.From.Len()
	}
	return change, nil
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

// A pair is a path that differs. Its sides are leaves or absent, or else, if the
// path ends in a slash, folders or absent.
type pair struct {
	path     string
	from, to node
	// secret is set if it has a secret's name, or has a secret's content, as after a rename.
	secret bool
}

func (p pair) isFolder() bool { return strings.HasSuffix(p.path, "/") }

func (p pair) kind() ChangeKind {
	switch {
	case p.from.kind == absent:
		return Added
	case p.to.kind == absent:
		return Deleted
	}
	return Modified
}

// withheld says why a leaf's content cannot be shown, or is empty.
func (p pair) withheld() Content {
	switch {
	case p.from.kind == largeFile || p.to.kind == largeFile:
		return TooLarge
	case p.secret:
		return Secret
	}
	return ""
}

// compare finds the differences between two folders, in order of path. If there are paths, it keeps only those at or under them.
func (s *Store) compare(ctx context.Context, from, to node, paths []string) ([]pair, error) {
	c := comparison{Store: s}
	err := c.folders(ctx, ".", from, to)
	hideCopiesOfSecrets(c.pairs)
	if len(paths) > 0 {
		wanted := newChoice(paths, nil)
		c.pairs = slices.DeleteFunc(c.pairs, func(p pair) bool { return !wanted.has(strings.TrimSuffix(p.path, "/")) })
	}
	slices.SortFunc(c.pairs, func(a, b pair) int { return strings.Compare(a.path, b.path) })
	return c.pairs, err
}

type comparison struct {
	*Store
	pairs []pair
}

func (c *comparison) folders(ctx context.Context, at string, from, to node) error {
	if from == to {
		return nil
	}
	rows, err := align(ctx, c.children, from, to)
	if err != nil {
		return err
	}
	empty := true
	for name, row := range rows {
		a, b := row[0], row[1]
		empty = empty && !a.recorded() && !b.recorded()
		if a == b || a.masks(b) || b.masks(a) || (a.sameContent(b) && a.perm == b.perm) {
			continue
		}
		inner := join(at, name)
		if a.leaf() || b.leaf() {
			c.pairs = append(c.pairs, pair{path: inner, from: only(a, a.leaf()), to: only(b, b.leaf()), secret: IsSecret(inner)})
		}
		if err := c.folders(ctx, inner, only(a, a.kind == folder), only(b, b.kind == folder)); err != nil {
			return err
		}
	}
	if both := from.kind == to.kind; (both && from.perm != to.perm) || (!both && empty) {
		c.pairs = append(c.pairs, pair{path: at + "/", from: from, to: to})
	}
	return nil
}

// only returns n if it is wanted, and otherwise an absent node.
func only(n node, wanted bool) node {
	if wanted {
		return n
	}
	return node{}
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
