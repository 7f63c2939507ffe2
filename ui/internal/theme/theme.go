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
	Strong        lipgloss.Style
	// Badge is a word that must be seen.
	Badge lipgloss.Style
}

// New returns the theme for a dark or a light background.
func New(dark bool) Theme {
	color := func(onLight, onDark string) lipgloss.Style {
		return lipgloss.NewStyle().Foreground(lipgloss.LightDark(dark)(lipgloss.Color(onLight), lipgloss.Color(onDark)))
	}
	accent := color("#005fd7", "#5fafff")
	return Theme{
		Accent:  accent,
		Holding: color("#00875f", "#5fd787"),
		Waiting: color("#af5f00", "#ffaf5f"),
		Failure: color("#d70000", "#ff5f5f"),
		Muted:   color("#6c6c6c", "#949494"),
		Border:  color("#a8a8a8", "#585858"),
		Strong:  lipgloss.NewStyle().Bold(true),
		Badge:   accent.Reverse(true).Bold(true),
	}
}
