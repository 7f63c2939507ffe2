package panel

import (
	"fmt"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

func TestAPasteKeepsItsLinesAndTabs(t *testing.T) {
	for _, ending := range []string{"\n", "\r\n", "\r"} {
		text := NewText("")
		text.Update(tea.PasteMsg{Content: strings.ReplaceAll("\tall:\n\tgo \x1bbuild 日本\n", "\n", ending)})
		if got, want := text.Value(), "\tall:\n\tgo build 日本"; got != want {
			t.Errorf("with %q it holds %q, want %q", ending, got, want)
		}
	}
}

func TestAPastePastTheLimitIsRefusedWhole(t *testing.T) {
	for _, paste := range []string{strings.Repeat("x", maxTextBytes), strings.Repeat("x\n", maxTextLines)} {
		text := NewText("")
		text.SetValue("kept")
		text.Update(tea.PasteMsg{Content: paste})
		if text.Value() != "kept" || !strings.Contains(text.Problem, "not pasted") {
			t.Errorf("it holds %d bytes, and says %q", len(text.Value()), text.Problem)
		}
	}
}

func TestTheEditorGrowsAndThenScrollsToItsCursor(t *testing.T) {
	text := NewText("")
	for n := 1; n <= 120; n++ {
		text.Update(tea.PasteMsg{Content: fmt.Sprint("line ", n)})
		lines, cursor := text.View(Canvas{}, 0, 0, 30, 2, 4)
		if want := min(max(n, 2), 4); len(lines) != want || strings.TrimSpace(ansi.Strip(lines[cursor.Y])) != fmt.Sprint("line ", n) {
			t.Fatalf("%d lines are drawn as %q with the cursor in row %d, want %d rows", n, lines, cursor.Y, want)
		}
		text.Update(tea.KeyPressMsg{Code: 'j', Mod: tea.ModCtrl})
	}
}

func BenchmarkAKeyInAFullEditor(b *testing.B) {
	text := NewText("")
	text.SetValue(strings.Repeat(strings.Repeat("word ", 6)+"\n", maxTextLines-1))
	for b.Loop() {
		text.Update(tea.KeyPressMsg{Code: tea.KeyUp})
		text.View(Canvas{}, 0, 0, 96, 5, 20)
	}
}
