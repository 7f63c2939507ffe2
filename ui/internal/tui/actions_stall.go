package tui

import (
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
)

// A remedy is how the action table words a kind of fix.
type remedy struct {
	kind        control.FixKind
	title, hint string
}

var (
	processRemedies = []remedy{
		{control.FixOpen, "Go to pane of", "pane"},
		{control.FixInterrupt, "Interrupt", "interrupt"},
		{control.FixContinue, "Continue", "continue"},
		{control.FixEnd, "End", "end"},
		{control.FixEndTree, "End tree of", "end tree"},
	}
	turnRemedies = []remedy{
		{control.FixRelease, "Release turn", ""},
		{control.FixTakeOver, "Take over turn now", ""},
		{control.FixRestart, "Restart pane", ""},
	}
)

// whyActions has no hints for the remedies, since the page lists those on offer.
func whyActions(why *panel.Why) (table []action) {
	offer := func(title, key string) action {
		return action{
			group: here, title: title, keys: []string{key},
			needs: []need{func(m *model) string {
				_, ok := why.Fix(key)
				return unless(ok, "that remedy is not on offer here: press "+m.key("processes")+" to act on any process")
			}},
			run: func(m *model) tea.Cmd { fix, _ := why.Fix(key); return m.fix(fix) },
		}
	}
	for _, r := range processRemedies {
		table = append(table, offer(r.title+" process", panel.FixKey(r.kind)))
	}
	for _, r := range turnRemedies {
		table = append(table, offer(r.title, panel.FixKey(r.kind)))
	}
	further := action{group: here, title: "A further remedy", keys: strings.Split("123456789", ""), label: "1-9", press: func(m *model, key string) tea.Cmd {
		return m.perform(offer("", key), key)
	}}
	scroll := both("Scroll the details", "", func(step int) { why.Scroll(step * max(why.Rows()-1, 1)) }, "pgdown", "pgup", "space")
	scroll.label, scroll.hintIn = "pgup/dn", nil
	return append(table, further, scroll)
}

func processActions(list *panel.Processes) (table []action) {
	for _, r := range processRemedies {
		needed := func(*model) string {
			switch tree := list.Selected(); {
			case tree == nil:
				return "no process is selected"
			case r.kind == control.FixOpen:
				return unless(tree[0].Pane != "", "it has no pane")
			default:
				return ""
			}
		}
		table = append(table, action{
			group: here, title: r.title + " process", keys: []string{panel.FixKey(r.kind)}, hint: r.hint, hintIn: onPage, needs: []need{needed},
			run: func(m *model) tea.Cmd { return m.fixProcess(r.kind, r.title, list.Selected()) },
		})
	}
	return append(table, search("Filter by words", "filter"))
}
