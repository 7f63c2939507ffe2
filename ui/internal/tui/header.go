package tui

import (
	"fmt"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/plain"
)

// header draws the top line. hangs means that the supervisor does not answer.
func header(c panel.Canvas, s *panel.Scene, width int, hangs bool) string {
	sb := s.Sandbox
	left := c.Badge.Render(" baton ")
	if s.Watching {
		left += c.Holding.Reverse(true).Bold(true).Render(" WATCHING ")
	}
	var calling string
	if n := s.NeedingYou(); n == 1 {
		calling = " " + c.Waiting.Reverse(true).Bold(true).Render(" ! 1 needs you ")
	} else if n > 1 {
		calling = " " + c.Waiting.Reverse(true).Bold(true).Render(fmt.Sprintf(" ! %d need you ", n))
	}
	if hangs {
		return c.Spread(left, c.Failure.Render("✗ the supervisor does not answer: run `baton server restart` "), width)
	}
	if sb.Name == "" {
		return c.Spread(left, calling, width)
	}
	left += " " + c.Strong.Render(plain.Line(sb.Name))
	right := providerNote(c, s, width >= wideWidth) + " " + calling
	room := func() int { return width - c.Width(left) - c.Width(right) - 4 }
	root := plain.Folder(sb)
	if branch := c.Branch(s.Git, room()); branch != "" {
		left += "  " + branch
		if room() < min(c.Width(root), 10) { // The stump of a folder's name is noise.
			return c.Spread(left, right, width)
		}
	}
	root = c.Tail(root, room())
	return c.Spread(left+"  "+c.Muted.Render(root), right, width)
}

// providerNote names the selected sandbox's provider, and says how its commands run or why none can.
func providerNote(c panel.Canvas, s *panel.Scene, wide bool) string {
	sb := s.Sandbox
	provider := plain.Line(sb.Provider) + ": "
	switch {
	case !s.Up && s.Down == "":
		return c.Waiting.Render("reconnecting…")
	case sb.Owner != nil:
		return c.Muted.Render(provider + plain.Owner(*sb.Owner))
	case sb.Kind == control.SandboxExternal:
		return c.Muted.Render(provider + "another program's")
	case panel.IsStopped(sb):
		return c.Waiting.Render(provider + string(sb.State))
	case sb.State == control.SandboxUnavailable:
		return c.Failure.Render(provider + "unavailable")
	case sb.Isolation != nil && wide:
		return c.Muted.Render(provider + "isolated, " + strings.Join(plain.Limits(*sb.Isolation), ", "))
	case sb.Isolation != nil:
		return c.Muted.Render(provider + "isolated, " + plain.Limits(*sb.Isolation)[0])
	case sb.HostCommands && wide:
		return c.Waiting.Render(provider + "commands run on this host, not isolated")
	case sb.HostCommands:
		return c.Waiting.Render(provider + "not isolated")
	}
	return c.Muted.Render(provider + "files only, no commands")
}
