package tui

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
)

// An action is one thing that the user can do. The table of them drives the keys,
// the footer, the help and the palette.
type action struct {
	group, title string
	keys         []string
	// label stands for the keys in the help, if the first of them does not.
	label string
	// row, if set, is a title in the help that it shares with its neighbour.
	row string
	// looks means that it changes nothing outside this workbench, so a watcher may
	// use it. So does every steer.
	looks bool
	// hint is its word in the footer of the panels hintIn, or of all if that is nil.
	hint   string
	hintIn []area
	// hintIf, if set, must hold too.
	hintIf func(m *model) bool
	// onPages keeps it in force while a page is in front.
	onPages bool
	// urgent hints come first, so that a narrow footer keeps them.
	urgent bool
	// needs says in order what must hold for it to be possible.
	needs []need
	// Either run, or for movement, which the palette leaves out, steer.
	// press is a run that depends on the key, and is left out too.
	run   func(m *model) tea.Cmd
	steer func(m *model, key string)
	press func(m *model, key string) tea.Cmd
}

func in(areas ...area) []area { return areas }

func actions(leaveKey string) []action {
	const sandbox, agent, turn, pane, screen, past, stall = "Sandbox", "Agent", "Turn", "Pane", "Screen", "History", "Stall"
	anyPanel := in(areaSandboxes, areaAgents, areaTurn, areaChanges, areaActivity, areaPanes)
	running := []need{needSandbox, needRunning}
	aPane := []need{needSandbox, needPane}
	writer := []need{needSandbox, needRunning, needAgent, needWriter}
	ended := []need{needSandbox, needRunning, needTurn, needEnded}
	return []action{
		{group: sandbox, title: "New sandbox", keys: []string{"n"}, hint: "new", hintIn: in(areaSandboxes), needs: []need{needServer}, run: (*model).newSandbox},
		{group: sandbox, title: "Stop sandbox", keys: []string{"s"}, hint: "stop", hintIn: in(areaSandboxes), needs: []need{needAnySandbox, needRunning}, run: (*model).stopSandbox},
		{group: sandbox, title: "Inspect sandbox", looks: true, keys: []string{"i"}, hint: "inspect", hintIn: in(areaSandboxes), needs: []need{needAnySandbox, needRunning}, run: (*model).inspect},
		{group: sandbox, title: "Flush copy to folder", keys: []string{"F"}, hint: "flush", urgent: true, hintIn: in(areaSandboxes, areaAgents, areaTurn), needs: []need{needSandbox, needCopy}, run: (*model).flush},
		{group: sandbox, title: "Start sandbox", keys: []string{"S"}, hint: "start", hintIn: in(areaSandboxes, areaAgents, areaTurn, areaPanes), needs: []need{needSandbox, needStopped}, run: (*model).startSandbox},
		{group: sandbox, title: "Allow host commands", keys: []string{"A"}, hint: "allow", hintIn: in(areaSandboxes), needs: []need{needSandbox, needNoConsent}, run: (*model).allow},
		{group: sandbox, title: "Forget sandbox", keys: []string{"D"}, hint: "forget", hintIn: in(areaSandboxes), needs: []need{needSandbox}, run: (*model).removeSandbox},

		{group: agent, title: "Attach agent", keys: []string{"a"}, hint: "attach", hintIn: in(areaSandboxes, areaAgents), needs: []need{needSandbox}, run: (*model).attach},
		{group: agent, title: "Change agent's mode", keys: []string{"m"}, hint: "mode", hintIn: in(areaAgents), needs: []need{needSandbox, needAgent}, run: (*model).toggleMode},
		{group: agent, title: "Detach agent", keys: []string{"d"}, hint: "detach", hintIn: in(areaAgents), needs: []need{needSandbox, needAgent}, run: (*model).detach},

		{group: stall, title: "Why is it waiting?", looks: true, keys: []string{"w"}, hint: "why", urgent: true, hintIn: anyPanel, hintIf: whyHelps, onPages: true, needs: []need{needSandbox}, run: func(m *model) tea.Cmd { return m.showWhy(&page{}) }},
		{group: stall, title: "Go to who needs you", looks: true, keys: []string{"!"}, hint: "needs you", urgent: true, hintIn: anyPanel, onPages: true, needs: []need{needServer, needAlert}, run: (*model).goToAlert},
		{group: stall, title: "Processes", looks: true, keys: []string{"p"}, hint: "processes", hintIn: in(areaSandboxes, areaAgents, areaTurn, areaPage), hintIf: processesHelp, onPages: true, needs: running, run: (*model).showProcesses},

		{group: turn, title: "Run command as a turn", keys: []string{"r"}, hint: "run", urgent: true, hintIn: in(areaAgents, areaTurn), needs: writer, run: (*model).runTurn},
		{group: turn, title: "Give turn to agent", keys: []string{"g"}, hint: "give", hintIn: in(areaAgents, areaTurn), needs: writer, run: (*model).give},
		{group: turn, title: "Take next turn", keys: []string{"t"}, hint: "take", hintIn: in(areaTurn), needs: append(running, needNotTaken), run: (*model).take},
		{group: turn, title: "Take over turn now", keys: []string{"T"}, hint: "take now", hintIn: in(areaTurn), needs: append(running, needAgentHolder), run: (*model).takeNow},
		{group: turn, title: "Release turn", keys: []string{"e"}, hint: "release", urgent: true, hintIn: in(areaAgents, areaTurn), needs: []need{needSandbox, needHolder}, run: (*model).release},
		{group: turn, title: "Cancel wait for turn", keys: []string{"c"}, hint: "cancel wait", hintIn: in(areaAgents, areaTurn), needs: []need{needSandbox, needWaiter}, run: (*model).withdraw},

		{group: pane, title: "Type in pane", keys: []string{"enter", leaveKey}, hint: "type", urgent: true, hintIn: in(areaSandboxes, areaAgents, areaTurn, areaPanes), needs: []need{needSandbox, needPane, needProgram}, run: (*model).typeInPane},
		{group: pane, title: "Leave it; twice sends it", label: leaveKey},
		{group: pane, title: "Read, search, copy", looks: true, keys: []string{"v"}, hint: "read", urgent: true, hintIn: in(areaAgents, areaPanes), needs: aPane, run: (*model).startReading},
		{group: pane, title: "Open shell", row: "Open shell, a command", keys: []string{"o"}, hint: "shell", hintIn: in(areaSandboxes, areaAgents, areaPanes), needs: running, run: (*model).openShell},
		{group: pane, title: "Open pane with a command", row: "Open shell, a command", keys: []string{"O"}, hint: "open", hintIn: in(areaPanes), needs: running, run: (*model).openPane},
		{group: pane, title: "Close pane", row: "Close, restart pane", keys: []string{"x"}, hint: "close", hintIn: in(areaAgents, areaPanes), needs: []need{needSandbox, needPane}, run: (*model).closePane},
		{group: pane, title: "Restart pane", row: "Close, restart pane", keys: []string{"R"}, hint: "restart", hintIn: in(areaPanes), needs: append(running, needPane), run: (*model).restartPane},
		{group: pane, title: "Next, previous tab", keys: []string{"]", "["}, label: "] [", hint: "next tab", hintIn: in(areaPanes), needs: aPane, steer: (*model).switchTab},
		{group: pane, title: "Split: one more pane on view", row: "Split, unsplit", looks: true, keys: []string{"|"}, hint: "split", urgent: true, hintIn: in(areaPanes), needs: append(aPane, needRoomToSplit, needPaneToSplit), run: (*model).splitPane},
		{group: pane, title: "Unsplit: put this pane away", row: "Split, unsplit", looks: true, keys: []string{"-"}, hint: "unsplit", urgent: true, hintIn: in(areaPanes), needs: []need{needSplit}, run: (*model).unsplit},
		{group: pane, title: "Move in the split", keys: []string{"right", "left"}, label: "→ ←", hint: "next pane", urgent: true, hintIn: in(areaAgents, areaPanes), hintIf: isSplit, needs: aPane, steer: (*model).switchTile},
		{group: pane, title: "Rename pane", row: "Rename, record pane", keys: []string{","}, hint: "rename", hintIn: in(areaPanes), needs: aPane, run: (*model).renamePane},
		{group: pane, title: "Record pane, or stop", row: "Rename, record pane", keys: []string{"*"}, hint: "record", hintIn: in(areaPanes), needs: aPane, run: (*model).recordPane},
		{group: pane, title: "Scroll back, forward", keys: []string{"pgup", "pgdown"}, label: "pgup/dn", hint: "scroll", hintIn: in(areaPanes, areaActivity), steer: (*model).page},

		{group: screen, title: "Go to a panel", keys: []string{"1", "2", "3", "4", "5", "0", "tab", "shift+tab"}, label: "0-5 tab", steer: (*model).goTo},
		{group: screen, title: "Move; to either end", keys: []string{"down", "up", "j", "k", "home", "end"}, label: "↑↓ home", onPages: true, steer: (*model).step},
		{group: screen, title: "Zoom panel", looks: true, keys: []string{"z"}, hint: "zoom", hintIn: in(areaTurn, areaChanges, areaActivity, areaPanes), run: (*model).zoom},
		{group: screen, title: "Filter panel", looks: true, keys: []string{"/"}, hint: "filter", hintIn: in(areaSandboxes, areaChanges, areaActivity), run: func(m *model) tea.Cmd { m.startFilter(); return nil }},
		{group: screen, title: "Clear filter or zoom", keys: []string{"esc"}, steer: (*model).escape},
		{group: screen, title: "Find an action", row: "Find an action; help", looks: true, keys: []string{":"}, hint: "actions", onPages: true, run: (*model).showPalette},
		{group: screen, title: "Help", row: "Find an action; help", looks: true, keys: []string{"?"}, hint: "help", onPages: true, run: (*model).showHelp},
		{group: screen, title: "Quit; all keeps running", looks: true, keys: []string{"q", "ctrl+c"}, hint: "quit", run: func(*model) tea.Cmd { return tea.Quit }},

		{group: past, title: "History of turns", looks: true, keys: []string{"h"}, hint: "history", urgent: true, hintIn: in(areaAgents, areaTurn, areaChanges), hintIf: hasPast, onPages: true, needs: []need{needSandbox}, run: (*model).showHistory},
		{group: past, title: "Diff of the turn", row: "Diff of turn, of all", looks: true, keys: []string{"C"}, hint: "diff", hintIn: in(areaTurn), needs: []need{needSandbox, needTurn}, run: (*model).showTurnDiff},
		{group: past, title: "Diff since the beginning", row: "Diff of turn, of all", looks: true, keys: []string{"="}, hint: "all changes", hintIn: in(areaChanges), onPages: true, needs: []need{needSandbox}, run: func(m *model) tea.Cmd { return m.showDiff(0, "") }},
		{group: past, title: "Undo the turn", keys: []string{"u"}, hint: "undo", urgent: true, hintIn: in(areaChanges, areaPage), onPages: true, needs: append(ended, needNotBeginning), run: (*model).undo},
		{group: past, title: "Restore files to the turn", keys: []string{"U"}, hint: "restore", hintIn: onPage, hintIf: inHistory, onPages: true, needs: ended, run: (*model).restore},
		{group: sandbox, title: "Fork sandbox", keys: []string{"b"}, hint: "fork", urgent: true, hintIn: in(areaSandboxes, areaAgents, areaTurn, areaChanges, areaPanes, areaPage), hintIf: forkHelps, onPages: true, needs: []need{needSandbox}, run: (*model).fork},
		{group: past, title: "Find a file", looks: true, keys: []string{"f"}, hint: "find file", hintIn: in(areaAgents, areaChanges), onPages: true, needs: running, run: (*model).findFile},
	}
}

