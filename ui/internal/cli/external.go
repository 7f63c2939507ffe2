package cli

import (
	"errors"
	"os"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

// confirmKill asks a person at a terminal before an external sandbox is killed. A script is not asked.
func confirmKill(sb control.Sandbox) error {
	if sb.Kind != control.SandboxExternal || !interactive() || !onTerminal(os.Stdout) {
		return nil
	}
	say("%s", plain.KillLoss(sb))
	say("%s", plain.KilledFiles(sb))
	if !agrees("Kill " + plain.Line(sb.Name) + "?") {
		return errors.New("it was not killed")
	}
	return nil
}

func callTable(sb control.Sandbox) [][]string {
	rows := [][]string{{"CALL OF", "PHASE", "FOR", "DOING"}}
	for _, call := range sb.Calls {
		what, since := plain.Doing(sb, call)
		rows = append(rows, []string{call.Agent, string(call.Phase), plain.Clock(time.Since(since)), what})
	}
	return rows
}
