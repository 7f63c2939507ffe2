package panel

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// wasCutOff reports whether a pane was lost, or ended along with its sandbox or the supervisor.
func wasCutOff(pane control.Pane) bool { return pane.State == control.PaneLost || pane.Stopped }

// relaunchable names the panes that were cut off. It leaves out one that ran a turn's command, which may have done half of its work.
func relaunchable(sb control.Sandbox) []string {
	return paneNames(sb, func(p control.Pane) bool { return wasCutOff(p) && !p.AsTurn })
}

// notRelaunched says what to do about the panes that relaunchable leaves out, or returns "".
func notRelaunched(s *Scene) string {
	turns := paneNames(s.Sandbox, func(p control.Pane) bool { return wasCutOff(p) && p.AsTurn })
	if len(turns) == 0 {
		return ""
	}
	return plain.Some(turns, maxNamed) + " ran as a turn: " + s.key("restart_pane") + " on its tab runs it again"
}

func needLost(s *Scene) string {
	return unless(len(relaunchable(s.Sandbox)) > 0, cmp.Or(notRelaunched(s), "no pane of "+s.Sandbox.Name+" is lost or stopped"))
}

// relaunch restarts every lost pane that it can, even after one has failed.
func relaunch(s *Scene) tea.Msg {
	lost := relaunchable(s.Sandbox)
	success := "relaunched " + plain.Count(len(lost), "pane")
	if advice := notRelaunched(s); advice != "" {
		success += "; " + advice
	}
	return request(s, success, func(ctx context.Context, sandbox string) error {
		if canStart(s.Sandbox) || s.Sandbox.Isolation != nil { // A reboot stops its container too.
			s.tell(ctx, "Starting "+sandbox+"…")
			if err := s.Client.Start(ctx, sandbox); err != nil {
				return err
			}
		}
		var failures []string
		for _, name := range lost {
			s.tell(ctx, "Relaunching "+name+"…")
			// Another workbench may have been quicker, and a restart would end its program.
			now, err := s.Client.Show(ctx, sandbox)
			if err != nil {
				return err
			}
			if !wasCutOff(findPane(now, name)) {
				continue
			}
			if _, err := s.Client.RestartPane(ctx, sandbox, name, control.RestartPaneOptions{Env: s.Env}); err != nil {
				failures = append(failures, name+": "+err.Error())
			}
		}
		if len(failures) > 0 {
			all := plain.Count(len(lost), "lost pane")
			return fmt.Errorf("%d of %s did not come back. %s", len(failures), all, strings.Join(failures, "; "))
		}
		return nil
	})
}
