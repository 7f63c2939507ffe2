package e2e

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/control"
)

// withCopy makes "api" a copy of a project with a few files.
func withCopy(t *testing.T) *user {
	t.Helper()
	u := newUser(t)
	for _, name := range []string{"a", "b", "gone", ".env"} {
		u.write(name, "old\n")
	}
	u.must(syscall.Mkfifo(filepath.Join(u.project, "pipe"), 0o600))
	u.start("", "new", "api", "--copy", consent).exits(0, "as a copy of", "Left out of the copy: pipe (", ".env")
	u.ok("attach", "api", "coder")
	return u
}

func (u *user) holds(name, want string) {
	u.Helper()
	if got := u.read(name); got != want {
		u.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func (u *user) turn(agent, script string) {
	u.Helper()
	u.ok("turn", "api", agent, "--", "sh", "-c", script)
}

func TestACopyReachesTheFolderOnlyByAFlush(t *testing.T) {
	u := withCopy(t)
	u.turn("coder", "test ! -e .env && echo copy >a && echo copy >b && echo new >c && rm gone && echo x >.env")
	u.write("b", "host\n")

	u.contains(u.start("", "flush", "api", "--dry-run").exits(1, "would write 3 changes"), "modified  a", "added     c", "deleted   gone", "conflict  b")
	u.holds("a", "old\n")
	u.start("", "flush", "api").exits(1, "Flushed 3 changes", "--keep host|sandbox")
	for name, want := range map[string]string{"a": "copy\n", "b": "host\n", "c": "new\n", "gone": "", ".env": "old\n"} {
		u.holds(name, want)
	}
	u.start("", "flush", "api", "b").exits(2, "--keep host")
	u.start("", "flush", "api", "--keep", "sandbox", "a").exits(1, "no conflict")
	u.ok("flush", "api", "--keep", "sandbox", "b")
	u.holds("b", "copy\n")
	u.contains(u.ok("flush", "api", "--json"), `"changes":[],"conflicts":[]`)
	u.contains(u.ok("log", "api"), "flushed 3 changes", "changed on both sides")
	u.start("", "rm", "api").exits(1, "files that no flush writes (.env)")
}

func TestACopyKeepsItsWorkUntilItIsFlushedOrForced(t *testing.T) {
	u := withCopy(t)
	u.turn("coder", "echo one >a")
	u.ok("stop", "api", "--no-flush")
	u.ok("server", "stop")
	u.start("", "rm", "api").exits(1, "unflushed work in 1 path", "baton flush api")
	u.holds("a", "old\n")

	u.ok("start", "api")
	u.turn("coder", "echo two >>a; echo copy >b")
	u.write("b", "host\n")
	u.start("", "stop", "api").exits(1, "is stopped, and keeps the work")
	u.holds("a", "one\ntwo\n")
	u.ok("flush", "api", "--keep", "host", "b")
	sb := u.show()
	if sb.State != control.SandboxStopped || sb.Kind != control.SandboxCopy || sb.Source != u.project {
		t.Errorf("after a flush it is %+v", sb)
	}
	u.ok("rm", "api")
	if _, err := os.Stat(sb.Root); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the copy's files are still there: %v", err)
	}
	u.holds("b", "host\n")
}

func TestAVanishedSourceLosesNoWork(t *testing.T) {
	u := newUser(t)
	source := filepath.Join(u.project, "source")
	u.must(os.Mkdir(source, 0o755))
	u.ok("new", "api", "source", "--copy", consent)
	u.ok("exec", "api", "--", "sh", "-c", "echo work >a")
	u.must(os.Remove(source))
	u.start("", "flush", "api").exits(1, "is not there: bring it back")
	u.start("", "rm", "api").exits(1, "may have unflushed work")
	u.must(os.Mkdir(source, 0o755))
	u.ok("flush", "api")
	u.holds("source/a", "work\n")
	u.start("", "new", "all", filepath.Dir(u.project), "--copy").exits(1, "baton's own state")
}

func TestAFlushIntoASandboxWaitsForItsTurn(t *testing.T) {
	u := withSandbox(t, "coder")
	u.start("", "flush", "api").exits(1, "not a copy")
	u.ok("new", "spike", "--copy", consent)
	u.ok("exec", "spike", "--", "sh", "-c", "echo spike >a")
	u.ok("give", "api", "coder")
	flush := u.start("", "flush", "spike")
	u.awaitLine("coder", control.Operator)
	u.holds("a", "")
	u.ok("release", "api")
	flush.exits(0, "waiting for coder")
	u.holds("a", "spike\n")
	u.contains(u.ok("log", "api"), "began turn 2", "flush spike")

	u.ok("exec", "spike", "--", "sh", "-c", "echo again >a")
	u.ok("take", "api")
	u.ok("flush", "spike")
	u.holds("a", "again\n")
	u.awaitLine(control.Operator)
}

func TestTheWorkbenchMakesACopyAndShowsAFlushFirst(t *testing.T) {
	u := newUser(t)
	u.write("a", "old\n")
	u.write("b", "old\n")
	s := u.terminal(80, 24).sees("New sandbox").insist(escape, "New sandbox")
	s.press("napi", tab, tab, right, enter).sees("copy of")
	u.start("copy\n", "file", "put", "api", "a").exits(0)
	u.start("copy\n", "file", "put", "api", "b").exits(0)
	u.write("b", "host\n")
	s.press("D").sees("unflushed work in 2 paths").press("n")
	s.press("F").sees("Flush api?", "M a", "! b", "leave both")
	u.holds("a", "old\n")
	u.start("", "file", "put", "api", "c").exits(0)
	s.press("y").sees("changed since the preview").press(escape, "F").sees("A c")
	s.press(right, right).sees("the host's is lost").press("y").sees("flushed 3 changes")
	u.holds("b", "copy\n")
	s.press("F").sees("nothing to flush").press("q").exits(0)
}

func TestAForkSaysWhatItLacksAndIsMergedByLine(t *testing.T) {
	u := withSandbox(t, "coder")
	u.write(".env", "KEY=1\n")
	u.write("poem", "one\ntwo\nthree\n")
	u.start("", "fork", "api", "spike").exits(0, "The fork lacks .env,", "baton attach api AGENT --draft")
	u.ok("exec", "spike", "--", "sh", "-c", `printf '1\ntwo\nthree\n' >poem`)
	u.write("poem", "one\ntwo\n3\n")
	u.ok("server", "restart")
	u.contains(u.ok("flush", "spike", "--dry-run", "--json"), `"merged":["poem"]`)
	u.contains(u.ok("flush", "spike"), "merged  poem")
	u.holds("poem", "1\ntwo\n3\n")

	s := u.terminal(80, 24, "open", "api").sees("The turn is free")
	s.press("b").sees("Made api-fork", "The fork lacks .env,", "--draft").insist(escape, "Made api-fork")
	u.start("1\ntwo\n3\nfour\n", "file", "put", "api-fork", "poem").exits(0)
	u.write("poem", "I\ntwo\n3\n")
	s.press("1", "F").sees("Flush api-fork?", "M poem", "merged with the host's").press("y").sees("flushed 1 change")
	u.holds("poem", "I\ntwo\n3\nfour\n")
}
