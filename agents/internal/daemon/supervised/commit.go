package supervised

import (
	"context"

	"github.com/baton/baton/agents/control"
)

// HoldForHooks holds a turn of the operator's until ctx ends, so that git's hooks meet no agent's half-written
// files, and what they change can be undone. It sends a place with no position once they can run.
func (h *History) HoldForHooks(ctx context.Context, send func(control.Place) error) error {
	if _, notRunning := h.othersHaveTurns(); notRunning != nil {
		return send(control.Place{}) // Then nothing writes.
	}
	// The client's leaving interrupts the wait, but is the proper end of the turn itself.
	waiting, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	stopInterrupting := context.AfterFunc(ctx, interrupt)
	inLine := func(place control.Place) error {
		if place.Position == 0 {
			return nil
		}
		return send(place)
	}
	return h.s.Turns.Errand(waiting, "run git's hooks for a commit", inLine, func(turn context.Context) error {
		stopInterrupting()
		err := send(control.Place{})
		select {
		case <-ctx.Done():
		case <-turn.Done():
		}
		return err
	})
}
