package tui

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/panel"
)

func onAPI(t *testing.T) *user { return newUser(t, workbench(t, Options{Sandbox: "api"}, 120, 36)) }

// blankPage is a page that remembers whether it was closed.
type blankPage struct {
	actions []panel.Action
	closed  bool
}

func (p *blankPage) Actions() []panel.Action { return p.actions }
func (*blankPage) Rows() int                 { return 1 }

func (p *blankPage) Update(_ *panel.Scene, msg tea.Msg) tea.Msg {
	p.closed = p.closed || msg == panel.Closed{}
	return nil
}

func (*blankPage) View(c panel.Canvas, at panel.Place, _ *panel.Scene) []string {
	return c.Box(at.Rect, panel.Frame{Title: "Blank"}, nil)
}

func TestThePaneFollowsTheAgentAndTheAgentThePane(t *testing.T) {
	u := onAPI(t).sees("▸ · api-coder", "[api-coder]")
	u.press("j").sees("▸ · api-tester", "[api-tester]")
	u.press("]").sees("▸ · api-coder", "[api-coder]")
}

func TestEachSandboxKeepsItsSplit(t *testing.T) {
	u := onAPI(t).press("|").sees("unsplit")
	u.press("1", "j", "0").sees("[web-coder]").lacks("unsplit")
	u.press("1", "k", "0").sees("[api-tester]", "unsplit")
}

func TestInAPaneOnlyTheLeaveKeyIsTheWorkbenchs(t *testing.T) {
	u := onAPI(t).press("enter").sees("TYPING")
	u.press("n", "?", "j", "esc").sees("TYPING", "[api-coder]").lacks("New sandbox")
	u.press("ctrl+]").lacks("TYPING").press("v").sees("READING")
	u.press("q").sees("TYPING")
	u.press("ctrl+]", "j", "v", "q").lacks("TYPING", "READING")
}

func TestEscapeUndoesOneThingAtATime(t *testing.T) {
	u := onAPI(t).press("1", "z", "/", "w", "enter").sees("/w").lacks("Agents")
	u.press("esc").lacks("/w", "Agents")
	u.press("esc").sees("Agents")
}

func TestAPanelWithoutAFilterLeavesItToTheSandboxes(t *testing.T) {
	onAPI(t).press("3", "/", "w").sees("┏━ 1 Sandboxes", "web-coder")
}

func TestKeysWaitUntilTheScreenShowsAnOperationsEffect(t *testing.T) {
	u := onAPI(t).press("o", "n")
	u.send(doneMsg{operation: u.m.pending, revision: 2}).lacks("TYPING", "New sandbox")
	api := running("api")
	api.Revision, api.Panes = 2, append(api.Panes, control.Pane{Name: "shell", State: control.PaneRunning})
	u.watchShows(api, running("web")).sees("[shell]", "TYPING").lacks("New sandbox")

	u.press("ctrl+]", "t", "n").lacks("New sandbox")
	u.send(doneMsg{operation: u.m.pending, revision: 2}).sees("New sandbox")
}

func TestAFailureShowsInTheFormThatLedToIt(t *testing.T) {
	u := onAPI(t).press("n", "x", "y", "z", "enter")
	u.send(doneMsg{operation: u.m.pending, err: errors.New("no room")}).sees("New sandbox", "xyz", "✗ no room")
	u.press("esc", "t")
	u.send(doneMsg{operation: u.m.pending, err: errors.New("no turn")}).sees("That did not work", "✗ no turn")
}

func TestNothingActsOnASandboxThatHasMovedUnderTheCursor(t *testing.T) {
	u := onAPI(t).press("s").sees("Stop api?")
	u.watchShows(running("web")).sees("sandbox api has gone").lacks("Stop api?").press("y", "t")
	if u.m.pending != nil {
		t.Error("a key that was meant for the dialog began an operation")
	}

	page := &blankPage{}
	u = onAPI(t).send(panel.Push{Page: page}).sees("Blank").lacks("Agents")
	u.watchShows(running("web")).lacks("Blank")
	if !page.closed {
		t.Error("the page was not told that it is closed")
	}
}

