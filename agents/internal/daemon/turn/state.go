// Package turn is the life of one turn, as states and transitions with no I/O.
//
// The workspace's lock decides whose turn it is, and tells of that in events. [Step] answers each
// event with the turn's next state, and with orders for its caller to carry out:
//
//	a turn:     waiting → preparing → beginning → opening → running → draining → closing → recording → over
//	a takeover: running → pausing → shutting → saving → paused → resuming → reopening → running
//
// A turn can be told to end at any stage. It then has an outcome, finishes the work in hand,
// and never opens a gate or starts a program again.
package turn

import "github.com/baton/baton/agents/control"

// A State is where a turn stands. Only [Step] changes it.
type State struct {
	kind    Kind
	stage   stage
	outcome control.Outcome
	reason  string
}

// New returns the state of a turn that has just joined the line.
func New(kind Kind) State { return State{kind: kind} }

// Stored is what the ledger knows of a turn that an earlier supervisor left open.
type Stored struct{ Begun, Paused, Ending bool }

// Restore returns the state of such a turn. One that was ending may not write, and has to be told its outcome again.
func Restore(kind Kind, was Stored) State {
	switch {
	case !was.Begun:
		return State{kind: kind, stage: waiting}
	case was.Paused:
		return State{kind: kind, stage: paused}
	case was.Ending:
		return State{kind: kind, stage: shut}
	}
	return State{kind: kind, stage: running}
}

// Outcome is how the turn ends. It is empty until the turn has been told to.
func (s State) Outcome() control.Outcome { return s.outcome }

// Reason completes "ended turn 3:". It is set with the outcome.
func (s State) Reason() string { return s.reason }

// Ending reports whether the turn has been told to end.
func (s State) Ending() bool { return s.outcome != "" }

// Begun reports whether the turn is past its wait, whether or not it was granted.
func (s State) Begun() bool { return s.Ending() || s.stage >= running }

// Running reports whether new work may start in the turn: its gates are open, and nothing is about to close them.
func (s State) Running() bool { return s.stage == running && !s.Ending() }

// MayWrite reports whether the turn's gates are to be open. They stay so while its commands are being ended.
func (s State) MayWrite() bool {
	switch s.stage {
	case running, pausing, draining:
		return true
	case opening, reopening:
		return !s.Ending()
	}
	return false
}

// Paused reports whether the operator has taken the turn over, or is about to.
func (s State) Paused() bool {
	switch s.stage {
	case pausing, shutting, saving, paused, resuming, drainingPaused, closingPaused:
		return true
	}
	return false
}

// Phase is how far the turn has come, in the user's terms.
func (s State) Phase() control.Phase {
	switch {
	case s.Ending():
		return control.PhaseRelease
	case s.Begun():
		return control.PhaseRun
	}
	return control.PhaseAcquire
}

// A stage is a part of a turn's life. In each, the turn waits for the lock, or for the work that the stage began with.
type stage uint8

const (
	waiting   stage = iota // It is in line.
	preparing              // It has the lock. The sandbox is bound, and earlier changes are accounted for.
	refused                // It has the lock, but will not begin.
	beginning              // It gets its number, and is stored.
	opening                // Its gates open.

	running // Its programs may write.

	pausing   // The operator takes over. Its programs are stopped.
	shutting  // Its gates close.
	saving    // Its changes so far are recorded.
	paused    // The operator has the lock.
	resuming  // It has the lock again. The operator's changes are accounted for.
	reopening // Its gates open again.
	reclosing // It was told to end while it resumed. Its gates close before its programs go on.
	shut      // It has the lock, and will not write again.

	draining       // It is released, and its commands end.
	drainingShut   // The same, behind closed gates.
	drainingPaused // The same, while it is paused.
	closing        // Its gates close for good.
	closingPaused  // The same, as far as they can while its programs are stopped.
	recording      // Its changes are recorded.
	over
)
