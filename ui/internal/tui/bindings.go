package tui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/panel"
)

// The default keys of the first release, in the action table and on pages. Only these are refused as taken. Any
// later one makes way for the user's, so that an upgrade never breaks their [keys].
var (
	firstTableKeys = strings.Fields(`! * , - / : = ? [ ] | 0 1 2 3 4 5 A C D F L O R S T U a b c d e f g h i j k m n o p q r s t u v w x z
		ctrl+c down end enter esc home left pgdown pgup right shift+tab tab up`)
	firstPageKeys = strings.Fields(`/ [ ] { } 1 2 3 4 5 6 7 8 9 N R T X e i n o q s x y c enter esc left pgdown pgup right space tab`)
)

// CheckKeys reports the first mistake in the [keys] of settings, which were read from file.
func CheckKeys(settings config.Settings, file string) error {
	_, err := bind(panel.DefaultTable(panel.All(settings.LeavePaneKey)), settings, file)
	return err
}

// bind gives the actions in table the keys that settings give them.
func bind(table []panel.Action, settings config.Settings, file string) ([]panel.Action, error) {
	names := slices.SortedFunc(maps.Keys(settings.Keys), func(a, b string) int {
		return cmp.Or(settings.KeyLines[a]-settings.KeyLines[b], cmp.Compare(a, b))
	})
	refuse := func(name, problem string) error {
		return fmt.Errorf("%s:%d: %q in [keys] %s", file, settings.KeyLines[name], name, problem)
	}
	for _, name := range names {
		i := indexOf(table, name)
		if i < 0 {
			return nil, refuse(name, "is no action: "+suggestAction(table, name)+"docs/keys.md lists them all")
		}
		table[i].Keys, table[i].Rebound = nil, true
		if name == "palette" && len(settings.Keys[name]) == 0 {
			return nil, refuse(name, `needs a key, since it leads to the actions that have none: give it one, as in ":"`)
		}
		for _, typed := range settings.Keys[name] {
			key, err := parseKey(typed)
			if err != nil {
				return nil, refuse(name, fmt.Sprintf("cannot be %q: %v", typed, err))
			}
			table[i].Keys = append(table[i].Keys, key)
		}
	}
	// Only now, so that two actions can swap their keys. The later line gets the blame.
	for _, name := range slices.Backward(names) {
		a := table[indexOf(table, name)]
		for _, key := range a.Keys {
			if owner := keyOwner(table, a, key); owner != "" {
				return nil, refuse(name, fmt.Sprintf("cannot be %q, %s%s", key, owner, freeKey(table, a)))
			}
		}
	}
	return panel.MakeWay(table, table), nil
}

func indexOf(table []panel.Action, name string) int {
	return slices.IndexFunc(table, func(a panel.Action) bool { return a.Name == name && name != "" })
}

// keyOwner says what else has a key wherever a is in force, or returns "".
func keyOwner(table []panel.Action, a panel.Action, key string) string {
	for _, other := range table {
		switch {
		case other.Name == a.Name || other.Group == panel.Here || !other.HasKey(key):
		case !other.Rebound && !slices.Contains(other.Always, key) && !slices.Contains(firstTableKeys, key):
		case other.Name == "type" && slices.Contains(other.Always, key):
			return "which leave_pane has: change that too, or choose another"
		case other.Name == "" || slices.Contains(other.Always, key):
			return fmt.Sprintf("which is always %q: choose another", other.Title)
		default:
			return fmt.Sprintf("which %s has: change that too, or choose another", other.Name)
		}
	}
	if !a.OnPages || !slices.Contains(firstPageKeys, key) {
		return ""
	}
	for _, other := range panel.ActionsOfPages() {
		if other.HasKey(key) {
			return fmt.Sprintf("which is %q in a view where %s works too: choose another", other.Title, a.Name)
		}
	}
	return ""
}

// freeKey returns the end of a sentence that suggests a key for a, or "" if none of its name's letters is free.
func freeKey(table []panel.Action, a panel.Action) string {
	for _, letter := range strings.ReplaceAll(a.Name, "_", "") {
		for _, key := range []string{string(letter), strings.ToUpper(string(letter)), "alt+" + string(letter)} {
			if keyOwner(table, a, key) == "" {
				return fmt.Sprintf(", such as %q", key)
			}
		}
	}
	return ""
}

// suggestAction is the advice on a name that no action has. It may be a slip for an action's name or its title.
func suggestAction(table []panel.Action, typed string) string {
	var words []string
	nameOf := map[string]string{}
	for _, a := range table {
		if a.Name != "" {
			words = append(words, a.Name, a.Title)
			nameOf[a.Name], nameOf[a.Title] = a.Name, a.Name
		}
	}
	if name := nameOf[config.Nearest(typed, words)]; name != "" {
		return "did you mean " + name + "? "
	}
	return ""
}

// keysToShow returns the key to show for each action, by its name. An action that has no key gets the palette's, since that is the way
// to it.
func keysToShow(table []panel.Action) map[string]string {
	keys, palette := map[string]string{}, table[indexOf(table, "palette")]
	for _, a := range table {
		keys[a.Name] = cmp.Or(a.ShownKey(), palette.ShownKey())
	}
	return keys
}
