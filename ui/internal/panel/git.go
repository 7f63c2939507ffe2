package panel

import (
	"context"
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// A checkout follows git's status in the selected sandbox.
type checkout struct {
	sandbox string
	feed    feed
	status  control.GitStatus
	// lastDialog is kept so that an edited message outlasts the dialog's closing.
	lastDialog *commitDialog
	// commits counts those that this workbench has made. Git's status shows a commit before the supervisor has recorded which turns
	// are in it, so the history's marks are read again when this changes.
	commits int
}

func (k *checkout) contribute(s *Scene) {
	if k.sandbox != s.Sandbox.Name {
		k.feed.end()
		*k = checkout{sandbox: s.Sandbox.Name}
	}
	s.Git, s.checkout = k.status, k
}

// follow reads git's status again whenever a turn has ended. It first waits a moment, so that a run of short turns costs one reading.
func (k *checkout) follow(s *Scene) tea.Cmd {
	shown := k.status
	return k.feed.follow(s, s.Sandbox.Kind == control.SandboxInPlace, fmt.Sprint(lastTurn(s)), func(ctx context.Context, deliver func(Step)) {
		if !pause(ctx, 50*time.Millisecond) {
			return
		}
		for status := range s.Client.Git.WatchStatus(ctx, s.Sandbox) {
			if status != shown {
				shown = status
				deliver(does(func() { k.status = status }))
			}
		}
	})
}

func lastTurn(s *Scene) control.TurnRecord {
	if len(s.Turns) == 0 {
		return control.TurnRecord{}
	}
	return s.Turns[len(s.Turns)-1]
}

// Branch draws git's status within width, or nothing if there is none. The branch's name gives way last.
func (c Canvas) Branch(status control.GitStatus, width int) string {
	const leastName = 12
	if status == (control.GitStatus{}) || width < leastName/2 {
		return ""
	}
	var busy, count string
	if status.Operation != "" {
		busy, status.Operation = " "+c.Waiting.Bold(true).Render("mid-"+status.Operation), ""
	}
	name := plain.Head(status)
	if status.Uncommitted > 0 {
		count = fmt.Sprintf(" %d uncommitted", status.Uncommitted)
		if min(c.Width(name), 2*leastName)+c.Width(busy+count) > width {
			count = fmt.Sprintf(" ±%d", status.Uncommitted)
		}
	}
	rest := busy + c.Waiting.Render(count)
	return c.Method.Truncate(c.Accent.Render(c.Method.Truncate(name, max(width-c.Width(rest), leastName/2), "…"))+rest, width, "…")
}

// gitMarks follows which turns are committed, for a page that lists them.
type gitMarks struct {
	feed  feed
	turns map[int]control.GitTurn
}

func (m *gitMarks) follow(s *Scene) tea.Cmd {
	about := fmt.Sprint(s.Git, s.checkout.commits, lastTurn(s).Number, lastTurn(s).Files)
	return m.feed.follow(s, s.Git != control.GitStatus{}, about, func(ctx context.Context, deliver func(Step)) {
		turns, _ := s.Client.Git.Turns(ctx, s.Sandbox.Name) // What is unknown has no mark.
		deliver(does(func() { m.turns = turns }))
	})
}

// of returns the glyph for a turn's state in git, and that glyph followed by its meaning. Both are empty if the state is unknown.
func (m *gitMarks) of(c Canvas, number int) (glyph, explained string) {
	style, turn := c.Waiting, m.turns[number]
	switch turn.State {
	case control.GitUncommitted:
		glyph, explained = "○", "uncommitted"
	case control.GitPartly:
		glyph, explained = "◐", fmt.Sprintf("partly committed, in %.7s", turn.Commit)
	case control.GitCommitted:
		style, glyph, explained = c.Holding, "●", fmt.Sprintf("committed in %.7s", turn.Commit)
	case control.GitClean:
		style, glyph, explained = c.Muted, "·", "nothing left to commit"
	default:
		return "", ""
	}
	return style.Render(glyph), style.Render(glyph + " " + plain.Line(explained))
}
