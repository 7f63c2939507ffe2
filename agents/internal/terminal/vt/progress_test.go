package vt

import "testing"

func TestProgressIsFollowedAndRepainted(t *testing.T) {
	for output, want := range map[string]Progress{
		"":                                  NoProgress,
		"\x1b]9;4 jobs are done\a":          NoProgress,
		"\x1b]9;4;3\a":                      InProgress,
		"\x1b]9;4;1;50\x1b\\":               InProgress,
		"\x1b]9;4;3;0\a\x1b]9;4;0;0\a":      ProgressOver,
		"\x1b]9;4;3\a\x1b]9;4;unheard-of\a": InProgress,
		"\x1b]9;4;3\a\x1bc":                 NoProgress,
	} {
		first, second := New(20, 5, 0), New(20, 5, 0)
		_, _ = first.Write([]byte(output))
		_, _ = second.Write(first.Repaint())
		if got, again := first.Caret().Progress, second.Caret().Progress; got != want || again != want {
			t.Errorf("%q gives %v, and %v once repainted; want %v", output, got, again, want)
		}
	}
}