func hasPast(m *model) bool { return len(m.turn.History) > 0 }

func inHistory(m *model) bool { return inFront[*panel.History](m) }

func whyHelps(m *model) bool { return len(m.sandbox().Alerts) > 0 || len(m.sandbox().Queue) > 0 }

func processesHelp(m *model) bool { return m.front() == nil || inFront[*panel.Why](m) }

// forkHelps holds while somebody waits, who in a fork would not have to.
func forkHelps(m *model) bool {
	return inHistory(m) || (m.front() == nil && len(m.sandbox().Queue) > 0)
}

func (m *model) unavailable(a action) string {
	for _, needed := range a.needs {
		if reason := needed(m); reason != "" {
			return reason
		}
	}
	return ""
}

func (m *model) perform(a action, key string) tea.Cmd {
	if reason := m.unavailable(a); reason != "" {
		m.complain(reason)
		return nil
	}
	if a.press != nil {
		return a.press(m, key)
	}
	if a.steer != nil {
		a.steer(m, key)
		return nil
	}
	return a.run(m)
}

func (m *model) entry(a action) panel.Entry {
	entry := panel.Entry{Group: a.group, Title: a.title, Key: a.label, Unavailable: m.unavailable(a)}
	if len(a.keys) > 0 {
		entry.Key = cmp.Or(a.label, a.keys[0])
	}
	return entry
}

