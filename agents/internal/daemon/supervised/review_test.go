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
