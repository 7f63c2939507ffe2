package checkpoint

import (
	"context"
	"path"

	"github.com/baton/baton/sandbox/internal/tree"
)

// A choice is the paths that an undo is about. Each stands for all under it.
type choice struct {
	only, except tree.PathSet
	// split holds the folders above any of those, which are chosen only in part.
	split tree.PathSet
}

func newChoice(only, except []string) choice {
	c := choice{tree.PathSet{}, tree.PathSet{}, tree.PathSet{}}
	if len(only) == 0 {
		only = []string{"."}
	}
	for _, at := range only {
		c.add(c.only, at)
	}
	for _, at := range except {
		c.add(c.except, at)
	}
	return c
}

func (c choice) add(to tree.PathSet, at string) {
	at = path.Clean(at)
	to[at] = true
	for at != path.Dir(at) {
		at = path.Dir(at)
		c.split[at] = true
	}
}

func (c choice) has(at string) bool { return c.only.Covers(at) && !c.except.Covers(at) }

// reaches is like has, and also true of a folder with something chosen in it.
func (c choice) reaches(at string) bool { return c.has(at) || (c.split[at] && !c.except.Covers(at)) }

// narrow returns what before would have been if only the chosen paths had changed on the way to after. An undo towards that takes back
// the chosen changes, and leaves the others.
func (u *undo) narrow(ctx context.Context, at string, before, after node) (node, error) {
	chosen := u.choice.has(at)
	switch {
	case before == after, u.choice.except.Covers(at):
		return after, nil
	case u.choice.split[at] && !after.masks(before) && !before.masks(after) && (before.kind == folder || after.kind == folder):
		return u.narrowFolder(ctx, at, before, after)
	case chosen && u.part != nil:
		return *u.part, nil
	case chosen:
		return before, nil
	}
	return after, nil
}

func (u *undo) narrowFolder(ctx context.Context, at string, before, after node) (node, error) {
	rows, err := align(ctx, u.children, before, after)
	if err != nil {
		return node{}, err
	}
	var data []byte
	for name, row := range rows {
		n, err := u.narrow(ctx, join(at, name), row[0], row[1])
		if err != nil {
			return node{}, err
		}
		if n.kind != absent {
			data = appendNode(data, n)
		}
	}
	preferred, other := after, before
	if u.choice.has(at) {
		preferred, other = before, after
	}
	if preferred.kind != folder {
		if len(data) == 0 {
			return preferred, nil
		}
		if preferred.leaf() && preferred == before {
			u.plan.Left[at] = Obstructed // A folder is in its place, with something in it that is to stay.
		}
		preferred = other
	}
	preferred.sum, err = u.objects.putVersion(data, preferred.sum)
	return preferred, err
}
