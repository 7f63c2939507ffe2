package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/task"
	"github.com/baton/baton/sandbox/internal/tree"
)

// A merge is one flush: a three-way comparison of the baseline, the sandbox and the host, and the steps that
// follow from it.
type merge struct {
	FlushResult
	host      *hostfs.FS
	sandbox   sandbox.FS
	exclude   tree.Filter
	baseline  listing
	bases     bases
	inSandbox listing
	onHost    listing // only the paths that look has read
	steps     []step
	// recorded is what the baseline has gained.
	recorded []tree.Entry
	// unsynced holds the host's folders that have changed in the baseline, and may not be on the disk yet.
	unsynced map[string]bool
	onTask   task.Listener
}

// A step makes one path on one side what it is on the other. It changes the host, unless inSandbox is set.
type step struct {
	path      string
	old, new  tree.Entry
	inSandbox bool
	// merged is set if the host gets that in place of new. The baseline still gets new, which is what the sandbox has.
	merged *mergedFile
}

// done reports whether the path is already what the step would make it.
func (s step) done() bool {
	if s.merged != nil {
		return s.old.Same(s.merged.Entry)
	}
	return s.old.Same(s.new)
}

// plan finds the steps and the conflicts. It reads every file of the sandbox, since sizes and times
// can be put back. On the host it reads only the paths that the sandbox changed.
func (m *merge) plan(ctx context.Context) error {
	found, err := scan(ctx, m.sandbox, ".", m.exclude)
	if err != nil {
		return err
	}
	m.sandbox = found.Files(m.sandbox)
	m.inSandbox, m.onHost, m.Skipped = indexByPath(found.Entries), listing{}, skips(found.Skipped)
	// Nothing is decided under a path that was skipped, or is in conflict.
	closed := tree.PathSet{}
	for _, skip := range found.Skipped {
		closed[skip.Path] = true
	}
	for _, at := range sortedPaths(m.baseline, m.inSandbox) {
		if m.inSandbox[at].Same(m.baseline[at]) || closed.Covers(at) {
			continue
		}
		conflictAt, err := m.compare(ctx, at)
		if err != nil {
			return err
		}
		if conflictAt != "" {
			closed[conflictAt] = true
			m.conflict(conflictAt)
		}
	}
	m.steps = slices.DeleteFunc(m.steps, func(s step) bool { return closed.Covers(s.path) })
	return nil
}

// compare decides about a path that the sandbox changed. It returns the path of a
// conflict, which may be a folder above it.
func (m *merge) compare(ctx context.Context, at string) (conflictAt string, err error) {
	base, ours := m.baseline[at], m.inSandbox[at]
	var theirs tree.Entry
	for _, dir := range lineage(at) {
		theirs, err = m.look(ctx, dir)
		if errors.Is(err, fs.ErrPermission) && path.Dir(dir) != "." {
			return path.Dir(dir), nil // The host has closed that folder, so it counts as changed.
		}
		if err != nil {
			return "", err
		}
		if dir == at || theirs.IsDir() {
			continue
		}
		// The host has no folder here. That is fine unless it put something else in
		// the place of one that the sandbox needs.
		if ours.Exists() && theirs.Exists() && !theirs.Same(m.baseline[dir]) {
			return dir, nil
		}
		theirs = tree.Entry{}
		break
	}

	switch {
	case ours.Same(theirs):
		m.record(at, ours)
		return "", nil
	case ours.IsDir() && theirs.IsDir() && !theirs.Same(base):
		// Both sides made the folder, or set its mode. A conflict would hold up all that is in it.
		m.Skipped = append(m.Skipped, Skip{Path: at, Reason: skipFolderMode})
		m.record(at, ours)
		return "", nil
	case !ours.Exists() && theirs.IsDir() && base.IsDir():
		// The sandbox deleted a folder. spareFolders keeps it if the host has work in it.
	case !theirs.Same(base) && (theirs.Exists() || !ours.IsDir()):
		return at, nil
	case theirs.IsDir() && !ours.IsDir():
		// A file can take a folder's place only if the host has no work in that.
		if untouched, err := m.untouched(ctx, at); err != nil || !untouched {
			return at, err
		}
	}
	m.steps = append(m.steps, step{path: at, old: theirs, new: ours})
	return "", nil
}

// look reads one path on the host, whose parent is known to be a real folder.
func (m *merge) look(ctx context.Context, at string) (tree.Entry, error) {
	if entry, seen := m.onHost[at]; seen {
		return entry, nil
	}
	entry, err := readEntry(ctx, m.host, at)
	if err == nil {
		m.onHost[at] = entry
	}
	return entry, err
}

// readEntry describes one path with its Sum. An unreadable file has none, so it is the same as no other.
func readEntry(ctx context.Context, side sandbox.FS, at string) (tree.Entry, error) {
	entry, err := tree.Stat(ctx, side, at)
	if err != nil || !entry.IsFile() {
		return entry, err
	}
	one := tree.Tree{Entries: []tree.Entry{entry}}
	err = one.Hash(ctx, side)
	if len(one.Entries) == 1 {
		entry = one.Entries[0]
	}
	return entry, err
}

