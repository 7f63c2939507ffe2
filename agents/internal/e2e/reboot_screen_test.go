package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/proc"
)

// cutPower kills all of the user's processes, giving none the time to notice.
func (u *user) cutPower() {
	u.Helper()
	theirs := func() []int { return proc.WithEnv(u.env[0]) }
	proc.Signal(proc.Freeze(theirs), syscall.SIGKILL)
	u.eventually("every process to die", func() bool { return len(theirs()) == 0 })
}

func TestOneKeyRelaunchesLostPanesAfterAReboot(t *testing.T) {
	eachFake(t, func(f fake) {
		f.sends("SessionStart", `{"session_id":"c0ffee"}`, 0)
		f.must(os.MkdirAll(filepath.Join(f.project, "../.claude/projects/p"), 0o700))
		f.write("../.claude/projects/p/c0ffee.jsonl", "")
		f.must(os.WriteFile(filepath.Join(f.project, "serve"), []byte("#!/bin/sh\nexec cat\n"), 0o755))
		f.ok("pane", "open", "api", "broken", "--", "./serve")
		f.pane("dev", "echo up >>../tmp/dev; cat")
		f.ok("attach", "api", "migrator")
		f.ok("turn", "api", "migrator", "--pane", "migrator", "--", "sh", "-c", "echo ran >>migrated; cat")
		f.awaitFile("migrated", "ran\n")
		f.awaitFile("../tmp/dev", "up\n")
		f.cutPower()
		f.must(os.Rename(filepath.Join(f.project, "serve"), filepath.Join(f.project, "moved")))

		s := f.terminal(120, 36).sees("4 lost", "Press L to relaunch 3 panes.", "L relaunch")
		s.press("L").sees("1 of 3 lost panes did not come back", "broken: ").press(escape).sees("2 lost")
		f.can("coder", `grep -q -e '--resume c0ffee' $HOME/tmp/args`)
		f.must(os.Rename(filepath.Join(f.project, "moved"), filepath.Join(f.project, "serve")))
		s.press(":", "relaunch", enter).sees("relaunched 1 pane; migrator ran as a turn")
		s.press(down).sees("Press R to run it as a new turn.").press("L").sees("✗ migrator ran as a turn")
		f.awaitFile("../tmp/dev", "up\nup\n")
		for _, pane := range f.show().Panes {
			if (pane.State == control.PaneRunning) == (pane.Name == "migrator") {
				f.Errorf("pane %s is %s", pane.Name, pane.State)
			}
		}
		s.press("R").seesNo("1 lost")
		f.awaitFile("migrated", "ran\nran\n")
	}, "claude")
}
