package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/sandbox/beacon"
)

// ErrOperator is the class of an [OperatorError].
var ErrOperator = errors.New("the operator stepped in")

// An OperatorError ends a call that somebody has cut short from the workbench or with a baton command.
// It is an [ErrOperator]. What the agent had written stays.
type OperatorError struct {
	Action OperatorAction
	// Agent is empty for a turn of the program's own.
	Agent string
}

// OperatorAction is what the operator did.
type OperatorAction string

// The actions.
const (
	// OperatorReleased and OperatorWithdrew end a turn and a wait for one. The agent can ask again.
	OperatorReleased OperatorAction = "released"
	OperatorWithdrew OperatorAction = "withdrew"
	// OperatorDetached lasts until the agent is attached again.
	OperatorDetached OperatorAction = "detached"
	// OperatorKilled has ended the sandbox, and detached every agent.
	OperatorKilled OperatorAction = "killed"
)

func (e *OperatorError) Error() string { return "the operator " + e.deed() }
func (e *OperatorError) Unwrap() error { return ErrOperator }

func (e *OperatorError) deed() string {
	whom := cmp.Or(e.Agent, "the program")
	switch e.Action {
	case OperatorReleased:
		return "released the turn of " + whom
	case OperatorWithdrew:
		return "took " + whom + " out of the line"
	case OperatorDetached:
		return "detached " + whom
	}
	return "killed the sandbox"
}

// blameOperator returns a call's result, with cause added if that is the operator's doing. So the caller learns of it even from a call
// that took no notice, and returned nil.
func blameOperator(cause, result error) error {
	switch {
	case !errors.Is(cause, ErrOperator) || errors.Is(result, ErrOperator):
		return result
	case result == nil || errors.Is(result, context.Canceled):
		return cause
	}
	return fmt.Errorf("%w: %w", cause, result)
}

// intervene carries out one of the operator's requests, and returns how many turns it has ended.
// It waits for none of them, since a call that is stuck may never let go.
func (w *Workspace) intervene(ctx context.Context, asked beacon.Request) (ended int, _ error) {
	state := w.State()
	switch asked.Verb {
	case beacon.Release:
		if state.Holder == nil || (asked.Number != 0 && asked.Number != state.Holder.Info().Number) {
			return 0, nil
		}
		return w.revokeAsOperator(OperatorReleased, state.Holder), nil
	case beacon.Withdraw:
		own := slices.DeleteFunc(state.Queue, func(t *Turn) bool { return t.Info().Agent != asked.Agent })
		return w.revokeAsOperator(OperatorWithdrew, own...), nil
	case beacon.Detach:
		agents := w.lock.attached()
		i := slices.IndexFunc(agents, func(a *Agent) bool { return a.name == asked.Agent })
		if i < 0 {
			return 0, fmt.Errorf("no agent named %.60q is attached", asked.Agent)
		}
		cause := &OperatorError{Action: OperatorDetached, Agent: asked.Agent}
		w.board.log(beacon.Event{Kind: beacon.Intervention, Message: cause.deed()})
		return w.detachAsOperator(agents[i], cause), nil
	case beacon.Kill:
		return 0, w.killAsOperator(ctx, state)
	}
	return 0, fmt.Errorf("it was built with a library that cannot %.20q: build it with a newer one", asked.Verb)
}

func (w *Workspace) revokeAsOperator(action OperatorAction, turns ...*Turn) int {
	for _, turn := range turns {
		cause := &OperatorError{Action: action, Agent: turn.Info().Agent}
		w.board.log(beacon.Event{Kind: beacon.Intervention, Message: cause.deed()})
		turn.Revoke(cause)
	}
	return len(turns)
}

func (w *Workspace) detachAsOperator(agent *Agent, cause *OperatorError) (ended int) {
	agent.detachedBy.Store(cause)
	ended = len(w.beginDetach(agent))
	w.board.interrupt(agent, agent.detached()) // A reader has no turn whose end would do that.
	return ended
}

// killAsOperator ends the waits before the turns, or the lock would pass to one that is about to end.
func (w *Workspace) killAsOperator(ctx context.Context, state State) error {
	sb, err := w.Sandbox()
	if err != nil {
		return errors.New("it is stopping the workspace already: if that lasts, end the program")
	}
	// A program that stops the workspace on hearing of this must not flush while the sandbox dies.
	// One that is flushing already is not waited for, since that may be what is stuck.
	if w.transition.TryLock() {
		defer w.transition.Unlock()
	}
	for _, turn := range append(state.Queue, state.Suspended, state.Holder) {
		if turn != nil {
			turn.Revoke(&OperatorError{Action: OperatorKilled, Agent: turn.Info().Agent})
		}
	}
	for _, agent := range w.lock.attached() {
		w.detachAsOperator(agent, &OperatorError{Action: OperatorKilled, Agent: agent.name})
	}
	return w.opts.Provider.Kill(ctx, sb.ID())
}
