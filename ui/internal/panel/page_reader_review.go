package panel

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/editor"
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

func needFilesHere(s *Scene) string {
	return unless(s.Sandbox.Root != "", "these files are in a container: "+s.press("shell")+" to edit them there")
}

// edit suspends the workbench for the user's own editor, which a pane in an isolated sandbox would not have.
func (p *readerPage) edit(s *Scene) tea.Msg {
	path, program, excerpt := p.Path(), editor.Find(s.Env), excerptOf(p.about, p.Path(), p.nearestKept())
	prepare := func(ctx context.Context, _ string) (*exec.Cmd, error) {
		line, err := lineNow(ctx, s, excerpt)
		if err != nil {
			return nil, err
		}
		return program.Command(s.Context, s.Sandbox.Root, path, line)
	}
	return load(s, "Finding the line…", prepare, func(_ *Scene, cmd *exec.Cmd) tea.Msg {
		var err error
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
		after := func(s *Scene) tea.Msg { return Batch{p.reread(s), afterEditing(s, program, err)} }
		return s.lendTerminal(after, func(context.Context) { err = cmd.Run() })
	})
}

// lineNow returns where an excerpt is in its file as that is now, or else where it was.
func lineNow(ctx context.Context, s *Scene, e control.Excerpt) (int, error) {
	if len(e.Quote) == 0 {
		return 1, nil
	}
	now, err := s.Client.Review.Locate(ctx, s.Sandbox.Name, e)
	return cmp.Or(now.Line, e.Lines.First), err
}

// nearestKept returns the first line from the cursor on that was not removed, or else the last before it in its file, or none.
func (r *Reader) nearestKept() []patch.Line {
	if len(r.rows) == 0 {
		return nil
	}
	at := r.cursor
	for r.rows[at].kind == rowComment {
		at--
	}
	lines, from := r.patch.Files[r.file()].Lines, 0
	if r.rows[at].isCode() {
		from = max(r.rows[at].left, r.rows[at].right)
	}
	isThere := func(l patch.Line) bool { return l.Op == patch.Same || l.Op == patch.Added }
	if i := slices.IndexFunc(lines[from:], isThere); i >= 0 {
		return lines[from+i:][:1]
	}
	for i := from - 1; i >= 0; i-- {
		if isThere(lines[i]) {
			return lines[i:][:1]
		}
	}
	return nil
}

// afterEditing returns what the footer should say once the editor has ended, or nil.
func afterEditing(s *Scene, program editor.Editor, err error) tea.Msg {
	switch turn := s.Sandbox.Turn; {
	case err != nil:
		return Complain(program.Explain(err))
	case turn != nil && turn.Holder != control.Operator:
		return Complain(fmt.Sprintf("%s holds the turn, so anything you saved counts as part of its turn %d", turn.Holder, turn.Number))
	case !program.TakesLine():
		return Inform("baton knows no way to give " + program.Line + " a line")
	}
	return nil
}

// reread shows a file as it is now. A diff stays as it was opened.
func (p *readerPage) reread(s *Scene) tea.Msg {
	if !p.whole || s.Page != p {
		return nil
	}
	path := p.Path()
	fetch := func(ctx context.Context, _ string) (*Reader, error) { return readFile(ctx, s, path), ctx.Err() }
	return load(s, "Reading…", fetch, func(_ *Scene, r *Reader) tea.Msg {
		last := max(len(r.rows)-1, 0)
		r.Banner, r.top, r.cursor = p.Banner, min(p.top, last), min(p.cursor, last)
		r.gutter.flip, p.Reader = p.gutter.flip, r
		return nil
	})
}
