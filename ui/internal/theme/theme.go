// Package theme names the workbench's colours by role. No role sets a background
// for a whole panel, and none carries meaning without a glyph or a word.
package theme

import (
	"charm.land/lipgloss/v2"

	"github.com/baton/baton/ui/internal/syntax"
)

// Theme is a style for each role.
type Theme struct {
	// Accent marks focus and keys.
	Accent lipgloss.Style
	// Holding marks the turn's holder and success.
	Holding lipgloss.Style
	Waiting lipgloss.Style
	Failure lipgloss.Style
	// Muted is for secondary text, and Border for unfocused frames.
	Muted, Border lipgloss.Style
	Plain, Strong lipgloss.Style
	// Badge is a word that must be seen.
	Badge lipgloss.Style
	// Added and Removed are the sides of a diff, and Found is a search's match.
	Added, Removed Side
	Found          lipgloss.Style
	// Same is for a line that has not changed.
	Same Side
}

// Side is the styles for a line of a diff. Word is for the words that differ.
type Side struct {
	Sign, Text, Word lipgloss.Style
	// Code is Text for each role of the syntax.
	Code [syntax.Roles]lipgloss.Style
}

// New returns the theme for a dark or a light background. A diff is tinted only
// with trueColor, since smaller palettes have no shades that are faint enough.
func New(dark, trueColor bool) Theme {
	color := func(onLight, onDark string) lipgloss.Style {
		return lipgloss.NewStyle().Foreground(lipgloss.LightDark(dark)(lipgloss.Color(onLight), lipgloss.Color(onDark)))
	}
	// None is red or green, which tell the sides of a diff.
	code := [syntax.Roles]lipgloss.Style{
		syntax.Keyword: color("#8700af", "#d7afff"), syntax.String: color("#875f00", "#d7d787"), syntax.Comment: color("#626262", "#9e9e9e"),
		syntax.Constant: color("#af005f", "#ffaf87"), syntax.Name: color("#005faf", "#87afff"), syntax.Type: color("#005f5f", "#5fd7d7"),
	}
	side := func(ink, line, word lipgloss.Style) Side {
		text := lipgloss.NewStyle().Background(line.GetForeground())
		s := Side{Sign: ink.Inherit(text), Text: text, Word: text.Background(word.GetForeground()).Bold(true)}
		if !trueColor {
			s = Side{Sign: ink, Text: ink, Word: ink.Reverse(true)}
		}
		for role, style := range code {
			s.Code[role] = s.Text // With no tint, the ink is all that marks the line.
			if trueColor {
				s.Code[role] = style.Inherit(text)
			}
		}
		return s
	}
	muted := color("#6c6c6c", "#949494")
	accent, green := color("#005fd7", "#5fafff"), color("#00875f", "#5fd787")
	amber, red := color("#af5f00", "#ffaf5f"), color("#d70000", "#ff5f5f")
	return Theme{
		Accent:  accent,
		Holding: green,
		Waiting: amber,
		Failure: red,
		Muted:   muted,
		Border:  color("#a8a8a8", "#585858"),
		Strong:  lipgloss.NewStyle().Bold(true),
		Badge:   accent.Reverse(true).Bold(true),
		Added:   side(green, color("#e2fbe8", "#16301f"), color("#a6ecb8", "#226339")),
		Removed: side(red, color("#ffebe9", "#3a1c1f"), color("#ffbdba", "#7d2b31")),
		Same:    Side{Sign: muted, Code: code},
		Found:   amber.Reverse(true).Bold(true),
	}
}
