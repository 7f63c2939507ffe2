package panel

import (
	"os"
	"slices"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/patch"
)

func TestEveryKeyHasOneActionAndIsInTheDocs(t *testing.T) {
	docs, err := os.ReadFile("../../../docs/keys.md")
	if err != nil {
		t.Fatal(err)
	}
	everywhere := slices.DeleteFunc(DefaultTable(All("ctrl+]")), func(a Action) bool { return a.Group == Here })
	for _, table := range [][]Action{everywhere, readingActions("ctrl+]")} {
		taken := map[string]string{}
		for _, a := range table {
			if a.Name != "" && !strings.Contains(string(docs), "`"+a.Name+"`") {
				t.Errorf("docs/keys.md lacks the name %s", a.Name)
			}
			for _, key := range slices.Concat(a.Keys, a.Always) {
				if other, clash := taken[key]; clash {
					t.Errorf("%s is both %q and %q", key, other, a.Title)
				}
				if taken[key] = a.Title; !strings.Contains(string(docs), "`"+strings.ReplaceAll(key, "|", `\|`)+"`") {
					t.Errorf("docs/keys.md lacks %s (%s)", key, a.Title)
				}
			}
		}
	}
}

func TestWhatWouldLoseWorkAsksFirst(t *testing.T) {
	s := sceneOfAPI(t)
	s.Agent, s.Pane = control.Agent{Name: "coder", Mode: workspace.ReadWrite}, control.Pane{Name: "coder", State: control.PaneRunning}
	s.Sandbox.Turn, s.Sandbox.Queue = &control.Turn{Holder: "coder", Command: "make"}, []string{"coder"}
	s.Table, s.Focus = DefaultTable(All("ctrl+]")), AgentsID
	for _, key := range []string{"s", "D", "m", "d", "e", "c", "x", "R"} {
		if asked, ok := s.PressKey(key).(*Ask); !ok || asked.Sandbox != "api" || asked.Update(tea.KeyPressMsg{Code: tea.KeyEnter}) != Undecided {
			t.Errorf("%s does not wait for a y", key)
		}
	}
	s.Sandbox.Turn, s.Sandbox.Queue, s.Pane.State = nil, nil, control.PaneExited
	for _, key := range []string{"m", "x", "R"} {
		if _, ok := s.PressKey(key).(Operation); !ok {
			t.Errorf("%s asks although nothing would be lost", key)
		}
	}
}

func TestEachPageHasKeysOfItsOwnAndAHelpThatShowsThemAll(t *testing.T) {
	diff := NewDiff("", patch.Parse(twoFiles))
	for _, page := range []Page{
		nil, &readerPage{Reader: diff}, &readerPage{Reader: NewFile("a", "x\n")}, &historyPage{}, &commentsPage{},
		&promptsPage{}, &answerPage{prompts: make([]control.Prompt, 1)}, &usagePage{}, &whyPage{}, &processesPage{},
		&draftPage{readerPage: readerPage{Reader: diff}}, &sidesPage{Reader: diff}, outputPage{diff},
	} {
		s := sceneOfAPI(t)
		s.Table, s.Focus, s.Page = DefaultTable(All("ctrl+]")), AgentsID, page
		taken := map[string]string{}
		for _, a := range s.Actions() {
			for _, key := range a.Keys {
				if other, clash := taken[key]; clash && a.Group != "Screen" { // A page may move about in its own way.
					t.Errorf("%T: %s is both %q and %q", page, key, other, a.Title)
				}
				taken[key] = a.Title
			}
		}
		screens := strings.Join(helpScreens(s), "\n")
		for _, a := range s.Actions() {
			if !shadowed(a, s.Actions()) && !strings.Contains(screens, a.Title) {
				t.Errorf("%T: the help lacks %q:\n%s", page, a.Title, screens)
				break
			}
		}
	}
}

func TestAdviceOnAPageNamesNoKeyThatDoesSomethingElseThere(t *testing.T) {
	s := sceneOfAPI(t)
	s.Table, s.Keys = DefaultTable(All("ctrl+]")), map[string]string{"release": "e", "history": "h"}
	s.Sandbox.Turn, s.Subject = &control.Turn{Number: 1}, Subject{Turn: 1, HasTurn: true}
	for page, want := range map[Page]string{nil: ", or press e", &readerPage{}: ": press h to choose another, or go back and press e"} {
		if s.Page = page; !strings.Contains(needEndedTurn(s), want) {
			t.Errorf("got %q, want %q", needEndedTurn(s), want)
		}
	}
}
