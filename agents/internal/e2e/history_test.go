package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/agents/control"
)

func (u *user) turns(flags ...string) (turns []control.TurnRecord) {
	u.Helper()
	u.must(json.Unmarshal([]byte(u.ok(append([]string{"turns", "api", "--json"}, flags...)...)), &turns))
	return turns
}

// story checks the history, written as "1 coder: added a, deleted b" for each entry.
func (u *user) story(want ...string) {
	u.Helper()
	var got []string
	for _, turn := range u.turns() {
		var changes []string
		for _, change := range turn.Changes {
			changes = append(changes, string(change.Kind)+" "+change.Path)
		}
		if turn.Outside {
			turn.Agent += "outside"
		}
		got = append(got, fmt.Sprintf("%d %s: %s", turn.Number, turn.Agent, strings.Join(changes, ", ")))
	}
	if !slices.Equal(got, want) {
		u.Errorf("the history is\n%q, want\n%q", got, want)
	}
}

const tenLines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n"

func withHistory(t *testing.T, settings string) *user {
	t.Helper()
	u := newUser(t)
	u.must(os.Mkdir(u.paths.Home, 0o700))
	u.must(os.WriteFile(u.paths.ConfigFile, []byte(settings), 0o600))
	u.write("f", tenLines)
	u.ok("new", "api", consent)
	u.ok("attach", "api", "coder")
	u.ok("attach", "api", "planner")
	u.story() // This waits for the first checkpoint.
	return u
}

func replace(old, with string) string {
	return fmt.Sprintf("sed 's/^%s$/%s/' f >$TMPDIR/f && cat $TMPDIR/f >f", old, with)
}

func TestEveryChangeBelongsToATurnOrToTheOutside(t *testing.T) {
	u := withHistory(t, "")
	u.turn("coder", "mkdir src; echo a >src/a; echo TOKEN=hunter2 >.env; echo deps/ >.gitignore; mkdir deps; echo x >deps/x")
	u.write("notes", "mine\n")
	u.story("1 coder: added .env, added .gitignore, added src/a", "2 outside: added notes")
	u.write("more", "mine\n")
	u.turn("planner", "rm f; echo b >>src/a")
	u.ok("server", "stop")
	u.story("1 coder: added .env, added .gitignore, added src/a", "2 outside: added more, added notes", "3 planner: deleted f, modified src/a")

	if touched := u.turns("--path", "/workspace/src/"); len(touched) != 2 || touched[1].Number != 3 || touched[1].Removed != 10 {
		t.Errorf("src was touched by %+v", touched)
	}
	u.contains(u.ok("diff", "api", "3"), "deleted file mode", "+b")
	u.contains(u.ok("turns", "api"), "outside", "2 files +1 -10")
	all := u.ok("diff", "api")
	if u.contains(all, "+++ b/notes", ".env"); strings.Contains(all, "hunter2") {
		t.Errorf("a secret is shown:\n%s", all)
	}
	u.start("", "diff", "api", "9").exits(1, "has no turn 9")
	u.start("", "undo", "api", "last").exits(2, "not a turn")
}

func TestGitAppliesADiff(t *testing.T) {
	u := withHistory(t, "")
	u.need("git")
	u.turn("coder", replace("5", "five")+`; printf '\0\1' >bin; printf 'x\r\ny' >'a b'; chmod +x f; ln -s f link`)
	other := t.TempDir()
	u.must(os.WriteFile(filepath.Join(other, "f"), []byte(tenLines), 0o644))
	apply := exec.Command("sh", "-c", `git apply && test -x f && diff -r . "$0"`, u.project)
	apply.Dir, apply.Stdin = other, strings.NewReader(u.ok("diff", "api", "1"))
	if out, err := apply.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}

func TestUndoKeepsLaterEditsAndCanBeUndone(t *testing.T) {
	u := withHistory(t, "")
	u.turn("coder", replace("1", "one")+"; echo x >junk")
	u.turn("planner", replace("10", "ten"))
	u.contains(u.ok("undo", "api", "1", "--dry-run"), "deleted   junk")
	u.holds("junk", "x\n")

	u.ok("give", "api", "planner")
	undo := u.start("", "undo", "api", "1")
	u.awaitLine("planner", control.Operator)
	u.start("", "undo", "api", "3").exits(1, "still going on")
	u.ok("release", "api")
	undo.exits(0, "waiting for planner", "in turn 4")
	u.holds("f", strings.Replace(tenLines, "10", "ten", 1))
	u.holds("junk", "")
	u.ok("undo", "api", "4")
	u.holds("junk", "x\n")

	u.turn("planner", replace("one", "uno"))
	before := u.read("f")
	u.start("", "undo", "api", "1").exits(1, "conflict: f was changed again by turn 2, turn 4, turn 5, turn 6", "nothing was changed")
	u.holds("f", before)
	u.holds("junk", "x\n")
	u.ok("restore", "api", "0")
	u.holds("f", tenLines)
	u.start("", "turn", "api", "coder", "--", "baton", "undo", "api", "7").exits(1, "only the operator")
}

func TestUncommittedWorkSurvivesAnotherAgentsCheckout(t *testing.T) {
	u := withHistory(t, "")
	u.need("git")
	u.ok("exec", "api", "--", "sh", "-c", "git init -q && git add f && git -c user.name=test -c user.email=test@example.com commit -qm f")
	u.turn("coder", "echo work >>f")
	u.turn("planner", "git checkout -q .")
	u.holds("f", tenLines)
	u.ok("undo", "api", "2")
	u.holds("f", tenLines+"work\n")
}

