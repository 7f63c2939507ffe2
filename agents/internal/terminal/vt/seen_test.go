package vt

import (
	"errors"
	cmdline "flag" // The package has a flag of its own.
	"testing"

	"pgregory.net/rapid"
)

// TestMain seeds the properties. The flags -rapid.seed and -rapid.checks go further.
func TestMain(m *testing.M) {
	if err := errors.Join(cmdline.Set("rapid.seed", "1"), cmdline.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

func TestARowThatHasNotChangedShowsTheSame(t *testing.T) {
	output := rapid.SampledFrom([]string{
		"a", "b ", "\r\n", "\b", "世", "\u0301", "\x1b[31m", "\x1b[H", "\x1b[K", "\x1b[?5h", "\x1b[?5l", "\x1b]4;1;#123456\a", "\x1b]104\a",
		"\x1b]8;;https://example.com\a", "\x1b[?1049h", "\x1b[?1049l", "\x1bc",
	})
	rapid.Check(t, func(t *rapid.T) {
		term, seen, shown := New(4, 2, 10), Seen{}, ""
		for _, text := range rapid.SliceOfN(output, 20, 60).Draw(t, "output") {
			_, _ = term.Write([]byte(text))
			_, line := term.Lines()
			view, marked := View{Cols: rapid.SampledFrom([]int{4, 4, 4, 2}).Draw(t, "cols")}, Nowhere
			if rapid.IntRange(0, 9).Draw(t, "marked") == 9 {
				marked = Span{Point{Line: line}, Point{Line: line, Col: 1}}
			}
			now := string(term.AppendMarked(nil, line, view, marked))
			if !term.Changed(&seen, line, view, marked) && now != shown {
				t.Fatalf("%q became %q unnoticed", shown, now)
			}
			shown = now
		}
	})
}

func TestTypingChangesOnlyItsRow(t *testing.T) {
	term, view := New(10, 2, 0), View{Cols: 10}
	_, _ = term.Write([]byte("\x1b[31mred\r\n$ "))
	var above, typed Seen
	term.Changed(&above, 0, view, Nowhere)
	term.Changed(&typed, 1, view, Nowhere)
	_, _ = term.Write([]byte("l"))
	if term.Changed(&above, 0, view, Nowhere) || !term.Changed(&typed, 1, view, Nowhere) {
		t.Error("the wrong row has changed")
	}
}
