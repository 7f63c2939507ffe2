package supervised

import (
	"cmp"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

// describe returns the draft as a client sees it, or nil if d is nil.
func (d *draft) describe() *control.Draft {
	if d == nil {
		return nil
	}
	view := &control.Draft{
		State: d.state(), Files: d.Files, Conflicts: append([]string{}, d.Conflicts...), Added: d.Added, Removed: d.Removed,
		Paths: d.Paths, Private: d.Private, Overlaps: d.footprint.overlaps, Version: d.Version,
	}
	if d.cooperative() {
		view.Folder = d.handle.Place().Tree
	}
	if d.problem != nil { // The counts are only what was last known.
		view.Reason = d.checkOpen().Error()
	}
	if view.State == control.DraftClean {
		return view
	}
	view.Since, view.About = d.Since, cmp.Or(d.Prompt, d.Command)
	switch view.State {
	case control.DraftWorking: // Codex keeps empty folders as mount points while a command runs.
		view.Paths = slices.DeleteFunc(slices.Clone(d.Paths), isFolder)
		view.Files -= len(d.Paths) - len(view.Paths)
	case control.DraftLanding:
		view.Since, view.Checking = d.landing.since, d.landing.checking
	default:
		view.Review, view.CheckOutput = d.Due && d.agent.Land == control.LandReview, d.CheckOutput
		view.Reason = cmp.Or(view.Reason, d.Reason)
	}
	return view
}

func (d *draft) state() control.DraftState {
	switch {
	case d.landing != nil:
		return control.DraftLanding
	case d.working():
		return control.DraftWorking
	case len(d.Conflicts) > 0:
		return control.DraftConflict
	case !d.Unlanded() || d.agent.Mode == workspace.ReadOnly:
		return control.DraftClean
	case d.CheckFailed:
		return control.DraftCheckFailed
	}
	return control.DraftUnlanded
}
