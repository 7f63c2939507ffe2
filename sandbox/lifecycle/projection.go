package lifecycle

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// Projection keeps chosen host paths, such as "AGENTS.md" and "skills", present in
// every sandbox. A path is written again only when the host has changed it, and
// removed when the host has removed it, so an agent's edit lasts until then.
type Projection struct {
	// Root is the host folder that Paths are relative to.
	Root  string
	Paths []string
}

// maxLent bounds lentProjections. A sandbox that it forgets is projected anew.
const maxLent = 4096

// lentProjections has the hashes of callers' own sandboxes, which have no State.
type lentProjections struct {
	mu   sync.Mutex
	byID map[string]map[string]string
}

func (l *lentProjections) load(id string) map[string]string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byID[id]
}

func (l *lentProjections) save(id string, hashes map[string]string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if delete(l.byID, id); len(hashes) == 0 {
		return
	}
	if l.byID == nil {
		l.byID = map[string]map[string]string{}
	}
	for other := range l.byID {
		if len(l.byID) < maxLent {
			break
		}
		delete(l.byID, other)
	}
	l.byID[id] = hashes
}

// apply brings a sandbox from the hashes that it was last given to the host's now.
func (p Projection) apply(ctx context.Context, to sandbox.FS, before map[string]string) (now map[string]string, skipped []tree.Skip, err error) {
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

	now = map[string]string{}
	var changed tree.Tree
	for _, entry := range found.Entries {
		name := strconv.Quote(entry.Path)
		if now[name] = fmt.Sprintf("%o %x %q", entry.Mode, entry.Sum, entry.Target); now[name] != before[name] {
			changed.Entries = append(changed.Entries, entry)
		}
	}
	var removed []string
	for name := range maps.Keys(before) {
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
	slices.Sort(removed)
	for _, at := range slices.Backward(removed) {
		present, err := tree.Stat(ctx, to, at)
		if err == nil && present.Exists() {
			_, err = tree.Remove(ctx, to, present)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return now, found.Skipped, changed.Copy(ctx, host, to, tree.CopyOptions{})
}
