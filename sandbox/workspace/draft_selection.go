package workspace

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/internal/replica"
	"github.com/baton/baton/sandbox/internal/tree"
)

// A selection is the clean paths that a call is limited to. Each stands for all under it, except ignored files, which must be named
// themselves. An empty selection stands for the whole workspace.
type selection []string

// allWork selects every difference that is not ignored.
var allWork selection

// newSelection checks and cleans the paths that a caller has given.
func newSelection(paths []string) (chosen selection, _ error) {
	for _, given := range paths {
		if !filepath.IsLocal(given) {
			return nil, fmt.Errorf("%w: %q: give a path inside the workspace, relative to it", fs.ErrInvalid, given)
		}
		chosen = append(chosen, path.Clean(given))
	}
	return chosen, nil
}

func (s selection) has(difference replica.Difference) bool {
	at := strings.TrimSuffix(difference.Path, "/")
	if difference.Ignored {
		return slices.Contains(s, at)
	}
	return len(s) == 0 || slices.ContainsFunc(s, func(chosen string) bool { return tree.Within(at, chosen) })
}

// hasUnrecorded is has for the ignored things that no checkpoint holds, such as a new ignored folder.
func (s selection) hasUnrecorded(difference replica.Difference) bool {
	return difference.Unrecorded && s.has(difference)
}

// touches reports whether a conflict is at a selected path, or at a folder above one.
func (s selection) touches(c conflictRecord) bool {
	return s.has(replica.Difference{Path: c.Path, Ignored: c.Ignored}) ||
		slices.ContainsFunc(s, func(chosen string) bool { return tree.Within(chosen, c.Path) })
}

func (s selection) conflicts(seen draftScan) (conflicts []DraftConflict) {
	for _, c := range seen.conflicts {
		if s.touches(c) {
			conflicts = append(conflicts, c.DraftConflict)
		}
	}
	return conflicts
}

// check refuses a path that has no work and no conflict, since it is likely mistyped. ignored lists the changed ignored paths, which
// count too.
func (s selection) check(seen draftScan, ignored []string) error {
	for _, at := range s {
		one := selection{at}
		if at != "." && len(seen.paths(one.has)) == 0 && len(one.conflicts(seen)) == 0 && !listsPath(ignored, at) {
			return fmt.Errorf("%w: %s has no unlanded work; an ignored file must be named by itself", ErrNotInDraft, quotePath(at))
		}
	}
	return nil
}
