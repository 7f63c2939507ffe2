package panel

import (
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
)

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
