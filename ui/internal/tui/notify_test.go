package tui

import "testing"

func TestNotificationsSuitTheTerminalAndStayText(t *testing.T) {
	const body = `a,b\a\x1b]0,x\u009c`
	for env, want := range map[string]string{
		"TMUX=":            "\x1b]9;baton. " + body + "\a",
		"TERM=xterm-kitty": "\x1b]99;;baton. " + body + "\a",
		"TERM=foot":        "\x1b]777;notify;baton;" + body + "\a",
		"TMUX=socket,1,0":  "\x1bPtmux;\x1b\x1b]9;baton. " + body + "\a\x1b\\",
	} {
		if got := notification([]string{env}, "baton", "a;b\a\x1b]0;x\u009c"); got != want {
			t.Errorf("with %s: got %q, want %q", env, got, want)
		}
	}
}
