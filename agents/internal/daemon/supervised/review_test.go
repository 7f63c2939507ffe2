package supervised

import (
	"slices"
	"testing"

	"github.com/baton/baton/agents/control"
)

func TestATurnIsNotUnseenInAViewThatShowsItAsHeld(t *testing.T) {
	withRig(t, func(r *rig) {
		coder := r.agent("coder")
		r.writesInTurn(coder, "a", "1")
		r.writesInTurn(coder, "a", "2")
		view := control.Sandbox{Turn: &control.Turn{Number: 2}}
		if r.describeReview(&view); !slices.Equal(view.Unseen, []int{1}) {
			r.Errorf("unseen are %v", view.Unseen)
		}
	})
}

func TestOnlyAnAgentsChangesAreUnseen(t *testing.T) {
	withRig(t, func(r *rig) {
		coder := r.agent("coder")
		r.writesInTurn(coder, "a", "1")
		r.writesInTurn(coder)
		r.write("outside")
		r.writesInTurn(coder, "a", "2")
		r.writesInTurn(coder, "a", "3")
		if unseen := r.View(r.Context()).Unseen; !slices.Equal(unseen, []int{1, 4, 5}) {
			r.Fatalf("unseen are %v", unseen)
		}
		if _, err := r.History.MarkSeen([]int{1, 6}); err == nil {
			r.Error("a turn that is not there was marked")
		}
		for _, step := range [][2][]int{{{2, 4}, {4}}, {nil, {1, 5}}, {nil, nil}} {
			if marked, err := r.History.MarkSeen(step[0]); err != nil || !slices.Equal(marked, step[1]) {
				r.Errorf("marking %v gave %v (%v), want %v", step[0], marked, err, step[1])
			}
		}
	})
}
