package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

const maxNotification = 200

// announce rings the bell and sends a notification, as the settings allow, for the alerts that are new in changed. It is silent about
// those that stood when the workbench opened, since the user is looking at them.
func (w *watch) announce(changed []control.Sandbox) tea.Cmd {
	var sequences string
	fresh := false
	for _, sb := range changed {
		for _, alert := range sb.Alerts {
			isSame := func(known control.Finding) bool {
				return known.Cause == alert.Cause && known.Agent == alert.Agent && known.PID == alert.PID
			}
			if !w.everUp || slices.ContainsFunc(w.Sandboxes[sb.Name].Alerts, isSame) {
				continue
			}
			fresh = true
			if w.setup.Settings.Alerts.Terminal {
				sequences += notification(w.setup.Env, "baton: "+alert.Agent+" in "+sb.Name+" needs you", alert.Summary)
			}
		}
	}
	if fresh && w.setup.Settings.Alerts.Bell {
		sequences += "\a"
	}
	if sequences == "" {
		return nil
	}
	return tea.Raw(sequences)
}

// notification is the sequence that the terminal which env describes understands.
func notification(env []string, title, body string) string {
	harmless := func(text string) string { // A semicolon would begin another field.
		return strings.ReplaceAll(ansi.Truncate(plain.Line(text), maxNotification, "…"), ";", ",")
	}
	title, body = harmless(title), harmless(body)
	sequence := ansi.Notify(title + ". " + body)
	switch {
	case isSet(env, "TERM=xterm-kitty", "KITTY_WINDOW_ID="):
		sequence = ansi.DesktopNotification(title + ". " + body)
	case isSet(env, "TERM=foot", "TERM=rxvt", "VTE_VERSION=", "KONSOLE_VERSION="):
		sequence = ansi.URxvtExt("notify", title, body)
	}
	if isSet(env, "TMUX=") {
		return ansi.TmuxPassthrough(sequence)
	}
	return sequence
}

// isSet reports whether a variable that is not empty begins with one of prefixes.
func isSet(env []string, prefixes ...string) bool {
	return slices.ContainsFunc(env, func(entry string) bool {
		begins := func(prefix string) bool { return strings.HasPrefix(entry, prefix) }
		return !strings.HasSuffix(entry, "=") && slices.ContainsFunc(prefixes, begins)
	})
}
