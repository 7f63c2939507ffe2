package profile

import (
	"strings"
	"testing"

	"github.com/baton/baton/agents/internal/terminal/vt"
)

// The screens are those of the tested versions, cut down. ‸ is the cursor, and what follows ░ is faint.
func TestTheInputBoxIsReadFromTheScreen(t *testing.T) {
	const foot = "\n  ╹▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀▀"
	for _, c := range []struct {
		base   Base
		want   Input
		screen string
	}{
		{"claude", EmptyInput, "────\n❯\u00a0‸\n────"},
		{"claude", EmptyInput, "────\n❯\u00a0‸r░un the tests\n────"},
		{"claude", Draft, "────\n❯\u00a0‸draft\n────"},
		{"claude", Draft, "────\n❯\u00a0‸d\n────"},
		{"claude", Draft, "────\n❯\u00a0‸\n  below\n────"},
		{"claude", Draft, "────\n❯\u00a0above\n\n  ‸\n────"},
		{"claude", Draft, "─── ↑ 8 more ────\n  end ‸\n────"},
		{"claude", NoInput, "────\n!\u00a0‸\n────"},
		{"claude", NoInput, "❯ earlier\n────\n Do you want to proceed?\n ‸❯ 1. Yes"},
		{"claude", NoInput, "❯ earlier\n\n  ‸❯ 1. Default"},

		{"codex", EmptyInput, "\n› ‸░Ask Codex to do anything\n"},
		{"codex", Draft, "\n› ‸draft\n"},
		{"codex", Draft, "\n› ‸\n  below"},
		{"codex", Draft, "\n› above\n  more‸"},
		{"codex", NoInput, "\n! ‸\n"},
		{"codex", NoInput, "\x1b[?25l› 1. Yes\n  Press enter to confirm‸"},

		{"gemini", EmptyInput, "▄▄▄▄\n > ‸  Type your message or @path/to/file\n▀▀▀▀"},
		{"gemini", Draft, "▄▄▄▄\n > ‸draft\n▀▀▀▀"},
		{"gemini", Draft, "▄▄▄▄\n > above\n   ‸\n▀▀▀▀"},
		{"gemini", NoInput, "▄▄▄▄\n ! ‸  Type your shell command\n▀▀▀▀"},
		{"gemini", NoInput, " > earlier\n╭────╮\n│ │ ‸Search to filter"},
		{"gemini", NoInput, " > earlier\n Resuming session...\n‸"},

		{"opencode", EmptyInput, "\n  ┃\n  ┃  ‸Ask anything…\n  ┃\n  ┃  Build · m" + foot},
		{"opencode", EmptyInput, "\n  ┃\n  ┃  ‸                     sidebar\n  ┃\n  ┃  Build · m" + foot},
		{"opencode", Draft, "\n  ┃\n  ┃  ‸draft\n  ┃\n  ┃  Build · m" + foot},
		{"opencode", Draft, "\n  ┃\n  ┃  above\n  ┃  ‸\n  ┃\n  ┃  Build · m" + foot},
		{"opencode", Draft, "\n  ┃\n  ┃  ‸\n  ┃  below\n  ┃\n  ┃  Build · m" + foot},
		{"opencode", NoInput, "\n  ┃\n  ┃  ‸\n  ┃\n  ┃  Shell" + foot},
		{"opencode", NoInput, "\n  ┃  earlier   ‸Search\n\n  ┃\n  ┃  Build · m" + foot},

		{"builtin", EmptyInput, "> ‸"},
		{"builtin", Draft, "> ‸draft"},
		{"builtin", NoInput, "\x1b[?2004l> ‸"},
		{"", NoInput, "> ‸"},
	} {
		term := vt.New(60, 10, 0)
		_, _ = term.Write([]byte("\x1b[?2004h" + strings.NewReplacer("\n", "\x1b[m\r\n", "‸", "\x1b7", "░", "\x1b[2m").Replace(c.screen) + "\x1b8"))
		if got := ReadInput(c.base, term.Caret()); got != c.want {
			t.Errorf("%s is read as %d, want %d:\n%s", c.base, got, c.want, c.screen)
		}
	}
}
