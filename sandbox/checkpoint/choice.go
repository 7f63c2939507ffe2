package checkpoint

import (
	"context"
	"path"
)

// A choice is the paths that an undo is about. Each stands for all under it.
type choice struct {
	only, except map[string]bool
	// split holds the folders above any of those.
	split map[string]bool
}

func newChoice(only, except []string) choice {
	c := choice{map[string]bool{}, map[string]bool{}, map[string]bool{}}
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

func (c choice) add(to map[string]bool, at string) {
	at = path.Clean(at)
	to[at] = true
	for at != path.Dir(at) {
		at = path.Dir(at)
		c.split[at] = true
	}
}

func covers(paths map[string]bool, at string) bool {
	for !paths[at] && at != path.Dir(at) {
		at = path.Dir(at)
	}
	return paths[at]
}

func (c choice) has(at string) bool { return covers(c.only, at) && !covers(c.except, at) }

// narrow returns what before would be if only the chosen paths had changed.
func (u *undo) narrow(ctx context.Context, at string, before, after node) (node, error) {
	chosen := u.choice.has(at)
	switch {
	case before == after, covers(u.choice.except, at):
		return after, nil
	case u.choice.split[at] && !after.masks(before) && !before.masks(after) && (before.kind == folder || after.kind == folder):
		return u.narrowFolder(ctx, at, before, after)
	case chosen:
		return before, nil
	}
	return after, nil
}

func (u *undo) narrowFolder(ctx context.Context, at string, before, after node) (node, error) {
	rows, err := u.align(ctx, before, after)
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
			u.plan.Left[at] = Obstructed // By a folder with something in it that is to stay.
		}
		preferred = other
	}
	preferred.sum, err = u.objects.put(data)
	return preferred, err
}
