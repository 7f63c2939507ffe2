package panel

import (
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
)

// busyScene has an agent with work in its draft, and an unseen and uncommitted turn.
func busyScene(t *testing.T) *Scene {
	s, panels := sceneOfAPI(t), All("ctrl+]")
	find(panels, func(p Panel) bool { return p.ID == PanesID }).Part.(*Panes).Contribute(s)
	s.Table, s.Focus = DefaultTable(panels), AgentsID
	s.Agent = control.Agent{Name: "coder", Mode: workspace.ReadWrite, Profile: "claude", Draft: &control.Draft{Files: 1}}
	s.Drafter, s.Pane = s.Agent, control.Pane{Name: "coder", Agent: "coder", State: control.PaneRunning}
	s.Sandbox.Agents, s.Sandbox.Panes, s.Sandbox.Unseen = []control.Agent{s.Agent}, []control.Pane{s.Pane}, []int{1}
	s.Turns, s.Subject, s.Git.Uncommitted = []control.TurnRecord{{Number: 1}}, Subject{Turn: 1, HasTurn: true}, 1
	return s
}

func TestTheFooterOffersKeysInTheOrderOfUse(t *testing.T) {
	alert := func(cause control.Cause, pane string) func(*Scene) {
		return func(s *Scene) {
			s.Sandbox.Alerts = []control.Finding{{Cause: cause, Agent: pane, Pane: pane}}
			s.Names, s.Sandboxes = []string{"api"}, map[string]control.Sandbox{"api": s.Sandbox}
		}
	}
	processes := &processesPage{}
	processes.Set([]control.Process{{PID: 7, Pane: "coder"}})
	for want, change := range map[string]func(*Scene){
		". unseen, W draft, P prompt, enter type, a attach, G commit, h history, u undo, r run, v read": func(*Scene) {},

		". unseen, W draft, r run, P prompt":                          func(s *Scene) { s.Agent.Profile = "" },
		"! needs you, . unseen, W draft, w why, P prompt, enter type": alert(control.CausePermission, "tester"),
		"! needs you, . unseen":                                       alert(control.CauseBusyLoop, "coder"),
		"enter answer, ! needs you":                                   alert(control.CausePermission, "coder"),
		"enter answer, ! needs you, . unseen":                         alert(control.CauseInput, "coder"),
		"enter diff, . unseen, G commit, u undo, b fork":              func(s *Scene) { s.Page = &historyPage{} },
		"enter pane, i interrupt, c continue, x end, X end tree":      func(s *Scene) { s.Page = processes },
	} {
		s := busyScene(t)
		change(s)
		got := strings.Join(each(s.Hints(), func(a Action) string { return a.ShownKey() + " " + a.Hint }), ", ")
		if !strings.HasPrefix(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

// helpScreens pages through the help at 80x24, for as long as it says that there is more.
func helpScreens(s *Scene) (screens []string) {
	help := showHelp(s).(*Ask).Dialog
	for {
		lines, _ := help.View(testCanvas, 80, 24)
		screen := ansi.Strip(strings.Join(lines, "\n"))
		if slices.Contains(screens, screen) {
			return screens
		}
		screens = append(screens, screen)
		if !strings.Contains(screen, "space more") {
			return screens
		}
		help.Update(tea.KeyPressMsg{Code: tea.KeySpace, Text: " "})
	}
}

func TestTheHelpAndThePaletteOpenOnWhatIsUsedMost(t *testing.T) {
	s := busyScene(t)
	groups := func() []helpGroup { return showHelp(s).(*Ask).Dialog.(*helpDialog).groups }
	keys := func(g helpGroup) string {
		return g.name + ": " + strings.Join(each(g.entries, func(e helpEntry) string { return e.key }), " ")
	}
	all := groups()
	if got := keys(all[0]); got != "Every day: a P enter ctrl+] ! . W u G h" || all[len(all)-1].name != "Sandbox" {
		t.Errorf("the help runs from %q to %q", got, all[len(all)-1].name)
	}
	offers := showPalette(s).(*Ask).Dialog.(*paletteDialog).matches[:len(everydayActions)]
	if got := each(offers, func(o offer) string { return o.Name }); !slices.Equal(got, everydayActions) {
		t.Errorf("the palette opens on %q", got)
	}

	s.Focus = ChangesID // There, enter opens a diff.
	if all = groups(); keys(all[0]) != "Every day: a P ctrl+] ! . W u G h" || keys(all[1]) != "This panel: enter" {
		t.Errorf("in Changes it opens on %q and %q", keys(all[0]), keys(all[1]))
	}
	s.Page = &historyPage{}
	if all = groups(); keys(all[0]) != "This page: enter v A a m /" || all[1].name != everyDay {
		t.Errorf("in the history it opens on %q and %q", keys(all[0]), keys(all[1]))
	}
}
