// Package environ decides which of a caller's variables reach the programs that baton runs, and keeps their values out of reports.
// An environment is a list of NAME=value entries, and a pattern is for [path.Match].
package environ

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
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
	"GNOME_TERMINAL_SERVICE", "TILIX_ID", "TERMINATOR_UUID", "WT_SESSION", "WT_PROFILE_ID", "WARP_IS_LOCAL_SHELL_SESSION", "ConEmuANSI",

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

// Traces are what an agent CLI adds to the environment of the commands that it runs.
// A CLI that finds its own there takes itself for a child of that session.
type Traces struct {
	// Session are patterns for the names that describe that run of the CLI, or its link to an editor. The first
	// is always there. List them one by one, since the CLI's settings and keys have the same prefix.
	Session []string
	// Forced are NAME=value entries that suit a command with nobody to answer it. A user may have
	// set the same, so they count only beside the first of Session.
	Forced []string
	// GitConfig are the settings that it adds after the user's own GIT_CONFIG_KEY_n.
	GitConfig []string
}

// RemoveFrom returns env without the traces. It may change env.
func (t Traces) RemoveFrom(env []string) []string {
	if len(t.Session) > 0 && Get(env, t.Session[0]) != "" {
		env = slices.DeleteFunc(env, func(entry string) bool { return slices.Contains(t.Forced, entry) })
		env = withoutGitConfig(env, t.GitConfig)
	}
	return Without(env, t.Session...)
}

// withoutGitConfig removes keys from the settings that git reads in the environment, if they are the last there.
func withoutGitConfig(env, keys []string) []string {
	const countName = "GIT_CONFIG_COUNT"
	count, _ := strconv.Atoi(Get(env, countName))
	own := count - len(keys)
	if len(keys) == 0 || own < 0 {
		return env
	}
	added := []string{countName}
	for i, key := range keys {
		keyName, valueName := fmt.Sprint("GIT_CONFIG_KEY_", own+i), fmt.Sprint("GIT_CONFIG_VALUE_", own+i)
		if Get(env, keyName) != key {
			return env
		}
		added = append(added, keyName, valueName)
	}
	env = Without(env, added...)
	if own > 0 {
		env = append(env, fmt.Sprint(countName, "=", own))
	}
	return env
}

// shortestMasked is the shortest value that is masked. Shorter ones are ordinary words.
const shortestMasked = 6

// harmless are the variables whose values are no secret, and which a reader needs to make sense of paths.
var harmless = []string{"HOME", "PWD", "OLDPWD", "SHELL", "TMPDIR", "USER", "LOGNAME", "_"}

// Mask puts each variable's name in place of its value, and of each line of that, in text that is to be shared.
func Mask(text string, env []string) string {
	names := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "BATON_") || slices.Contains(harmless, name) {
			continue
		}
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= shortestMasked {
				quoted := strconv.Quote(line)
				names[line], names[quoted[1:len(quoted)-1]] = name, name
			}
		}
	}
	var pairs []string
	for _, value := range slices.SortedFunc(maps.Keys(names), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, value, "[$"+names[value]+"]")
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