// untouched reports whether all that the host has in dir is as the baseline lists it.
func (m *merge) untouched(ctx context.Context, dir string) (bool, error) {
	found, err := scan(ctx, m.host, dir, m.exclude)
	changed := func(entry tree.Entry) bool { return !entry.Same(m.baseline[entry.Path]) }
	return len(found.Skipped) == 0 && !slices.ContainsFunc(found.Entries, changed), err
}

// scan lists top and all under it, with each file's Sum.
func scan(ctx context.Context, side sandbox.FS, top string, exclude tree.Filter) (tree.Tree, error) {
	found, err := tree.Walk(ctx, side, top, exclude)
	if err == nil {
		err = found.Hash(ctx, side)
	}
	return found, err
}

func (m *merge) conflict(at string) {
	base := m.baseline[at]
	m.Conflicts = append(m.Conflicts, Conflict{Path: at, Host: kindOf(base, m.onHost[at]), Sandbox: kindOf(base, m.inSandbox[at])})
}

func kindOf(before, after tree.Entry) ChangeKind {
	switch {
	case !before.Exists():
		return Added
	case !after.Exists():
		return Deleted
	}
	return Modified
}

// mirror plans to make top, and all under it, the same on both sides.
func (m *merge) mirror(ctx context.Context, top string, keepHost bool) error {
	// A parent that the sandbox made a link or file is a conflict itself, so this
	// walk goes through real folders or finds nothing.
	host, err := scan(ctx, m.host, top, m.exclude)
	if err != nil {
		return err
	}
	winner, loser := listing{}, indexByPath(host.Entries)
	for at, entry := range m.inSandbox {
		if tree.Within(at, top) {
			winner[at] = entry
		}
	}
	if keepHost {
		if i := slices.IndexFunc(host.Skipped, func(s tree.Skip) bool { return s.Reason == tree.Unreadable }); i >= 0 {
			return fmt.Errorf("%q on the host is unreadable, so nothing was flushed: fix its permissions", host.Skipped[i].Path)
		}
		winner, loser, m.Reverted = loser, winner, append(m.Reverted, top)
	}
	for _, at := range sortedPaths(winner, loser, m.baseline) {
		if tree.Within(at, top) {
			m.steps = append(m.steps, step{path: at, old: loser[at], new: winner[at], inSandbox: keepHost})
		}
	}
	return nil
}

// restoreParents brings back, with their modes, the deleted folders that a step writes in.
func (m *merge) restoreParents() {
	type target struct {
		path      string
		inSandbox bool
	}
	planned := map[target]bool{}
	for _, s := range m.steps {
		planned[target{s.path, s.inSandbox}] = true
	}
	for _, s := range m.steps {
		from, to := m.inSandbox, m.onHost
		if s.inSandbox {
			from, to = to, from
		}
		for _, dir := range lineage(path.Dir(s.path)) {
			if parent := (target{dir, s.inSandbox}); s.new.Exists() && !to[dir].Exists() && !planned[parent] {
				planned[parent] = true
				m.steps = append(m.steps, step{path: dir, new: from[dir], inSandbox: s.inSandbox})
			}
		}
	}
}

// spareFolders puts the steps in order, and keeps the folders that would not be
// empty: they hold that side's own work, or something excluded.
func (m *merge) spareFolders(ctx context.Context) error {
	slices.SortStableFunc(m.steps, func(a, b step) int { return strings.Compare(a.path, b.path) })
	deleted := map[string]bool{}
	for i, s := range slices.Backward(m.steps) {
		deleted[s.path] = !s.new.Exists()
		if s.new.Exists() || !s.old.IsDir() {
			continue
		}
		_, to := m.sides(s)
		inside, err := to.ReadDir(ctx, s.path)
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
		stays := func(info sandbox.FileInfo) bool {
			return !deleted[path.Join(s.path, info.Name)] && !tree.IsStaging(info.Name)
		}
		if err != nil || slices.ContainsFunc(inside, stays) {
			deleted[s.path], m.steps[i].old = false, tree.Entry{}
		}
	}
	return nil
}

func (m *merge) sides(s step) (from, to sandbox.FS) {
	if s.inSandbox {
		return m.host, m.sandbox
	}
	return m.sandbox, m.host
}

// report lists a step among the Changes, if it changes the host.
func (m *merge) report(s step) {
	if s.inSandbox || s.done() {
		return
	}
	m.Changes = append(m.Changes, Change{Path: s.path, Kind: kindOf(s.old, s.new)})
	if s.merged != nil {
		m.Merged = append(m.Merged, s.path)
	}
}

// record notes in the baseline that both sides now have entry at a path.
func (m *merge) record(at string, entry tree.Entry) {
	m.baseline[at], m.unsynced[path.Dir(at)] = entry, true
	m.recorded = append(m.recorded, entry)
	if entry.IsDir() {
		m.unsynced[at] = true
	}
	if !entry.Exists() {
		delete(m.baseline, at)
	}
}

// lineage returns a path's folders from the outside in, and then the path.
func lineage(at string) (paths []string) {
	for ; at != "."; at = path.Dir(at) {
		paths = append(paths, at)
	}
	slices.Reverse(paths)
	return paths
}

// sortedPaths returns the paths of all the listings, with every folder before what is in it.
func sortedPaths(listings ...listing) []string {
	var paths []string
	for _, l := range listings {
		paths = slices.AppendSeq(paths, maps.Keys(l))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
