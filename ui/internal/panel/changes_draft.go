package panel

import (
	"context"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/ui/internal/plain"
)

// draftChanges is what the Changes panel has in place of a turn while the selected agent has work in its draft.
type draftChanges struct {
	// agent is zero while there is no such work.
	agent control.Agent
	feed  feed
	list  List
	// changes are as the feed last delivered them. known is false until it has.
	changes []checkpoint.Change
	known   bool
	problem string
	// namesOnly means that the draft is in an external sandbox, whose program reports only its paths, and only between calls.
	namesOnly bool
	// moved means that the user has put the cursor somewhere.
	moved bool
}

func (d *draftChanges) shown() bool { return d.agent.Name != "" }

// choose lists the files in agent's draft, or nothing if that has no work. Until the feed has delivered, the list has the paths that
// came with the sandbox's state.
func (d *draftChanges) choose(agent control.Agent, namesOnly bool) {
	hasWork := hasUnlanded(agent) || draftOf(agent).State == control.DraftWorking
	if !hasWork || (namesOnly && draftOf(agent).Files == 0) {
		agent = control.Agent{}
	}
	if agent.Name != d.agent.Name {
		d.feed.end()
		*d = draftChanges{}
	}
	d.agent, d.namesOnly = agent, namesOnly
	draft := draftOf(agent)
	paths := draft.Paths
	if d.known {
		paths = changedPaths(d.changes)
	}
	if draft.State == control.DraftWorking { // Most new folders are temporary, so the draft's count of files leaves them out too.
		paths = slices.DeleteFunc(slices.Clone(paths), isFolder)
	}
	otherConflicts := only(draft.Conflicts, func(path string) bool { return !slices.Contains(paths, path) })
	d.list.SetNames(slices.Concat(paths, otherConflicts, draft.Private))
	if !d.moved { // Files that come later must not push the first ones out of sight.
		d.list.selectIndex(0)
	}
}

func (d *draftChanges) follow(s *Scene) tea.Cmd {
	span := control.Span{Draft: d.agent.Name}
	about := draftOf(d.agent).Version + string(s.Sandbox.State)
	wanted := d.shown() && !d.namesOnly && s.onView(ChangesID)
	return d.feed.follow(s, wanted, about, func(ctx context.Context, deliver func(Step)) {
		changes, err := s.Client.Changes(ctx, s.Sandbox.Name, span)
		deliver(does(func() {
			d.changes, d.known, d.problem = changes, err == nil, ""
			if err != nil && !IsStopped(s.Sandbox) {
				d.problem = err.Error()
			}
		}))
	})
}

func (d *draftChanges) view(c Canvas, at Place) []string {
	draft := *d.agent.Draft
	glyph, _, style := draftLook(c, draft)
	name := c.Method.Truncate(plain.Line(d.agent.Name), max(at.W-28, 4), "…")
	frame := Frame{Title: c.title(at, "Changes"), Note: style.Render(strings.TrimSpace(glyph + " " + name + "'s draft"))}
	if d.problem != "" {
		frame.FooterNote = c.Failure.Render("✗ " + plain.Line(d.problem))
	}
	empty := []string{c.Muted.Render("Nothing so far."), c.Hint(c.Keys["history"], "shows earlier turns")}
	return d.list.draw(c, at, frame, empty, func(path string) (string, string) {
		change := find(d.changes, func(change checkpoint.Change) bool { return change.Path == path })
		change.Path = path
		row := func(glyph, right string) (string, string) {
			return glyph + " " + c.Path(path, at.W-9-c.Width(right)), right
		}
		switch others := alsoChanging(draft, path); {
		case slices.Contains(draft.Conflicts, path):
			return row(c.Failure.Render("✗"), c.Failure.Render("conflict"))
		case d.namesOnly:
			return row(c.Muted.Render("·"), "")
		case slices.Contains(draft.Private, path):
			return row(c.Muted.Render("·"), c.Muted.Render("ignored"))
		case len(others) > 0:
			return row(changeGlyph(c, change.Kind), c.Waiting.Render(overlapGlyph)+" "+lineCounts(c, change.Added, change.Removed))
		}
		return changeRow(c, change, at.W-6)
	})
}
