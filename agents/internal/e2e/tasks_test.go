package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// stallCheckpoints holds up each checkpoint until resume is called, since that reads the settings.
func (u *user) stallCheckpoints() (resume func()) {
	u.must(syscall.Mkfifo(u.paths.ConfigFile, 0o600))
	pipe, err := os.OpenFile(u.paths.ConfigFile, os.O_RDWR, 0)
	u.must(err)
	u.Cleanup(func() { pipe.Close() })
	return func() { u.must(errors.Join(os.Remove(u.paths.ConfigFile), pipe.Close())) }
}

func TestSlowWorkShowsOnlyOnATerminalAndLeavesNoTrace(t *testing.T) {
	u := withSandbox(t, "coder")
	u.turn("coder", "echo one >poem")
	workbench := u.terminal(80, 24, "open", "api").sees("coder")
	resume := u.stallCheckpoints()
	const working = "Working out the changes…"
	piped, asJSON := u.start("", "diff", "api", "--stat"), u.terminal(80, 24, "diff", "api", "--json")
	workbench.sees(working)
	shown := u.terminal(80, 24, "diff", "api", "--stat").sees(working)
	resume()
	shown.sees("poem").seesNo("changes").exits(0)
	asJSON.sees("poem").exits(0)
	workbench.seesNo(working)
	if said := piped.exits(0) + piped.stderr.String(); strings.Contains(said, "Working") {
		t.Errorf("a pipe got %q", said)
	}
	if sent := string(asJSON.raw); strings.Contains(sent, "Working") {
		t.Errorf("with --json, the terminal got %q", sent)
	}
}

func TestATurnWaitsForItsSlowCheckpoint(t *testing.T) {
	u := withSandbox(t, "coder", "fixer")
	proceed := filepath.Join(u.temp, "proceed")
	turn := u.terminal(80, 24, "turn", "api", "coder", "--", "sh", "-c", "echo one >poem; echo began; "+untilFile(proceed)).sees("began")
	resume := u.stallCheckpoints()
	u.must(os.WriteFile(proceed, nil, 0o600))
	const working = "Taking a checkpoint…"
	turn.sees(working)
	// This is longer than a client waits for a supervisor that shows no work.
	u.start("", "turn", "api", "fixer", "--wait", "6s", "--", "true").exits(124)
	turn.sees(working)
	resume()
	turn.exits(0)
	u.ok("undo", "api", "1")
	u.holds("poem", "")
}
