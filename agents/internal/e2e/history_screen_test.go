package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// withPoem has a sandbox that began with a file of five lines.
func withPoem(t *testing.T) *user {
	t.Helper()
	u := newUser(t)
	u.write("poem", "one\ntwo\nthree\nfour\nfive\n")
	u.ok("new", "api", consent)
	u.ok("attach", "api", "coder")
	u.ok("attach", "api", "planner")
	return u
}

func replacing(old, with string) string {
	return fmt.Sprintf(`text=$(sed s/%s/%s/ poem); echo "$text" >poem`, old, with)
}

func TestScreenShowsChangesDuringTheTurnAndUndoesIt(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {120, 36}} {
		t.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(t *testing.T) {
			u := withPoem(t)
			s := u.terminal(size[0], size[1]).sees(atKeys).press("4").sees("No turn has changed a file")
			turn := u.start("", "turn", "api", "coder", "--", "sh", "-c", replacing("two", "2")+"; echo hi >added; "+untilFile(filepath.Join(u.temp, "go")))
			s.sees("● turn 1", "A added", "M poem", "+1 -1").aligned()
			s.press("u").sees("still going on")
			s.press("\x1b[F", enter).sees("Diff of turn 1 so far", "- two", "+ 2", "2 of 2 poem").aligned()
			s.press("[").sees("+ hi").press(escape).sees("4 Changes")
			u.must(os.WriteFile(filepath.Join(u.temp, "go"), nil, 0o644))
			turn.exits(0)

			s.seesNo("● turn 1").sees("u undo").press("u").sees("Undo turn 1", "changes 2 files", "+ two").aligned()
			s.press("n").sees("4 Changes").press("u", "y").sees("undid turn 1, in turn 2", "D added")
			u.awaitFile("poem", "one\ntwo\nthree\nfour\nfive\n")
		})
	}
}

func TestScreenHistoryNamesConflictsAndRestores(t *testing.T) {
	u := withPoem(t)
	u.turn("coder", replacing("two", "2"))
	u.turn("planner", replacing("2", "II"))
	u.write("notes", "mine\n")
	s := u.terminal(80, 24).sees(atKeys).press("h").sees("outside", "planner", "✓ ok", "the beginning", "A notes").aligned()
	s.press("/", "coder", enter).seesNo("planner")
	s.press("u").sees("Turn 1 cannot be undone", "poem: turn 2", "Nothing was changed").press(escape)
	s.press(escape, "U").sees("as it was after turn 1?", "drops all later work", "- mine")
	s.press("y").sees("restored the files", "operator")
	u.awaitFile("poem", "one\n2\nthree\nfour\nfive\n")
	s.press("=").sees("Everything since api began", "+ 2").press("q", "q").sees("2 Agents").resize(120, 36).sees("3 outside")
}

func TestScreenStaysUsableWhileAnUndoWaits(t *testing.T) {
	u := withPoem(t)
	u.turn("coder", replacing("one", "1"))
	u.ok("give", "api", "planner")
	u.awaitLine("planner")
	s := u.terminal(120, 36).sees("holds 0:").press("h", "u").sees("It waits for planner's turn")
	s.press("y").sees("the undo waits for planner")
	u.write("poem", "1\ntwo\nthree\nfour\n5\n")
	s.press("q", "e")
	u.awaitFile("poem", "one\ntwo\nthree\nfour\n5\n")
}

func TestScreenDiffSearchesScrollsAndStaysText(t *testing.T) {
	u := withPoem(t)
	u.turn("coder", `seq -f 'row %g.' 50000 >long; echo KEY=hunter$((1+1)) >.env; printf '\0' >blob; chmod +x poem; printf 'a\tb\033[?1049l\377\r\n' >"$(printf 'z\033[2J')"`)
	s := u.terminal(120, 36).sees("A long").press("C").sees(".env", "binary", "row 20.").seesNo("hunter2").aligned()
	s.mouse(65, "row 20.").sees("row 30.")
	s.press("/", "row 4999", enter).sees("row 4999.", "1 of 11").press("n").sees("row 49990.", "2 of 11")
	s.click("M poem").sees("mode 644 → 755", `z\x1b[2J`, `a   b\x1b[?1049l\xff`, "CRLF").aligned()
	s.press("?").sees("Next, previous hunk").press(escape, "q", "q").exits(0)
}

func TestScreenDiffIsSideBySideWhenWide(t *testing.T) {
	u := withPoem(t)
	u.turn("coder", replacing("three", "threefold"))
	s := u.terminal(180, 30).sees("M poem").press("C").sees("threefold").aligned()
	_, before := s.find("- three")
	if _, after := s.find("+ threefold"); after != before {
		t.Errorf("the two forms are in rows %d and %d", before, after)
	}
	s.press("s").until("one column", func(text string) bool { return strings.Count(text, "four") == 1 })
}

func TestScreenFindsAFileAndItsTurns(t *testing.T) {
	u := withPoem(t)
	u.turn("coder", replacing("two", "2"))
	u.turn("planner", `printf '\0' >picture`)
	s := u.terminal(80, 24).sees(atKeys).press("f", "pct", enter).sees("It is binary", "2 (planner)")
	s.press(escape, "\x15pm", enter).sees("Changed in 1 turn: 1 (coder)", "five").aligned()
	s.press(enter).sees("History of poem", "coder").seesNo("planner").press(enter).sees("Diff of turn 1", "- two")
}

func TestScreenForksWhenSomebodyWaits(t *testing.T) {
	u := withPoem(t)
	u.turn("coder", replacing("two", "2"))
	u.ok("give", "api", "coder")
	s := u.terminal(80, 24).sees("holds 0:").seesNo("b fork")
	u.ok("give", "api", "planner")
	s.sees("b fork").press("b").sees("forked api", "api-fork", "The turn is free", "planner")
	u.contains(u.ok("file", "get", "api-fork", "poem"), "one\n2\n")

	s.press("1", up, "h", "\x1b[F", "b").sees("as it was at the beginning", "api-fork-2")
	u.contains(u.ok("file", "get", "api-fork-2", "poem"), "one\ntwo\n")
}

func TestScreenSaysWhyATurnFailedWhatAnUndoIncludesAndWhatStillRuns(t *testing.T) {
	u := withSandbox(t, "coder")
	u.turn("coder", "echo one >notes")
	u.ok("attach", "api", "tester", "--draft", "--check", "exit 7")
	u.start("", "turn", "api", "tester", "--", "touch", "cases").exits(125, "exited 7")
	u.contains(u.ok("turns", "api"), "nothing: the check `exit 7` exited 7")
	u.pane("dev", "cat")
	s := u.terminal(80, 24).sees(atKeys).press("h").sees("Turn 2", "✗ the check `exit 7` exited 7").seesNo("It changed nothing")
	s.press(down, "u").sees("Undo turn 1", "Anything that you saved during that turn is part of it.")
	s.press("n").sees("History").press("q").seesNo("History").press("q").sees("Still running: 1 pane of yours.").exits(0)
}
