package panel

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/patch"
	"github.com/baton/baton/ui/internal/plain"
)

// commentActions make, edit, send and delete comments. Their hints are urgent, so that even a narrow footer shows the way from making
// a comment to sending it.
func (p *readerPage) commentActions() []Action {
	comment, drop := commentActions(p.pointedComment)
	if p.pointedComment().ID == 0 {
		comment = act("", "c", "Comment on the lines", p.askComment).needs(needSandbox, p.needLine).urgentHint("comment", OnPage)
	}
	return []Action{comment, sendAction(), drop}
}

func (p *readerPage) reviewActions() []Action {
	edit := act("", "e", "Open in your editor", p.edit).needs(needSandbox, p.needFile, needFilesHere).hint("edit", OnPage)
	actions := append(p.commentActions(), edit)
	if p.whole || p.several {
		return group("Review", actions...)
	}
	return group("Review", append(actions,
		act("", "d", "Undo hunk or selection", p.undoLines).needs(needEndedTurn, p.needLine).hint("undo hunk", OnPage),
		act("", "D", "Undo the file", p.undoFile).needs(needEndedTurn, p.needFile),
		p.reviewerAction(),
	)...)
}

func (p *readerPage) reviewerAction() Action {
	return act("", "R", "Ask an agent to review", p.askReviewer).needs(needSandbox, p.needFile, needRunning, needRecipient).
		hint("reviewer", OnPage)
}

func (p *readerPage) Update(s *Scene, msg tea.Msg) tea.Msg {
	if cmd := p.feed.update(s, msg, func(all []control.Comment) { p.setComments(all, p.about) }); cmd != nil {
		return cmd
	}
	return p.Reader.Update(s, msg)
}

// addComments gives a reader that is being opened its comments, so that its first frame has them.
func (r *Reader) addComments(ctx context.Context, s *Scene, about Subject) {
	if comments, _ := fetchComments(ctx, s); len(comments) > 0 { // The page's feed tries again.
		r.setComments(comments, about)
	}
}

func (p *readerPage) askComment(s *Scene) tea.Msg {
	if first, last := p.selected(); slices.ContainsFunc(p.rows[first:last], row.isRule) { // Its quote would be code that no file has.
		advice := "select fewer"
		if p.about.Draft == "" { // In a draft, o opens a shell.
			advice += ", or press o for the whole file"
		}
		return Complain("a comment takes lines of one hunk: " + advice)
	}
	return addComment(s, excerptOf(p.about, p.Path(), p.selection()), does(func() { p.anchor = none }))
}

func (p *readerPage) undoFile(s *Scene) tea.Msg { return p.undo(s, checkpoint.Lines{}) }

func (p *readerPage) undoLines(s *Scene) tea.Msg {
	lines := p.selection()
	if p.anchor == none {
		lines = p.hunk()
	}
	chosen := checkpoint.Lines{Added: numbersOf(lines, patch.Added), Removed: numbersOf(lines, patch.Removed)}
	if chosen == (checkpoint.Lines{}) {
		return Complain("the selected lines have not changed: select some with + or -")
	}
	return p.undo(s, chosen)
}

func (p *readerPage) undo(s *Scene, lines checkpoint.Lines) tea.Msg {
	preview := newRevert(s.Turn, control.Undo)
	preview.choice.only, preview.choice.lines = p.Path(), lines
	return preview.open(s)
}

// hunk returns the lines of the hunk that the cursor is in.
func (p *readerPage) hunk() []patch.Line {
	at, lines := p.rows[p.cursor], p.patch.Files[p.file()].Lines
	first := max(at.left, at.right)
	end := first
	for first > 0 && lines[first-1].Op != patch.Hunk {
		first--
	}
	for end < len(lines) && lines[end].Op != patch.Hunk {
		end++
	}
	return lines[first:end]
}

// askReviewer asks which agent is to review the diff. It proposes one with a profile that is not the author, and prefers a reader.
func (p *readerPage) askReviewer(s *Scene) tea.Msg {
	turn, author, what := p.about.Turn, "", "all changes"
	if turn > 0 {
		author, what = findTurn(s, turn).Agent, fmt.Sprint("turn ", turn)
	} else if p.about.Draft != "" {
		author, what = p.about.Draft, p.about.Draft+"'s draft"
	}
	other := func(a control.Agent) bool { return a.Name != author && a.Profile != "" }
	reader := func(a control.Agent) bool { return other(a) && a.Mode == workspace.ReadOnly }
	reviewer := cmp.Or(find(s.Sandbox.Agents, reader).Name, find(s.Sandbox.Agents, other).Name)
	dialog := newComposer(s.Sandbox, "Ask for a review of "+what, "What to look for, if you like", reviewer)
	dialog.Single, dialog.Above = true, []string{"It gets the patch and what was asked for, and is told to change nothing."}
	return ask(s, dialog, func(s *Scene) tea.Msg {
		opts := control.AskOptions{Turn: turn, Draft: p.about.Draft, Agent: dialog.To()[0], Note: dialog.Text.Value()}
		call := func(ctx context.Context, sandbox string) (control.Asked, error) {
			return s.Client.Review.Ask(ctx, sandbox, opts)
		}
		return load(s, "", call, func(_ *Scene, asked control.Asked) tea.Msg {
			did := "asked " + asked.Agent + " to review " + what
			if len(asked.LeftOut) > 0 {
				did += "; too long, so only named: " + plain.Some(asked.LeftOut, maxNamed)
			}
			return Inform(did)
		})
	})
}