func TestATakeoverIsATurnOfItsOwn(t *testing.T) {
	u := withHistory(t, "")
	j := u.start("", "turn", "api", "coder", "--", "sh", "-c", replace("1", "one")+"; echo a >a; "+untilFile(u.temp+"/go")+"; echo b >b")
	u.awaitFile("a", "a\n")
	u.contains(u.ok("diff", "api", "1"), "+one")
	u.ok("take", "api", "--now")
	u.ok("exec", "api", "--", "sh", "-c", replace("10", "ten")+"; echo mine >mine")
	u.ok("release", "api")
	u.write("../tmp/go", "")
	j.exits(0)
	u.story("1 coder: added a, added b, modified f", "2 operator: modified f, added mine")
	u.ok("undo", "api", "1")
	u.holds("f", strings.Replace(tenLines, "10", "ten", 1))
	u.holds("mine", "mine\n")
}

func TestATurnThatACrashCutShortKeepsItsChanges(t *testing.T) {
	u := withHistory(t, "")
	j := u.start("", "turn", "api", "coder", "--", "sh", "-c", "echo $PPID >keeper; exec sleep 999")
	keeper := u.pidIn("keeper")
	u.crashSupervisor()
	u.must(syscall.Kill(keeper, syscall.SIGKILL))
	j.exits(125)
	u.eventually("the turn's end", func() bool { return len(u.turns()) == 1 })
	u.story("1 coder: added keeper")
}

func TestAForkWorksBesideTheHolderAndIsFlushedBack(t *testing.T) {
	u := withHistory(t, "")
	u.turn("coder", "echo one >a")
	j := u.start("", "turn", "api", "coder", "--", "sh", "-c", "echo half >b; "+untilFile(u.temp+"/go"))
	u.awaitFile("b", "half\n")
	u.ok("fork", "api", "spike")
	u.ok("fork", "api", "early", "--at", "0")
	u.start("", "fork", "api", "spike").exits(1, "already exists")
	u.start("", "fork", "api", "late", "--at", "7").exits(1, "no turn 7")
	if got := u.ok("file", "ls", "early") + u.ok("file", "ls", "spike"); got != "f\na\nf\n" {
		t.Errorf("the forks hold %q", got)
	}
	u.ok("turn", "spike", "planner", "--", "sh", "-c", "echo two >>a")
	u.write("../tmp/go", "")
	j.exits(0)
	u.ok("flush", "spike")
	u.story("1 coder: added a", "2 coder: added b", "3 operator: modified a")
}

func TestLimitsOnCheckpointsAreSaidPlainly(t *testing.T) {
	u := withHistory(t, "[checkpoints]\nmax_file_size = '1 KB'\nmax_size = '1B'\n")
	u.write("big", strings.Repeat("x", 2000))
	u.turn("coder", "echo y >>big; echo 0 >small")
	u.start("", "undo", "api", "2").exits(0, "not restored: big is too large")
	u.holds("small", "")
	for i := 1; u.turns()[0].Undoable; i++ {
		if i > 200 {
			t.Fatal("no turn ever expired")
		}
		u.turn("coder", fmt.Sprintf("echo %d >small", i))
	}
	u.start("", "undo", "api", "1").exits(1, "expired")
	u.eventually("a word in the log", func() bool { return strings.Contains(u.ok("log", "api"), "checkpoints are above max_size") })
	turns := u.turns()
	u.ok("undo", "api", strconv.Itoa(turns[len(turns)-1].Number))
}

func TestAFailedCheckpointIsShownAndFailsNoTurn(t *testing.T) {
	u := newUser(t)
	u.must(u.paths.MakeDirs())
	obstacle := filepath.Join(u.paths.StateDir, "checkpoints")
	u.must(os.WriteFile(obstacle, nil, 0o600))
	u.ok("new", "api", consent)
	u.ok("attach", "api", "coder")
	u.turn("coder", "echo a >a")
	u.contains(u.ok("log", "api"), "a checkpoint failed")
	u.contains(u.ok("turns", "api"), "not recorded")
	u.start("", "undo", "api", "1").exits(1, "make the checkpoint store")

	u.must(os.Remove(obstacle))
	u.turn("coder", "echo b >b")
	u.story("1 coder: ", "2 coder: added b")
}

func TestAnUndoThatMayTakeBackTooMuchNeedsForce(t *testing.T) {
	u := withHistory(t, "")
	u.turn("coder", "echo x >>f")
	u.turn("planner", "echo x >>f")
	u.ok("undo", "api", "1")
	u.start("", "undo", "api", "1").exits(1, "undone already, in turn 3", "--force")
	u.holds("f", tenLines+"x\n")

	u.turn("coder", "echo build/ >.gitignore; mkdir build; echo only >build/a")
	u.turn("coder", "mv build out")
	u.start("", "undo", "api", "5").exits(1, "removed the git-ignored build")
	u.holds("out/a", "only\n")

	u.ok("give", "api", "coder")
	u.awaitLine("coder")
	u.write("new", "coder\n")
	u.ok("take", "api", "--now")
	u.write("new", "operator\n")
	u.ok("release", "api")
	u.awaitLine("coder")
	u.ok("release", "api")
	u.start("", "undo", "api", "6").exits(1, "those that the operator made")
	u.holds("new", "operator\n")
	u.ok("undo", "api", "6", "--force")
	u.holds("new", "")
}

func TestARenamedSecretStaysHidden(t *testing.T) {
	u := withHistory(t, "")
	u.turn("coder", "echo TOKEN=hunter2 >prod.env")
	u.turn("coder", "mv prod.env old.txt")
	for _, args := range [][]string{{"1"}, {"2"}, {"2", "--path", "old.txt"}} {
		if patch := u.ok(append([]string{"diff", "api"}, args...)...); strings.Contains(patch, "hunter2") || !strings.Contains(patch, "secret") {
			t.Errorf("diff %q:\n%s", args, patch)
		}
	}
}
