package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
)

func (u *user) diagnosis() control.Diagnosis {
	u.Helper()
	diagnosis, err := u.observer.Why(u.Context(), "api")
	u.must(err)
	return diagnosis
}

// finds waits until the most urgent finding has a cause, and says some things.
func (u *user) finds(cause control.Cause, stalled bool, saying ...string) control.Finding {
	u.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		findings := u.diagnosis().Findings
		if len(findings) > 0 && findings[0].Cause == cause && findings[0].Stalled == stalled &&
			!slices.ContainsFunc(saying, func(part string) bool { return !strings.Contains(findings[0].Summary, part) }) {
			return findings[0]
		}
		if time.Now().After(deadline) {
			u.Fatalf("waited in vain for %s (stalled: %v) saying %q: %+v", cause, stalled, saying, findings)
		}
	}
}

// neverStalled looks several times, since a healthy program passes through many states.
func (u *user) neverStalled() {
	u.Helper()
	for range 5 {
		for _, f := range u.diagnosis().Findings {
			if f.Stalled {
				u.Errorf("a false alarm: %+v", f)
			}
		}
	}
}

func (u *user) turnInPane(script string) {
	u.Helper()
	u.ok("turn", "api", "coder", "--pane", "job", "--", "sh", "-c", script)
	u.awaitLine("coder")
}

func fixKinds(f control.Finding) (kinds []control.FixKind) {
	for _, fix := range f.Fixes {
		kinds = append(kinds, fix.Kind)
	}
	return kinds
}

func TestWhyNamesWhatAHoldersCommandWaitsFor(t *testing.T) {
	for name, c := range map[string]struct {
		script  string
		cause   control.Cause
		stalled bool
		saying  string
	}{
		"a question":        {`printf 'Frobnicate the quux » '; read x`, control.CauseInput, true, "coder › sh is waiting for input: “Frobnicate the quux »”"},
		"a silent read":     {"cat; :", control.CauseInput, true, "coder › cat is waiting for input."},
		"a polled question": {"printf 'Which one? '; stand-in poll", control.CauseInput, true, "“Which one?”"},
		"a stop":            {"kill -STOP $$", control.CauseStopped, true, "coder › sh is stopped"},
		"a full pipe":       {"yes | sleep 999", control.CausePipe, true, "yes is waiting to write to a pipe, which is full. The reader is coder › sleep (pid"},
		"a lonely FIFO":     {"mkfifo orders; cat orders", control.CausePipe, true, "to open the pipe orders. Nothing has"},
		"an unread child":   {"mkfifo out; yes >out & exec 3<out; wait", control.CausePipe, true, "deadlock"},
		"its own flock":     {"stand-in flock l stand-in flock l true", control.CauseFileLock, true, "deadlock"},
		"a loop":            {"while :; do :; done", control.CauseBusyLoop, false, "reads and writes nothing"},
		"a quiet test run":  {"sleep 999; :", control.CauseSleeping, false, "coder › sleep is sleeping"},
		"a quiet pipeline":  {"sleep 999 | cat", control.CausePipe, false, "The writer is coder › sleep"},
		"a busy pipeline":   {"yes | cksum", control.CauseUnknown, false, "is working"},
		"a long compile":    {"while :; do head -c 9999999 /dev/zero | cksum; done", control.CauseUnknown, false, "is working"},
		"a waiting helper":  {"mkfifo f; exec 3<>f; exec stand-in flock l sh -c 'exec cat f 3>&-'", control.CauseUnknown, false, "cat is waiting, and"},
		"thin evidence":     {"echo starting; stand-in serve", control.CauseUnknown, false, "cannot tell"},
	} {
		t.Run(name, func(t *testing.T) {
			u := withStandIns(t, "coder", "planner")
			u.turnInPane(c.script)
			u.ok("give", "api", "planner")
			f := u.finds(c.cause, c.stalled, "planner has waited", "for coder.", c.saying)
			if f.Agent != "coder" || f.Pane != "job" || f.PID == 0 || !slices.Equal(f.Blocks, []string{"planner"}) || len(f.Evidence) == 0 || len(f.Remedies) == 0 {
				t.Errorf("incomplete: %+v", f)
			}
			if !c.stalled {
				u.neverStalled()
			}
		})
	}
}

