package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
)

func TestBadInputNamesTheCauseAndTheFix(t *testing.T) {
	u := withSandbox(t, "coder", "gone")
	u.ok("attach", "api", "reviewer", "--mode", "Read-Only")
	u.ok("detach", "api", "gone")
	u.write("data", "")
	u.must(os.Mkdir(filepath.Join(u.project, "sub"), 0o755))
	u.must(os.Symlink(u.project, filepath.Join(u.temp, "link")))
	for _, c := range []struct {
		line       string
		code       int
		cause, fix string
	}{
		{"shwo api", 2, `no command "shwo"`, "baton show"},
		{"show", 2, "NAME is missing", "--help"},
		{"pane", 2, "needs one of", "open"},
		{"ls --jsno", 2, "unknown flag", "--help"},
		{"show web", 1, "no sandbox is named web", "there is api"},
		{"new api", 1, "already exists", "another name"},
		{"new a/b", 2, `"a/b" cannot be the name`, "letters, digits"},
		{"new \x1b[2J", 2, `"\x1b[2J" cannot be the name`, "letters, digits"},
		{"new web /no/such\x1bfolder", 1, `/no/such\x1bfolder does not exist`, "make it"},
		{"new web /dev/null", 1, "is not a folder", "/dev/null"},
		{"new web --ttl soon", 2, `"soon"`, "such as"},
		{"new web --ttl 0", 2, "TTL is 0s", "positive"},
		{"new web --provider cloud", 2, `no provider "cloud"`, "use local"},
		{"new web ../tmp --network none", 1, `policy "none"`, "share the host's network"},
		{"new web .", 1, "lock of its own", "attach your agents to api"},
		{"new web sub", 1, "lock of its own", "baton rm api"},
		{"new web ..", 1, "lock of its own", "baton rm api"},
		{"new web ../tmp/link", 1, "lock of its own", "baton rm api"},
		{"allow api", 2, "no isolation", consent},
		{"attach api operator", 2, "stands for you", "another name"},
		{"attach api coder --mode rw", 2, `no mode "rw"`, "read_write"},
		{"detach api nobody", 1, "no agent named nobody", "there is coder, reviewer"},
		{"turn api coder ls", 2, "put -- before", "-- CMD"},
		{"turn api coder --", 2, "program to run is missing", "-- CMD"},
		{"turn web coder -- true", 125, "no sandbox is named web", "baton new web"},
		{"turn api nobody -- true", 125, "no agent named nobody", "baton attach api nobody"},
		{"turn api reviewer -- true", 125, "read-only", "--mode read_write"},
		{"turn api gone -- true", 125, "detached", "baton attach api gone"},
		{"turn api coder -- no-such-program", 125, `"no-such-program": not found`, "install it"},
		{"exec api -- ./data", 125, "not an executable", "permissions"},
		{"give api reviewer", 1, "read-only", "--mode read_write"},
		{"file get api missing", 1, "no such file", "baton file ls api"},
		{"file get api ../secret", 1, "outside the sandbox", "../secret"},
		{"file put api /etc/passwd", 1, "outside the sandbox", "under /workspace"},
		{"pane read api none", 1, "no pane named none", "baton pane open api none"},
		{"pane open api p --size big", 2, `"big"`, "120x40"},
		{"pane open api p --size 5000x5", 2, "cannot be 5000x5", "1000x1000"},
		{"open api none", 1, "no pane named none", "baton pane open"},
		{"open api", 1, "needs a terminal", "baton ls"},
		{"", 1, "needs a terminal", "baton ls"},
		{"demo", 1, "needs a terminal", "--headless"},
		{"completion csh", 2, `"csh"`, "bash"},
	} {
		j := u.start("", strings.Fields(c.line)...)
		if out := j.exits(c.code, c.cause, c.fix); out != "" || strings.Contains(j.stderr.String(), "\x1b") {
			t.Errorf("baton %q printed %q and %q", c.line, out, &j.stderr)
		}
	}
	u.contains(u.ok("log", "api"), "refused (read-only): true", "refused (detached): true")
}

