package turn

import (
	"fmt"

	"github.com/baton/baton/agents/control"
)

// A move leads to a stage, with the orders that begin it.
type move struct {
	to stage
	Orders
}

func to(next stage, work Work, now ...Effect) move { return move{next, Orders{Now: now, Then: work}} }

const rest Work = ""

// moves lists every transition. A notice that a stage does not list is illegal there.
var moves = map[stage]map[Notice]move{
	waiting:   {Granted: to(preparing, Prepare)},
	preparing: {Done: to(beginning, Begin), Failed: to(refused, rest)},
	beginning: {Done: to(opening, OpenGates, JoinRequests), Failed: to(refused, rest)},
	opening:   {Done: to(running, rest, StartCommands, LogBegan)},
	running:   {Suspended: to(pausing, StopPrograms, Store)},

	pausing:   {Done: to(shutting, ShutPaused)},
	shutting:  {Done: to(saving, RecordPause)},
	saving:    {Done: to(paused, rest, Store, LogPaused)},
	paused:    {Resumed: to(resuming, RecordResume)},
	resuming:  {Done: to(reopening, OpenGates, Store)},
	reopening: {Done: to(running, rest, ContinuePrograms, LogResumed)},
}

// endingMoves come first for a turn that has been told to end.
var endingMoves = map[stage]map[Notice]move{
	// The lock may have taken the turn from the line without having granted it yet.
	waiting:   {Left: to(over, rest, Forget), Granted: to(refused, rest), Released: to(drainingShut, AwaitCommands)},
	preparing: {Done: to(refused, rest)},
	refused:   {Released: to(drainingShut, AwaitCommands)},
	beginning: {Done: to(shut, rest)},
	opening:   {Done: to(shut, rest, LogBegan)},
	running:   {Released: to(draining, AwaitCommands)},

	paused:    {Released: to(drainingPaused, AwaitCommands, LeavePaused)},
	resuming:  {Done: to(reclosing, ShutPaused, Store)},
	reopening: {Done: to(reclosing, ShutPaused)},
	reclosing: {Done: to(shut, rest, ContinuePrograms)},
	shut:      {Released: to(drainingShut, AwaitCommands)},

	draining:       {Done: to(closing, CloseGates, ContinueOthers)},
	drainingShut:   {Done: to(closing, CloseGates, ContinueOthers)},
	drainingPaused: {Done: to(closingPaused, ShutPaused)},
	closing:        {Done: to(recording, RecordEnd)},
	closingPaused:  {Done: to(recording, RecordEnd)},
	recording:      {Done: to(over, rest, Finish)},
}

// Step returns the state that an event leads to, and what must be done about it.
// It refuses a notice that cannot come in that state, and then leaves the state as it is.
func Step(s State, event Event) (State, Orders, error) {
	switch event := event.(type) {
	case End:
		return s.end(event)
	case Overrule:
		if s.outcome == control.OutcomeOK && s.stage != over {
			s.outcome, s.reason = event.Outcome, event.Reason
		}
	case Notice:
		next, legal := endingMoves[s.stage][event]
		if !legal || !s.Ending() {
			next, legal = moves[s.stage][event]
		}
		if !legal {
			return s, Orders{}, fmt.Errorf("a turn at stage %d with outcome %q cannot be %s", s.stage, s.outcome, event)
		}
		s.stage = next.to
		return s, next.Orders, nil
	}
	return s, Orders{}, nil
}

func (s State) end(event End) (State, Orders, error) {
	if event.Outcome == "" {
		return s, Orders{}, fmt.Errorf("a turn cannot end with no outcome: %s", event.Reason)
	}
	if s.Ending() {
		return s, Orders{}, nil
	}
	var now []Effect
	if s.Begun() && s.kind.OpenEnded() {
		now = append(now, CancelQuestions)
	}
	s.outcome, s.reason = event.Outcome, event.Reason
	return s, Orders{Now: append(now, EndCommands, Revoke)}, nil
}
