// Package environ decides which of a caller's variables reach the programs that baton runs.
// An environment is a list of NAME=value entries, and a pattern is for [path.Match].
package environ

import (
	"path"
	"slices"
	"strings"
)

// terminal describes the terminal, multiplexer or editor window that the caller is in.
var terminal = []string{
	"LINES", "COLUMNS", "TERMCAP", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "TERM_SESSION_ID", "TERM_FEATURES", "TERMINAL_EMULATOR",
	"LC_TERMINAL", "LC_TERMINAL_VERSION", "COLORFGBG", "WINDOWID", "GPG_TTY", "XTERM_VERSION", "XTERM_SHELL", "XTERM_LOCALE",

	"TMUX", "TMUX_PANE", "STY", "WINDOW", "ZELLIJ", "ZELLIJ_PANE_ID", "ZELLIJ_SESSION_NAME",

	"KITTY_WINDOW_ID", "KITTY_PID", "KITTY_LISTEN_ON", "KITTY_PUBLIC_KEY", "WEZTERM_PANE", "WEZTERM_UNIX_SOCKET", "WEZTERM_EXECUTABLE*",
	"ITERM_SESSION_ID", "ITERM_PROFILE", "ALACRITTY_WINDOW_ID", "ALACRITTY_SOCKET", "ALACRITTY_LOG", "GHOSTTY_RESOURCES_DIR",
	"GHOSTTY_BIN_DIR", "GHOSTTY_SHELL_FEATURES", "KONSOLE_VERSION", "KONSOLE_DBUS_*", "VTE_VERSION", "GNOME_TERMINAL_SCREEN",
	"GNOME_TERMINAL_SERVICE", "TILIX_ID", "TERMINATOR_UUID", "WT_SESSION", "WT_PROFILE_ID", "WARP_IS_LOCAL_SHELL_SESSION",

	"INSIDE_EMACS", "NVIM", "VIM_TERMINAL", "ZED_TERM", "VSCODE_INJECTION",
}

// WithoutTerminal returns a caller's environment without what describes the caller's own terminal.
func WithoutTerminal(env []string) []string { return Without(env, terminal...) }

// Get returns the value of a variable, or "". Of two entries with one name, the last wins.
func Get(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// Without returns the variables whose names match no pattern.
func Without(env []string, patterns ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return matches(entry, patterns) })
}

// Only returns the variables whose names match a pattern.
func Only(env []string, patterns ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return !matches(entry, patterns) })
}

func matches(entry string, patterns []string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}