func TestEveryCommandHasHelpWithExamplesAndIsInTheDocs(t *testing.T) {
	u := newUser(t)
	docs, err := os.ReadFile(filepath.Join(moduleRoot, "docs/commands.md"))
	u.must(err)
	listed := regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`)
	pending := [][]string{nil}
	for i := 0; i < len(pending); i++ {
		path := pending[i]
		help := u.ok(append(slices.Clone(path), "--help")...)
		u.contains(help, "Examples:\n", "baton "+strings.Join(path, " "))
		u.contains(string(docs), strings.TrimSpace("baton "+strings.Join(path, " ")))
		for _, match := range listed.FindAllStringSubmatch(help, -1) {
			if match[1] != "help" {
				pending = append(pending, append(slices.Clone(path), match[1]))
			}
		}
	}
	if len(pending) < 30 {
		t.Errorf("found only %q", pending)
	}
	u.contains(u.ok("--version"), "baton ")
	u.contains(u.ok("completion", "bash"), "__start_baton")
	u.contains(u.ok("server", "status", "--json"), `{"running":false}`)
}

func TestCompletionOffersNames(t *testing.T) {
	u := withSandbox(t, "coder")
	u.contains(u.ok("__complete", "turn", ""), "api\n")
	u.contains(u.ok("__complete", "turn", "api", ""), "coder\n")
}

func TestJSONFields(t *testing.T) {
	u := newUser(t)
	u.contains(u.ok("ls", "--json"), "[]\n")
	u.ok("new", "api", consent)
	u.contains(u.ok("show", "api", "--json"), `"state":"running"`, `"provider":"local"`, `"agents":[]`, `"turn":null`, `"queue":[]`, `"panes":[]`)
	u.ok("attach", "api", "coder", "--", "cat")
	u.ok("attach", "api", "planner")
	u.ok("give", "api", "coder")
	u.ok("give", "api", "planner")
	u.awaitLine("coder", "planner")
	u.contains(u.ok("ls", "--json"), `[{"name":"api"`, `"root":"`+u.project+`"`, `"queue":["planner"]`, `"exit_code":null`,
		`{"name":"coder","mode":"read_write","state":"holding","enforcement":"`, `"turn":{"number":1,"holder":"coder","since":"`, `"phase":"run"`)

	var kinds []string
	for line := range strings.Lines(u.ok("log", "api", "--json")) {
		var event map[string]json.RawMessage
		u.must(json.Unmarshal([]byte(line), &event))
		if keys := slices.Sorted(maps.Keys(event)); !slices.Equal(keys, []string{"agent", "kind", "message", "seq", "time"}) {
			t.Errorf("an event has %q", keys)
		}
		kinds = append(kinds, string(event["kind"]))
	}
	u.contains(strings.Join(kinds, ""), `"sandbox_created""agent_attached""pane_opened"`, `"turn_granted"`, `"turn_queued"`)
}

func TestNothingRunsWithoutConsent(t *testing.T) {
	u := newUser(t)
	u.ok("new", "api")
	u.ok("attach", "api", "coder")
	u.start("text", "file", "put", "api", "served").exits(0)
	for line, code := range map[string]int{"turn api coder": 125, "exec api": 125, "pane open api p": 1, "attach api other": 1} {
		u.start("", append(strings.Fields(line), "--", "touch", "ran")...).exits(code, "baton allow api")
	}
	if files := u.ok("file", "ls", "api"); files != "served\n" || len(u.show().Agents) != 1 {
		t.Errorf("files %q, agents %v", files, u.show().Agents)
	}
	u.ok("allow", "api", consent)
	u.ok("turn", "api", "coder", "--", "true")
}

func TestFiles(t *testing.T) {
	u := withSandbox(t, "coder")
	u.ok("give", "api", "coder") // The operator is not bound by it.
	content, odd := strings.Repeat("\x00\xffbytes\r\n", 300_000), "new\nline \x1b[31m\xff"
	u.start(content, "file", "put", "api", "/tmp/a/b").exits(0)
	u.ok("file", "mv", "api", "/tmp/a/b", "dir/"+odd)
	if u.ok("file", "get", "api", "/workspace/dir/"+odd) != content || u.read("dir/"+odd) != content {
		t.Error("the content changed on its way")
	}
	u.contains(u.ok("file", "ls", "api", "dir"), `new\nline \x1b[31m`)
	u.contains(u.ok("file", "ls", "api", "--json"), `[{"name":"dir","kind":"folder"`)
	u.start("", "file", "rm", "api", "dir").exits(1, "--recursive")
	u.ok("file", "rm", "api", "dir", "-r")
	u.contains(u.ok("file", "ls", "api", "--json"), "[]")
}

func TestStopStartAndRemove(t *testing.T) {
	u := withSandbox(t, "coder", "planner")
	u.ok("pane", "open", "api", "dev", "--", "sh", "-c", "echo up; sleep 999")
	u.ok("pane", "wait", "api", "dev", "--text", "up")
	holder, command, child := u.hold()
	waiter := u.start("", "turn", "api", "planner", "--", "touch", "late")
	u.awaitLine("coder", "planner")
	u.start("", "rm", "api").exits(1, "--force")

	u.ok("stop", "api")
	if sb := u.show(); alive(command) || alive(child) || sb.State != control.SandboxStopped || sb.Turn != nil || len(sb.Agents) != 2 || sb.Panes[0].State != control.PaneExited {
		t.Errorf("after the stop: %+v", sb)
	}
	holder.exits(125, "was ended: the sandbox was stopped")
	waiter.exits(125, "did not run")
	u.start("", "exec", "api", "--", "true").exits(125, "baton start api")

	u.ok("start", "api")
	u.ok("turn", "api", "coder", "--", "true")
	u.contains(u.ok("log", "api"), "began turn 2")
	u.ok("rm", "api")
	if entries, _ := os.ReadDir(u.project); len(entries) != 2 {
		t.Errorf("the folder holds %v", entries)
	}
	u.ok("new", "api")
	if log := u.ok("log", "api"); strings.Count(log, "\n") != 1 {
		t.Errorf("the new sandbox inherited a log:\n%s", log)
	}
}

func TestIdleSandboxExpiresAndKeepsItsFiles(t *testing.T) {
	u := newUser(t)
	u.write("kept", "data")
	u.ok("new", "day", u.temp)
	var day control.Sandbox
	u.must(json.Unmarshal([]byte(u.ok("show", "day", "--json")), &day))
	if left := time.Until(*day.ExpiresAt); left < 23*time.Hour || left > 24*time.Hour {
		t.Errorf("by default it expires in %v", left)
	}

	u.ok("new", "api", "--ttl", "300ms", consent)
	u.await("expiry", func(sb control.Sandbox) bool { return sb.State == control.SandboxExpired })
	u.start("", "file", "ls", "api").exits(1, "expired", "baton start api")
	if u.read("kept") != "data" {
		t.Error("expiry deleted a file")
	}
}

func TestPanesAndTurnsCountAsUse(t *testing.T) {
	u := withSandbox(t)
	for begin, end := range map[string]string{"pane open api p": "pane close api p", "take api": "release api"} {
		u.ok(strings.Fields(begin)...)
		if at := u.show().ExpiresAt; at != nil {
			t.Errorf("after %q it expires at %v", begin, at)
		}
		ended := time.Now()
		u.ok(strings.Fields(end)...)
		if at := u.show().ExpiresAt; at == nil || at.Before(ended.Add(24*time.Hour)) {
			t.Errorf("after %q it expires at %v", end, at)
		}
	}
}

func TestMissingRootIsUnavailable(t *testing.T) {
	u := withSandbox(t, "coder")
	root := u.project
	u.project = u.temp
	u.must(os.Remove(root))
	if sb := u.show(); sb.State != control.SandboxUnavailable || !strings.Contains(sb.Problem, root) {
		t.Errorf("got %+v", sb)
	}
	u.start("", "turn", "api", "coder", "--", "true").exits(125, root, "bring the folder back")
	u.must(os.Mkdir(root, 0o755))
	u.ok("turn", "api", "coder", "--", "true")
}

func TestHeadlessDemoLeavesNothingBehind(t *testing.T) {
	u := newUser(t)
	u.contains(u.ok("demo", "--headless"), "logger            ok", "undo turn 4", "The demo worked")
	if left, _ := os.ReadDir(u.temp); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
	if _, err := os.Stat(u.paths.Home); err == nil {
		t.Error("it touched the user's home")
	}
}

// With text/template in reach, the binary grows by 5 MB, and so does the panes' memory.
func TestTheLinkerCanDropUnusedMethods(t *testing.T) {
	u := newUser(t)
	binary, err := os.ReadFile(filepath.Join(binDir, "baton"))
	u.must(err)
	if strings.Contains(string(binary), "text/template.(*state).evalField") {
		t.Error("the binary executes templates: find who does with `go build -ldflags=-dumpdep`")
	}
}
