package profile

import (
	"io"
	"strings"
	"testing"
)

// Keys that were typed apart arrive together when the agent was busy, or the link is slow.
func TestEscSwallowsNoKey(t *testing.T) {
	const esc, left = "\x1b", "\x1b[D"
	for _, c := range []struct {
		reads []string
		want  string
	}{
		{[]string{esc, "/new\r"}, "/new"},
		{[]string{esc + "/new\r"}, "/new"},
		{[]string{esc + esc + "Open 2 files\r"}, "Open 2 files"},
		{[]string{"go" + esc + "\r"}, "go"},
		{[]string{"ac" + esc + left + "b\r"}, "abc"},
		{[]string{esc + "\x1b[200~one\ntwo" + esc + "!\x1b[201~" + esc + ".\r"}, "one" + pastedBreak + "two!."},
	} {
		var reads []io.Reader
		for _, read := range c.reads {
			reads = append(reads, strings.NewReader(read))
		}
		pane := newConsole(io.MultiReader(reads...))
		pane.keys.Writer = io.Discard
		if line, err := pane.ReadLine(); line != c.want || err != nil {
			t.Errorf("%q gave the line %q and %v, want %q", c.reads, line, err, c.want)
		}
	}
}
