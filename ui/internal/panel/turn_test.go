package panel

import (
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
)

func TestTheTurnPanelIsAsHighAsWhatItShows(t *testing.T) {
	s, p, now := sceneOfAPI(t), &turnPanel{past: pastTurns{}}, time.Now()
	s.Sandbox.Agents = []control.Agent{{Name: "coder"}, {Name: "tester"}, {Name: "idler"}}
	check := func(want string) {
		t.Helper()
		if got := drawnAt(now, p, s, p.Height(s)); !strings.Contains(got, want) || strings.Contains(got, strings.Repeat(" ", 34)) {
			t.Errorf("want %q and no empty row in\n%s", want, got)
		}
	}
	check("runs one")
	for number := 1; number < 6; number++ {
		s.Sandbox.Turn = &control.Turn{Holder: "coder", Phase: control.PhaseRun, Since: now, QueuedAt: now, Command: "make"}
		check("make")
		s.Sandbox.Waiting = []control.Waiter{{Agent: "tester", Since: now}}
		check("#1 tester")
		s.Sandbox.Turn, s.Sandbox.Waiting = nil, nil
		p.past = append(p.past, control.TurnRecord{Number: number, Agent: "coder", QueuedAt: now, StartedAt: now, EndedAt: now})
		check("The turn is free")
	}
}

func TestALowTurnPanelKeepsEveryAgentsTimeline(t *testing.T) {
	s, p, now := sceneOfAPI(t), &turnPanel{}, time.Now()
	for i, name := range []string{"coder", "tester", "docs"} {
		s.Sandbox.Agents = append(s.Sandbox.Agents, control.Agent{Name: name})
		p.past = append(p.past, control.TurnRecord{Number: i + 1, Agent: name, QueuedAt: now, StartedAt: now, EndedAt: now})
	}
	got := drawnAt(now, p, s, 5)
	for _, want := range []string{"coder", "tester", "docs", "The turn is free."} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from\n%s", want, got)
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
