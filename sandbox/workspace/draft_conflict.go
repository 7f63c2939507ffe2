package workspace

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/internal/linediff"
	"github.com/baton/baton/sandbox/internal/replica"
)

// A conflictRecord is a conflict, and the merge that it came from.
type conflictRecord struct {
	DraftConflict
	// Base, Own and Other are the merge's three inputs, with Own the draft's side. Merged is what the tree got. It is empty for a file
	// that has markers although no merge wrote them there, as after the agent has copied one.
	Base, Own, Other, Merged checkpoint.ID
	// Dividers is how many lines of ======= the file may have once it is settled, such as a heading's underline. That marker has no
	// label, so only counting tells whether one was left behind.
	Dividers int
	// Ignored means that git ignores the file, so that the conflict holds up only a landing that names it.
	Ignored bool
}

var conflictKinds = map[replica.ClashKind]ConflictKind{
	replica.Marked: ConflictMarked, replica.Replaced: ConflictBinary, replica.Kept: ConflictIgnored,
	replica.DeletedInOwn: ConflictDeletedInDraft, replica.DeletedInOther: ConflictDeletedInCheckout,
}

// standingConflicts returns the recorded conflicts that still stand, and adds one for each other changed file that has this draft's
// markers.
func (f *draftFiles) standingConflicts(ctx context.Context, seen draftScan) (standing []conflictRecord, _ error) {
	known := map[string]bool{}
	for _, c := range f.record.Conflicts {
		if stands, err := f.stands(ctx, c, seen.own); err != nil {
			return nil, err
		} else if stands {
			standing, known[c.Path] = append(standing, c), true
		}
	}
	for _, difference := range seen.differences {
		if !f.record.Marked || known[difference.Path] {
			continue
		}
		if text, err := f.replica.Text(ctx, seen.own, difference.Path); err != nil {
			return nil, err
		} else if f.record.Markers.In(text) {
			standing = append(standing, conflictRecord{
				DraftConflict: DraftConflict{Path: difference.Path, Kind: ConflictMarked}, Ignored: difference.Ignored,
				Base: f.record.Base, Own: seen.own, Other: f.record.Base, Dividers: linediff.Dividers(text),
			})
		}
	}
	sortConflicts(standing)
	return standing, nil
}

func sortConflicts(conflicts []conflictRecord) {
	slices.SortFunc(conflicts, func(a, b conflictRecord) int { return strings.Compare(a.Path, b.Path) })
}

// stands reports whether a conflict is still unsettled in the tree own.
func (f *draftFiles) stands(ctx context.Context, c conflictRecord, own checkpoint.ID) (bool, error) {
	switch c.Kind {
	case ConflictMarked:
		text, err := f.replica.Text(ctx, own, c.Path)
		return f.hasMarkers(c, text), err
	case ConflictIgnored:
		same, err := f.replica.Same(ctx, f.record.Base, own, c.Path)
		return !same, err
	}
	return f.untouched(ctx, c, own)
}

// hasMarkers reports whether text still has any of a conflict's markers.
func (f *draftFiles) hasMarkers(c conflictRecord, text []byte) bool {
	return f.record.Markers.In(text) || linediff.Dividers(text) > c.Dividers
}

// untouched reports whether the tree still has at a conflict's path what the merge has put there.
func (f *draftFiles) untouched(ctx context.Context, c conflictRecord, own checkpoint.ID) (bool, error) {
	if c.Merged == "" {
		return false, nil
	}
	return f.replica.Same(ctx, c.Merged, own, c.Path)
}

// merge returns the tree with the workspace's changes from the base to other, and all conflicts that then stand. It writes no file.
func (f *draftFiles) merge(ctx context.Context, seen draftScan, other checkpoint.ID) (checkpoint.ID, []conflictRecord, error) {
	sides := conflictRecord{Base: f.record.Base, Own: seen.own, Other: other}
	conflicts, err := f.reopenConflicts(ctx, seen, &sides)
	if err != nil {
		return "", nil, err
	}
	ignored := seen.paths(func(d replica.Difference) bool { return d.Ignored })
	var clashes []replica.Clash
	sides.Merged, clashes, err = f.replica.Merge(ctx, sides.Base, sides.Own, other, replica.MergeOptions{
		Markers: f.record.Markers, KeepsOwn: func(path string) bool { return slices.Contains(ignored, path) },
	})
	if err != nil || len(clashes) == 0 {
		return sides.Merged, conflicts, err
	}
	// The merge may replace a large file of the draft's, which must be stored so that this side can still be chosen.
	if _, err := f.replica.Stow(ctx, sides.Merged, seen.own); err != nil {
		return "", nil, err
	}
	edits, err := f.store.Edits(ctx, sides.Base, other)
	if err != nil {
		return "", nil, err
	}
	for _, clash := range clashes {
		c := sides
		c.Path, c.Kind, c.Ignored = clash.Path, conflictKinds[clash.Kind], clash.Kind == replica.Kept
		if i := slices.IndexFunc(edits, func(e checkpoint.Edit) bool { return e.Path == c.Path }); i >= 0 {
			c.With = f.set.author(edits[i])
		}
		if c.Dividers, err = f.ownDividers(ctx, c); err != nil {
			return "", nil, err
		}
		conflicts = append(slices.DeleteFunc(conflicts, func(old conflictRecord) bool { return old.Path == c.Path }), c)
	}
	sortConflicts(conflicts)
	return sides.Merged, conflicts, nil
}