func TestWhyNamesAPagerWithItsParentsAndQuotesNoFile(t *testing.T) {
	u := withSandbox(t, "coder", "planner")
	// A script's name is its process's, so these two pass for the real ones.
	u.install("less", "#!/bin/sh\ncat secret; read key </dev/tty\n")
	u.install("review", "#!/bin/sh\nyes | less\n")
	u.write("secret", "the-contents\n")
	u.env = append(u.env, "TOKEN=the-value")
	u.turnInPane(`review "$TOKEN"; :`)
	u.ok("give", "api", "planner")
	f := u.finds(control.CauseInput, true, "coder › review › less is waiting for a key. Quit less, or take the turn.")
	if want := []control.FixKind{control.FixOpen, control.FixEnd, control.FixRelease, control.FixTakeOver}; !slices.Equal(fixKinds(f), want) {
		t.Errorf("fixes: %+v", f.Fixes)
	}
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", f.PID))
	if u.must(err); strings.Fields(string(stat))[21] != fmt.Sprint(f.Fixes[1].Started) {
		t.Errorf("%+v is not for %s", f.Fixes[1], stat)
	}
	u.contains(u.ok("why", "api"), "planner has waited", fmt.Sprintf("`baton kill api %d`", f.PID), "`baton release api --force`")
	out := u.ok("why", "api", "--json")
	u.contains(out, `"cause":"waiting_for_input"`, `"command":"less"`, `"blocks":["planner"]`)
	if strings.Contains(out, "the-contents") || strings.Contains(out, "the-value") {
		t.Errorf("it tells too much: %s", out)
	}
}

// outside starts a process that is not the sandbox's.
func (u *user) outside(script string) int {
	u.Helper()
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = u.project, u.env, &syscall.SysProcAttr{Setpgid: true}
	u.must(cmd.Start())
	u.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	return cmd.Process.Pid
}

func TestWhyNamesALocksHolderOutsideTheSandbox(t *testing.T) {
	for _, kind := range []string{"flock", "posix", "ofd"} {
		t.Run(kind, func(t *testing.T) {
			u := withStandIns(t, "coder")
			holder := u.outside("exec stand-in " + kind + " db.lock sh -c 'echo $$ >held; exec sleep 999'")
			u.pidIn("held")
			u.turnInPane("stand-in " + kind + " db.lock true")
			f := u.finds(control.CauseFileLock, true, "db.lock", fmt.Sprintf("(pid %d), outside the sandbox", holder))
			if slices.ContainsFunc(f.Fixes, func(fix control.Fix) bool { return fix.PID == holder }) {
				t.Errorf("it offers to signal a stranger: %+v", f.Fixes)
			}
		})
	}
}

func TestWhyFindsALockThatOutlivedItsTaker(t *testing.T) {
	u := withStandIns(t, "coder")
	holder := u.outside("exec 9>l; stand-in flock /dev/fd/9; echo $$ >held; exec sleep 999")
	u.pidIn("held")
	u.turnInPane("stand-in flock l true")
	u.finds(control.CauseFileLock, true, fmt.Sprintf("held by sleep (pid %d)", holder))
}

func TestALockWhoseHolderWorksIsNoStall(t *testing.T) {
	u := withStandIns(t, "coder")
	u.outside("exec stand-in flock l sh -c 'echo $$ >held; exec cksum /dev/zero'")
	u.pidIn("held")
	u.turnInPane("stand-in flock l true")
	u.finds(control.CauseFileLock, false, "which is working")
	u.neverStalled()
}

func TestWhySeesADeadlockThroughTheTurn(t *testing.T) {
	for name, c := range map[string]struct {
		planner, coder string
		cause          control.Cause
		inPane         bool
	}{
		"a lock around a turn": {"stand-in flock $TMPDIR/l baton turn api planner -- true", "stand-in flock %s/l true", control.CauseFileLock, false},
		"a pipe from a turn":   {"baton turn api planner -- true 1<>$TMPDIR/fifo", "cat %s/fifo", control.CausePipe, false},
		"a lock around a hook": {"stand-in flock %s/l baton signal start", "stand-in flock %s/l true", control.CauseFileLock, true},
	} {
		t.Run(name, func(t *testing.T) {
			u := withStandIns(t, "coder", "planner")
			u.must(syscall.Mkfifo(filepath.Join(u.temp, "fifo"), 0o600))
			u.turnInPane(untilFile("go") + "; " + fmt.Sprintf(c.coder, u.temp))
			if c.inPane {
				u.ok("attach", "api", "planner", "--", "sh", "-c", fmt.Sprintf(c.planner, u.temp))
			} else {
				u.outside(c.planner)
			}
			u.awaitLine("coder", "planner")
			u.write("go", "")
			u.finds(c.cause, true, "waits for the turn that coder holds", "deadlock")
		})
	}
}

