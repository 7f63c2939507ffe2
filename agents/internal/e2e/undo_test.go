package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
)

// withNodeProject has a repository with ignored folders, and the sandbox "api" on one of its folders.
func withNodeProject(t *testing.T, folder string, env ...string) *user {
	t.Helper()
	u := newUser(t)
	u.need("git")
	u.env = append(u.env, env...)
	u.inProject(`git init -q -b main; git config user.name t; git config user.email t@example.com
		printf '%s\n' node_modules/ data/ build/ '*.tsbuildinfo' >.gitignore; mkdir -p node_modules/ms data build web
		for f in notes README.md build/release.sh data/db node_modules/ms/index.js web/index.js; do echo $f >$f; done
		git add -A; git add -f build; git commit -qm first`)
	u.ok("new", "api", folder, consent)
	u.ok("attach", "api", "coder")
	u.story()
	return u
}

func (u *user) reverted(args ...string) (result control.Reverted) {
	u.Helper()
	u.must(json.Unmarshal([]byte(u.ok(append(args, "--json")...)), &result))
	return result
}

// inBackground runs a program of the user's on a terminal until the test ends, and returns its keyboard.
func (u *user) inBackground(args ...string) *os.File {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = u.project, u.env
	terminal, err := pty.Start(cmd)
	u.must(err)
	go func() { _, _ = io.Copy(io.Discard, terminal) }()
	u.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		terminal.Close()
	})
	return terminal
}

func TestWithVimAndAWatcherOpenATurnIsUndoneAndTheUsersEditStays(t *testing.T) {
	u := withNodeProject(t, ".")
	u.need("vim")
	u.inBackground("sh", "-c", "i=0; while i=$((i+1)); do echo $i >>app.tsbuildinfo; sleep 0.02; done")
	watcherWrites := func() {
		was := u.read("app.tsbuildinfo")
		u.eventually("the watcher", func() bool { return u.read("app.tsbuildinfo") != was })
	}
	vim := u.inBackground("vim", "-u", "NONE", "-i", "NONE", "-N", "--cmd", "set nofsync updatetime=20", "-o", "README.md", "notes")
	// Vim completes a new swap file when it is first idle. Right after the agent's edit, that would look like a save.
	fmt.Fprint(vim, ":windo preserve\r:1wincmd w\r:call writefile(['ready'], '../tmp/ready')\r")
	u.awaitFile("../tmp/ready", "ready\n")
	// The agent's edit must not fall in the tick of the clock in which vim opened the file.
	u.inProject("touch -t 202001010000 .notes.swp")

	j := u.start("", "turn", "api", "coder", "--", "sh", "-c", "echo agent >>notes; echo agent >junk; "+untilFile(u.temp+"/go"))
	u.awaitFile("junk", "agent\n")
	fmt.Fprint(vim, "omine\x1b:w\r:call writefile(['saved'], '../tmp/saved')\r")
	u.awaitFile("../tmp/saved", "saved\n")
	watcherWrites()
	u.write("../tmp/go", "")
	j.exits(0)
	watcherWrites()

	turns := u.turns("--path", "junk")
	number := fmt.Sprint(turns[0].Number)
	u.start("", "undo", "api", number).exits(0, "app.tsbuildinfo is git-ignored, and has changed", "README.md seems to have been saved")
	u.holds("notes", "notes\n")
	u.holds("junk", "")
	u.holds("README.md", "README.md\nmine\n")
	if history := u.ok("turns", "api", "--json"); strings.Contains(history, ".swp") {
		t.Errorf("a swap file was recorded:\n%s", history)
	}
	u.ok("undo", "api", number, "--path", "README.md")
	u.holds("README.md", "README.md\n")
}

