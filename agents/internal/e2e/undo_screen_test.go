package e2e

import (
	"os"
	"path/filepath"
	"testing"
)

func TestScreenChoosesTheFilesOfAnUndo(t *testing.T) {
	u := withNodeProject(t, ".")
	u.turn("coder", "echo agent | tee -a notes >>web/index.js; rm -r node_modules/ms; echo mine >>README.md; git commit -qm mine README.md")
	u.write("web/index.js", "later\n")
	s := u.terminal(80, 24).sees(atKeys).press("h").sees("outside").press("/", "coder", enter).seesNo("outside")
	s.press("u").sees("changes 2 files", "README.md (line 2)", "overlap it: web/index.js", "node_modules/ms", "not covered", "c choose files")
	s.aligned().press("c").sees("[x] README.md", "committed since", "[x] notes").aligned()
	s.press("a").sees("Choose at least one").press(enter, "a", " ").sees("[ ] README.md")
	s.press(enter).sees("changes 1 of 2 files").seesNo(" committed")
	s.press("y").sees("undid turn 1")
	u.awaitFile("notes", "notes\n")
	u.holds("README.md", "README.md\nmine\n")
	u.holds("web/index.js", "later\n")
}

func TestScreenComplainsOfAnUndoOnlyIfItLeavesMoreThanItsPreviewSaid(t *testing.T) {
	u := withNodeProject(t, ".")
	u.turn("coder", "echo agent | tee -a notes >app.tsbuildinfo")
	u.write("app.tsbuildinfo", "watcher\n")
	s := u.terminal(120, 36).sees(atKeys).press("h").sees("outside").press("/", "coder", enter).seesNo("outside")
	s.press("u").sees("Left alone: app.tsbuildinfo").press("y").sees("✓ undid turn 1, in turn 3; left alone: app.tsbuildinfo")
	u.holds("notes", "notes\n")

	u.turn("coder", "echo agent | tee -a notes >app.tsbuildinfo")
	s = u.terminal(120, 36).sees("M notes", "M app.tsbuildinfo").press("u").sees("changes 2 files")
	u.write("app.tsbuildinfo", "watcher again\n")
	s.press("y").sees("✗ undid turn 4, in turn 6; left alone: app.tsbuildinfo")
}

func TestScreenChoosesAFileWhoseNameIsNotUTF8(t *testing.T) {
	u := withHistory(t, "")
	const kept, undone, overlapped = "a\xe9", "b\xe9", "c\xe9"
	if os.WriteFile(filepath.Join(u.temp, kept), nil, 0o600) != nil {
		t.Skip("this file system takes only names in UTF-8")
	}
	u.turn("coder", `for f in a b c; do echo agent >"$(printf "$f\351")"; done`)
	u.write(overlapped, "later\n")
	s := u.terminal(80, 24).sees(atKeys).press("h").sees("outside").press("/", "coder", enter).seesNo("outside")
	s.press("u").sees("changes 2 files", "overlap it: c").press("c").sees("[x] a", "[x] b").aligned()
	s.press(" ").sees("[ ] a").press(enter).sees("changes 1 of 2 files").press("y").sees("undid turn 1")
	u.holds(kept, "agent\n")
	u.holds(undone, "")
	u.holds(overlapped, "later\n")
}

func TestScreenSaysThatHeadMoved(t *testing.T) {
	u := withNodeProject(t, ".")
	u.turn("coder", "git checkout -qb other; echo other >notes; git commit -qam other")
	u.terminal(120, 36).sees("M notes").press("u").sees("HEAD has moved from main").press("y").sees("undid turn 1")
	u.awaitFile("notes", "notes\n")
}

func TestScreenSaysWhenAPreviewsWarningsDoNotFit(t *testing.T) {
	u := withNodeProject(t, ".")
	u.turn("coder", `git checkout -qb other; git commit -qm other --allow-empty; rm data/db
		for i in 1 2 3 4 5; do echo $i >$(printf %070d $i); done`)
	s := u.terminal(80, 24).sees(atKeys).press("h").sees("the beginning").press("u")
	s.sees("HEAD has moved", "more lines, which a larger window shows").aligned()
}

func TestScreenRestoresADeletedFolder(t *testing.T) {
	u := withNodeProject(t, "web")
	u.turn("coder", "echo work >"+u.project+"/web/f")
	u.must(os.RemoveAll(filepath.Join(u.project, "web")))
	s := u.terminal(80, 24).sees(atKeys).press("h").sees("the beginning").press("U").sees("as it was after turn 1?", "+ work")
	s.press("y").sees("restored the files")
	u.awaitFile("web/f", "work\n")
}

func TestScreenSaysWhenANewSandboxIsAboveTheLimit(t *testing.T) {
	u := withHistory(t, "[checkpoints]\nmax_size = '100kB'\n")
	u.inProject("mkdir ../tmp/big; head -c 300000 /dev/urandom >../tmp/big/a")
	u.terminal(80, 24).sees(atKeys).press("n").sees("New sandbox").press("big", "\t", "../tmp/big", enter).sees("Made big", "300 kB").aligned()
}
