package tui

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
)

// These are the parts of the action table that apply in one panel or page.

const here = "Here"

func changesActions() []action {
	return []action{
		{group: here, title: "Show file's diff", looks: true, keys: []string{"enter"}, hint: "diff", urgent: true, hintIn: in(areaChanges), needs: []need{needSandbox, needChange}, run: (*model).showTurnDiff},
	}
}

// pageActions apply on every page.
func pageActions() []action {
	const screen = "Screen"
	return []action{
		{group: screen, title: "Page down, up", keys: []string{"pgdown", "pgup", "space"}, label: "pgup/dn", steer: (*model).page},
		{group: screen, title: "Clear search; go back", keys: []string{"esc"}, hint: "back", steer: (*model).escape},
		{group: screen, title: "Go back", looks: true, keys: []string{"q", "ctrl+c"}, run: (*model).pop},
	}
}

var onPage = in(areaPage)

func search(title, hint string) action {
	return action{group: here, title: title, looks: true, keys: []string{"/"}, hint: hint, hintIn: onPage, run: (*model).startFilter}
}

func historyActions() []action {
	return []action{
		{group: here, title: "Show turn's diff", looks: true, keys: []string{"enter"}, hint: "diff", urgent: true, hintIn: onPage, needs: []need{needTurn}, run: (*model).showTurnDiff},
		search("Filter by words", "filter"),
	}
}

// both steers forwards for the first key of each pair, and backwards for the second.
func both(title, hint string, move func(step int), keys ...string) action {
	return action{group: here, title: title, keys: keys, label: keys[0] + " " + keys[1], hint: hint, hintIn: onPage, steer: func(_ *model, key string) {
		move(1 - 2*(slices.Index(keys, key)%2))
	}}
}

func searchActions(r *panel.Reader) []action {
	next := both("Next, previous match", "match", r.NextMatch, "n", "N")
	next.urgent, next.needs = true, []need{func(*model) string { return unless(r.Filter() != "", "there is no search: press / to begin one") }}
	return []action{next, search("Search", "search")}
}

func fileActions(r *panel.Reader) []action {
	return append(searchActions(r), action{group: here, title: "Turns that changed it", looks: true, keys: []string{"enter"}, hint: "its turns", urgent: true, hintIn: onPage, run: (*model).showHistory})
}

func diffActions(r *panel.Reader) []action {
	toggle := func(title, key, hint string, flip func()) action {
		return action{group: here, title: title, looks: true, keys: []string{key}, hint: hint, hintIn: onPage, run: func(*model) tea.Cmd { flip(); return nil }}
	}
	return slices.Concat([]action{
		both("Next, previous file", "file", r.NextFile, "]", "[", "right", "left"),
		both("Next, previous hunk", "hunk", r.NextHunk, "}", "{"),
	}, searchActions(r), []action{
		toggle("List of files", "tab", "files", r.ToggleList),
		toggle("Side by side", "s", "split", r.ToggleSplit),
		{
			group: here, title: "Read the whole file", looks: true, keys: []string{"o"},
			needs: []need{func(*model) string { return unless(r.Path() != "", "this diff has no file") }},
			run:   func(m *model) tea.Cmd { return m.showFile(r.Path()) },
		},
	})
}

// previewActions answer as in any question, so n is no and never the next match.
func previewActions(r *panel.Reader, span control.Span, yes func(*model) tea.Cmd) []action {
	return append([]action{
		{group: here, title: "Yes, " + string(span.Of), keys: []string{"y"}, hint: string(span.Of), urgent: true, hintIn: onPage, run: yes},
		{group: here, title: "No, change nothing", keys: []string{"n"}, hint: "cancel", urgent: true, hintIn: onPage, run: (*model).pop},
	}, slices.DeleteFunc(diffActions(r), func(a action) bool { return a.keys[0] == "n" })...)
}
