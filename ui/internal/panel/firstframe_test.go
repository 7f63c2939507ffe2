package panel

import (
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
)

// sceneOfAPI has a running sandbox. None of the commands that a part returns in it is run.
func sceneOfAPI(t *testing.T) *Scene {
	return &Scene{
		Setup: &Setup{Context: t.Context()}, Supervisor: Supervisor{Up: true},
		Sandbox: control.Sandbox{Name: "api", State: control.SandboxRunning},
	}
}

func drawnAt(now time.Time, part Part, s *Scene, height int) string {
	return ansi.Strip(strings.Join(part.View(Canvas{Now: now}, Place{Rect: Rect{W: 36, H: height}}, s), "\n"))
}

func TestTheChangesComeBackWithNothingThatIsOutOfDate(t *testing.T) {
	files := []checkpoint.Change{{Path: "cart.js"}}
	for name, c := range map[string]struct {
		seen        control.TurnChanges
		ended, open int
		want        string
	}{
		"the same turn":          {seen: control.TurnChanges{Turn: 1, Changes: files}, ended: 1, want: "cart.js"},
		"the same turn, live":    {seen: control.TurnChanges{Turn: 1, Live: true, Changes: files}, open: 1, want: "cart.js"},
		"the first turn":         {ended: 1, want: "Looking…"},
		"a later turn":           {seen: control.TurnChanges{Turn: 1, Changes: files}, ended: 2, want: "Looking…"},
		"a later turn, live":     {seen: control.TurnChanges{Turn: 1, Changes: files}, ended: 1, open: 2, want: "Looking…"},
		"the turn has ended":     {seen: control.TurnChanges{Turn: 1, Live: true, Changes: files}, ended: 1, want: "Looking…"},
		"nothing so far":         {seen: control.TurnChanges{Turn: 1, Live: true}, open: 1, want: "Looking…"},
		"a failure, tried again": {seen: control.TurnChanges{Turn: 1, Problem: "no"}, ended: 1, want: "Looking…"},
	} {
		s, p := sceneOfAPI(t), &changesPanel{}
		show := func(height int) {
			s.Places = map[ID]Place{ChangesID: {Rect: Rect{H: height}}}
			p.Contribute(s)
			p.Update(s, Follow{})
		}
		show(5)
		p.set(c.seen)(s)
		show(0)
		if c.ended > 0 {
			s.Turns = []control.TurnRecord{{Number: c.ended}}
		}
		if c.open > 0 {
			s.Sandbox.Turn = &control.Turn{Number: c.open}
		}
		show(5)
		s.Subject = Subject{}
		p.Contribute(s)
		if got := drawnAt(time.Now(), p, s, 5); !strings.Contains(got, c.want) || s.HasTurn != (c.want == "cart.js") {
			t.Errorf("%s: the keys act on turn %d, and the panel shows\n%s", name, s.Turn, got)
		}
	}
}

func TestTheTurnPanelSaysNothingOfAPastThatItDoesNotKnow(t *testing.T) {
	s, p, now := sceneOfAPI(t), &turnPanel{}, time.Now()
	if got := drawnAt(now, p, s, 4); strings.Contains(got, "takes it") {
		t.Errorf("it is drawn as if there had been no turn:\n%s", got)
	}
	s.Sandbox.Turn = &control.Turn{Holder: control.Operator, Phase: control.PhaseRun, Since: now, QueuedAt: now}
	if got := drawnAt(now, p, s, 8); strings.Contains(got, "█") {
		t.Errorf("it has a timeline of the present alone:\n%s", got)
	}
	p.Update(s, pastTurns{})
	if got := drawnAt(now, p, s, 8); !strings.Contains(got, "15s █ held ░ waited ▓ failed") {
		t.Errorf("it has no whole legend:\n%s", got)
	}
}

func TestOnlyASlowPhaseIsShown(t *testing.T) {
	for phase, want := range map[control.Phase]string{
		control.PhaseAcquire: "starting the sandbox", control.PhaseStart: "starting the sandbox",
		control.PhaseBind: "getting the files ready", control.PhaseRelease: "finishing the turn",
	} {
		s, p, began := sceneOfAPI(t), &turnPanel{}, time.Now()
		s.Sandbox.Turn = &control.Turn{Number: 1, Holder: "coder", Phase: phase, Since: began}
		if phase == control.PhaseRelease {
			s.Sandbox.Turn.Since = began.Add(-time.Hour)
		}
		p.Contribute(s)
		for _, height := range []int{4, 9} {
			quick, slow := drawnAt(began, p, s, height), drawnAt(time.Now().Add(slowPhase), p, s, height)
			if strings.Contains(quick, want) || !strings.Contains(slow, want) {
				t.Errorf("%s: at once it shows\n%s\nand later\n%s", phase, quick, slow)
			}
		}
	}
}

func TestAnEmptyTurnIsSaidToHaveChangedNothingOnlyIfThatIsKnown(t *testing.T) {
	for recorded, want := range map[bool]string{true: "Turn 12 changed nothing.", false: "No change is on record."} {
		s, p := sceneOfAPI(t), &changesPanel{}
		s.Turns = []control.TurnRecord{{Number: 12, Undoable: recorded}}
		p.set(control.TurnChanges{Turn: 12})(s)
		if got := drawnAt(time.Now(), p, s, 4); !strings.Contains(got, want) {
			t.Errorf("%q is missing from\n%s", want, got)
		}
	}
}

func TestASandboxNamesItsExpiryOnlyWhenThatIsNear(t *testing.T) {
	now := time.Now()
	for left, want := range map[time.Duration]string{24 * time.Hour: "idle", 40 * time.Minute: "stops in 40m"} {
		sb := control.Sandbox{State: control.SandboxRunning, ExpiresAt: new(now.Add(left))}
		if _, got := sandboxStatus(Canvas{Now: now}, sb); ansi.Strip(got) != want {
			t.Errorf("with %v left: got %q, want %q", left, got, want)
		}
	}
}