func (m *model) showHelp() tea.Cmd {
	var entries []panel.Entry
	var groups []string
	table := m.actions()
	for i, a := range table {
		if a.row != "" && i > 0 && table[i-1].row == a.row {
			shared := &entries[len(entries)-1]
			shared.Key, shared.Title = shared.Key+" "+a.keys[0], a.row
			continue
		}
		entries, groups = append(entries, m.entry(a)), append(groups, a.group)
	}
	slices.SortStableFunc(entries, func(a, b panel.Entry) int { return slices.Index(groups, a.Group) - slices.Index(groups, b.Group) })
	m.dialog = &dialog{Dialog: panel.NewHelp(entries)}
	return nil
}

// showPalette offers the sandboxes and panes too, so that any is a few letters away.
func (m *model) showPalette() tea.Cmd {
	offered := slices.DeleteFunc(slices.Clone(m.actions()), func(a action) bool { return a.run == nil })
	for _, name := range m.names {
		offered = append(offered, action{title: "Go to sandbox " + name, run: func(m *model) tea.Cmd { m.sandboxes.Select(name); return nil }})
	}
	for _, pane := range m.sandbox().Panes {
		title := "Go to pane " + pane.Name
		if pane.Label != "" {
			title = "Go to pane " + pane.Label + " (" + pane.Name + ")"
		}
		offered = append(offered, action{title: title, run: func(m *model) tea.Cmd { m.panes.Select(pane.Name); m.pages = nil; return nil }})
	}
	var entries []panel.Entry
	for _, a := range offered {
		entries = append(entries, m.entry(a))
	}
	palette := panel.NewPalette(entries)
	m.dialog = &dialog{Dialog: palette, accept: func() tea.Cmd {
		m.dialog = nil
		return m.perform(offered[palette.Chosen()], "")
	}}
	return nil
}

