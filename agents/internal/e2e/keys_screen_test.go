package e2e

import (
	"testing"
)

func TestReboundKeysWorkAndAreShown(t *testing.T) {
	u := withSandbox(t, "coder")
	u.settings("[keys]\ngive = 'e'\nrelease = ['F5', 'g']\nshell = []\n")
	s := u.terminal(120, 36).sees("e give", "e gives it", ":  open a shell")
	s.press("e").sees("until you press f5", "f5 releases it")
	u.awaitLine("coder")
	s.press("?").sees("f5  Release turn").press(escape, "\x1b[15~").sees("turn 1 is over")
	s.press("e", "g").sees("turn 2 is over")
	s.press("o", ":").sees("Actions")
	if panes := u.show().Panes; len(panes) > 0 {
		t.Errorf("o still opens a shell: %+v", panes)
	}
	s.press("open shell", enter).sees(inPane).press(leave, "q").exits(0)

	u.settings("[keys]\n\ngive = 'e'\n")
	u.terminal(200, 36).sees(`config.toml:3: "give" in [keys] cannot be "e", which release has`).exits(1)
}
