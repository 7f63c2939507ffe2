package plain_test

import (
	"testing"
	"time"

	"github.com/baton/baton/ui/internal/plain"
)

func TestLineSpellsOutWhatATerminalWouldActOn(t *testing.T) {
	for text, want := range map[string]string{
		`plain "世界" \ é`:   `plain "世界" \ é`,
		"a\x1b[2J\r\n\tb":  `a\x1b[2J\r\n\tb`,
		"\u009b\x9b\u202e": `\u009b\x9b\u202e`,
	} {
		if got := plain.Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestTimes(t *testing.T) {
	for d, want := range map[time.Duration][2]string{
		-time.Second:               {"0:00", "0s"},
		42 * time.Second:           {"0:42", "42s"},
		3723 * time.Second:         {"1:02:03", "62m"},
		24*time.Hour - time.Second: {"23:59:59", "24h"},
		168 * time.Hour:            {"168:00:00", "7d"},
	} {
		if got := [2]string{plain.Clock(d), plain.Span(d)}; got != want {
			t.Errorf("%v is %q, want %q", d, got, want)
		}
	}
}
