package tui

import (
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/theme"
)

// askForInput has the terminal send motion and releases only while a program wants them.
func (m *model) askForInput(view *tea.View) {
	view.MouseMode, view.ReportFocus = tea.MouseModeCellMotion, true
	view.KeyboardEnhancements.ReportAlternateKeys = true // Or alt+shift+. could not become alt+>.
	if wants := m.split.current.screen.Wants(); m.typing {
		if view.KeyboardEnhancements.ReportEventTypes = wants.KeyEvents; wants.Motion {
			view.MouseMode = tea.MouseModeAllMotion
		}
	}
}

// applyReport takes in what the terminal says of itself.
func (m *model) applyReport(msg tea.Msg) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		if m.colors.Background = msg.String(); m.opts.Settings.Theme == config.ThemeAuto {
			m.dark = msg.IsDark()
			m.canvas.Theme = theme.New(m.dark, m.trueColor)
		}
	case tea.ForegroundColorMsg:
		m.colors.Foreground = msg.String()
	case tea.KeyboardEnhancementsMsg:
		m.exactKeys = msg.SupportsKeyDisambiguation()
	case tea.FocusMsg:
		m.blurred = false
	case tea.BlurMsg:
		m.blurred = true
	case tea.ColorProfileMsg:
		m.trueColor = msg.Profile == colorprofile.TrueColor
		m.canvas.Theme = theme.New(m.dark, m.trueColor)
	case tea.ModeReportMsg: // The renderer changes how it measures on the same report.
		if msg.Mode == ansi.ModeUnicodeCore && (msg.Value.IsSet() || msg.Value == ansi.ModeReset) {
			m.canvas.Method = ansi.GraphemeWidth
		}
	}
}
