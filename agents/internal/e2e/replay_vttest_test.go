package e2e

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestReplayVttest(t *testing.T) {
	for name, menu := range map[string]string{"cursor": "1", "screen": "2", "editing": "8"} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.need("tmux", "vttest")
			// A pane does not switch to 132 columns.
			s := u.session("vttest", "24x80.80")
			inMenu := false
			asks := func(_ string, output []byte) bool {
				inMenu = bytes.Contains(output, []byte("Enter choice number"))
				return inMenu || bytes.Contains(output, []byte("Push <RETURN>"))
			}
			s.cut("the menu", asks)
			for keys := menu + enter; len(s.scenes) == 1 || !inMenu; keys = enter {
				s.press(keys)
				s.cut("the next page", asks)
			}
			u.replay(s.scenes, func(scene int, ours, theirs snapshot) {
				if right := whereTmuxIsWrong(ours); right != nil {
					theirs.rows = right
				}
				u.sameScreen(scene, ours, theirs)
			})
		})
	}
}

// whereTmuxIsWrong returns the rows of the pages that tmux draws otherwise than
// their own text says they should look, or nil for any other page.
func whereTmuxIsWrong(page snapshot) []string {
	rows := slices.Clone(page.rows)
	switch {
	case strings.HasPrefix(rows[0], "Test of autowrap"):
		// "The left/right margins should have letters in order". With a wrap pending,
		// tmux has the cursor beyond the last column, and xterm has it in that column.
		for i := range 'Z' - 'I' + 1 {
			rows[2+i] = fmt.Sprintf("%c%*c", 'I'+i, replayCols-1, 'i'+i)
		}
	case strings.HasPrefix(rows[replayRows-2], "This line should be the one above the bottom"):
		// In origin mode, setting a region puts the cursor at the top of that region.
		rows = make([]string, replayRows)
		rows[replayRows-2] = "This line should be the one above the bottom of the screen. Push <RETURN>"
		rows[replayRows-1] = "Origin mode test. This line should be at the bottom of the screen."
	default:
		return nil
	}
	return rows
}
