package tui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/panel"
)

// CheckKeys reports the first mistake in the [keys] of settings, which were read from file.
func CheckKeys(settings config.Settings, file string) error {
	_, err := bind(settings, file)
	return err
}

// bind returns the action table with the keys that settings give it.
func bind(settings config.Settings, file string) ([]action, error) {
	table := defaultActions(settings.LeavePaneKey)
	names := slices.SortedFunc(maps.Keys(settings.Keys), func(a, b string) int {
		return cmp.Or(settings.KeyLines[a]-settings.KeyLines[b], cmp.Compare(a, b))
	})
	refuse := func(name, problem string) error {
		return fmt.Errorf("%s:%d: %q in [keys] %s", file, settings.KeyLines[name], name, problem)
	}
	for _, name := range names {
		i := indexOf(table, name)
		if i < 0 {
			return nil, refuse(name, fmt.Sprintf("is no action: did you mean %s? docs/keys.md lists them all", nearestName(table, name)))
		}
		if table[i].keys = nil; name == "palette" && len(settings.Keys[name]) == 0 {
			return nil, refuse(name, `needs a key, since it leads to the actions that have none: give it one, as in ":"`)
		}
		for _, typed := range settings.Keys[name] {
			key, err := parseKey(typed)
			if err != nil {
				return nil, refuse(name, fmt.Sprintf("cannot be %q: %v", typed, err))
			}
			table[i].keys = append(table[i].keys, key)
		}
	}
	// Only now, so that two actions can swap their keys. The later line gets the blame.
	for _, name := range slices.Backward(names) {
		a := table[indexOf(table, name)]
		for _, key := range a.keys {
			if owner := keyOwner(table, a, key); owner != "" {
				return nil, refuse(name, fmt.Sprintf("cannot be %q, %s%s", key, owner, freeKey(table, a)))
			}
		}
	}
	return table, nil
}

func indexOf(table []action, name string) int {
	return slices.IndexFunc(table, func(a action) bool { return a.name == name && name != "" })
}

// keyOwner says what else has a key wherever a is in force, or returns "".
func keyOwner(table []action, a action, key string) string {
	for _, other := range table {
		switch {
		case other.name == a.name || !other.hasKey(key):
		case other.name == "type" && slices.Contains(other.always, key):
			return "which leave_pane has: change that too, or choose another"
		case other.name == "" || slices.Contains(other.always, key):
			return fmt.Sprintf("which is always %q: choose another", other.title)
		default:
			return fmt.Sprintf("which %s has: change that too, or choose another", other.name)
		}
	}
	if !a.onPages {
		return ""
	}
	reader := &panel.Reader{}
	for _, other := range slices.Concat(pageActions(), diffActions(reader), previewActions(reader, control.Span{Of: control.Undo}, nil), whyActions(&panel.Why{})) {
		if other.hasKey(key) {
			return fmt.Sprintf("which is %q in a view where %s works too: choose another", other.title, a.name)
		}
	}
	return ""
}

// freeKey ends a sentence with a key that a could have.
func freeKey(table []action, a action) string {
	for _, letter := range strings.ReplaceAll(a.name, "_", "") {
		for _, key := range []string{string(letter), strings.ToUpper(string(letter)), "alt+" + string(letter)} {
			if keyOwner(table, a, key) == "" {
				return fmt.Sprintf(", such as %q", key)
			}
		}
	}
	return ""
}

// nearestName is the action whose name, or else title, shares the most pairs of letters with typed.
func nearestName(table []action, typed string) string {
	shared := func(text string) (n int) {
		text, typed := "_"+strings.ToLower(strings.ReplaceAll(text, " ", "_"))+"_", "_"+typed+"_"
		for i := range len(typed) - 1 {
			if strings.Contains(text, typed[i:i+2]) {
				n++
			}
		}
		return n
	}
	named := slices.DeleteFunc(slices.Clone(table), func(a action) bool { return a.name == "" })
	return slices.MaxFunc(named, func(a, b action) int {
		return cmp.Or(2*shared(a.name)+shared(a.title)-2*shared(b.name)-shared(b.title), len(b.name)-len(a.name))
	}).name
}

// keysToShow has the palette's key for an action without one, since that is the way to it.
func keysToShow(table []action) map[string]string {
	keys, palette := map[string]string{}, table[indexOf(table, "palette")]
	for _, a := range table {
		keys[a.name] = cmp.Or(a.shownKey(), palette.shownKey())
	}
	return keys
}

// key is what a message tells the user to press for an action.
func (m *model) key(name string) string { return m.canvas.Keys[name] }

func (m *model) named(name string) action { return m.table[indexOf(m.table, name)] }
