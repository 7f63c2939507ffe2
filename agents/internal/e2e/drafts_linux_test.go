package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
)

// A drafting user is an ordinary one, whose project is a repository with a secret and dependencies.
// The agents coder and tester have drafts.
type drafting struct {
	*user
	form string
}

func withDrafts(t *testing.T, form string) drafting {
	var u *user
	flags, setup := []string{consent}, "true"
	if form == "bwrap" {
		isolated := withBwrap(t)
		u, flags = isolated.user, isolated.flags
	} else {
		u = newUser(t)
	}
	if form == "cooperative" {
		setup = "echo 0 >/proc/sys/user/max_user_namespaces"
	}
	u.need("git")
	u.inUserNamespace(1000, setup)
	u.write("f", tenLines)
	u.inShell(`rm namespace; printf '.env\ndeps/\n' >.gitignore; echo TOKEN=1 >.env; mkdir deps; echo lib >deps/lib; printf 'a\0' >logo
		git init -qb main; git config user.name Me; git config user.email me@example.com; git add .; git commit -qm first`)
	u.ok(append([]string{"new", "api"}, flags...)...)
	if form != "cooperative" {
		u.needGate()
	}
	u.ok("attach", "api", "coder", "--draft")
	u.ok("attach", "api", "tester", "--draft")
	return drafting{u, form}
}

func swap(line, with string) string { return fmt.Sprintf("sed -i 's/^%s$/%s/' f", line, with) }

func tenLinesWith(swaps ...string) string {
	for i := range swaps {
		swaps[i] = "\n" + swaps[i] + "\n"
	}
	return strings.NewReplacer(swaps...).Replace("\n" + tenLines)[1:]
}

// A halfDone turn has run the first part of its script, and waits to go on.
type halfDone struct {
	*job
	input io.Closer
}

func (u drafting) begins(agent, first, then string) halfDone {
	u.Helper()
	script := first + "; echo; read -r _ || :; " + then
	j := &job{Cmd: u.command("turn", "api", agent, "--", "sh", "-ec", script), user: u.user}
	input, err := j.StdinPipe()
	u.must(err)
	output, printing, err := os.Pipe()
	u.must(err)
	defer output.Close()
	j.Stdout, j.Stderr, j.SysProcAttr = printing, &j.stderr, &syscall.SysProcAttr{Setpgid: true}
	u.must(j.Start())
	printing.Close()
	u.must(output.SetReadDeadline(time.Now().Add(patience)))
	if _, err := output.Read(make([]byte, 1)); err != nil {
		j.exits(0)
		u.Fatalf("the turn of %s never began: %v\n%s", agent, err, &j.stderr)
	}
	return halfDone{j, input}
}

func (h halfDone) goesOn() *job {
	h.input.Close()
	return h.job
}

// agentOf finds an agent with a draft, attached or not. Its Draft is never nil.
func agentOf(sb control.Sandbox, name string) control.Agent {
	for _, agent := range slices.Concat(sb.Agents, sb.LeftDrafts) {
		if agent.Name == name && agent.Draft != nil {
			return agent
		}
	}
	return control.Agent{Draft: &control.Draft{}}
}

func (u drafting) is(agent string, state control.DraftState, files int) {
	u.Helper()
	if got := agentOf(u.show(), agent).Draft; got.State != state || got.Files != files {
		u.Errorf("the draft of %s is %+v, want %s with %d files", agent, got, state, files)
	}
}

// in runs a script in an agent's draft, as the operator.
func (u *user) in(agent, script string) string {
	u.Helper()
	return u.ok("exec", "api", "--in", agent, "--", "sh", "-ec", script)
}

// The names are short, since a long path moves the socket to a folder that is named by a uid which this process does not have.
func TestDrafts(t *testing.T) {
	for name, steps := range map[string]func(drafting){
		"AtOnce":   drafting.twoWorkAtOnce,
		"Conflict": drafting.conflictLandsNothing,
		"Check":    drafting.whatIsCheckedLands,
		"InLine":   drafting.onlyLandingsWait,
		"Review":   drafting.reviewedWork,
		"Kept":     drafting.unlandedWorkIsKept,
		"Private":  drafting.ignoredFilesAndGit,
	} {
		for _, form := range []string{"local", "bwrap", "cooperative"} {
			t.Run(name+"/"+form, func(t *testing.T) { steps(withDrafts(t, form)) })
		}
	}
}