func TestAPageHasOnlyTheActionsForPages(t *testing.T) {
	u := onAPI(t).send(panel.Push{Page: &blankPage{}})
	u.press("n", "s").lacks("New sandbox", "Stop api?")
	u.press("?").sees("Go back", "History of turns", "Find a file").lacks("Attach agent")
	u.press("esc", "q").sees("Agents").lacks("Blank")
}

func TestOpeningAPaneSelectsItsAgent(t *testing.T) {
	u := newUser(t, workbench(t, Options{Sandbox: "api", Pane: "api-tester"}, 120, 36)).sees("Keys go to api-tester")
	if got := u.m.survey().Agent.Name; got != "api-tester" {
		t.Errorf("the keys for an agent would act on %s", got)
	}
}

func TestAWatcherChangesNothing(t *testing.T) {
	u := newUser(t, workbench(t, Options{Sandbox: "api", Pane: "api-coder", Watch: true}, 120, 36)).lacks("TYPING")
	changing := slices.DeleteFunc(slices.Clone(u.m.setup.Table), func(a panel.Action) bool { return a.Looks || len(a.Keys) == 0 })
	if len(changing) == 0 {
		t.Fatal("no action counts as a change")
	}
	for _, a := range changing {
		u.press(a.Keys[0]).sees("only watches")
		if u.m.pending != nil || u.m.dialog != nil {
			t.Errorf("a watcher can do %q", a.Title)
		}
	}
}

func TestTheCurrentFolderIsOfferedUnlessItOverlapsASandbox(t *testing.T) {
	for dir, offered := range map[string]bool{
		"/src/api": false, "/src/api/docs": false, "/src": false, "/": false, "/src/api2": true, "/src/ap": true, "/tmp": true,
	} {
		u := &user{t, workbench(t, Options{Dir: dir}, 80, 24)}
		u.watchShows(control.Sandbox{Name: "api", Root: "/src/api"}, control.Sandbox{Name: "pod"})
		if got := strings.Contains(u.screen(), "no sandbox yet"); got != offered {
			t.Errorf("in %s a sandbox is offered: %v", dir, got)
		}
	}
}

func TestThePaletteDoesNothingOnceItsPageHasClosed(t *testing.T) {
	u := onAPI(t).send(panel.Push{Page: &blankPage{}}).press(":").send(tea.PasteMsg{Content: "Go back"})
	u.watchShows(running("web")).lacks("Blank")
	u.m.deafTill = time.Time{}
	u.press("enter").sees("that view has closed")
}

func TestAClickThatWaitedFindsNoHintOfAClosedPage(t *testing.T) {
	back := panel.Action{Title: "Leave", Keys: []string{"l"}, Hint: "leave", HintIn: []panel.ID{panel.OnPage}}
	back.Run = func(*panel.Scene) tea.Msg { return panel.Back{} }
	u := onAPI(t).send(panel.Push{Page: &blankPage{actions: []panel.Action{back}}}).send(panel.Operation{Sandbox: "api"})
	u.press("q").click("l leave")
	u.send(doneMsg{operation: u.m.pending}).sees("Agents").lacks("Blank")
}

func TestASandboxNeverShowsAnothersActivity(t *testing.T) {
	u := onAPI(t)
	u.m.part(panel.ActivityID).(interface{ Add([]control.Event) }).Add([]control.Event{{Message: "news of api"}})
	u.send(watchEndedMsg{control.ErrServerStopped}).sees("news of api")
	u.press("1", "j").sees("web-coder").lacks("news of api")
}

func TestNeedsYouShowsHowToAnswerAndLeavesTheKeysWithTheWorkbench(t *testing.T) {
	api := running("api")
	api.Alerts = []control.Finding{{Cause: control.CausePermission, Agent: "api-tester", Pane: "api-tester"}}
	u := newUser(t, workbench(t, Options{Sandbox: "api"}, 80, 24)).watchShows(api).lacks("enter answer")
	u.press("!").sees("\n enter answer  ! needs you").lacks("TYPING")
	u.press("enter").sees("Keys go to api-tester")
}
