package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/baton/baton/agents/control"
)

const fiveLines = "one\ntwo\nthree\nfour\nfive\n"

func TestAScriptCommentsAndAsksForAReview(t *testing.T) {
	e := withBuiltin(t)
	e.ok("attach", "api", "coder", "--profile", "builtin")
	e.ok("attach", "api", "auditor", "--profile", "builtin", "--mode", "read_only")
	task := e.start("", "prompt", "api", "coder", "Write the poem.", "--wait")
	e.hears("Write the poem.").calls("write_file", fmt.Sprintf(`{"path":"poem","content":%s}`, jsonText(fiveLines)))
	e.hears("Wrote").says("Written.")
	task.exits(0)
	e.contains(e.ok("turns", "api"), "+5 -0, unseen")
	e.contains(e.ok("seen", "api", "--all", "--json"), "[1]")

	e.ok("comment", "api", "1", "poem:2-3", "Too plain.")
	e.start("From\r\nstdin.\r\n", "comment", "api", "now", "poem:5").exits(0)
	e.ok("comment", "api", "1", "poem:1", "Never mind.")
	e.start("", "comment", "api", "1", "poem:6", "x").exits(1, "has 5 lines after turn 1")
	e.start("", "comment", "api", "1", "poem", "x").exits(2, "cart.js:8")
	e.write("poem", "title\n"+fiveLines)
	e.crashSupervisor()
	e.ok("comments", "api", "--drop", "3")
	e.contains(e.ok("comments", "api"), "poem:2-3 (now at 3)", "From stdin.")

	sending := e.start("", "comments", "api", "--send", "--wait", "-m", "Be brief.")
	e.hears("2 review comments", "Be brief.", `poem:2-3 (has since moved to line 3)\n`+"```"+`\ntwo\nthree\n`, `From\nstdin.`).says("Mended.")
	e.contains(sending.exits(0), "Mended.")
	e.start("", "comments", "api", "--send").exits(1, "no unsent comments")

	review := e.start("", "review", "api", "1", "--wait")
	e.hears(`\"auditor\"`, "turn 1, by coder", "Write the poem.", `+four\n`).says("It scans.")
	e.contains(review.exits(0), "It scans.")
}

func TestScreenCommentsSurviveQuittingAndGoAsOnePrompt(t *testing.T) {
	e := withBuiltin(t)
	e.write("poem", fiveLines)
	e.ok("attach", "api", "auditor", "--profile", "builtin", "--mode", "read_only")
	e.ok("attach", "api", "coder", "--profile", "builtin")
	e.turn("coder", `printf 'one\n2\nthree\nfive\n' >poem`)

	watcher := e.terminal(80, 24, "open", "api", "--watch").sees("1 unseen").press(".").sees("Diff of turn")
	watcher.press("c").sees("only watches").press("q").sees("1 unseen").press("q").exits(0)

	s := e.terminal(80, 24).sees(". unseen").press(".").sees("c comment")
	s.press("v", down, "c").sees("Comment on line 2 of poem").press("Spell it.", enter).sees("line 2: Spell it.", "S send")
	s.click("- four").press("c", "Bring it back.", enter).sees("old line 4: Bring it back.", "2 comments").aligned()
	s.press("q").seesNo("unseen").press("q").exits(0)

	s = e.terminal(80, 24).sees("l comments").press("l").sees("2 unsent comments").press(enter).sees("c edit")
	s.press("c", " Out.", enter).sees("Spell it. Out.").press("S").sees("● coder").press(enter).sees("queued 2 comments").seesNo("Spell it.")
	e.hears(`\"coder\"`, `poem:2\n`+"```"+`diff\n-two\n+2\n`, "Spell it. Out.", "-four", "Bring it back.").says("Done.")
	s.press("R").sees("● auditor").press(enter).sees("asked auditor to review")
	e.hears(`\"auditor\"`, `-four\n`).says("Fine.")
	e.await("no comments", func(sb control.Sandbox) bool { return sb.Comments == 0 })
}

func TestScreenEditsAndUndoesAtTheCursor(t *testing.T) {
	u := withPoem(t)
	u.need("git")
	u.git("init", "-q")
	editor := filepath.Join(u.temp, "nano")
	u.writeProgram(editor, `test -t 0 && test -t 1 && echo "editing $1 $2 ${3##*/}" && read key`)
	u.env = append(u.env, "VISUAL="+editor+" -w")
	u.turn("coder", `printf '1\ntwo\nthree\nfour\n5\n' >poem; echo x >zebra`)
	u.turn("planner", `printf '1\ntwo\nadded\nthree\nfour\n5\n' >poem`)
	u.ok("comment", "api", "1", "zebra:1", "Why?")

	s := u.terminal(80, 24).sees(". unseen").press(".").sees("Diff of turn 1", "c comment", "S send", "G commit", ". unseen").click("+ 5")
	s.press("e").sees("editing -w +6 poem").press(enter).sees("Diff of turn 1")
	s.click("+ 1").press("e").sees("editing -w +1 poem").press(ctrlC).sees("Diff of turn 1", "failed")
	s.click("+ 5").press("o").sees("▸ 6   5").press("q")
	x, y := s.find("- five")
	s.press(fmt.Sprintf("\x1b[<0;%d;%dM\x1b[<32;%[1]d;%[3]dM\x1b[<0;%[1]d;%[3]dm", x+1, y+1, y+2)).sees("2 lines selected")
	s.press("d").sees("Undo some lines of poem").press("y").sees("undid some lines of poem")
	u.awaitFile("poem", "1\ntwo\nadded\nthree\nfour\nfive\n")

	s.press("]", "D").sees("Undo zebra from turn 1")
	u.must(os.Remove(filepath.Join(u.project, "zebra")))
	s.press("y").sees("nothing to undo")
}
