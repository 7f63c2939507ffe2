package prompt

import (
	"errors"
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
)

func TestTextStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"\uFEFFone\r\n\ttwo\rthree\r\n": "one\n\ttwo\nthree",
		"a\x1b[201~\x03\u009b\x7fb":     `a\x1b[201~\x03\u009b\x7fb`,
		"x\u200by\u202e a\u200db\u3164": `x\u200by\u202e a\u200db\u3164`,
		"👩\u200d👩\u200d👧 می\u200cشود":   "👩\u200d👩\u200d👧 می\u200cشود",
		`see /etc, @cart.js and !x \`:   `see /etc, @cart.js and !x \`,
		"exit early":                    "exit early",
	} {
		if got, err := Clean(text); got != want || err != nil {
			t.Errorf("%q became %q (%v), want %q", text, got, err, want)
		}
	}
}

func TestWhatAnAgentWouldNotTakeForAPromptIsRefused(t *testing.T) {
	for text, cause := range map[string]string{
		" \r\n": "empty", "/clear": "commands", "\uFEFF\n /clear": "commands", "!rm x": "shell", "exit\n": "quit", ":q": "quit",
		strings.Repeat("x", control.MaxPrompt+1): "128 KiB",
	} {
		if _, err := Clean(text); !errors.Is(err, control.ErrInvalid) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.20q: %v, want a refusal that says %q", text, err, cause)
		}
	}
}

func TestOnlyThePromptsOwnWordsConfirmIt(t *testing.T) {
	const (
		markup = "<task-notification><summary>Command \"make test\" completed</summary></task-notification>"
		notice = `A background task reported: Command "make test" completed`
	)
	long := strings.Repeat("één regel\n", 1000)
	for _, c := range []struct {
		text, heard string
		want        bool
	}{
		{"one\n\ttwo", "one\n    two ", true},
		{"one\ntwo", "\n\n<pasted_content id=\"8160\">\none\ntwo \n</pasted_content id=\"8160\">\n", true},
		{"fix @cart now", "fix @src/cart.js now\n--- Content from referenced files ---", true},
		{"/w/shot.png is wrong", "[Image #1] is wrong", true},
		{"cafe\u0301 menu", "caf\u00e9 menu", true},
		{"<system-reminder>be brief</system-reminder> fix it", "fix it", true},
		{markup + " what is this?", notice, true},
		{notice, notice, true},
		{long, long[:oldHookLimit], true},
		{"other " + long, long[:oldHookLimit], false},
		{"make test", notice, false},
		{"make test", markup, false},
		{"@task.md", notice, false},
		{"on", "The agent went on by itself", false},
		{"one two", "two one", false},
		{"one two three", "one two", false},
		{"fix the cart", "a background command has ended", false},
		{"@cart", "", false},
	} {
		if got := Confirms(c.heard, c.text); got != c.want {
			t.Errorf("%.80q confirms %.80q: %v", c.heard, c.text, got)
		}
	}
}
