package checkpoint

import (
	"context"
	"slices"
	"strings"
)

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
	// A folder is a change itself only if its mode differs, or if it comes or goes with nothing in it.
	onBothSides := from.kind == to.kind
	if (onBothSides && from.perm != to.perm) || (!onBothSides && empty) {
		c.pairs = append(c.pairs, pair{path: at + "/", from: from, to: to})
	}
	return nil
}
