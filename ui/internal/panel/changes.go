package panel

import (
	"context"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

// changesPanel lists the files in the selected agent's draft if that has work, or else those that the turn in progress has changed, or
// else those of the last turn.
type changesPanel struct {
	sandbox identity
	feed    feed
	list    List
	turn    control.TurnChanges
	// byPath is nil until the feed has delivered.
	byPath map[string]checkpoint.Change
	draft  draftChanges
}

func (*changesPanel) Actions() []Action {
	needFile := func(s *Scene) string {
		return unless(s.File != "", "no file is selected: press "+s.key("history")+" for earlier turns")
	}
	return []Action{act("", "enter", "Show file's diff", showFileDiff).looks().needs(needSandbox, needFile).urgentHint("diff", ChangesID)}
}

func showFileDiff(s *Scene) tea.Msg {
	if s.Draft == "" {
		return showTurnDiff(s)
	}
	return showDraft(s, s.Draft, func(r *Reader) { r.Show(s.File) })
}

// rows returns the list that is on view.
func (p *changesPanel) rows() *List {
	if p.draft.shown() {
		return &p.draft.list
	}
	return &p.list
}

// Contribute makes the turn on view the subject, and while the panel has the focus the selected file too.
func (p *changesPanel) Contribute(s *Scene) {
	if p.sandbox != identify(s.Sandbox) {
		p.feed.end()
		p.draft.feed.end()
		*p = changesPanel{sandbox: identify(s.Sandbox)}
	}
	if p.feed.running() && p.turn.Turn > 0 {
		s.Turn, s.HasTurn = p.turn.Turn, true
	}
	p.draft.choose(s.Drafter, isExternal(s.Sandbox))
	if s.Focus == ChangesID {
		s.File, s.Draft = p.rows().selected, p.draft.agent.Name
	}
}

func (p *changesPanel) Height(*Scene) int { return listHeight(len(p.rows().all)) }

// Update moves the cursor. A click on the file that is selected already opens its diff.
func (p *changesPanel) Update(s *Scene, msg tea.Msg) tea.Msg {
	switch msg := msg.(type) {
	case Follow:
		return Batch{p.follow(s), p.draft.follow(s)}
	case Move:
		p.draft.moved = p.draft.shown()
	case Click:
		p.draft.moved = p.draft.shown()
		was := p.rows().selected
		p.rows().update(msg)
		if msg.HadFocus && msg.Y > 0 && was != "" && p.rows().selected == was {
			return showFileDiff
		}
		return nil
	}
	return p.rows().update(msg)
}

// follow watches only while the panel is on view, since that scans the files. A watch that
// has failed is tried again when the sandbox's state changes.
func (p *changesPanel) follow(s *Scene) tea.Cmd {
	wanted := s.Sandbox.Name != "" && s.Sandbox.Kind != control.SandboxExternal && s.onView(ChangesID)
	begin := p.feed.follow(s, wanted, string(s.Sandbox.State), func(ctx context.Context, deliver func(Step)) {
		for turn, err := range s.Client.WatchChanges(ctx, s.Sandbox.Name) {
			if err != nil {
				deliver(p.set(control.TurnChanges{Problem: err.Error()}))
				return
			}
			deliver(p.set(turn))
		}
	})
	if begin != nil && !p.stillHolds(s) {
		p.turn, p.byPath = control.TurnChanges{}, nil
		p.list.SetNames(nil)
	}
	return begin
}

// stillHolds reports whether what the feed last delivered is fit to show until it delivers again.
// The files of a turn in progress are kept, so that the cursor is where it was after a look at the diff.
func (p *changesPanel) stillHolds(s *Scene) bool {
	switch {
	case p.turn.Problem != "":
		return false
	case s.Sandbox.Turn != nil:
		return p.turn.Live && p.turn.Turn == s.Sandbox.Turn.Number && len(p.turn.Changes) > 0
	}
	return !p.turn.Live && len(s.Turns) > 0 && p.turn.Turn == s.Turns[len(s.Turns)-1].Number
}

func (p *changesPanel) set(turn control.TurnChanges) Step {
	return does(func() {
		p.turn, p.byPath = turn, make(map[string]checkpoint.Change, len(turn.Changes))
		for _, change := range turn.Changes {
			p.byPath[change.Path] = change
		}
		p.list.SetNames(changedPaths(turn.Changes))
	})
}

func (p *changesPanel) View(c Canvas, at Place, s *Scene) []string {
	if p.draft.shown() {
		return p.draft.view(c, at)
	}
	sb, frame := s.Sandbox, Frame{Title: c.title(at, "Changes")}
	switch {
	case p.turn.Live:
		frame.Note = c.Holding.Render(fmt.Sprintf("● turn %d", p.turn.Turn))
	case slices.Contains(sb.Unseen, p.turn.Turn):
		frame.Note = c.Accent.Render(fmt.Sprintf("• turn %d unseen", p.turn.Turn))
	case p.turn.Turn > 0:
		frame.Note = c.Muted.Render(fmt.Sprintf("turn %d", p.turn.Turn))
	}
	var empty []string
	switch {
	case isExternal(sb):
		empty = []string{c.Muted.Render("Not recorded by baton.")}
	case sb.Name == "" || (p.byPath == nil && !s.Up):
	case p.byPath == nil:
		empty = []string{c.Muted.Render("Looking…")}
	case p.turn.Problem != "":
		empty = c.Wrap("✗ "+p.turn.Problem, at.W-4, c.Failure)
	case p.turn.Turn == 0:
		empty = []string{c.Muted.Render("No turn has changed a file."), c.Hint(c.Keys["find_file"], "finds one to read")}
	case p.turn.Live:
		empty = []string{c.Muted.Render("Nothing so far."), c.Hint(c.Keys["history"], "shows earlier turns")}
	case findTurn(s, p.turn.Turn).Undoable:
		nothing := fmt.Sprintf("Turn %d changed nothing.", p.turn.Turn)
		empty = []string{c.Muted.Render(nothing), c.Hint(c.Keys["history"], "shows earlier turns")}
	default: // Without checkpoints, nobody knows what it changed.
		empty = []string{c.Muted.Render("No change is on record."), c.Hint(c.Keys["history"], "shows earlier turns")}
	}
	return p.list.draw(c, at, frame, empty, func(path string) (string, string) { return changeRow(c, p.byPath[path], at.W-6) })
}

func changedPaths(changes []checkpoint.Change) []string {
	return each(changes, func(change checkpoint.Change) string { return change.Path })
}

func changeRow(c Canvas, change checkpoint.Change, width int) (left, right string) {
	right = lineCounts(c, change.Added, change.Removed)
	if change.Content != checkpoint.Text && change.Content != "" {
		right = c.Muted.Render(plain.Words(change.Content))
	}
	return changeGlyph(c, change.Kind) + " " + c.Path(change.Path, width-3-c.Width(right)), right
}

func changeGlyph(c Canvas, kind workspace.ChangeKind) string {
	switch kind {
	case workspace.Added:
		return c.Holding.Render("A")
	case workspace.Deleted:
		return c.Failure.Render("D")
	default:
		return c.Accent.Render("M")
	}
}

func lineCounts(c Canvas, added, removed int) string {
	var counts []string
	if added > 0 {
		counts = append(counts, c.Holding.Render(fmt.Sprintf("+%d", added)))
	}
	if removed > 0 {
		counts = append(counts, c.Failure.Render(fmt.Sprintf("-%d", removed)))
	}
	return strings.Join(counts, " ")
}