func TestWhyNamesThePeerOfAQuietConnection(t *testing.T) {
	u := withStandIns(t)
	model, err := net.Listen("tcp", "127.0.0.1:0")
	u.must(err)
	defer model.Close()
	u.ok("attach", "api", "coder", "--", "sh", "-c", "baton signal start; echo 'Thinking (esc to stop)'; exec stand-in poll "+model.Addr().String())
	u.finds(control.CauseNetwork, false, model.Addr().String())
	u.neverStalled()
}

func TestWhyReadsAnAgentsHooks(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		cause  control.Cause
		saying string
	}{
		"at its prompt":   {"printf '> '; read x", control.CauseIdleHolder, "never the end"},
		"asleep for good": {"sleep 999", control.CauseIdleHolder, "only sleeps"},
		"after a remark":  {"echo All done.; read x", control.CauseIdleHolder, "unless its last line wants an answer: “All done.”"},
		"a question":      {"printf 'Zorble which [a-f] '; read x", control.CauseInput, "“Zorble which [a-f]”"},
		"a permission":    {"baton signal permission 'run make'; read x", control.CausePermission, "“run make”"},
	} {
		t.Run(name, func(t *testing.T) {
			u := withSandbox(t)
			u.ok("attach", "api", "coder", "--", "sh", "-c", "baton signal start; "+c.script)
			f := u.finds(c.cause, true, c.saying)
			if (f.Fixes[0].Kind == control.FixRelease) != (c.cause == control.CauseIdleHolder) {
				t.Errorf("fixes: %+v", f.Fixes)
			}
		})
	}
}

func TestWhyAlwaysReportsTheHolder(t *testing.T) {
	u := withSandbox(t, "planner")
	u.ok("give", "api", "planner")
	u.finds(control.CauseIdleHolder, true, "planner was given the turn, and runs no program")
	u.ok("release", "api")

	u.shell("coder")
	u.ok("give", "api", "coder")
	u.finds(control.CauseIdleHolder, true, "coder › sh is at its prompt")
	u.ok("take", "api", "--now")
	u.finds(control.CauseIdleHolder, false, "The turn is yours")
	u.contains(u.ok("why", "api"), "coder is paused in turn")
	u.neverStalled()
	u.ok("release", "api")
	u.awaitLine("coder")
	u.ok("pane", "send", "api", "coder", "printf 'Real%s? ' ly; read x", "--enter")
	u.finds(control.CauseInput, true, "“Really?”")
	u.ok("release", "api")

	j, _, _ := u.hold()
	u.eventually("the command on its caller's stdio", func() bool {
		return slices.ContainsFunc(u.diagnosis().Findings, func(f control.Finding) bool { return f.Cause == control.CauseSleeping && f.Pane == "" })
	})
	u.ok("release", "api", "--force")
	_ = j.Wait()
}

func TestWhyQuotesNothingThatAnEarlierProgramPrinted(t *testing.T) {
	u := withSandbox(t, "coder")
	// It outlasts the clock tick in which a process's start is counted.
	u.ok("turn", "api", "coder", "--pane", "job", "--", "sh", "-c", "echo 'Old question?'; sleep 0.1")
	u.ok("pane", "wait", "api", "job")
	u.awaitLine("")
	u.turnInPane("read x")
	u.finds(control.CauseInput, true, "coder › sh is waiting for input. Answer")
}

func TestWhyNamesAnOpenWriter(t *testing.T) {
	u := withSandbox(t, "planner")
	u.needGate()
	u.shell("coder")
	u.ok("give", "api", "coder")
	u.awaitLine("coder")
	u.can("coder", "exec 7>>notes.md")
	u.ok("give", "api", "planner")
	u.start("", "release", "api").exits(1, "notes.md")
	u.finds(control.CauseOpenWriter, true, "planner has waited", "has notes.md open for writing")
	u.can("coder", "exec 7>&-")
}

func TestWhySaysThatTheFolderIsGone(t *testing.T) {
	u := withSandbox(t)
	u.must(os.Rename(u.project, u.project+".moved"))
	u.finds(control.CauseRootGone, true, u.project)
	u.must(os.Rename(u.project+".moved", u.project))
}

func (u *user) processes() (list []control.Process) {
	u.Helper()
	u.must(json.Unmarshal([]byte(u.ok("ps", "api", "--json")), &list))
	return list
}

