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

		{"copilot", EmptyInput, "╻▄▄▄\n┃ ‸\n╹▀▀▀\n Interactive · Manual Approval"},
		{"copilot", EmptyInput, "────\n❯ ‸\n────"},
		{"copilot", Draft, "╻▄▄▄\n┃ ‸draft\n╹▀▀▀"},
		{"copilot", Draft, "╻▄▄▄\n┃ above\n┃ ‸\n╹▀▀▀"},
		{"copilot", NoInput, "╻▄▄▄\n┃ ‸Execute shell command\n╹▀▀▀\n ← open sidebar · Shell · Manual Approval"},
		{"copilot", NoInput, "────\n! ‸Execute shell command\n────"},
		{"copilot", NoInput, "\x1b[?25l╭───╮\n│ ❯ 1. Yes‸\n╰───╯"},

		{"qwen", EmptyInput, "────\n> ‸  Type your message or @path/to/file\n────"},
		{"qwen", EmptyInput, "────\n> ‸  输入您的消息或 @ 文件路径\n────"},
		{"qwen", EmptyInput, "────\n> ‸  Press 'i' for INSERT mode and 'Esc' for NORMAL mode.\n────"},
		{"qwen", Draft, "────\n> ‸draft\n────"},
		{"qwen", Draft, "────\n> ‸read @notes\n────"},
		{"qwen", Draft, "────\n> ‸  indented\n────"},
		{"qwen", Draft, "────\n> above\n  ‸\n────"},
		{"qwen", NoInput, "────\n! ‸  Type your message or @path/to/file\n────"},
		{"qwen", NoInput, "  > earlier\n   › 1. Yes, allow once\n  Waiting for user confirmation...‸"},

		{"pi", EmptyInput, "────\n‸\n────"},
		{"pi", Draft, "────\n‸draft\n────"},
		{"pi", Draft, "────\nabove\n‸\n────"},
		{"pi", NoInput, "────\n May it run?\n → Yes\n────\n~/project‸"},

		{"kimi", EmptyInput, " ╭─────╮\n │ > ‸  │\n ╰─────╯"},
		{"kimi", Draft, " ╭─────╮\n │ > ‸d │\n ╰─────╯"},
		{"kimi", Draft, " ╭─────╮\n │ > a │\n │   ‸  │\n ╰─────╯"},
		{"kimi", NoInput, " ╭─────╮\n │ ! ‸  │\n ╰─────╯"},
		{"kimi", NoInput, " ╭─────╮\n │ Welcome │\n ╰─────╯\n ▶ 1. Approve once‸"},

		{"builtin", EmptyInput, "> ‸"},
		{"builtin", Draft, "> ‸draft"},
		{"builtin", NoInput, "\x1b[?2004l> ‸"},
		{"", NoInput, "> ‸"},
	} {
		if got := ReadInput(c.base, caretOf(c.screen)); got != c.want {
			t.Errorf("%s is read as %d, want %d:\n%s", c.base, got, c.want, c.screen)
		}
	}
}

func caretOf(screen string) vt.Caret {
	term := vt.New(60, 10, 0)
	_, _ = term.Write([]byte("\x1b[?2004h" + strings.NewReplacer("\n", "\x1b[m\r\n", "‸", "\x1b7", "░", "\x1b[2m").Replace(screen) + "\x1b8"))
	return term.Caret()
}

func TestWhatACLIIsDoingIsReadFromItsTerminal(t *testing.T) {
	const working, over, hidden, kimiBox = "\x1b]9;4;3\a", "\x1b]9;4;0\a", "\x1b[?25l", " ╭─────╮\n │ > ‸  │\n ╰─────╯"
	for _, c := range []struct {
		base  Base
		want  Activity
		sight Sight
	}{
		{"copilot", Unknown, Sight{Caret: showing("‸")}}, // The user may have switched its progress off.
		{"copilot", Busy, Sight{Caret: showing(working + "‸")}},
		{"copilot", Asking, Sight{Caret: showing(working + hidden + "‸")}},
		{"copilot", Idle, Sight{Caret: showing(working + over + "‸")}},
		{"copilot", Idle, Sight{Caret: showing(working + "‸"), Title: "fix it - Waiting for background shells - GitHub Copilot"}},
		{"qwen", Unknown, Sight{}},
		{"qwen", Busy, Sight{Title: "◐︎ Qwen - api"}},
		{"qwen", Asking, Sight{Title: "✳︎ Qwen - api"}},
		{"qwen", Idle, Sight{Title: "a session's name"}},
		{"kimi", Unknown, Sight{Caret: showing(kimiBox)}},
		{"kimi", Busy, Sight{Caret: showing(working + kimiBox)}},
		{"kimi", Idle, Sight{Caret: showing(over + kimiBox), MidPrompt: true}},
		{"kimi", Asking, Sight{Caret: showing(over + "1. Approve once‸"), MidPrompt: true}},
		{"kimi", Unknown, Sight{Caret: showing(over + "Select a model‸")}},
	} {
		if got := Observe(c.base, c.sight); got != c.want {
			t.Errorf("%s is read as %d, want %d, in %+v", c.base, got, c.want, c.sight)
		}
	}
}

func showing(screen string) func() vt.Caret { return func() vt.Caret { return caretOf(screen) } }
