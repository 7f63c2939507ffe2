// Package theme names the workbench's colours by role. No role sets a background
// for a whole panel, and none carries meaning without a glyph or a word.
package theme

import "charm.land/lipgloss/v2"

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
}

// Side is the styles for a changed line. Word is for the words that differ.
type Side struct {
	Sign, Text, Word lipgloss.Style
}

// New returns the theme for a dark or a light background. A diff is tinted only
// with trueColor, since smaller palettes have no shades that are faint enough.
func New(dark, trueColor bool) Theme {
	color := func(onLight, onDark string) lipgloss.Style {
		return lipgloss.NewStyle().Foreground(lipgloss.LightDark(dark)(lipgloss.Color(onLight), lipgloss.Color(onDark)))
	}
	side := func(ink, line, word lipgloss.Style) Side {
		if !trueColor {
			return Side{Sign: ink, Text: ink, Word: ink.Reverse(true)}
		}
		text := lipgloss.NewStyle().Background(line.GetForeground())
		return Side{Sign: ink.Inherit(text), Text: text, Word: text.Background(word.GetForeground()).Bold(true)}
	}
	accent, green := color("#005fd7", "#5fafff"), color("#00875f", "#5fd787")
	amber, red := color("#af5f00", "#ffaf5f"), color("#d70000", "#ff5f5f")
	return Theme{
		Accent:  accent,
		Holding: green,
		Waiting: amber,
		Failure: red,
		Muted:   color("#6c6c6c", "#949494"),
		Border:  color("#a8a8a8", "#585858"),
		Strong:  lipgloss.NewStyle().Bold(true),
		Badge:   accent.Reverse(true).Bold(true),
		Added:   side(green, color("#e2fbe8", "#16301f"), color("#a6ecb8", "#226339")),
		Removed: side(red, color("#ffebe9", "#3a1c1f"), color("#ffbdba", "#7d2b31")),
		Found:   amber.Reverse(true).Bold(true),
	}
}
