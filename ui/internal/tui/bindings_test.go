package tui

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/panel"
)

func TestKeysAreReadAsPeopleWriteThem(t *testing.T) {
	for typed, want := range map[string]string{
		"g": "g", "G": "G", "shift+g": "G", "Ctrl+G": "ctrl+g", "control-g": "ctrl+g", "C-g": "ctrl+g", "ctrl + g": "ctrl+g",
		"alt+ctrl+x": "ctrl+alt+x", "alt+G": "alt+shift+g", "F5": "f5", "shift+f12": "shift+f12", "PageUp": "pgup", "Space": "space",
		"+": "+", "-": "-", "alt+-": "alt+-", "alt++": "alt++", "é": "é",
		"": "", "gg": "", "ctrl+": "", "hyper+g": "", "f13": "", "ctrl+i": "", "shift+1": "", "\x1b": "", "\xff": "",
	} {
		if got, err := parseKey(typed); got != want || (err != nil) != (want == "") {
			t.Errorf("%q is %q, %v; want %q", typed, got, err, want)
		}
	}
}

func settingsWith(name string, keys ...string) config.Settings {
	return config.Settings{LeavePaneKey: "ctrl+]", Keys: map[string][]string{name: keys}, KeyLines: map[string]int{name: 7}}
}

func TestAMistakeInKeysHasItsLineAndASuggestion(t *testing.T) {
	for want, settings := range map[string]config.Settings{
		"did you mean relaunch?":    settingsWith("relanch", "l"),
		"did you mean new_sandbox?": settingsWith("new", "l"),
		"did you mean shell?":       settingsWith("open_shell", "l"),
		"write one character":       settingsWith("give", "gg"),
		`which take has: change that too, or choose another, such as "g"`: settingsWith("give", "t"),
		"which leave_pane has":                 settingsWith("give", "ctrl+]"),
		`always "Move (also j, k, home, end)"`: settingsWith("give", "j"),
		`always "Quit; all keeps running"`:     settingsWith("give", "ctrl+c"),
		`"Next, previous hunk" in a view`:      settingsWith("undo", "}"),
		"needs a key":                          settingsWith("palette"),
	} {
		if err := CheckKeys(settings, "config.toml"); err == nil || !strings.HasPrefix(err.Error(), "config.toml:7: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", settings.Keys, err, want)
		}
	}
}

func TestEveryActionCanBeGivenItsDefaultKeys(t *testing.T) {
	for _, a := range panel.DefaultTable(panel.All("ctrl+]")) {
		if err := CheckKeys(settingsWith(a.Name, a.Keys...), "config.toml"); (err != nil) != (a.Name == "") {
			t.Errorf("%s: %v", a.Title, err)
		}
	}
}

func TestMessagesNameActionsThatExist(t *testing.T) {
	sources, _ := filepath.Glob("../*/*.go")
	var names []string
	for _, path := range sources {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range regexp.MustCompile(`(?:s\.key\(|indexOf\(table, |\.Keys\[)"(\w+)"`).FindAllSubmatch(source, -1) {
			names = append(names, string(match[1]))
		}
	}
	table := panel.DefaultTable(panel.All("ctrl+]"))
	if unknown := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return indexOf(table, name) >= 0 }); len(unknown) > 0 || len(names) == 0 {
		t.Errorf("of %d names, these are no actions: %q", len(names), unknown)
	}
}

func TestALaterDefaultKeyMakesWayForTheUsers(t *testing.T) {
	u := newUser(t, workbench(t, Options{Sandbox: "api", Settings: settingsWith("detach", "P")}, 120, 36))
	u.press("P").sees("Detach api-coder?").press("n")
	u.press(":", "p", "r", "o", "m", "p", "t", "space", "a", "n", "enter").sees("What should it do?")

	u = newUser(t, workbench(t, Options{Sandbox: "api", Settings: settingsWith("help", "K")}, 120, 36))
	juggle := panel.Action{Group: panel.Here, Title: "Juggle", Keys: []string{"K", "J"}, Run: func(*panel.Scene) tea.Msg { return panel.Inform("juggled") }}
	u.send(panel.Push{Page: &blankPage{actions: []panel.Action{juggle}}})
	u.press("K").sees("Keys", "Juggle").lacks("juggled").press("esc", "J").sees("juggled")

	both := settingsWith("detach", "P")
	both.Keys["prompt"] = []string{"P"}
	if err := CheckKeys(both, "config.toml"); err == nil {
		t.Error("two actions were given one key")
	}
}
