package tui

import (
	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"
	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/panel"
	"github.com/baton/baton/ui/internal/theme"
	"github.com/baton/baton/ui/internal/tty"
)

// terminal is what the user's terminal has said of itself, and the canvas that suits it.
type terminal struct {
	panel.Terminal
	width, height int
	canvas        panel.Canvas
	// autoTheme means that dark follows the terminal's background.
	autoTheme, dark, trueColor bool
	// synchronizes means that it can show a frame all at once.
	synchronizes bool
}

func newTerminal(setup *panel.Setup) terminal {
	dark := setup.Settings.Theme != config.ThemeLight
	canvas := panel.Canvas{Theme: theme.New(dark, false), Keys: setup.Keys, Watching: setup.Watching}
	return terminal{canvas: canvas, autoTheme: setup.Settings.Theme == config.ThemeAuto, dark: dark}
}

func (t *terminal) tooSmall() bool { return t.width < minWidth || t.height < minHeight }

// apply takes in msg, if it is one of the terminal's reports.
func (t *terminal) apply(msg tea.Msg) {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		t.width, t.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		t.Colors.Background = msg.String()
		if t.autoTheme {
			t.dark = msg.IsDark()
			t.canvas.Theme = theme.New(t.dark, t.trueColor)
		}
	case tea.ForegroundColorMsg:
		t.Colors.Foreground = msg.String()
	case tea.KeyboardEnhancementsMsg:
		t.ExactKeys = msg.SupportsKeyDisambiguation()
	case tea.FocusMsg:
		t.Blurred = false
	case tea.BlurMsg:
		t.Blurred = true
	case tea.ColorProfileMsg:
		t.trueColor = msg.Profile == colorprofile.TrueColor
		t.canvas.Theme = theme.New(t.dark, t.trueColor)
	case tea.ModeReportMsg:
		if msg.Mode == ansi.ModeSynchronizedOutput && msg.Value == ansi.ModeReset { // It knows the mode, which is off for now.
			t.synchronizes = true
		}
		if msg.Mode == ansi.ModeUnicodeCore && (msg.Value.IsSet() || msg.Value == ansi.ModeReset) {
			t.canvas.Method, t.Graphemes = tty.Measure(ansi.GraphemeWidth), true
		}
	}
}
