package e2e

import (
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
)

func TestADraftIsChosenReviewedAndSettledByKeyboard(t *testing.T) {
	u := withSandbox(t, "coder")
	u.hasOnly("sh", "git") // The attach dialog would preselect an agent CLI of this machine's.
	u.write("poem.txt", "one\ntwo\n")
	s := u.terminal(80, 24).sees(atKeys)
	s.press("a", "tester").sees("○ in the checkout  takes turns", "● in a draft       starts at once").aligned()
	s.press(up, up, right, enter).seesNo("Attach an agent").sees("tester", "draft")

	// It works while another holds the turn, and then waits for the review.
	u.ok("give", "api", "coder")
	u.ok("turn", "api", "tester", "--", "sh", "-c", "echo ONE >poem.txt; echo keep >kept.txt; echo drop >dropped.txt")
	u.ok("release", "api")
	s.sees("review", "needs you").press("4").sees("tester's draft", "dropped.txt", "poem.txt").aligned()
	s.press("!").sees("tester's draft · waits for review", "3 files").aligned()
	s.press("c", "Why this?", enter).sees("line 1: Why this?")
	u.contains(u.ok("comments", "api", "--json"), `"draft"`, "dropped.txt")

	s.press("D").sees("loses its changes to dropped.txt").press("y").sees("To get it back").press("n").sees("2 files")
	s.press("F").sees("landed 1 file of tester's", "1 of 1 poem.txt")
	u.awaitFile("kept.txt", "keep\n")

	u.write("poem.txt", "uno\ntwo\n")
	s.press("L").sees("In conflict: poem.txt").press(enter).sees("1: tester's draft", "ONE", "2: the checkout", "uno").aligned()
	s.press("1").sees("The checkout's side is replaced in poem.txt").press("y").sees("landed 1 file of tester's", "Agents")
	u.await("a clean draft", func(sb control.Sandbox) bool { return sb.Agents[1].Draft.State == control.DraftClean })
	if poem := u.read("poem.txt"); !strings.HasPrefix(poem, "ONE\n") || strings.Contains(poem, "<<<") || u.read("dropped.txt") != "" {
		t.Errorf("the poem is %q, and dropped.txt %q", poem, u.read("dropped.txt"))
	}
}