func TestPatternsInTheSettingsAreNeverRecorded(t *testing.T) {
	u := withHistory(t, "")
	u.settings("[checkpoints]\nignore = ['*.log', 'tmp/']\n")
	u.turn("coder", "mkdir tmp; echo >tmp/a; echo >dev.log; echo >kept")
	u.story("1 coder: added kept")
	u.start("", "undo", "api", "1").exits(0, "not covered", "dev.log, tmp/")
	u.settings("[checkpoints]\nignore = ['#a']\n")
	u.start("", "config", "check").exits(1, "checkpoints.ignore", "one line of a .gitignore")
	u.write("new.log", "")
	u.story("1 coder: added kept", "2 operator: deleted kept")
}

func TestAnUndoPointsOutWhatWasCommittedAndTakesAChoiceOfFiles(t *testing.T) {
	u := withNodeProject(t, ".")
	u.turn("coder", "echo agent >>notes; echo agent >>web/index.js; echo mine >>README.md; git commit -qm mine README.md")
	u.start("", "undo", "api", "1").exits(1, "committed in README.md (line 2)", "--except", "--force")
	if got := u.reverted("undo", "api", "1", "--dry-run").Committed; fmt.Sprint(got) != "[README.md (line 2)]" {
		t.Errorf("committed: %v", got)
	}
	u.start("", "restore", "api", "0", "--dry-run").exits(0, "committed since: README.md (line 2)")
	u.start("", "undo", "api", "1", "--except", "READNE.md").exits(1, "no record of READNE.md")
	u.start("", "undo", "api", "1", "--path", "../notes").exits(2, "outside")
	u.start("", "undo", "api", "1", "--path", "").exits(2, "empty")
	u.holds("notes", "notes\nagent\n")

	u.ok("undo", "api", "1", "--path", "notes")
	u.holds("notes", "notes\n")
	u.holds("web/index.js", "web/index.js\nagent\n")
	u.ok("undo", "api", "1", "--except", filepath.Join(u.project, "README.md"))
	u.holds("web/index.js", "web/index.js\n")
	u.holds("README.md", "README.md\nmine\n")
	u.ok("restore", "api", "1", "--path", "web")
	u.holds("web/index.js", "web/index.js\nagent\n")
	u.holds("notes", "notes\n")
}

func TestAMoveOfHeadTakesForce(t *testing.T) {
	u := withNodeProject(t, ".")
	u.inProject("git checkout -qb other; echo other >notes; git commit -qam other; git checkout -q main")
	u.turn("coder", "git checkout -q other")
	u.ok("server", "stop")
	for _, args := range [][]string{{"undo", "api", "1"}, {"restore", "api", "0"}} {
		u.start("", args...).exits(1, "HEAD has moved from main (", "to other (", "--force")
		u.holds("notes", "other\n")
	}
	u.ok("restore", "api", "0", "--force")
	u.holds("notes", "notes\n")
}

func TestAnUndoSaysWhatItDoesNotCoverAndKeepsAnOnlyCopy(t *testing.T) {
	u := withNodeProject(t, ".")
	u.turn("coder", "rm -r node_modules/ms")
	u.start("", "undo", "api", "1").exits(0, "not restored: node_modules/ms", "not covered", "build/, data/, node_modules/")
	result := u.reverted("undo", "api", "1")
	if result.LeftBecause["node_modules/ms"] != checkpoint.NotRecorded || !slices.Contains(result.NotCovered, "node_modules/") {
		t.Errorf("the result is %+v", result)
	}

	u.turn("coder", "mv data/db db")
	for _, args := range [][]string{{"undo", "api", "2"}, {"restore", "api", "1"}} {
		u.start("", args...).exits(1, "data/db", "db may be the only copy", "--force")
		u.holds("db", "data/db\n")
	}
	u.ok("undo", "api", "2", "--force")
	u.holds("db", "")

	u.inProject("echo old >../tmp/download; touch -t 202001010000 ../tmp/download")
	u.turn("coder", "mv ../tmp/download .")
	u.start("", "undo", "api", "4").exits(1, "download may be the only copy")
}

