package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
)

var emojiSequences = []string{"❤\ufe0f", "👨\u200d👩\u200d👧", "👍🏽", "1\ufe0f\u20e3"}

// emojiPane prints each sequence in a row that ends with a bar in column 20, by both ways of measuring.
func (u *user) emojiPane() {
	var rows string
	for _, emoji := range emojiSequences {
		rows += emoji + " ok\x1b[20G|\n"
	}
	u.write("emoji", rows+"\x1b[?2027h"+rows+"shown\n")
	u.pane("p", "cat emoji; cat")
}

func TestEmojiSequencesAreShownWhole(t *testing.T) {
	u := withSandbox(t)
	u.emojiPane()
	u.terminal(80, 24, "open", "api", "p").until("each sequence twice, and the bars and borders aligned", func(text string) bool {
		aligned := 0
		for line := range strings.Lines(text) {
			before, _, hasBar := strings.Cut(line, "|")
			for _, emoji := range emojiSequences {
				if hasBar && strings.HasPrefix(line, "┃"+emoji) && ansi.StringWidth(before) == 20 && ansi.StringWidth(line) == 80 {
					aligned++
				}
			}
		}
		return aligned == 2*len(emojiSequences)
	})
}

// tmux 3.3 does not say how it measures, and draws a family narrower than wcwidth has it.
func TestEmojiSequencesLeaveTheBordersAlignedInTmux(t *testing.T) {
	u := withSandbox(t)
	u.need("tmux")
	u.emojiPane()
	m := u.startTmux()
	m.run("new-window", filepath.Join(binDir, "baton"), "open", "api", "p")
	defer m.run("kill-window")
	u.eventually("the pane in tmux", func() bool { return strings.Contains(m.run("capture-pane", "-p"), "shown") })
	u.contains(m.run("capture-pane", "-p"), emojiSequences...)

	// Only tmux knows in which column it has put a character, and its copy mode tells.
	m.run("copy-mode", ";", "send", "-X", "top-line")
	for row := range 2 * len(emojiSequences) {
		got := m.run("send", "-X", "search-forward-text", "|", ";", "display", "-p", "#{copy_cursor_x}")
		if strings.TrimSpace(got) != "21" { // The border and the pane's 20 columns are before the cursor.
			t.Errorf("the bar of row %d ends at column %s", row, got)
		}
	}
}
