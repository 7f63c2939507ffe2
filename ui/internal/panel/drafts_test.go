package panel

import (
	"fmt"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/patch"
)

func draftDiff(files ...string) *Reader {
	var text string
	for _, file := range files {
		name, lines, _ := strings.Cut(file, " ")
		text += fmt.Sprintf("diff --git a/%s b/%[1]s\n@@ -0,0 +1 @@\n+%s\n", name, strings.ReplaceAll(lines, " ", "\n+"))
	}
	return NewDiff("", patch.Parse(text))
}

// onDraft is a scene with coder's draft in front.
func onDraft(t *testing.T, d control.Draft) (*Scene, *draftPage) {
	s := sceneOfAPI(t)
	s.Sandbox.Agents = []control.Agent{{Name: "coder", Mode: workspace.ReadWrite, Draft: &d}}
	p := &draftPage{readerPage: readerPage{Reader: draftDiff("a.go one", "b.go two"), about: Subject{Draft: "coder"}}}
	s.Table, s.Page = DefaultTable(All("ctrl+]")), p
	p.Contribute(s)
	return s, p
}

func said(msg tea.Msg) string {
	if asked, ok := msg.(*Ask); ok {
		lines, _ := asked.View(testCanvas, 80, 24)
		return strings.Join(strings.Fields(strings.ReplaceAll(ansi.Strip(strings.Join(lines, " ")), "┃", "")), " ")
	}
	return fmt.Sprintf("%T %[1]v", msg)
}

func TestADraftsKeysNameWhatIsLostOrWhyTheyCannotWork(t *testing.T) {
	review := control.Draft{State: control.DraftUnlanded, Review: true, Files: 2, Added: 2, Paths: []string{"a.go", "b.go"}}
	working := control.Draft{State: control.DraftWorking, Files: 2}
	for _, c := range []struct {
		draft     control.Draft
		key, want string
	}{
		{review, "X", "coder's draft loses 2 files +2 -0: a.go, b.go"},
		{review, "D", "loses its changes to a.go (+1 -0)"},
		{review, "L", "Operation"},
		{review, "K", "coder has no check"},
		{review, "enter", "nothing is in conflict"},
		{control.Draft{Private: []string{"node_modules/"}}, "I", "an ignored folder never lands"},
		{control.Draft{Private: []string{".env", "node_modules/"}}, "I", "[ ] .env Choose at least one"},
		{working, "L", "coder is at work"},
		{working, "X", "coder is at work"},
		{working, "c", "Comment on line 1 of a.go"},
	} {
		if s, _ := onDraft(t, c.draft); !strings.Contains(said(s.PressKey(c.key)), c.want) {
			t.Errorf("%s while %s: got %s, want %q", c.key, c.draft.State, said(s.PressKey(c.key)), c.want)
		}
	}
}

func TestAFailedChecksOutputIsOnlyText(t *testing.T) {
	output := strings.Repeat("ok\r\n", 50) + "\x1b[31mFAIL\x1b[0m cart\x1b]52;c;aGk=\a\r\n"
	s, p := onDraft(t, control.Draft{State: control.DraftCheckFailed, Files: 2, CheckOutput: output})
	for _, page := range []Page{p, s.PressKey("enter").(Push).Page} {
		screen := strings.Join(page.View(Canvas{}, Place{Rect: Rect{W: 80, H: 22}}, s), "\n")
		if !strings.Contains(ansi.Strip(screen), "FAIL cart") || strings.Contains(screen, "]52") || strings.Contains(screen, `\r`) {
			t.Errorf("%T shows\n%s", page, screen)
		}
	}
}

func TestTheCursorKeepsItsPlaceWhileADraftChanges(t *testing.T) {
	old := draftDiff("b.go one two three", "c.go four")
	old.Move(1)
	after := func(old, r *Reader) { (&draftPage{readerPage: readerPage{Reader: old}}).replace(r) }
	for want, r := range map[string]*Reader{
		"b.go two":  draftDiff("a.go new", "b.go one two three five", "c.go four"),
		"b.go one":  draftDiff("b.go one"),
		"c.go four": draftDiff("c.go four"),
	} {
		if after(old, r); r.Path()+" "+r.selection()[0].Text != want {
			t.Errorf("the cursor is on %s %v, want %s", r.Path(), r.selection(), want)
		}
	}
	// An empty draft has no place to keep, which must not cause a panic.
	after(old, draftDiff())
	after(draftDiff(), old)
}

func TestAConflictLandsOnceEachFileHasASide(t *testing.T) {
	s, draft := onDraft(t, control.Draft{State: control.DraftConflict})
	p := &sidesPage{agent: draft.agent, left: []string{"a.go", "logo.png"}}
	p.set(workspace.Sides{
		DraftConflict: workspace.DraftConflict{Path: "a.go", With: "tester's turn 4"},
		Draft:         []byte("diff --git a/a.go b/a.go\n@@ -1 +1 @@\n-old\n+mine\n"),
		Checkout:      []byte("diff --git a/a.go b/a.go\n@@ -1 +1 @@\n-old\n+theirs\n"),
	})
	screen := ansi.Strip(strings.Join(p.View(Canvas{}, Place{Rect: Rect{W: 80, H: 22}}, s), "\n"))
	for _, want := range []string{"Conflict 1 of 2", "tester's turn 4", "1: coder's draft", "mine", "2: the checkout", "theirs"} {
		if !strings.Contains(screen, want) {
			t.Errorf("no %q in\n%s", want, screen)
		}
	}
	if next, ok := p.keep(s, true).(Operation); !ok || next.Status != "Comparing…" {
		t.Errorf("the first choice leads to %v", next)
	}
	p.left, p.chosen.KeepDraft = p.left[1:], []string{"a.go"}
	if got := said(p.keep(s, false)); !strings.Contains(got, "replaced in a.go") || !strings.Contains(got, "dropped in logo.png") {
		t.Errorf("the last choice asks: %s", got)
	}
}

func TestTheTimelineShowsWorkSideBySideAndNoReviewAsWork(t *testing.T) {
	start, s, p := time.Now(), sceneOfAPI(t), &turnPanel{past: pastTurns{}}
	at := func(second int) time.Time { return start.Add(time.Duration(second) * time.Second) }
	s.Sandbox.Agents = []control.Agent{
		{Name: "coder", Draft: &control.Draft{State: control.DraftWorking, Since: start}},
		{Name: "tester", Draft: &control.Draft{State: control.DraftWorking, Since: start}},
		{Name: "docs", Draft: &control.Draft{}},
	}
	p.noteDrafting(s.Sandbox, start)
	s.Sandbox.Agents[0].Draft = &control.Draft{State: control.DraftUnlanded, Review: true}
	p.noteDrafting(s.Sandbox, at(4))
	for _, name := range []string{"coder", "docs"} {
		p.past = append(p.past, control.TurnRecord{
			Agent: name, DraftedAt: start, QueuedAt: at(12), StartedAt: at(12), EndedAt: at(12), Outcome: control.OutcomeOK,
		})
	}
	lines, _ := p.timeline(Canvas{Now: at(15)}, s.Sandbox, timelineLabel+15, 3)
	want := "coder    ▄▄▄▄▄·······█··\ntester   ▄▄▄▄▄▄▄▄▄▄▄▄▄▄▄\ndocs     ▄▄▄▄▄▄▄▄▄▄▄▄█··"
	if got := ansi.Strip(strings.Join(lines, "\n")); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
