package engine

import (
	"slices"

	"github.com/baton/baton/agents/control"
)

// lockState is the workspace's lock in terms of leases.
type lockState struct {
	holder, suspended *lease
	queue             []*lease
}

func (b *box) lockState() (state lockState) {
	if b.live == nil {
		return state
	}
	turns := b.live.workspace.State()
	state.holder, state.suspended = b.leases[turns.Holder], b.leases[turns.Suspended]
	for _, turn := range turns.Queue {
		state.queue = append(state.queue, b.leases[turn])
	}
	return state
}

func (s lockState) all() []*lease {
	return slices.DeleteFunc(append([]*lease{s.holder, s.suspended}, s.queue...), func(l *lease) bool { return l == nil })
}

// place counts the head of the line as the holder while the turn passes to it.
func (s lockState) place(l *lease) control.Place {
	all := s.all()
	if len(all) == 0 {
		return control.Place{}
	}
	place := control.Place{Position: slices.Index(s.queue, l) + 1, Holder: all[0].Agent}
	if s.holder == nil && s.suspended == nil && place.Position > 0 {
		place.Position--
	}
	return place
}