func (u drafting) twoWorkAtOnce() {
	u.contains(u.ok("show", "api", "--json"), `"draft":{"state":"clean","files":0,"conflicts":[]`)
	coderIn, testerPort := u.in("coder", "pwd"), u.ok("turn", "api", "tester", "--", "sh", "-c", "echo $BATON_PORT")
	coder, tester := agentOf(u.show(), "coder"), agentOf(u.show(), "tester")
	place := map[string]string{"local": u.project, "bwrap": "/workspace", "cooperative": coder.Draft.Folder}[u.form]
	if coderIn != place+"\n" || testerPort != fmt.Sprintln(tester.Port) || max(coder.Port-tester.Port, tester.Port-coder.Port) < 10 ||
		(coder.Enforcement == control.Cooperative) != (u.form == "cooperative") {
		u.Errorf("%+v is in %q, and %+v has the port %q", coder, coderIn, tester, testerPort)
	}

	u.write("notes", "not committed\n")
	first := u.begins("coder", "grep -q committed notes; "+swap("1", "coder"), "true")
	second := u.begins("tester", swap("10", "tester")+"; echo t >test", "grep -qx 1 f; grep -qx 5 f")
	u.awaitLine("")
	u.holds("f", tenLines)
	u.contains(u.ok("ls"), "2 working")
	u.contains(u.ok("diff", "api", "--draft", "coder"), "-1\n+coder\n")
	u.contains(u.ok("diff", "api", "--draft", "tester", "--stat"), "added     test")
	u.start("", "land", "api", "coder").exits(1, "at work")

	u.write("f", tenLinesWith("5", "mine"))
	first.goesOn().exits(0)
	second.goesOn().exits(0)
	u.holds("f", tenLinesWith("1", "coder", "5", "mine", "10", "tester"))
	u.story("1 outside: modified f, added notes", "2 coder: modified f", "3 tester: modified f, added test")
	u.contains(u.ok("blame", "api", "f"), "2 coder    1  coder", "1 outside  5  mine", "3 tester  10  tester")
	u.is("tester", control.DraftClean, 0)
	u.ok("undo", "api", "2")
	u.turn("coder", "grep -qx 1 f && grep -qx tester f")
}

func (u drafting) conflictLandsNothing() {
	late := u.begins("coder", swap("2", "coder")+`; printf 'c\0' >logo; echo c >new`, "true")
	u.turn("tester", swap("2", "tester")+`; printf 't\0' >logo`)
	late.goesOn().exits(125, "nothing has landed", "f, logo", "--keep")
	u.holds("new", "")
	u.is("coder", control.DraftConflict, 2) // Until it is settled, the draft has the checkout's logo.
	u.contains(u.ok("show", "api"), "in conflict", "settle f, logo")
	u.contains(u.in("coder", "cat f"), "\n<<<<<<< ", "\ncoder\n", "\n=======\n", "\ntester\n", "\n>>>>>>> ")
	u.contains(u.start("", "land", "api", "coder").exits(1), "conflict  f", "tester's turn 1")
	u.contains(u.start("", "land", "api", "coder", "--json").exits(1, `"code":"conflict"`), `"path":"logo","kind":"binary"`)
	u.start("", "turn", "api", "coder", "--", "sh", "-c", "echo 11 >>f").exits(125, "f, logo")
	u.holds("f", tenLinesWith("2", "tester"))

	u.start("", "land", "api", "coder", "--keep", "checkout", "f", "--keep", "draft", "logo").exits(0, "as turn 2")
	u.holds("logo", "c\x00")
	u.holds("new", "c\n")
	settled := u.read("f")
	if !strings.HasPrefix(settled, tenLinesWith("2", "tester")) {
		u.Errorf("the checkout's side has become %q", settled)
	}

	late = u.begins("coder", swap("7", "coder"), "true")
	u.write("f", tenLinesWith("7", "mine"))
	late.goesOn().exits(125, "nothing has landed")
	u.turn("coder", "seq 10 | sed s/7/both/ >f")
	u.holds("f", tenLinesWith("7", "both"))
	u.is("coder", control.DraftClean, 0)
}

