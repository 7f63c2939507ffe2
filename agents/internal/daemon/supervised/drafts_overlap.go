package supervised

import (
	"maps"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/phrase"
)

// A footprint is the files that a draft is going to land.
type footprint struct {
	// paths is nil until this supervisor has looked at the draft.
	paths map[string]bool
	// overlaps are the paths that another draft has changed too.
	overlaps []control.Overlap
}

// noteOverlaps updates d's footprint, and logs the files that it has begun to share with another draft.
// stored has the paths that an earlier supervisor knew.
func (ds *Drafts) noteOverlaps(d *draft, stored []string) {
	known := d.footprint.paths
	d.footprint.paths = map[string]bool{}
	for _, change := range d.work.Changes {
		if !isFolder(change.Path) { // Two folders of one name never conflict.
			d.footprint.paths[change.Path] = true
		}
	}
	drafts, paths := ds.all(), slices.Sorted(maps.Keys(d.footprint.paths))
	for _, other := range drafts {
		if other == d {
			continue
		}
		shared := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
			changedBefore := known[path] || (known == nil && slices.Contains(stored, path))
			return changedBefore || !other.footprint.paths[path]
		})
		if len(shared) > 0 {
			ds.s.journal.Logf(control.EventOverlap, d.Agent, "is changing %s, as %s is in its own draft", phrase.List(shared), other.Agent)
		}
	}
	for _, each := range drafts {
		each.footprint.overlaps = overlapsOf(each, drafts)
	}
	ds.s.journal.Touch()
}

func overlapsOf(d *draft, drafts []*draft) (overlaps []control.Overlap) {
	for _, change := range d.work.Changes {
		for _, other := range drafts {
			bothChanged := d.footprint.paths[change.Path] && other.footprint.paths[change.Path]
			if other != d && bothChanged && len(overlaps) < maxDraftPaths {
				overlaps = append(overlaps, control.Overlap{Path: change.Path, Agent: other.Agent})
			}
		}
	}
	return overlaps
}
