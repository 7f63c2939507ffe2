package panel

import (
	"cmp"
	"fmt"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// sandboxesPanel lists the sandboxes.
type sandboxesPanel struct {
	list List
	// most is the most sandboxes there have been at once, and sets the panel's height. The sandboxes of `baton call` come and
	// go, and must not push the other panels up and down.
	most     int
	checkout checkout
}

// Contribute adds the selected sandbox.
func (p *sandboxesPanel) Contribute(s *Scene) {
	p.list.SetNames(s.Names)
	p.most = max(p.most, len(s.Names))
	s.Sandbox = s.Sandboxes[p.list.selected]
	p.checkout.contribute(s)
}

func (p *sandboxesPanel) Height(*Scene) int { return listHeight(p.most) }

func (p *sandboxesPanel) Update(s *Scene, msg tea.Msg) tea.Msg {
	switch msg := msg.(type) {
	case SelectSandbox:
		p.list.Select(string(msg))
	case Follow:
		return p.checkout.follow(s)
	}
	return p.list.update(slowWheel(s, msg))
}

// listHeight is the height of a panel with so many rows. An empty one has two lines, which say what to press.
func listHeight(rows int) int { return cmp.Or(rows, 2) + 2 }

// slowWheel adjusts a turn of the wheel for a list whose cursor chooses the pane on view. It moves that cursor one row at a time, and
// not at all while keys go to the pane. Other messages pass unchanged.
func slowWheel(s *Scene, msg tea.Msg) tea.Msg {
	move, _ := msg.(Move)
	switch {
	case !move.Wheel:
		return msg
	case s.KeyMode != Steering:
		return nil
	}
	return Move{Rows: cmp.Compare(move.Rows, 0)}
}

func (p *sandboxesPanel) View(c Canvas, at Place, s *Scene) []string {
	empty := []string{c.Muted.Render("No sandboxes yet."), c.offer(c.Keys["new_sandbox"], "makes one")}
	return p.list.draw(c, at, Frame{Title: c.title(at, "Sandboxes")}, empty, func(name string) (string, string) {
		glyph, status := sandboxStatus(c, s.Sandboxes[name])
		if s.Sandboxes[name].Kind == control.SandboxCopy {
			return glyph + " " + p.list.name(c, name) + c.Muted.Render(" copy"), status
		}
		return glyph + " " + p.list.name(c, name), status
	})
}

func sandboxStatus(c Canvas, sb control.Sandbox) (glyph, status string) {
	lost := len(paneNames(sb, func(p control.Pane) bool { return p.State == control.PaneLost }))
	switch {
	case sb.State == control.SandboxUnavailable:
		return c.Failure.Render("!"), c.Failure.Render(string(sb.State))
	case sb.State != control.SandboxRunning:
		return c.Muted.Render("■"), c.Muted.Render(string(sb.State))
	case sb.Unknown != "" && sb.Owner == nil:
		return c.Muted.Render("◌"), c.Muted.Render("external")
	case sb.Unknown != "":
		return c.Waiting.Render("?"), c.Waiting.Render("no answer")
	case len(sb.Alerts) > 0:
		return needsYouGlyph(c), needsYou(c)
	case sb.Turn != nil:
		status = c.Method.Truncate(plain.Line(sb.Turn.Holder), 9, "…") + " " + plain.Clock(c.Now.Sub(sb.Turn.Since))
		if len(sb.Queue) > 0 {
			status += c.Waiting.Render(fmt.Sprintf(" +%d", len(sb.Queue)))
		}
		return c.Holding.Render("●"), status
	case sb.Elsewhere != nil && len(sb.Queue) > 0:
		return c.Waiting.Render("◈"), c.Waiting.Render(fmt.Sprint(len(sb.Queue), " waiting"))
	case len(AtWork(sb)) > 0:
		return c.Holding.Render("●"), fmt.Sprint(len(AtWork(sb)), " at work")
	case lost > 0:
		return c.Failure.Render("✗"), c.Failure.Render(fmt.Sprintf("%d lost", lost))
	case sb.ExpiresAt == nil:
		return c.Holding.Render("●"), c.Muted.Render("in use")
	case sb.ExpiresAt.Sub(c.Now) > time.Hour: // A distant expiry is no news, and would read as a threat to the user's folder.
		return c.Muted.Render("○"), c.Muted.Render("idle")
	}
	return c.Muted.Render("○"), c.Muted.Render("stops in " + plain.Span(sb.ExpiresAt.Sub(c.Now)))
}