func (u drafting) whatIsCheckedLands() {
	const check = `if test -e a -a -e b; then printf 'a and b\nclash\n'; exit 3; fi`
	u.start("", "attach", "api", "coder", "--check", check).exits(0, "lands by itself, if")
	late := u.begins("coder", "echo a >a", "true")
	u.turn("tester", "echo b >b")
	late.goesOn().exits(125, "exited 3\na and b\nclash\n", "--no-check")
	u.holds("a", "")
	u.is("coder", control.DraftCheckFailed, 1)
	u.contains(u.start("", "land", "api", "coder", "--json").exits(1, `"code":"check_failed"`), `"check_output":"a and b\nclash`)
	if report := u.ok("report", "api", "--output", "-"); strings.Contains(report, "-e a") || strings.Contains(report, "echo a") {
		u.Errorf("the report quotes the arguments of a check or a command:\n%s", report)
	}
	u.ok("land", "api", "coder", "--no-check")
	u.holds("a", "a\n")

	u.ok("attach", "api", "coder", "--check", "sleep 999", "--check-timeout", "50ms")
	u.start("", "turn", "api", "coder", "--", "sh", "-c", swap("1", "coder")).exits(125, "50ms")

	u.ok("attach", "api", "coder", "--check", untilFile("${TMPDIR:-/tmp}/go"), "--check-timeout", "1m")
	landing := u.start("", "land", "api", "coder")
	u.await("the check", func(sb control.Sandbox) bool { return agentOf(sb, "coder").Draft.Checking })
	u.write("f", tenLinesWith("9", "mine"))
	u.ok("file", "put", "api", "/tmp/go")
	landing.exits(0)
	u.holds("f", tenLinesWith("1", "coder", "9", "mine"))
	turns := u.turns("--path", "f")
	if len(turns) != 2 || turns[0].Agent != "coder" || turns[0].Added != 1 || !turns[1].Outside {
		u.Errorf("the landing and the user's save are recorded as %+v", turns)
	}
}

func (u drafting) onlyLandingsWait() {
	u.ok("attach", "api", "planner")
	holder := u.begins("planner", "echo half >plan", "echo whole >plan")
	u.turn("tester", "test ! -e plan")
	u.start("", "turn", "api", "coder", "--wait", "0", "--", "sh", "-c", "echo a >a").exits(124, "planner")
	u.is("coder", control.DraftUnlanded, 1)

	interrupted := u.start("", "turn", "api", "coder", "--", "true")
	u.awaitLine("planner", "coder")
	u.must(interrupted.Process.Signal(syscall.SIGINT))
	interrupted.exits(130, "the work stays in the draft")
	u.awaitLine("planner")

	withdrawn := u.start("", "turn", "api", "coder", "--", "sh", "-c", "echo b >b")
	u.awaitLine("planner", "coder")
	u.is("coder", control.DraftLanding, 2)
	u.contains(u.ok("show", "api"), "to land: sh")
	next := u.begins("coder", "echo c >c", "true")
	u.awaitLine("planner")
	holder.goesOn().exits(0)
	next.goesOn().exits(0)
	withdrawn.exits(0)
	u.story("1 planner: added plan", "2 coder: added a, added b, added c")
}

func (u drafting) reviewedWork() {
	u.start("", "attach", "api", "coder", "--land", "review").exits(0, "after your review")
	work := swap("1", "coder") + `; mkdir src; echo a >src/a; printf 'c\0' >logo; echo key >"it's.pem"`
	u.start("", "turn", "api", "coder", "--", "sh", "-c", work).exits(0, "waits for your review")
	u.story()
	u.contains(u.ok("show", "api"), "waits for review", "4 files", "`baton land api coder`")
	u.ok("comment", "api", "now", "f:1", "--draft", "coder", "Why?")
	u.contains(u.ok("comments", "api", "--json"), `"draft":"coder"`, `coder"]`)
	u.contains(u.ok("__complete", "land", "api", ""), "coder\ntester\n")
	u.ok("pane", "open", "api", "try", "--in", "coder")
	u.can("try", "grep -qx coder f && echo mine >src/b")
	u.ok("pane", "close", "api", "try")

	u.start("", "land", "api", "coder", "--path", "nowhere").exits(1, "nowhere")
	u.start("", "discard", "api", "coder", "--path", "../f").exits(2, "outside api")
	u.contains(u.start("", "land", "api", "coder", "--path", u.project+"/src/").exits(0, "2 changes as turn 1"), "added  src/b")
	u.is("coder", control.DraftUnlanded, 3)

	wayBack := u.discards("Discarded 3 changes")
	u.is("coder", control.DraftClean, 0)
	u.start("", "discard", "api", "coder").exits(0, "nothing to discard")
	u.start("", "land", "api", "coder").exits(0, "nothing to land")
	u.inShell(wayBack)
	u.ok("land", "api", "coder")
	u.story("1 coder: added src/a, added src/b", "2 coder: modified f, added it's.pem, modified logo")
	u.holds("logo", "c\x00")
	u.holds("it's.pem", "key\n")
}

