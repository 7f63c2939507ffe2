package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
)

func (u *user) pane(name, script string) {
	u.Helper()
	u.ok("pane", "open", "api", name, "--", "sh", "-c", script)
}

func (u *user) paneShows(name, text string) {
	u.Helper()
	u.ok("pane", "wait", "api", name, "--text", text, "--timeout", patience.String())
}

func TestPaneKeepsOutputHistoryAndExitCode(t *testing.T) {
	u := withSandbox(t)
	u.ok("pane", "open", "api", "p", "--size", "50x10", "--", "sh", "-c", `seq 20000; stty size; printf '\033]0;✳ title\007'; echo $TERM; exit 3`)
	u.contains(u.ok("pane", "wait", "api", "p", "--json"), `"state":"exited"`, `"exit_code":3`)
	if screen := u.ok("pane", "read", "api", "p"); !strings.HasSuffix(screen, "20000\n10 50\nxterm-256color\n[exit 3]\n") || strings.Count(screen, "\n") != 9 {
		t.Errorf("screen:\n%s", screen)
	}
	if lines := strings.Count(u.ok("pane", "read", "api", "p", "--history"), "\n"); lines != 10_009 {
		t.Errorf("%d lines with the history", lines)
	}
	u.start("", "pane", "wait", "api", "p", "--text", "never").exits(1, "ended without showing")
	u.start("", "pane", "send", "api", "p", "late").exits(1, "baton pane restart api p")
}

func TestPaneOfAMissingProgramStaysAndRestarts(t *testing.T) {
	u := withSandbox(t)
	u.start("", "pane", "open", "api", "p", "--", "./later").exits(1, "no such file")
	u.contains(u.ok("pane", "read", "api", "p"), `program "./later"`)
	u.contains(u.ok("show", "api"), "exited 127")

	u.write("later", "#!/bin/sh\necho here now; cat")
	u.ok("exec", "api", "--", "chmod", "+x", "later")
	u.ok("pane", "restart", "api", "p")
	u.paneShows("p", "here now")
	u.start("", "pane", "open", "api", "p").exits(1, "already running")
	u.start("", "pane", "wait", "api", "p", "--timeout", "20ms").exits(124)
}

func TestClosingAPaneEndsItsWholeTree(t *testing.T) {
	u := withSandbox(t)
	u.needSubreaper()
	u.need("setsid")
	u.pane("p", `(setsid env -i sh -c 'trap "" TERM HUP; echo $$ >daemon; exec sleep 999' &); sleep 999`)
	daemon := u.pidIn("daemon")
	if u.ok("pane", "close", "api", "p"); alive(daemon) || len(u.show().Panes) > 0 {
		t.Error("the daemon or the pane is still there")
	}
}

func TestPaste(t *testing.T) {
	u := withSandbox(t)
	const text = "one\ntwo\x1b[201~"
	for name, c := range map[string]struct{ setup, want string }{
		"on":  {`\033[?2004h`, "\x1b[200~one\rtwo[201~\x1b[201~\r"},
		"off": {"", "one\rtwo\x1b[201~\r"},
	} {
		u.pane(name, fmt.Sprintf(`stty raw -echo; printf '%sready'; cat >%s`, c.setup, name))
		u.paneShows(name, "ready")
		u.start(text, "pane", "send", "api", name, "--paste", "--enter").exits(0)
		u.awaitFile(name, c.want)
	}
}

func TestInputIsDeliveredWholeOrRefused(t *testing.T) {
	u := withSandbox(t)
	big := strings.Repeat("0123456789", 500_000)
	for name, script := range map[string]string{"reads": "stty raw -echo; echo ready; cat >got", "deaf": "stty raw -echo; echo ready; sleep 999", "lines": "echo ready; cat"} {
		u.pane(name, script)
		u.paneShows(name, "ready")
	}
	refused := u.start(big, "pane", "send", "api", "deaf")
	u.start(big, "pane", "send", "api", "reads").exits(0)
	u.eventually("all of it to be read", func() bool { return u.read("got") == big })
	u.start(big, "pane", "send", "api", "lines").exits(1, "nothing was sent")
	refused.exits(1, "stopped reading after")
}

func TestTurnInAPaneWaitsInLine(t *testing.T) {
	u := withSandbox(t, "coder")
	u.ok("take", "api")
	u.ok("turn", "api", "coder", "--pane", "first", "--", "touch", "first")
	u.ok("turn", "api", "coder", "--pane", "second", "--", "touch", "second")
	u.contains(u.ok("pane", "read", "api", "first"), "coder waits for the turn, which operator holds")
	u.ok("pane", "close", "api", "first")
	u.awaitLine(control.Operator, "coder")
	u.ok("release", "api")
	u.ok("pane", "wait", "api", "second")
	if files := u.ok("file", "ls", "api"); files != "second\n" || u.show().Turn != nil {
		t.Errorf("files %q, turn %+v", files, u.show().Turn)
	}
}
