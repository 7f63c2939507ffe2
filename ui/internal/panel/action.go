package panel

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"
)

// Here is the group of the actions that are in force only on their own page, or while their own panel has the focus.
const Here = "Here"

// An Action is one thing that the user can do. The table of them drives the keys, the footer, the help and the palette.
type Action struct {
	// Name is what [keys] in config.toml calls it, so a released name must not change. An action without one cannot be rebound.
	Name         string
	Group, Title string
	// Keys may be empty once rebound. The action keeps those in Always, whatever [keys] says.
	Keys, Always []string
	// Rebound means that its Keys are the user's.
	Rebound bool
	// Label stands for the keys in the help, if the first of them does not.
	Label string
	// Looks means that it changes nothing outside this workbench, so a watcher may use it.
	Looks bool
	// OnPages keeps it in force while a page is in front.
	OnPages bool
	// Hint is its word in the footer of the parts HintIn, or at the end of every footer if that is nil.
	Hint   string
	HintIn []ID
	// HintIf, if set, must hold for the hint to show.
	HintIf func(s *Scene) bool
	// Urgent hints come before the others, so that a narrow footer keeps them. [Scene.Hints] has the whole order.
	Urgent bool
	// Needs says in order what must hold for it to be possible.
	Needs []Need
	// Run carries it out. An action that depends on which key was pressed has Press instead, and is not in the palette.
	Run   Step
	Press func(s *Scene, key string) tea.Msg

	// owner is the panel of an action in the group Here.
	owner ID
}

// act begins an action with one key. name is empty if [keys] cannot rebind it. The methods below set its other fields, so that a table
// can be read row by row.
func act(name, key, title string, run Step) Action {
	return Action{Name: name, Group: Here, Title: title, Keys: []string{key}, Run: run}
}

// steer begins an action that only moves a cursor or a view, and that depends on which of keys was pressed. label stands for those
// keys in the help.
func steer(title, label string, press func(s *Scene, key string) tea.Msg, keys ...string) Action {
	return Action{Group: Here, Title: title, Label: label, Keys: keys, Press: press, Looks: true}
}

func (a Action) needs(needs ...Need) Action { a.Needs = needs; return a }
func (a Action) looks() Action              { a.Looks = true; return a }
func (a Action) onPages() Action            { a.OnPages = true; return a }
func (a Action) always(key string) Action   { a.Always = []string{key}; return a }

func (a Action) hint(word string, in ...ID) Action       { a.Hint, a.HintIn = word, in; return a }
func (a Action) urgentHint(word string, in ...ID) Action { a.Urgent = true; return a.hint(word, in...) }
func (a Action) hintIf(helps func(*Scene) bool) Action   { a.HintIf = helps; return a }

// group puts actions under one heading of the help. That also keeps a panel's actions in force while another panel has the focus.
func group(name string, actions ...Action) []Action {
	for i := range actions {
		actions[i].Group = name
	}
	return actions
}

// asks is a step that always returns msg.
func asks(msg tea.Msg) Step { return func(*Scene) tea.Msg { return msg } }

// does is a step that calls f, and asks for nothing.
func does(f func()) Step { return func(*Scene) tea.Msg { f(); return nil } }

// DefaultTable returns the action table for panels, before the user's keys are applied.
// The actions of the group Here come first, so that they get their keys.
func DefaultTable(panels []Panel) []Action {
	var here, everywhere []Action
	for _, p := range panels {
		for _, a := range p.Actions() {
			if a.Group == Here {
				a.owner = p.ID
				here = append(here, a)
			} else {
				everywhere = append(everywhere, a)
			}
		}
	}
	return slices.Concat(here, everywhere, promptActions(), screenActions(IDs(panels)), historyActions(), reviewActions())
}

// MakeWay returns actions without those default keys that the user has given to one of others. An action that is in force only in its
// own panel keeps its keys.
func MakeWay(actions, others []Action) []Action {
	taken := func(key string) bool {
		return slices.ContainsFunc(others, func(other Action) bool { return other.Rebound && other.HasKey(key) })
	}
	return each(actions, func(a Action) Action {
		if !a.Rebound && a.owner == "" && slices.ContainsFunc(a.Keys, taken) {
			a.Keys = slices.DeleteFunc(slices.Clone(a.Keys), taken)
		}
		return a
	})
}

// HasKey reports whether key is one of the action's.
func (a Action) HasKey(key string) bool {
	return slices.Contains(a.Keys, key) || slices.Contains(a.Always, key)
}

// ShownKey is the key that stands for the action on the screen, or "".
func (a Action) ShownKey() string {
	if len(a.Keys) == 0 {
		return ""
	}
	return cmp.Or(arrows[a.Keys[0]], a.Keys[0])
}

var arrows = map[string]string{"right": "→", "left": "←"}

// Unavailable says why the action cannot be done now, or returns "".
func (a Action) Unavailable(s *Scene) string {
	for _, need := range a.Needs {
		if reason := need(s); reason != "" {
			return reason
		}
	}
	return ""
}

// Perform carries the action out for a key, or complains of why it cannot be.
func (a Action) Perform(s *Scene, key string) tea.Msg {
	if reason := a.Unavailable(s); reason != "" {
		return Complain(reason)
	}
	if a.Press != nil {
		return a.Press(s, key)
	}
	return a.Run(s)
}

// Actions returns the actions that the user has now. The first with a key gets it.
func (s *Scene) Actions() []Action {
	return slices.DeleteFunc(s.inForce(), func(a Action) bool { return s.Watching && !a.Looks })
}

// inForce is like Actions, but also has those that a watcher may not use.
func (s *Scene) inForce() []Action {
	if s.KeyMode == Reading {
		return readingActions(s.Settings.LeavePaneKey)
	}
	table := slices.Clone(s.Table)
	if s.Page != nil {
		table = slices.DeleteFunc(table, func(a Action) bool { return !a.OnPages })
		return slices.Concat(MakeWay(s.Page.Actions(), table), table, pageActions())
	}
	return slices.DeleteFunc(table, func(a Action) bool { return a.owner != "" && a.owner != s.Focus })
}

// PressKey performs the action that has a key, if any does.
func (s *Scene) PressKey(key string) tea.Msg {
	hasKey := func(a Action) bool { return a.HasKey(key) }
	if a := find(s.Actions(), hasKey); hasKey(a) {
		return a.Perform(s, key)
	}
	if slices.ContainsFunc(s.inForce(), hasKey) {
		return Complain("this workbench only watches: open one without --watch to do that")
	}
	return nil
}
