package panel

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/editor"
)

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