// discards drops coder's work, and returns the commands that baton says will bring it back.
func (u *user) discards(saying string) (wayBack string) {
	u.Helper()
	discard := u.start("", "discard", "api", "coder")
	discard.exits(0, saying)
	for line := range strings.Lines(discard.stderr.String()) {
		_, command, _ := strings.Cut(line, ": ")
		wayBack += command
	}
	return wayBack
}

func TestDiscardedWorkComesBackInASubfolderWhateverGitsSettings(t *testing.T) {
	u := newUser(t)
	u.need("git")
	u.inShell(`mkdir web; printf '1\r\n' >web/f; git init -q; git config --global apply.whitespace fix`)
	u.ok("new", "api", "web", consent)
	u.ok("attach", "api", "coder", "--draft", "--land", "review")
	u.turn("coder", `printf '2 \r\n' >>f`)
	u.inShell(u.discards("Discarded 1 change"))
	u.ok("land", "api", "coder")
	u.holds("web/f", "1\r\n2 \r\n")
}

func (u drafting) unlandedWorkIsKept() {
	u.start("", "turn", "api", "coder", "--", "sh", "-c", "echo a >a; exit 7").exits(7)
	u.start("", "turn", "api", "tester", "--timeout", "1m", "--", "sh", "-c", "echo t >t; false").exits(1)
	u.story()
	u.start("", "attach", "api", "coder", "--draft=false").exits(1, "not landed")
	u.ok("detach", "api", "tester")
	u.ok("stop", "api")
	u.start("", "rm", "api").exits(1, "coder", "tester", "--force")
	u.ok("server", "stop")
	u.ok("start", "api")
	u.is("coder", control.DraftUnlanded, 1)
	u.contains(u.ok("show", "api"), "is detached, and has left work")

	u.turn("coder", "echo b >b")
	var landed control.Landed
	u.must(json.Unmarshal([]byte(u.ok("land", "api", "tester", "--json")), &landed))
	if landed.Turn != 2 || len(u.show().LeftDrafts) > 0 {
		u.Errorf("landed %+v, and left %+v", landed, u.show().LeftDrafts)
	}
	u.ok("attach", "api", "coder", "--draft=false")
	u.turn("coder", "true")
	u.story("1 coder: added a, added b", "2 tester: added t", "3 coder: ")
	u.start("", "exec", "api", "--in", "coder", "--", "true").exits(125, "has no draft")
	u.start("", "attach", "api", "coder", "--check", "true").exits(2, "--draft")
	u.ok("rm", "api")
	if left, _ := filepath.Glob(filepath.Join(u.paths.StateDir, "drafts", "*")); len(left) > 0 {
		u.Errorf("rm has left %q", left)
	}
}

func (u drafting) ignoredFilesAndGit() {
	u.write("deps/later", "later\n")
	const work = "grep -q TOKEN=1 .env && cat deps/lib deps/later && echo TOKEN=2 >.env && echo new >deps/new"
	u.start("", "turn", "api", "coder", "--", "sh", "-c", work).exits(0, "coder changed .env in its draft", "changed deps/")
	u.story()
	u.holds("deps/new", "")
	u.contains(u.ok("show", "api"), "only in the draft: .env, deps/")
	u.ok("land", "api", "coder", "--path", ".env")
	u.holds(".env", "TOKEN=2\n")

	u.inShell("echo staged >staged; git add staged; " + swap("9", "unstaged"))
	u.turn("tester", "set -e; git stash -q; git reset -q --hard; git stash pop -q --index; echo t >t; git add t; git commit -qm 'Add t' t")
	if log, status := u.git("log", "--format=%an %s"), u.git("status", "-s"); log != "Me Add t\nMe first\n" || status != " M f\nA  staged\n" {
		u.Errorf("the checkout has the commits %q and the status %q", log, status)
	}

	u.ok("attach", "api", "reviewer", "--mode", "read_only", "--draft")
	u.turn("reviewer", "test -e t && echo built >out && echo built >deps/out")
	u.turn("reviewer", "test ! -e out && test ! -e deps/out")
	u.start("", "land", "api", "reviewer").exits(1, "read-only")
	u.holds("out", "")
}