func (m *model) goTo(key string) {
	switch number, _ := strconv.Atoi(key); key {
	case "tab":
		m.focus = (m.focus + 1) % areaCount
	case "shift+tab":
		m.focus = (m.focus + areaCount - 1) % areaCount
	case "0":
		m.focus = areaPanes
	default:
		m.focus = area(number - 1)
	}
}

func (m *model) step(key string) {
	const far = math.MaxInt32 / 2
	m.move(m.keyed(), map[string]int{"down": 1, "j": 1, "up": -1, "k": -1, "home": -far, "end": far}[key])
}

// page scrolls a page, or a list that has the focus, and otherwise the pane.
func (m *model) page(key string) {
	target, rows := areaPanes, m.paneSize().Rows-1
	if p := m.front(); p != nil {
		target, rows = areaPage, max(p.Rows()-1, 1)
	} else if m.focus == areaActivity || m.focus == areaChanges {
		target, rows = m.focus, m.layout().places[m.focus].Inner().H
	}
	if key == "pgup" {
		rows = -rows
	}
	m.move(target, rows)
}

// zoom enlarges the panes unless the focus is on a panel that gains from the room.
// A split has a second step, to its current tile alone.
func (m *model) zoom() tea.Cmd {
	if m.alone = m.zoomed && !m.alone && m.focus == areaPanes && isSplit(m); m.alone {
		return nil
	}
	if m.zoomed = !m.zoomed; m.zoomed && m.focus == areaAgents && m.pane().Name != "" {
		m.focus = areaPanes
	}
	return nil
}

func (m *model) escape(string) {
	switch list := m.filterable(); {
	case list != nil && list.Filter() != "":
		list.SetFilter("")
	case m.front() != nil:
		m.pop()
	case m.zoomed:
		m.zoomed = false
	default:
		m.sandboxes.SetFilter("")
		m.toPane(control.Input{Scroll: math.MinInt32})
	}
}
