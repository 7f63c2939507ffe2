package panel

import (
	"cmp"
	"fmt"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// SandboxesID names the panel of the sandboxes.
const SandboxesID ID = "Sandboxes"

// Sandboxes lists the sandboxes.
type Sandboxes struct{ list List }

// ID implements [Panel].
func (*Sandboxes) ID() ID { return SandboxesID }

// Contribute adds the selected sandbox.
func (p *Sandboxes) Contribute(s *Scene) {
	p.list.SetNames(s.Names)
	s.Sandbox = s.Sandboxes[p.list.Selected()]
}

// Update implements [Part].
func (p *Sandboxes) Update(s *Scene, msg tea.Msg) tea.Msg {
	if name, ok := msg.(SelectSandbox); ok {
		p.list.Select(string(name))
	}
	return p.list.update(slowWheel(s, msg))
}

// slowWheel is for a list whose cursor chooses the pane on view. The wheel moves that a row at a time, and
// not at all while keys go to the pane.
func slowWheel(s *Scene, msg tea.Msg) tea.Msg {
	move, _ := msg.(Move)
	switch {
	case !move.Wheel:
		return msg
	case s.Mode != Steering:
		return nil
	}
	return Move{Rows: cmp.Compare(move.Rows, 0)}
}

// View implements [Part].
func (p *Sandboxes) View(c Canvas, at Place, s *Scene) []string {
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
	lost := 0
	for _, pane := range sb.Panes {
		if pane.State == control.PaneLost {
			lost++
		}
	}
	switch {
	case sb.State == control.SandboxUnavailable:
		return c.Failure.Render("!"), c.Failure.Render(string(sb.State))
	case sb.State != control.SandboxRunning:
		return c.Muted.Render("■"), c.Muted.Render(string(sb.State))
	case sb.Kind == control.SandboxExternal:
		return c.Muted.Render("◌"), c.Muted.Render("external")
	case len(sb.Alerts) > 0:
		return needsYouGlyph(c), needsYou(c)
	case sb.Turn != nil:
		status = c.Method.Truncate(plain.Line(sb.Turn.Holder), 9, "…") + " " + plain.Clock(c.Now.Sub(sb.Turn.Since))
		if len(sb.Queue) > 0 {
			status += c.Waiting.Render(fmt.Sprintf(" +%d", len(sb.Queue)))
		}
		return c.Holding.Render("●"), status
	case lost > 0:
		return c.Failure.Render("✗"), c.Failure.Render(fmt.Sprintf("%d lost", lost))
	case sb.ExpiresAt == nil:
		return c.Holding.Render("●"), c.Muted.Render("in use")
	}
	return c.Muted.Render("○"), c.Muted.Render("expires " + plain.Span(sb.ExpiresAt.Sub(c.Now)))
}
