package tui

import (
	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/plain"
)

// farewell is a line that says what still runs in all sandboxes once the workbench has quit, or "" if nothing does.
func farewell(known panel.Supervisor) string {
	agents, otherPanes := map[[2]string]bool{}, 0
	for _, name := range known.Names {
		for _, pane := range known.Sandboxes[name].Panes {
			switch {
			case pane.State != control.PaneRunning:
			case pane.Agent != "":
				agents[[2]string{name, pane.Agent}] = true
			default:
				otherPanes++
			}
		}
	}
	var running []string
	if len(agents) > 0 {
		running = append(running, plain.Count(len(agents), "agent"))
	}
	if otherPanes > 0 {
		running = append(running, plain.Count(otherPanes, "pane")+" of yours")
	}
	if !known.Up || len(running) == 0 {
		return ""
	}
	return "Still running: " + plain.List(running, "and") + ". `baton` brings the workbench back.\n"
}
