package tui

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

// paneMessage says why there is no screen to show, and which key helps.
func (m *model) paneMessage(t *tile, width int) []string {
	c, sb := m.canvas, m.sandbox()
	say := func(text string, hints ...string) []string {
		if m.dialog != nil { // Its ends would stick out from behind.
			return []string{""}
		}
		lines := c.Wrap(plain.Line(text), min(width, 64), c.Strong)
		if m.opts.Watch {
			return lines
		}
		if len(hints) > 0 {
			lines = append(lines, "")
		}
		widest := 0
		for hint := range slices.Chunk(hints, 2) {
			widest = max(widest, c.Width(hint[0]))
		}
		for hint := range slices.Chunk(hints, 2) {
			lines = append(lines, c.Hint(c.Fit(hint[0], widest+1), hint[1]))
		}
		return lines
	}
	switch {
	case m.connection.down != "":
		return say(m.connection.down, "enter", "start it again", m.key("quit"), "quit")
	case !m.connection.up && m.typing:
		return say("Reconnecting to the supervisor… What you type goes to the pane once it is back.")
	case !m.connection.up:
		return say("Reconnecting to the supervisor…")
	case len(m.names) == 0:
		return say("Agents share one checkout, and take turns writing.", m.key("new_sandbox"), "make a sandbox on a folder", m.key("help"), "see every key")
	case sb.Name == "":
		return say("No sandbox matches the filter.", "esc", "clear it")
	case (Target{sb.Name, t.pane}) == m.opts.Within:
		return say("This workbench is running in this pane.")
	case t.link != nil && t.link.err != nil:
		return say(t.link.err.Error())
	case len(sb.Panes) > 0:
		return nil
	case sb.Kind == control.SandboxExternal:
		return say("A program in this folder made this sandbox with baton's library.", m.key("inspect"), "inspect it", m.key("stop_sandbox"), "kill it")
	case sb.Kind == control.SandboxCall && sb.State != control.SandboxRunning:
		return say("The call has ended. Its files are kept for the key's next call.", "5", "see what happened", m.key("forget_sandbox"), "forget it")
	case sb.Kind == control.SandboxCall:
		return say("A call is running here, on its caller's terminal.", m.key("inspect"), "inspect its files", m.key("shell"), "open a shell")
	case sb.State == control.SandboxUnavailable && sb.Isolation != nil:
		return say(sb.Problem, m.key("start_sandbox"), "bring it back", m.key("forget_sandbox"), "forget this sandbox")
	case sb.State == control.SandboxUnavailable:
		return say(sb.Problem, m.key("forget_sandbox"), "forget this sandbox")
	case sb.State != control.SandboxRunning:
		return say(fmt.Sprintf("%s is %s. Its files are kept.", sb.Name, sb.State), m.key("start_sandbox"), "start it again", m.key("forget_sandbox"), "forget it")
	case m.agent().Mode != workspace.ReadWrite:
		return say("No panes are open.", m.key("attach"), "attach an agent", m.key("shell"), "open a shell")
	}
	return say("No panes are open.", m.key("run"), "run a command as "+plain.Line(m.agents.Selected())+"'s turn", m.key("shell"), "open a shell")
}

// paneNotice is a line about a tile's pane that names this workbench's keys. It replaces the supervisor's own notice.
func (m *model) paneNotice(t *tile) string { return cmp.Or(m.lostNotice(t), m.refusalNotice(t)) }

// refusalNotice says why a write in a tile's pane has failed, and which key helps.
func (m *model) refusalNotice(t *tile) string {
	sb := m.sandbox()
	pane := findPane(sb, t.pane)
	// The keys act on the agent under the cursor.
	if !pane.WriteRefused || m.opts.Watch || m.agent().Name != pane.Agent {
		return ""
	}
	press := "Press "
	if m.typing {
		press += m.opts.Settings.LeavePaneKey + ", then "
	}
	if m.agent().Mode == workspace.ReadOnly {
		return "It is read-only. " + press + m.key("mode") + " to let it take turns."
	}
	return "It can write only in its turn. " + press + m.key("give") + " to give it one."
}

// lostNotice says how to bring back a tile's pane, if it is lost.
func (m *model) lostNotice(t *tile) string {
	sb, press := m.sandbox(), "Press "
	pane := findPane(sb, t.pane)
	if m.typing {
		press = "Press enter, then "
	}
	word := "Lost"
	if pane.Stopped {
		word = "Stopped"
	}
	switch lost := len(relaunchable(sb)); {
	case !wasCutOff(pane) || m.opts.Watch:
		return ""
	case pane.AsTurn:
		return word + ". " + press + m.key("restart_pane") + " to run it as a new turn."
	case lost > 1:
		return fmt.Sprintf("%s. %s%s to relaunch %d panes.", word, press, m.key("relaunch"), lost)
	}
	return word + ". " + press + m.key("relaunch") + " to relaunch it."
}
