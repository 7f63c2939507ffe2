package panel

import (
	"cmp"
	"slices"

	"github.com/baton/baton/agents/control"
)

// everyDay is the heading of the actions that the help and the palette open with.
const everyDay = "Every day"

var (
	everydayActions = []string{"attach", "prompt", "type", "needs_you", "next_unseen", "draft", "undo", "commit", "history"}
	// commonGroups are in the order in which they are listed. Any other group belongs to one page or panel.
	commonGroups = []string{everyDay, "Screen", "Agent", "Turn", "Pane", "Stall", "History", "Sandbox"}
)

// listed returns the actions that the user has now, as the help and the palette list them. A page's own come first, and then the
// everyday ones, in a group of their own. On the main screen, a panel's own follow those.
func (s *Scene) listed() []Action {
	actions := s.Actions()
	var ownGroups []string
	for i, a := range actions {
		if slices.Contains(everydayActions, a.Name) {
			actions[i].Group = everyDay
		} else if !slices.Contains(commonGroups, a.Group) {
			ownGroups = append(ownGroups, a.Group)
		}
	}
	groups := slices.Concat(ownGroups, commonGroups)
	if s.Page == nil {
		groups = slices.Insert(groups, 0, everyDay)
	}
	slices.SortStableFunc(actions, func(a, b Action) int {
		return cmp.Or(
			slices.Index(groups, a.Group)-slices.Index(groups, b.Group),
			slices.Index(everydayActions, a.Name)-slices.Index(everydayActions, b.Name),
		)
	})
	return actions
}

// Hints returns the actions that the footer offers here and now, the most useful first, so that a narrow footer keeps those.
func (s *Scene) Hints() []Action {
	table, order := s.Actions(), s.hintOrder()
	hints := only(table, func(a Action) bool { return s.hinted(a) && !shadowed(a, table) })
	rank := func(a Action) int {
		switch place := slices.Index(order, a.Name); {
		case place >= 0:
			return place
		case a.Urgent && a.Name == "": // It is the page's or the panel's own.
			return -1
		case a.Urgent:
			return len(order)
		}
		return len(order) + 1
	}
	slices.SortStableFunc(hints, func(a, b Action) int { return rank(a) - rank(b) })
	if len(hints) > 0 && hints[0].Name == "type" && s.paneAsks() {
		hints[0].Hint = "answer"
	}
	return hints
}

// hintOrder names the actions that lead the footer whenever they apply.
func (s *Scene) hintOrder() (names []string) {
	if s.paneAsks() {
		names = append(names, "type")
	}
	if s.Page == nil { // These apply only while work is held up.
		names = append(names, "needs_you", "start_sandbox", "relaunch", "move_to_draft", "fork")
	}
	names = append(names, "next_unseen", "draft", "why")
	if s.Agent.Profile == "" { // Such an agent takes no prompts, so a command is how it gets work.
		names = append(names, "run")
	}
	return append(names, "prompt", "type", "comments", "flush", "attach", "commit", "history", "undo")
}

// paneAsks reports whether the program in the selected pane waits for the user's answer.
func (s *Scene) paneAsks() bool {
	return s.Pane.Name != "" && slices.ContainsFunc(s.Sandbox.Alerts, func(alert control.Finding) bool {
		return alert.Pane == s.Pane.Name && (alert.Cause == control.CausePermission || alert.Cause == control.CauseInput)
	})
}

func (s *Scene) hinted(a Action) bool {
	here := slices.Contains(a.HintIn, s.Keyed()) || (s.Page == nil && slices.Contains(a.HintIn, AnyPanel))
	return len(a.Keys) > 0 && here && a.Unavailable(s) == "" && (a.HintIf == nil || a.HintIf(s))
}

// shadowed reports whether an earlier action in table has taken a's first key.
func shadowed(a Action, table []Action) bool {
	return len(a.Keys) > 0 && find(table, func(other Action) bool { return other.HasKey(a.Keys[0]) }).Title != a.Title
}