func TestOnlyAStalledPaneWithoutTheTurnIsReported(t *testing.T) {
	u := withStandIns(t)
	u.shell("idle")
	u.ok("attach", "api", "done", "--", "sh", "-c", "baton signal start; baton signal end; printf 'What next? '; read x")
	u.ok("pane", "open", "api", "server", "--", "sh", "-c", "stand-in serve | cat")
	u.ok("pane", "open", "api", "build", "--", "sh", "-c", "echo building; exec cksum /dev/zero")
	for pane, text := range map[string]string{"idle": "prompt>", "done": "What next?", "server": "listening", "build": "building"} {
		u.ok("pane", "wait", "api", pane, "--text", text)
	}
	u.awaitLine("")
	for range 5 {
		if findings := u.diagnosis().Findings; len(findings) > 0 {
			t.Fatalf("findings: %+v", findings)
		}
	}
	u.contains(u.ok("why", "api"), "Nothing in api is stalled")
	u.ok("pane", "open", "api", "setup", "--", "sh", "-c", "echo Ready; read x; echo 'Name the \u202ebucket:'; read x")
	u.finds(control.CauseInput, false, "“Ready”")
	u.ok("pane", "send", "api", "setup", "", "--enter")
	if f := u.finds(control.CauseInput, true, "pane setup › sh", "Name the"); f.Agent != control.Operator || len(f.Blocks) > 0 {
		t.Errorf("%+v", f)
	}
	if out := u.ok("why", "api"); strings.Contains(out, "\u202e") {
		t.Errorf("a control reached the terminal: %q", out)
	}
}

func TestPsListsTheTreeWithPortsAndSurvivors(t *testing.T) {
	u := withStandIns(t, "coder")
	u.turn("coder", "sleep 999 >/dev/null 2>&1 & echo $! >left")
	u.ok("pane", "open", "api", "dev", "--", "sh", "-c", "cksum /dev/zero & stand-in serve; :")
	u.ok("pane", "wait", "api", "dev", "--text", "listening")
	named := map[string]control.Process{}
	u.eventually("the busy one to get some CPU", func() bool {
		for _, p := range u.processes() {
			named[p.Command] = p
		}
		return named["cksum"].CPU > 0 && named["sleep"].State == "sleeping"
	})
	if left := named["sleep"]; left.PID != u.pidIn("left") || !left.Survivor || left.Agent != "coder" || left.Depth != 0 {
		t.Errorf("the survivor: %+v", left)
	}
	server := named["stand-in"]
	if len(server.Ports) != 1 || server.Depth != 1 || server.Survivor || server.Memory == 0 || server.Pane != "dev" || server.Agent != control.Operator {
		t.Fatalf("the server: %+v", server)
	}
	u.contains(u.ok("pane", "read", "api", "dev"), fmt.Sprint(":", server.Ports[0]))
	u.contains(u.ok("ps", "api"), "sleeping, survivor", "  stand-in serve")
	u.start("", "ps", "nowhere").exits(1, "no sandbox is named nowhere")
}

// BenchmarkWhy runs the command, with 100 processes in the sandbox and half of them on pipes.
func BenchmarkWhy(b *testing.B) {
	for name, last := range map[string]string{"inside": "read x", "outside": "stand-in flock l true"} {
		b.Run(name, func(b *testing.B) {
			u := withStandIns(b, "coder")
			u.outside("exec stand-in flock l sh -c 'echo $$ >held; exec sleep 999'")
			u.pidIn("held")
			u.turnInPane("for i in $(seq 50); do sleep 999 | cat & done; " + last)
			u.eventually("the stall", func() bool { return len(u.processes()) > 100 && u.diagnosis().Findings[0].Stalled })
			for b.Loop() {
				u.ok("why", "api")
			}
			if each := b.Elapsed() / time.Duration(b.N); each > 300*time.Millisecond {
				b.Errorf("why took %v", each)
			}
		})
	}
}

func TestWhyKnowsThePaneThatATurnWasTypedIn(t *testing.T) {
	u := withSandbox(t)
	u.shell("coder")
	u.ok("pane", "send", "api", "coder", `baton turn api coder -- sh -c 'printf "Reticulate splines? "; read _'`, "--enter")
	u.awaitLine("coder")
	if f := u.finds(control.CauseInput, true, "Reticulate splines?"); f.Pane != "coder" || !slices.Contains(fixKinds(f), control.FixOpen) {
		t.Errorf("got %+v", f)
	}
}
