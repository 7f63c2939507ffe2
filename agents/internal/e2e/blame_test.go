package e2e

import "testing"

func TestBlameDiffsOfSeveralTurnsAndUndoOfLines(t *testing.T) {
	u := withPoem(t)
	u.turn("coder", replacing("one", "1")+";"+replacing("five", "5"))
	u.turn("planner", replacing("three", "3"))
	u.turn("coder", replacing("1", "I"))
	u.contains(u.ok("diff", "api", "--agent", "coder"), "-one\n+I\n two\n three\n four\n-five\n+5\n")
	u.contains(u.ok("diff", "api", "2..3", "--stat", "--path", "poem"), "modified  poem  +2 -2")
	u.start("", "diff", "api", "3..2").exits(2, "not a range of turns")

	u.start("", "undo", "api", "1", "--lines", "5").exits(2, "one --path")
	u.start("", "undo", "api", "1", "--path", "poem", "--lines", "2-3").exits(1, "added lines: 1, 5")
	u.ok("undo", "api", "1", "--path", "poem", "--lines", "5")
	u.contains(u.ok("blame", "api", "poem"), "3 coder   1  I\n0 -       2  two\n2 planner 3  3\n0 -       4  four\n0 -       5  five\n")
	u.contains(u.ok("blame", "api", "poem", "--json"), `{"line":2,"turn":0,"agent":"","text":"two"},{"line":3,"turn":2,"agent":"planner"`)
}

func TestScreenGoesFromALineToItsTurnAndShowsSeveralTurns(t *testing.T) {
	u := withPoem(t)
	u.turn("coder", replacing("one", "1"))
	u.turn("planner", replacing("three", "3"))
	u.turn("coder", replacing("five", "5"))
	s := u.terminal(80, 24).sees(atKeys).press("f", "poem", enter).sees("Changed in 3 turns").seesNo("2 planner")
	s.press("B", "j", "j").sees("2 planner │", "turn 2 · planner · sh").aligned().press(enter).sees("Diff of turn 2", "- three")
	s.press("h").sees("History").press("A").sees("all turns by coder", "- one", "- five").seesNo("- three")
	s.press("q").sees("History").press("v", "j").sees("turns 2 to 3").press(enter).sees("Diff of turns 2 to 3", "- three").seesNo("- one")
}