// reopenConflicts prepares a merge for the conflicts that the workspace has changed again, and that the agent has not touched. At
// those paths it gives sides the base and the draft's version from before the conflict, so that they are merged afresh and get no
// markers within markers. It returns the conflicts that stay as they are.
func (f *draftFiles) reopenConflicts(ctx context.Context, seen draftScan, sides *conflictRecord) (others []conflictRecord, _ error) {
	for _, c := range seen.conflicts {
		untouched, err := f.untouched(ctx, c, seen.own)
		if err != nil {
			return nil, err
		}
		same, err := f.replica.Same(ctx, f.record.Base, sides.Other, c.Path)
		switch {
		case err != nil:
		case c.Merged == "": // It is not recorded, since each scan finds it again by its markers.
		case same || !untouched || c.Ignored:
			others = append(others, c)
		default:
			if sides.Base, err = f.replica.Graft(ctx, sides.Base, c.Base, []string{c.Path}); err == nil {
				sides.Own, err = f.replica.Graft(ctx, sides.Own, c.Own, []string{c.Path})
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return others, nil
}

// ownDividers returns how many lines of ======= a conflict's file would have with the changes of both sides.
func (f *draftFiles) ownDividers(ctx context.Context, c conflictRecord) (int, error) {
	if c.Kind != ConflictMarked {
		return 0, nil
	}
	var counts [3]int
	for i, id := range []checkpoint.ID{c.Base, c.Own, c.Other} {
		text, err := f.replica.Text(ctx, id, c.Path)
		if err != nil {
			return 0, err
		}
		counts[i] = linediff.Dividers(f.record.Markers.Keep(text, true))
	}
	base, own, other := counts[0], counts[1], counts[2]
	return max(own, other, own+other-base), nil
}

// keepSides settles the conflicts that a landing's options name.
func (f *draftFiles) keepSides(ctx context.Context, seen draftScan, keepDraft, keepCheckout selection) (draftScan, error) {
	if len(keepDraft)+len(keepCheckout) == 0 {
		return seen, nil
	}
	for _, at := range slices.Concat(keepDraft, keepCheckout) {
		if len(selection{at}.conflicts(seen)) == 0 {
			return draftScan{}, fmt.Errorf("%w: %s is not in conflict", ErrNotInDraft, quotePath(at))
		}
	}
	next, settled := f.record, seen.own
	next.Conflicts = nil
	for _, c := range seen.conflicts {
		var err error
		own := len(keepDraft) > 0 && keepDraft.touches(c)
		other := len(keepCheckout) > 0 && keepCheckout.touches(c)
		switch {
		case own && other:
			err = fmt.Errorf("%w: %s cannot keep both sides: name it for one", fs.ErrInvalid, quotePath(c.Path))
		case own || other:
			settled, err = f.keepSide(ctx, settled, c, own)
		case c.Merged != "":
			next.Conflicts = append(next.Conflicts, c)
		}
		if err != nil {
			return draftScan{}, err
		}
	}
	if err := f.rewrite(ctx, next, seen.own, settled); err != nil {
		return draftScan{}, err
	}
	return f.scan(ctx)
}

// keepSide returns the checkpoint in with one conflict settled: for the draft's side if own is set, and otherwise for the workspace's.
// In a file with markers, the changes that both sides made outside the markers stay.
func (f *draftFiles) keepSide(ctx context.Context, in checkpoint.ID, c conflictRecord, own bool) (checkpoint.ID, error) {
	side := f.record.Base
	if own && c.Kind == ConflictIgnored {
		return in, nil
	} else if own {
		side = c.Own
	}
	text, err := f.replica.Text(ctx, in, c.Path)
	if err != nil {
		return "", err
	}
	kept := f.record.Markers.Keep(text, own)
	if c.Kind != ConflictMarked || f.hasMarkers(c, kept) {
		return f.replica.Graft(ctx, in, side, []string{c.Path})
	}
	whole, err := f.replica.Text(ctx, side, c.Path)
	if err != nil {
		return "", err
	}
	return f.replica.Rewrite(ctx, in, c.Path, withoutAddedEnding(kept, text, whole))
}

// withoutAddedEnding takes off the line ending that a marker at the end of a file has forced on its last line.
// kept is marked with one side chosen, and side is that side's version from before the merge.
func withoutAddedEnding(kept, marked, side []byte) []byte {
	lastLine := side[bytes.LastIndexByte(side, '\n')+1:]
	if len(lastLine) == 0 { // That side had an ending of its own.
		return kept
	}
	keptEnd := kept[max(0, len(kept)-len(lastLine)-len("\r\n")):]
	if bytes.HasSuffix(marked, keptEnd) { // No marker was at the end.
		return kept
	}
	bare := bytes.TrimSuffix(bytes.TrimSuffix(kept, []byte("\n")), []byte("\r"))
	if bytes.HasSuffix(bare, lastLine) {
		return bare
	}
	return kept
}

// ownWins settles every conflict of a merge for the side that is passed as own.
var ownWins = replica.MergeOptions{KeepsOwn: func(string) bool { return true }}
