package history

import (
	"strings"
	"testing"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/checkpoint"
)

// text makes a line of each word.
func text(words string) string { return strings.ReplaceAll(words, " ", "\n") + "\n" }

func span(first, last int) checkpoint.LineRange {
	return checkpoint.LineRange{First: first, Last: last}
}

func replacing(first, last int) checkpoint.Lines {
	return checkpoint.Lines{Added: span(first, last), AndReplaced: true}
}

// undoLines takes back part of turn 2.
func (s *shop) undoLines(name string, lines checkpoint.Lines) (control.Reverted, error) {
	return s.revert(control.Undo, wire.Revert{Turn: 2, Paths: []string{name}, Lines: lines})
}

func TestUndoOfSomeLines(t *testing.T) {
	type lines = checkpoint.Lines
	for name, c := range map[string]struct {
		before, after string
		lines         lines
		want, refusal string
	}{
		"a replacement":       {text("a b c d"), text("A b c D"), replacing(4, 4), text("A b c d"), ""},
		"a deletion":          {text("a b c d"), text("A b d"), lines{Removed: span(3, 3)}, text("A b c d"), ""},
		"a deletion between":  {text("a b c d"), text("a c D"), replacing(1, 2), text("a b c D"), ""},
		"line for line":       {text("a b c"), text("A B C"), replacing(2, 2), text("A b C"), ""},
		"only what was added": {text("a b"), text("A b"), lines{Added: span(1, 1)}, text("b"), ""},
		"across both sides":   {text("a b"), text("A B C"), lines{Added: span(1, 1), Removed: span(2, 2)}, text("b B C"), ""},
		"part of a new file":  {"", text("a b c"), replacing(2, 2), text("a c"), ""},
		"no final newline":    {"a\r\nb", "a\r\nB", lines{Removed: span(2, 2)}, "a\r\nb\r\nB", ""},
		"an uneven part":      {text("a b"), text("A B C"), replacing(2, 2), "", "lines 1-3 of f together replaced 1-2"},
		"unchanged lines":     {text("a b c"), text("a b C"), replacing(1, 2), "", "added lines: 3; removed lines: 3"},
		"binary":              {"a\x00", "b\x00", replacing(1, 1), "", "f is binary"},
	} {
		t.Run(name, func(t *testing.T) {
			inShop(t, "", func(t *testing.T, s *shop) {
				s.turn("ann", "f", c.before)
				s.turn("bob", "f", c.after)
				_, err := s.undoLines("f", c.lines)
				if c.refusal != "" {
					failsWith(t, err, c.refusal)
					c.want = c.after
				} else {
					must(t, err)
				}
				equal(t, "the file", s.read("f"), c.want)
			})
		})
	}
}

func TestUndoOfOneHunkAfterAnother(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.turn("ann", "f", text("a b c d e"))
		s.turn("ann", "f", text("a log b c log d E"))
		s.turn("bob", "f", text("top a log b c log d E"))
		_, err := s.undoLines("f", replacing(2, 2))
		must(t, err)
		_, err = s.undoLines("f", replacing(5, 5))
		must(t, err)
		equal(t, "the file", s.read("f"), text("top a b c d E"))

		s.turn("bob", "f", text("top a log b c d E"))
		_, err = s.undoLines("f", replacing(2, 2))
		failsWith(t, err, "turn 2 was undone already, in turn 4")
		_, err = s.revert(control.Undo, wire.Revert{Turn: 6})
		must(t, err)
		_, err = s.revert(control.Undo, wire.Revert{Turn: 2})
		must(t, err)
		equal(t, "the file without the rest", s.read("f"), text("top a b c d e"))
	})
}

func TestUndoOfLinesConflictsOnlyOnThose(t *testing.T) {
	inShop(t, "", func(t *testing.T, s *shop) {
		s.turn("ann", "f", text("a b c"))
		s.turn("ann", "f", text("A b C"))
		s.turn("bob", "f", text("AA b C"))
		result, err := s.undoLines("f", replacing(1, 1))
		must(t, err)
		equal(t, "the turn in the way", result.Conflicts[0].Turns[0], 3)

		var preview strings.Builder
		must(t, s.Diff(t.Context(), wire.Diff{Turn: 2, Of: string(control.Undo), Paths: []string{"f"}, Lines: replacing(3, 3)}, &preview))
		equal(t, "the preview", strings.HasSuffix(preview.String(), " AA\n b\n-C\n+c\n"), true)
		result, err = s.undoLines("f", replacing(3, 3))
		must(t, err)
		equal(t, "the file", s.read("f"), text("AA b c"))
		_, err = s.revert(control.Undo, wire.Revert{Turn: result.Turn})
		must(t, err)
		equal(t, "the file after undoing that", s.read("f"), text("AA b C"))

		_, err = s.undoLines(".", replacing(3, 3))
		failsWith(t, err, "not among the files that changed")
		_, err = s.revert(control.Restore, wire.Revert{Turn: 2, Paths: []string{"f"}, Lines: replacing(3, 3)})
		failsWith(t, err, "only an undo")
	})
}