func TestRestoreBringsBackADeletedFolder(t *testing.T) {
	for _, meanwhile := range [][]string{{"ls"}, {"server", "stop"}, {"stop", "api"}} {
		t.Run(strings.Join(meanwhile, " "), func(t *testing.T) {
			u := withNodeProject(t, "web")
			u.turn("coder", "cd "+u.project+"/web; echo work >f")
			root := filepath.Join(u.project, "web")
			u.must(os.RemoveAll(root))
			u.ok(meanwhile...)
			u.contains(u.ok("restore", "api", "1", "--dry-run"), "added  f")
			u.start("", "restore", "api", "9").exits(1, "no turn 9")
			if _, err := os.Stat(root); err == nil {
				t.Error("the folder was made by a restore that did nothing")
			}
			u.ok("restore", "api", "1")
			u.holds("web/f", "work\n")
			u.holds("web/index.js", "web/index.js\n")
			u.turn("coder", "cd "+root+"; echo more >>f")
			u.story("1 coder: added f", "2 outside: deleted f, deleted index.js", "3 operator: added f, added index.js", "4 coder: modified f")
		})
	}
}

func TestNewSaysWhenAFolderIsAboveTheLimit(t *testing.T) {
	u := withHistory(t, "[checkpoints]\nmax_size = '100kB'\n")
	u.inProject("mkdir -p ../tmp/big/cache; cd ../tmp/big; echo cache >.gitignore; head -c 300000 /dev/urandom | tee cache/a >a")
	u.start("", "new", "big", u.temp+"/big").exits(0, "will store 300 kB", "above the limit of 100 kB")
	u.contains(u.ok("log", "big"), "above the limit")
	if log := u.ok("log", "api"); strings.Contains(log, "limit") {
		t.Errorf("a small folder was warned of:\n%s", log)
	}
}

func TestUpSaysWhenAFolderIsAboveTheLimit(t *testing.T) {
	u := withHistory(t, "[checkpoints]\nmax_size = '100kB'\n")
	u.inProject(`mkdir ../tmp/big; cd ../tmp/big; head -c 300000 /dev/urandom >a
		printf '[sandbox]\nname = "big"\n[agents.coder]\n' >baton.toml`)
	u.start("", "up", u.temp+"/big", "--trust", consent).exits(0, "will store 300 kB", "above the limit of 100 kB")
}

func TestAnUndoNamesHardLinks(t *testing.T) {
	u := withHistory(t, "")
	u.turn("coder", "ln f g")
	u.turn("coder", "rm g")
	u.start("", "undo", "api", "2").exits(0, "hard links come back as separate files: g")
}

func TestATrackedFileInAnIgnoredFolderIsListedUndoneAndForked(t *testing.T) {
	u := withNodeProject(t, ".")
	u.turn("coder", "echo edit >>build/release.sh; echo >build/junk")
	u.story("1 coder: modified build/release.sh")
	u.ok("fork", "api", "spike")
	u.ok("fork", "spike", "twig")
	u.ok("turn", "twig", "coder", "--", "sh", "-c", "echo more >>build/release.sh; echo >build/junk")
	u.ok("undo", "twig", "1")
	if got := u.ok("file", "get", "twig", "build/release.sh"); got != "build/release.sh\nedit\n" {
		t.Errorf("the fork has %q", got)
	}
	u.ok("undo", "api", "1")
	u.holds("build/release.sh", "build/release.sh\n")
}

func TestRulesFromAboveTheSandboxAndFromTheUsersSettingsCount(t *testing.T) {
	settings := t.TempDir()
	u := withNodeProject(t, "web", "XDG_CONFIG_HOME="+settings)
	u.inProject(`mkdir "$XDG_CONFIG_HOME/git"; echo .idea >"$XDG_CONFIG_HOME/git/ignore"`)
	u.ok("server", "stop")
	u.turn("coder", "cd "+u.project+"/web; for d in node_modules .idea src; do mkdir $d; echo >$d/f; done")
	u.story("1 coder: added src/f")
}
