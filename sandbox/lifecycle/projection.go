package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// Projection keeps chosen host paths, such as "AGENTS.md" and "skills", present in
// every sandbox. A path is written again only when the host has changed it, and
// removed when the host has removed it, so an agent's edit lasts until then. A path
// that an agent's other files are in the way of is reported with [ErrSkipped].
type Projection struct {
	// Root is the host folder that Paths are relative to.
	Root  string
	Paths []string
}

// hashes is the type of State.Projected.
type hashes = map[string]string

// apply brings a sandbox up to date with the host. before has the hashes that it was last given, and now those that it has.
func (p Projection) apply(ctx context.Context, to sandbox.FS, before hashes) (now hashes, skipped []tree.Skip, err error) {
	host := &hostfs.FS{Root: p.Root}
	var found tree.Tree
	for _, top := range p.Paths {
		under, err := tree.Walk(ctx, host, top, nil)
		if err != nil {
			return nil, nil, err
		}
		found.Entries, found.Skipped = append(found.Entries, under.Entries...), append(found.Skipped, under.Skipped...)
	}
	if err := found.Hash(ctx, host); err != nil {
		return nil, nil, err
	}

	now = hashes{}
	var changed tree.Tree
	for _, entry := range found.Entries {
		name := strconv.Quote(entry.Path)
		now[name] = fmt.Sprintf("%o %x %q", entry.Mode, entry.Sum, entry.Target)
		if now[name] != before[name] {
			changed.Entries = append(changed.Entries, entry)
		}
	}
	var removed []string
	for name := range before {
		at, err := strconv.Unquote(name)
		if err != nil || now[name] != "" {
			continue
		}
		if slices.ContainsFunc(found.Skipped, func(skip tree.Skip) bool { return tree.Within(at, skip.Path) }) {
			now[name] = before[name] // It is there, but cannot be read just now.
		} else {
			removed = append(removed, at)
		}
	}
	if len(changed.Entries)+len(removed) == 0 {
		return now, found.Skipped, nil
	}

	slices.Sort(removed)
	resealed, err := unseal(ctx, to, found.Entries, removed)
	if err == nil {
		err = removeAll(ctx, to, removed)
	}
	if err != nil {
		return nil, nil, err
	}
	blocked, err := dropBlocked(ctx, to, &changed)
	if err != nil {
		return nil, nil, err
	}
	for _, skip := range blocked {
		delete(now, strconv.Quote(skip.Path)) // The next start tries it again.
	}
	if err := changed.Copy(ctx, host, to, tree.CopyOptions{}); err != nil {
		return nil, nil, err
	}
	return now, append(found.Skipped, blocked...), tree.Seal(ctx, to, resealed)
}

// look is [tree.Stat], for a path whose folder an agent may have replaced.
func look(ctx context.Context, in sandbox.FS, at string) (present tree.Entry, reachable bool, err error) {
	if _, err := in.Lstat(ctx, at); errors.Is(err, sandbox.ErrNotDir) || errors.Is(err, sandbox.ErrOutside) {
		return tree.Entry{}, false, nil
	}
	present, err = tree.Stat(ctx, in, at)
	return present, true, err
}

// unseal makes the read-only folders that an earlier projection wrote writable, and
// returns those that the host still has, with the host's permissions.
func unseal(ctx context.Context, in sandbox.FS, projected []tree.Entry, removed []string) (sealed []tree.Entry, err error) {
	const writable = 0o200
	candidates := slices.DeleteFunc(slices.Clone(projected), func(entry tree.Entry) bool { return !entry.IsDir() })
	for _, at := range removed {
		candidates = append(candidates, tree.Entry{Path: at})
	}
	for _, onHost := range candidates {
		present, _, err := look(ctx, in, onHost.Path)
		if err == nil && present.IsDir() && present.Mode&writable == 0 {
			err = in.Chmod(ctx, onHost.Path, present.Mode.Perm()|writable)
			sealed = append(sealed, onHost)
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(sealed, func(entry tree.Entry) bool { return !entry.IsDir() }), nil
}

// removeAll deletes paths, which are sorted, but keeps the folders that hold an agent's work.
func removeAll(ctx context.Context, from sandbox.FS, paths []string) error {
	for _, at := range slices.Backward(paths) {
		present, _, err := look(ctx, from, at)
		if err == nil && present.Exists() {
			_, err = tree.Remove(ctx, from, present)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dropBlocked takes out of changed, and returns, what cannot be written without deleting an agent's work.
func dropBlocked(ctx context.Context, to sandbox.FS, changed *tree.Tree) (blocked []tree.Skip, err error) {
	var writable []tree.Entry
	made := map[string]bool{} // These folders will be new, so nothing in them is blocked.
	for _, entry := range changed.Entries {
		present, free := tree.Entry{}, true
		if !made[path.Dir(entry.Path)] {
			present, free, err = look(ctx, to, entry.Path)
		}
		if err == nil && present.IsDir() && !entry.IsDir() {
			var inside []sandbox.FileInfo
			inside, err = to.ReadDir(ctx, entry.Path)
			free = len(inside) == 0
		}
		if err != nil {
			return nil, err
		}
		if free {
			writable, made[entry.Path] = append(writable, entry), entry.IsDir() && !present.IsDir()
		} else {
			blocked = append(blocked, tree.Skip{Path: entry.Path, Reason: inTheWay})
		}
	}
	changed.Entries = writable
	return blocked, nil
}
