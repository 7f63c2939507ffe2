package checkpoint

import (
	"fmt"
	"maps"
	"slices"

	"github.com/baton/baton/sandbox/internal/gitrepo"
	"github.com/baton/baton/sandbox/internal/track"
	"github.com/baton/baton/sandbox/internal/tree"
)

// followAbove is the number of names above which events are quicker than listing all, on a machine with some hundred processes.
const followAbove = 5000

// A basis is everything that the record of a folder, and of all under it, depends on: the kernel's events, the ignore rules and git's
// index. While it stays the same the folder is quiet, and a scan reuses its record without entering it. A folder with the zero basis
// is never quiet.
type basis struct {
	look  track.Look
	rules scanRules
	// index is zero unless something in the folder is ignored, which makes it matter what git tracks.
	index gitrepo.IndexVersion
}

// scanRules identifies the rules that a folder inherits in a scan.
type scanRules struct {
	// git is of git's ignore rules, and own of the store's patterns.
	git, own gitrepo.Fingerprint
	guide    sum
	// losses changes when the store loses an object, which the record may have relied on.
	losses uint64
}

func (sc *scan) rulesIn(in scope) scanRules {
	found := scanRules{git: in.Fingerprint(), own: sc.ignore.Fingerprint(), losses: sc.losses}
	if in.guide != nil {
		found.guide = in.guide.sum
	}
	return found
}

// isQuiet reports whether a subfolder, whose scope is in, is still as the last scan found it.
func (sc *scan) isQuiet(in scope, listed *tree.Listed, last *scanned) bool {
	if last == nil || !sc.tracker.Unchanged(last.basis.look, listed.Stamp.Inode) || last.basis.rules != sc.rulesIn(in) {
		return false
	}
	return last.basis.index == gitrepo.IndexVersion{} || last.basis.index == in.IndexVersion()
}

// basisOf returns the basis of a folder that has just been recorded, with the scope that it inherited.
// asksIndex says that git's index decided on a name directly in it.
func (sc *scan) basisOf(found *scanned, in scope, look track.Look, listing []tree.Listed, asksIndex bool) basis {
	// No event tells that a repository's HEAD has moved, or that a staging file's writer has died.
	changesSilently := sc.repositories[in.at] || slices.ContainsFunc(listing, func(listed tree.Listed) bool {
		return listed.Name == ".git" || tree.IsStaging(listed.Name)
	})
	if !look.Followed() || changesSilently {
		return basis{}
	}
	for i := range found.items {
		it := &found.items[i]
		if it.note.remark == ofUnreadable || (it.inside != nil && !it.inside.basis.look.Followed()) {
			return basis{}
		}
		asksIndex = asksIndex || (it.inside != nil && it.inside.basis.index != gitrepo.IndexVersion{})
	}
	rests := basis{look: look, rules: sc.rulesIn(in)}
	if asksIndex {
		if rests.index = in.IndexVersion(); rests.index == (gitrepo.IndexVersion{}) {
			return basis{}
		}
	}
	return rests
}

// countIgnored is told of each name that the scan leaves out, with what the last scan recorded there.
func (sc *scan) countIgnored(old *item) {
	if old.inside != nil {
		old.inside.walk(".", func(string, *item) bool {
			sc.newlyIgnored.Add(1)
			return true
		})
	}
}

// freeUselessMarks gives up all marks if many are on files that have just been ignored. The user has a limited
// number, and ignoring a large folder is one way to get by with them. The next scan marks what is left.
func (sc *scan) freeUselessMarks() {
	if sc.newlyIgnored.Load() > followAbove {
		sc.tracker.Close()
	}
}

// Scanning says why checkpoints of a large workspace, or of its drafts, last had to look at files that had not changed.
// It is nil if the kernel's events told what had, or if there are too few files for that to matter.
func (s *Store) Scanning() error {
	if err := s.tracker.Shortfall(); err != nil {
		return err
	}
	s.mu.Lock()
	caches := slices.Collect(maps.Keys(s.caches))
	s.mu.Unlock()
	for _, cache := range caches {
		if err := cache.tracker.Shortfall(); err != nil {
			return fmt.Errorf("in a draft, %w", err)
		}
	}
	return nil
}
