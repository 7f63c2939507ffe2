package panel

import (
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/checkpoint"
)

func TestOnlyAnUndoOfWorkInTheCheckoutWarnsOfTheUsersSaves(t *testing.T) {
	for _, c := range []struct {
		undone control.TurnRecord
		warns  bool
	}{
		{control.TurnRecord{Agent: "coder"}, true},
		{control.TurnRecord{Agent: "coder", DraftedAt: time.Now()}, false},
		{control.TurnRecord{Agent: control.Operator}, false},
		{control.TurnRecord{Outside: true}, false},
	} {
		p := newRevert(1, control.Undo)
		p.Reader, p.undone = NewFile("a", "x\n"), c.undone
		p.explain(sceneOfAPI(t))
		if got := strings.Contains(strings.Join(p.Banner, " "), "you saved"); got != c.warns {
			t.Errorf("%+v: the preview says %q", c.undone, p.Banner)
		}
	}
}

func TestAnUndoThatChangedNothingSaysSo(t *testing.T) {
	p := newRevert(3, control.Undo)
	if said := p.outcome(control.Reverted{Turn: 4}); said != Inform("nothing to undo: the files are that way already") {
		t.Errorf("it says %q", said)
	}
	p.choice.only = "a"
	if said := p.outcome(control.Reverted{Turn: 4, Changes: []checkpoint.Change{{}}}); said != Inform("undid a from turn 3, in turn 4") {
		t.Errorf("it says %q", said)
	}
}
