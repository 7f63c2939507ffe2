package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
)

// asks starts a turn in a pane, whose child stops at a question.
func (u *user) asks(sandbox, agent string) {
	u.Helper()
	u.ok("turn", sandbox, agent, "--pane", agent, "--", "sh", "-c", `sh -c 'printf "Overwrite? "; read answer; echo "$answer" >answer'; true`)
}

func (u *user) alertsWith(settings string) {
	u.Helper()
	u.must(os.WriteFile(u.paths.ConfigFile, []byte("[alerts]\nafter = '100ms'\n"+settings), 0o600))
}

func TestScreenExplainsAStallAndGoesToItsPane(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {120, 36}} {
		t.Run(fmt.Sprintf("%dx%d", size[0], size[1]), func(t *testing.T) {
			u := withSandbox(t, "coder", "planner")
			u.alertsWith("")
			s := u.terminal(size[0], size[1]).sees(atKeys).press("!").sees("nobody needs you")
			s.press("w").sees("Nothing is stalled")
			u.asks("api", "coder")
			waiter := u.start("", "turn", "api", "planner", "--", "true")
			s.sees("! 1 needs you", "waiting for input", "Waiting behind it: planner", "Evidence").aligned() // It refreshes.
			s.press(escape).sees("! coder", "[coder !]", "w why").aligned()

			s.press("w", "c").sees("not on offer here")
			s.press(enter).sees(inPane).press("yes", enter)
			u.awaitFile("answer", "yes\n")
			waiter.exits(0)
			s.seesNo("needs you").sees("● planner", "finished", "The program has ended").press(enter, down).seesNo("finished")
			u.awaitAttention("planner", control.AttentionIdle)
			s.press("5", "/", "kind:fix", enter).sees("→", "went to pane coder").seesNo("began turn")
			s.press(escape, "/", "agent:plan kind:granted,alert", enter).sees("began turn 2").seesNo("went to pane").seesNo("began turn 1")
		})
	}
}

func TestScreenAsksBeforeARemedyEndsAnything(t *testing.T) {
	u := withSandbox(t, "coder")
	u.asks("api", "coder")
	s := u.terminal(80, 24).sees("Overwrite?").press("w").sees("waiting for input")
	s.press("e").sees("End coder's turn now?").press("n").seesNo("turn now?")
	u.awaitLine("coder")
	s.press("e", "y").sees("Nothing is stalled")
	u.contains(u.ok("log", "api"), "released turn 1 of coder")
}

func TestScreenGoesFirstToWhoBlocksTheMost(t *testing.T) {
	u := withSandbox(t, "coder")
	u.alertsWith("")
	u.ok("new", "web", u.temp, consent)
	u.ok("attach", "web", "tester")
	u.ok("attach", "web", "builder")
	u.asks("api", "coder")
	u.asks("web", "builder")
	u.ok("give", "web", "tester")
	u.eventually("the alert to count the waiter", func() bool {
		sb, _ := u.observer.Show(t.Context(), "web")
		return len(sb.Alerts) > 0 && len(sb.Alerts[0].Blocks) == 1
	})
	s := u.terminal(120, 36).sees("! 2 need you", "! api", "! web")
	s.press("!").sees("▸ ! web", "▸ ! builder")
	s.press("!").sees("▸ ! api", "▸ ! coder")
	s.press("!").sees("▸ ! web")
}

func TestScreenTellsTheTerminalOnceOfAStall(t *testing.T) {
	for settings, want := range map[string]int{"": 1, "bell = false\nterminal = false": 0} {
		t.Run(strconv.Itoa(want), func(t *testing.T) {
			u := withSandbox(t, "coder", "planner")
			u.alertsWith(settings)
			s := u.terminal(80, 24).sees(atKeys)
			u.asks("api", "coder")
			s.sees("! 1 needs you").until("the notification", func(string) bool { return bytes.Count(s.raw, []byte("\x1b]9;")) >= want })
			u.ok("give", "api", "planner") // The alert changes, and is the same stall.
			s.sees("planner has waited").press("q").exits(0)
			if told, rung := strings.Count(string(s.raw), "\x1b]9;baton: coder in api needs you. "), bytes.Count(s.raw, []byte("\a\a")); told != want || rung != want {
				t.Errorf("%d notifications and %d bells, want %d", told, rung, want)
			}
		})
	}
}

func TestScreenListsProcessesAndSignalsThem(t *testing.T) {
	u := withSandbox(t, "coder")
	u.ok("turn", "api", "coder", "--", "sh", "-c", "sleep 777 >/dev/null 2>&1 & echo $! >left")
	u.pane("p", `sh -c 'echo $$ >stopped; kill -STOP $$; echo went >on; exec sleep 888'; sleep 999 & echo $! >child; wait`)
	left, stopped := u.pidIn("left"), u.pidIn("stopped")
	s := u.terminal(80, 24).sees(atKeys).press("p").sees("sleep 777", "survivor", "└ sh", " stopped ").aligned()
	s.click("└ sh").press("c")
	u.awaitFile("on", "went\n")
	s.sees("└ sleep 888").press("i").sees("Interrupt", "Ctrl-C").press("y").sees("└ sleep 999")
	child := u.pidIn("child")
	s.click(" " + strconv.Itoa(u.show().Panes[0].PID) + " operator").press("X").sees("It has started sleep").press("y").seesNo("sleep 999")
	s.press("/", "survivor", enter, "x").sees("End sleep", "It is coder's").press("y").sees("Nothing matches")
	u.eventually("them to end", func() bool { return !alive(left) && !alive(stopped) && !alive(child) })
}

func TestScreenNamesTheFilesThatKeepAGateOpen(t *testing.T) {
	u := withSandbox(t, "coder")
	u.needGate()
	u.shell("coder")
	u.ok("give", "api", "coder")
	u.can("coder", "(sleep 999 7>>first.log & sleep 999 7>>second.log &)")
	u.eventually("both files to be open", func() bool {
		open, _ := filepath.Glob(filepath.Join(u.project, "*.log"))
		return len(open) == 2
	})
	s := u.terminal(80, 24).sees("holds").press("T").sees("its gate cannot close", "has first.log open", "has second.log open")
	s.press(escape).seesNo("You have the turn").sees("! open for writing:", "first.log", "second.log")
}

func TestHelpOpensOnTheEverydayKeysAndScrollsToTheRest(t *testing.T) {
	u := withSandbox(t)
	s := u.terminal(80, 24).sees(atKeys).press("?").sees("Every day", "Go to who needs you", "Undo the turn", "space more")
	s.press(" ").sees("Find a file").press(" ").sees("New sandbox", "Fork sandbox").seesNo("space more")
}
