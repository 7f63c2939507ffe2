package tui

import (
	"context"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// wasCutOff reports whether a pane was lost, or ended along with its sandbox or the supervisor.
func wasCutOff(pane control.Pane) bool { return pane.State == control.PaneLost || pane.Stopped }

// lostPanes names the panes that were cut off and ran as a turn, or else the others.
func lostPanes(sb control.Sandbox, asTurn bool) (names []string) {
	for _, pane := range sb.Panes {
		if wasCutOff(pane) && pane.AsTurn == asTurn {
			names = append(names, pane.Name)
		}
	}
	return names
}

// relaunchable leaves out a turn's command, which may have done half of its work.
func relaunchable(sb control.Sandbox) []string { return lostPanes(sb, false) }

func (m *model) notRelaunched(turns []string) string {
	return plain.Some(turns, maxNamed) + " ran as a turn: " + m.key("restart_pane") + " on its tab runs it again"
}

// relaunch restarts every lost pane that it can, even after one has failed.
func (m *model) relaunch() tea.Cmd {
	sb := m.sandbox()
	lost := relaunchable(sb)
	success := "relaunched " + plain.Count(len(lost), "pane")
	if turns := lostPanes(sb, true); len(turns) > 0 {
		success += "; " + m.notRelaunched(turns)
	}
	return m.request(success, func(ctx context.Context, sandbox string) error {
		if canStart(sb) || sb.Isolation != nil { // A reboot stops its container too.
			m.tell(ctx, statusMsg{text: "Starting " + sandbox + "…"})
			if err := m.client.Start(ctx, sandbox); err != nil {
				return err
			}
		}
		var failures []string
		for _, name := range lost {
			m.tell(ctx, statusMsg{text: "Relaunching " + name + "…"})
			// Another workbench may have been quicker, and a restart would end its program.
			now, err := m.client.Show(ctx, sandbox)
			if err != nil {
				return err
			}
			if !wasCutOff(findPane(now, name)) {
				continue
			}
			if _, err := m.client.RestartPane(ctx, sandbox, name, control.RestartPaneOptions{Env: m.opts.Env}); err != nil {
				failures = append(failures, name+": "+err.Error())
			}
		}
		if len(failures) > 0 {
			return fmt.Errorf("%d of %s did not come back. %s", len(failures), plain.Count(len(lost), "lost pane"), strings.Join(failures, "; "))
		}
		return nil
	})
}
