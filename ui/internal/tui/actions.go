package tui

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
)

// An action is one thing that the user can do. The table of them drives the keys,
// the footer, the help and the palette.
type action struct {
	// name is what [keys] in config.toml calls it, and so a promise. An action without
	// one keeps its keys.
	name         string
	group, title string
	// keys may be empty once rebound. It keeps those in always, whatever [keys] says.
	keys, always []string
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

// by is a run that goes forwards or backwards.
func by(step int, move func(m *model, step int)) func(*model) tea.Cmd {
	return func(m *model) tea.Cmd { move(m, step); return nil }
}

// defaultActions is the table before [bind].
func defaultActions(leaveKey string) []action {
	const sandbox, agent, turn, pane, screen, past, stall = "Sandbox", "Agent", "Turn", "Pane", "Screen", "History", "Stall"
	anyPanel := in(areaSandboxes, areaAgents, areaTurn, areaChanges, areaActivity, areaPanes)
	running := []need{needSandbox, needRunning}
	aPane := []need{needSandbox, needPane}
	writer := []need{needSandbox, needRunning, needAgent, needWriter}
	ended := []need{needSandbox, needRunning, needTurn, needEnded}
	return []action{
		{name: "new_sandbox", group: sandbox, title: "New sandbox", keys: []string{"n"}, hint: "new", hintIn: in(areaSandboxes), needs: []need{needServer}, run: (*model).newSandbox},
		{name: "stop_sandbox", group: sandbox, title: "Stop sandbox", keys: []string{"s"}, hint: "stop", hintIn: in(areaSandboxes), needs: []need{needAnySandbox, needRunning}, run: (*model).stopSandbox},
		{name: "inspect", group: sandbox, title: "Inspect sandbox", looks: true, keys: []string{"i"}, hint: "inspect", hintIn: in(areaSandboxes), needs: []need{needAnySandbox, needRunning}, run: (*model).inspect},
		{name: "flush", group: sandbox, title: "Flush copy to folder", keys: []string{"F"}, hint: "flush", urgent: true, hintIn: in(areaSandboxes, areaAgents, areaTurn), needs: []need{needSandbox, needCopy}, run: (*model).flush},
		{name: "start_sandbox", group: sandbox, title: "Start sandbox", keys: []string{"S"}, hint: "start", urgent: true, hintIn: in(areaSandboxes, areaAgents, areaTurn, areaPanes), needs: []need{needSandbox, needStopped}, run: (*model).startSandbox},
		{name: "relaunch", group: sandbox, title: "Relaunch lost panes", keys: []string{"L"}, hint: "relaunch", urgent: true, hintIn: anyPanel, needs: []need{needSandbox, needLost}, run: (*model).relaunch},
		{name: "allow", group: sandbox, title: "Allow host commands", keys: []string{"A"}, hint: "allow", hintIn: in(areaSandboxes), needs: []need{needSandbox, needNoConsent}, run: (*model).allow},
		{name: "forget_sandbox", group: sandbox, title: "Forget sandbox", keys: []string{"D"}, hint: "forget", hintIn: in(areaSandboxes), needs: []need{needSandbox}, run: (*model).removeSandbox},

		{name: "attach", group: agent, title: "Attach agent", keys: []string{"a"}, hint: "attach", hintIn: in(areaSandboxes, areaAgents), needs: []need{needSandbox}, run: (*model).attach},
		{name: "mode", group: agent, title: "Change agent's mode", keys: []string{"m"}, hint: "mode", hintIn: in(areaAgents), needs: []need{needSandbox, needAgent}, run: (*model).toggleMode},
		{name: "detach", group: agent, title: "Detach agent", keys: []string{"d"}, hint: "detach", hintIn: in(areaAgents), needs: []need{needSandbox, needAgent}, run: (*model).detach},

		{name: "why", group: stall, title: "Why is it waiting?", looks: true, keys: []string{"w"}, hint: "why", urgent: true, hintIn: anyPanel, hintIf: whyHelps, onPages: true, needs: []need{needSandbox}, run: func(m *model) tea.Cmd { return m.showWhy(&page{}) }},
		{name: "needs_you", group: stall, title: "Go to who needs you", looks: true, keys: []string{"!"}, hint: "needs you", urgent: true, hintIn: anyPanel, onPages: true, needs: []need{needServer, needAlert}, run: (*model).goToAlert},
		{name: "processes", group: stall, title: "Processes", looks: true, keys: []string{"p"}, hint: "processes", hintIn: in(areaSandboxes, areaAgents, areaTurn, areaPage), hintIf: processesHelp, onPages: true, needs: running, run: (*model).showProcesses},

		{name: "run", group: turn, title: "Run command as a turn", keys: []string{"r"}, hint: "run", urgent: true, hintIn: in(areaAgents, areaTurn), needs: writer, run: (*model).runTurn},
		{name: "give", group: turn, title: "Give turn to agent", keys: []string{"g"}, hint: "give", hintIn: in(areaAgents, areaTurn), needs: writer, run: (*model).give},
		{name: "take", group: turn, title: "Take next turn", keys: []string{"t"}, hint: "take", hintIn: in(areaTurn), needs: append(running, needNotTaken), run: (*model).take},
		{name: "take_now", group: turn, title: "Take over turn now", keys: []string{"T"}, hint: "take now", hintIn: in(areaTurn), needs: append(running, needAgentHolder), run: (*model).takeNow},
		{name: "release", group: turn, title: "Release turn", keys: []string{"e"}, hint: "release", urgent: true, hintIn: in(areaAgents, areaTurn), needs: []need{needSandbox, needHolder}, run: (*model).release},
		{name: "cancel_wait", group: turn, title: "Cancel wait for turn", keys: []string{"c"}, hint: "cancel wait", hintIn: in(areaAgents, areaTurn), needs: []need{needSandbox, needWaiter}, run: (*model).withdraw},

		{name: "type", group: pane, title: "Type in pane", keys: []string{"enter"}, always: []string{leaveKey}, hint: "type", urgent: true, hintIn: in(areaSandboxes, areaAgents, areaTurn, areaPanes), needs: []need{needSandbox, needPane, needProgram}, run: (*model).typeInPane},
		{group: pane, title: "Leave it; twice sends it", label: leaveKey},
		{name: "read", group: pane, title: "Read, search, copy", looks: true, keys: []string{"v"}, hint: "read", urgent: true, hintIn: in(areaAgents, areaPanes), needs: aPane, run: (*model).startReading},
		{name: "shell", group: pane, title: "Open shell", row: "Open shell, a command", keys: []string{"o"}, hint: "shell", hintIn: in(areaSandboxes, areaAgents, areaPanes), needs: running, run: (*model).openShell},
		{name: "open_pane", group: pane, title: "Open pane with a command", row: "Open shell, a command", keys: []string{"O"}, hint: "open", hintIn: in(areaPanes), needs: running, run: (*model).openPane},
		{name: "close_pane", group: pane, title: "Close pane", row: "Close, restart pane", keys: []string{"x"}, hint: "close", hintIn: in(areaAgents, areaPanes), needs: []need{needSandbox, needPane}, run: (*model).closePane},
		{name: "restart_pane", group: pane, title: "Restart pane", row: "Close, restart pane", keys: []string{"R"}, hint: "restart", hintIn: in(areaAgents, areaPanes), hintIf: restartHelps, needs: append(running, needPane), run: (*model).restartPane},
		{name: "next_tab", group: pane, title: "Next tab", row: "Next, previous tab", looks: true, keys: []string{"]"}, hint: "next tab", hintIn: in(areaPanes), needs: aPane, run: by(1, (*model).switchTab)},
		{name: "previous_tab", group: pane, title: "Previous tab", row: "Next, previous tab", looks: true, keys: []string{"["}, needs: aPane, run: by(-1, (*model).switchTab)},
		{name: "split", group: pane, title: "Split: one more pane on view", row: "Split, unsplit", looks: true, keys: []string{"|"}, hint: "split", urgent: true, hintIn: in(areaPanes), needs: append(aPane, needRoomToSplit, needPaneToSplit), run: (*model).splitPane},
		{name: "unsplit", group: pane, title: "Unsplit: put this pane away", row: "Split, unsplit", looks: true, keys: []string{"-"}, hint: "unsplit", urgent: true, hintIn: in(areaPanes), needs: []need{needSplit}, run: (*model).unsplit},
		{name: "next_pane", group: pane, title: "Next pane in the split", row: "Move in the split", looks: true, keys: []string{"right"}, hint: "next pane", urgent: true, hintIn: in(areaAgents, areaPanes), hintIf: isSplit, needs: aPane, run: by(1, (*model).switchTile)},
		{name: "previous_pane", group: pane, title: "Previous pane in the split", row: "Move in the split", looks: true, keys: []string{"left"}, needs: aPane, run: by(-1, (*model).switchTile)},
		{name: "rename_pane", group: pane, title: "Rename pane", row: "Rename, record pane", keys: []string{","}, hint: "rename", hintIn: in(areaPanes), needs: aPane, run: (*model).renamePane},
		{name: "record_pane", group: pane, title: "Record pane, or stop", row: "Rename, record pane", keys: []string{"*"}, hint: "record", hintIn: in(areaPanes), needs: aPane, run: (*model).recordPane},
		{group: pane, title: "Scroll back, forward", keys: []string{"pgup", "pgdown"}, label: "pgup/dn", hint: "scroll", hintIn: in(areaPanes, areaActivity), steer: (*model).page},

		{group: screen, title: "Go to a panel", keys: []string{"1", "2", "3", "4", "5", "0", "tab", "shift+tab"}, label: "0-5 tab", steer: (*model).goTo},
		{group: screen, title: "Move; to either end", keys: []string{"down", "up", "j", "k", "home", "end"}, label: "↑↓ home", onPages: true, steer: (*model).step},
		{name: "zoom", group: screen, title: "Zoom panel", looks: true, keys: []string{"z"}, hint: "zoom", hintIn: in(areaTurn, areaChanges, areaActivity, areaPanes), run: (*model).zoom},
		{name: "filter", group: screen, title: "Filter panel", looks: true, keys: []string{"/"}, hint: "filter", hintIn: in(areaSandboxes, areaChanges, areaActivity), run: (*model).startFilter},
		{group: screen, title: "Clear filter or zoom", keys: []string{"esc"}, steer: (*model).escape},
		{name: "palette", group: screen, title: "Find an action", row: "Find an action; help", looks: true, keys: []string{":"}, hint: "actions", onPages: true, run: (*model).showPalette},
		{name: "help", group: screen, title: "Help", row: "Find an action; help", looks: true, keys: []string{"?"}, hint: "help", onPages: true, run: (*model).showHelp},
		{name: "quit", group: screen, title: "Quit; all keeps running", looks: true, keys: []string{"q"}, always: []string{"ctrl+c"}, hint: "quit", run: func(*model) tea.Cmd { return tea.Quit }},

		{name: "history", group: past, title: "History of turns", looks: true, keys: []string{"h"}, hint: "history", urgent: true, hintIn: in(areaAgents, areaTurn, areaChanges), hintIf: hasPast, onPages: true, needs: []need{needSandbox}, run: (*model).showHistory},
		{name: "diff", group: past, title: "Diff of the turn", row: "Diff of turn, of all", looks: true, keys: []string{"C"}, hint: "diff", hintIn: in(areaTurn), needs: []need{needSandbox, needTurn}, run: (*model).showTurnDiff},
		{name: "diff_all", group: past, title: "Diff since the beginning", row: "Diff of turn, of all", looks: true, keys: []string{"="}, hint: "all changes", hintIn: in(areaChanges), onPages: true, needs: []need{needSandbox}, run: func(m *model) tea.Cmd { return m.showDiff(0, "") }},
		{name: "undo", group: past, title: "Undo the turn", keys: []string{"u"}, hint: "undo", urgent: true, hintIn: in(areaChanges, areaPage), onPages: true, needs: append(ended, needNotBeginning), run: (*model).undo},
		{name: "restore", group: past, title: "Restore files to the turn", keys: []string{"U"}, hint: "restore", hintIn: onPage, hintIf: inHistory, onPages: true, needs: ended, run: (*model).restore},
		{name: "fork", group: sandbox, title: "Fork sandbox", keys: []string{"b"}, hint: "fork", urgent: true, hintIn: in(areaSandboxes, areaAgents, areaTurn, areaChanges, areaPanes, areaPage), hintIf: forkHelps, onPages: true, needs: []need{needSandbox}, run: (*model).fork},
		{name: "find_file", group: past, title: "Find a file", looks: true, keys: []string{"f"}, hint: "find file", hintIn: in(areaAgents, areaChanges), onPages: true, needs: running, run: (*model).findFile},
	}
}

func hasPast(m *model) bool { return len(m.turn.History) > 0 }

func inHistory(m *model) bool { return inFront[*panel.History](m) }

func restartHelps(m *model) bool {
	return m.focus == areaPanes || m.pane().State != control.PaneRunning
}

func whyHelps(m *model) bool { return len(m.sandbox().Alerts) > 0 || len(m.sandbox().Queue) > 0 }

func processesHelp(m *model) bool { return m.front() == nil || inFront[*panel.Why](m) }

// forkHelps holds while somebody waits, who in a fork would not have to.
func forkHelps(m *model) bool {
	return inHistory(m) || (m.front() == nil && len(m.sandbox().Queue) > 0)
}

func (a action) hasKey(key string) bool {
	return slices.Contains(a.keys, key) || slices.Contains(a.always, key)
}

// shownKey is the key that stands for the action on the screen, or "".
func (a action) shownKey() string {
	if len(a.keys) == 0 {
		return ""
	}
	return cmp.Or(arrows[a.keys[0]], a.keys[0])
}

var arrows = map[string]string{"right": "→", "left": "←"}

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
