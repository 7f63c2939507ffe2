package profile

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

func TestAnAnswerLooksTheSameHoweverItIsSplit(t *testing.T) {
	const text = "\n a\r\nb\rc\x1b[2J\u009b界\u2028\td \r\n"
	for cut := range text {
		var out strings.Builder
		live := liveText{out: &out}
		live.grow(text[:cut])
		live.grow(text)
		live.end(text)
		if want := "a\n" + `b\rc\x1b[2J\u009b界\u2028` + "\td\n"; out.String() != want {
			t.Errorf("cut at %d, it shows %q", cut, out.String())
		}
	}
}

func TestARetryRepeatsNoText(t *testing.T) {
	const note = "The connection broke, and the model has begun another answer.\n"
	for steps, want := range map[string]string{
		"a ab a ab abc": "abc\n",
		"a ab a ax axy": "ab\n" + note + "axy\n",
		"a ab a":        "ab\n" + note + "a\n",
	} {
		var out strings.Builder
		live, last := liveText{out: &out}, ""
		for _, last = range strings.Fields(steps) {
			live.grow(last)
		}
		if live.end(last); ansi.Strip(out.String()) != want {
			t.Errorf("%s shows %q", steps, out.String())
		}
	}
}
