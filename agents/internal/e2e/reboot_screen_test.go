package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/internal/process/proc"
)

// cutPower kills the supervisor and all below it, giving none the time to notice.
func (u *user) cutPower() {
	u.Helper()
	status, err := u.observer.ServerStatus(u.Context())
	u.must(err)
	if status.PID <= 1 {
		u.Fatal("no supervisor is running")
	}
	frozen := proc.Freeze(func() []int { return append([]int{status.PID}, proc.Descendants(status.PID)...) })
	proc.Signal(frozen, syscall.SIGKILL)
	u.eventually("every process to die", func() bool { return !slices.ContainsFunc(frozen, alive) })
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
		f.must(os.Remove(filepath.Join(f.project, "serve")))

		s := f.terminal(120, 36).sees("4 lost", "Press L to relaunch 3 panes.", "L relaunch")
		s.press("L").sees("1 of 3 lost panes did not come back", "broken: ").press(escape).sees("1 lost")
		f.can("coder", `grep -q -e '--resume c0ffee' $HOME/tmp/args`)
		f.awaitFile("../tmp/dev", "up\nup\n")
		s.press(down).sees("Press R to run it as a new turn.").press("L").sees("✗ migrator ran as a turn")

		// This time the workbench is open, and reconnects by itself.
		f.cutPower()
		s.sees("3 lost").press(":", "relaunch", enter).sees("relaunched 2 panes; migrator ran as a turn")
		f.awaitFile("../tmp/dev", "up\nup\nup\n")
		if got := f.read("migrated"); got != "ran\n" {
			f.Errorf("the turn ran again unasked: %q", got)
		}
		s.press("R").seesNo("1 lost")
		f.awaitFile("migrated", "ran\nran\n")
	}, "claude")
}
