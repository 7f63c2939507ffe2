package panel

import (
	"fmt"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
)

// screenActions are about the workbench itself, and belong to no panel.
func screenActions(panels []ID) []Action {
	keys := []string{"tab", "shift+tab"}
	for _, id := range panels {
		keys = append(keys, NumberKey(panels, id))
	}
	move := func(s *Scene, key string) tea.Msg { return To{ID: s.Keyed(), Msg: Move{Rows: keyRows(key, 0)}} }
	// A panel that has no filter leaves it to the sandboxes.
	filter := func(s *Scene) tea.Msg {
		return To{s.Keyed(), startFilter{}, Batch{Focus(SandboxesID), To{ID: SandboxesID, Msg: startFilter{}}}}
	}
	return group("Screen",
		steer("Go to a panel", fmt.Sprintf("0-%d tab", len(panels)-1), goToPanel, keys...),
		steer("Move (also j, k, home, end)", "↑↓", move, "down", "up", "j", "k", "home", "end").onPages(),
		act("zoom", "z", "Zoom panel", zoom).looks().hint("zoom", TurnID, ChangesID, ActivityID, PanesID),
		act("filter", "/", "Filter panel", filter).looks().hint("filter", SandboxesID, ChangesID, ActivityID),
		steer("Clear filter or zoom", "", escape, "esc"),
		act("palette", ":", "Find an action", showPalette).looks().onPages().hint("actions"),
		act("help", "?", "Help", showHelp).looks().onPages().hint("help"),
		act("quit", "q", "Quit; all keeps running", asks(tea.Cmd(tea.Quit))).always("ctrl+c").looks().hint("quit"),
	)
}

// pageActions are in force on every page.
func pageActions() []Action {
	return group("Screen",
		steer("Page down, up", "pgup/dn", scroll, "pgdown", "pgup", "space"),
		steer("Clear the search, or go back", "", escape, "esc").hint("back"),
		act("", "q", "Go back", asks(Back{})).always("ctrl+c").looks(),
	)
}

// ActionsOfPages returns the pages' own actions that [keys] is checked against: an action that also works on pages must not be given
// one of their keys.
func ActionsOfPages() []Action {
	return slices.Concat(pageActions(), (&Reader{}).diffActions(), newRevert(0, control.Undo).answers(), (&whyPage{}).Actions())
}

func goToPanel(s *Scene, key string) tea.Msg {
	at, count := slices.Index(s.Panels, s.Focus), len(s.Panels)
	switch key {
	case "tab":
		return Focus(s.Panels[around(at+1, count)])
	case "shift+tab":
		return Focus(s.Panels[around(at-1, count)])
	}
	return Focus(find(s.Panels, func(id ID) bool { return NumberKey(s.Panels, id) == key }))
}

// scroll moves the part that has the keys by a screenful. While one of the short lists has the focus, it scrolls the pane instead.
func scroll(s *Scene, key string) tea.Msg {
	id, rows := s.Keyed(), s.Places[s.Keyed()].Inner().H
	switch id {
	case OnPage:
		rows = max(s.Page.Rows()-1, 1)
	case SandboxesID, AgentsID, TurnID, PanesID:
		id, rows = PanesID, s.paneSize.Rows-1
	}
	if key == "pgup" {
		rows = -rows
	}
	return To{ID: id, Msg: Move{Rows: rows}}
}

// zoom enlarges the panes unless the focus is on a panel that gains from the room.
// A split has a second step, to its current tile alone.
func zoom(s *Scene) tea.Msg {
	switch {
	case s.Zoom == ZoomPanel && s.Focus == PanesID && len(s.panesOnView) > 1:
		return ZoomTile
	case s.Zoom != NoZoom:
		return NoZoom
	case s.Focus == AgentsID && s.Pane.Name != "":
		return Batch{ZoomPanel, Focus(PanesID)}
	}
	return ZoomPanel
}

// escape undoes one thing: the nearest filter, or else the page, the zoom, or the sandboxes' filter and the pane's scrolling.
func escape(s *Scene, _ string) tea.Msg {
	switch {
	case s.Page != nil:
		return To{OnPage, clearFilter{}, Back{}}
	case s.Zoom != NoZoom:
		return To{s.Keyed(), clearFilter{}, NoZoom}
	}
	reset := Batch{To{ID: SandboxesID, Msg: clearFilter{}}, To{ID: PanesID, Msg: Move{Rows: toTheEnd}}}
	return To{s.Keyed(), clearFilter{}, reset}
}

// steerBothWays makes one action of pairs of keys. It calls move with 1 for the first key of each pair, and with -1 for the second.
func steerBothWays(title string, move func(step int), keys ...string) Action {
	return steer(title, keys[0]+" "+keys[1], func(_ *Scene, key string) tea.Msg {
		if slices.Index(keys, key)%2 == 0 {
			move(1)
		} else {
			move(-1)
		}
		return nil
	}, keys...)
}
