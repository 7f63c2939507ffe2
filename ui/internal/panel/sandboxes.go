package panel

import (
	"fmt"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// Sandboxes lists the sandboxes.
type Sandboxes struct{ List }

// View draws the panel.
func (s *Sandboxes) View(c Canvas, at Place, all map[string]control.Sandbox) []string {
	empty := []string{c.Muted.Render("No sandboxes yet."), c.offer(c.Keys["new_sandbox"], "makes one")}
	return s.draw(c, at, Frame{Title: c.title("1", "Sandboxes", at.Focused)}, empty, func(name string) (string, string) {
		glyph, status := sandboxStatus(c, all[name])
		if all[name].Kind == control.SandboxCopy {
			return glyph + " " + s.name(c, name) + c.Muted.Render(" copy"), status
		}
		return glyph + " " + s.name(c, name), status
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
