package turn

import "github.com/baton/baton/agents/control"

// An Event is something that happens to a turn: a [Notice], an [End] or an [Overrule].
type Event interface{ isEvent() }

// A Notice comes from the workspace's lock, or from whoever does the turn's [Work].
type Notice string

// The notices.
const (
	// Granted means that the turn has reached the head of the line.
	Granted Notice = "granted"
	// Left means that it was taken out of the line before that.
	Left Notice = "left"
	// Suspended and Resumed come before and after a turn of the operator's in the middle of this one.
	Suspended Notice = "suspended"
	Resumed   Notice = "resumed"
	// Released means that the lock passes on as soon as the turn is over. It follows an End.
	Released Notice = "released"

	// Done and Failed answer a piece of Work.
	Done   Notice = "done"
	Failed Notice = "failed"
)

// End tells a turn to end. The first outcome given is the one that counts.
type End struct {
	Outcome control.Outcome
	Reason  string
}

// Overrule replaces an outcome of ok, when force turns out to be needed after all.
type Overrule End

func (Notice) isEvent()   {}
func (End) isEvent()      {}
func (Overrule) isEvent() {}

// Orders are what an event calls for.
type Orders struct {
	// Now is carried out first, in this order.
	Now []Effect
	// Then is empty, or work whose end the turn must be told of with Done or Failed.
	Then Work
}

// An Effect takes no time and cannot fail.
type Effect string

// The effects.
const (
	// JoinRequests moves the commands that the agent has waiting into this turn, or it would wait for itself.
	JoinRequests Effect = "join requests"
	// StartCommands starts the commands that wait in the turn.
	StartCommands Effect = "start commands"
	// EndCommands ends the commands that run or wait in it.
	EndCommands Effect = "end commands"
	// CancelQuestions dismisses its agent's questions for permission, whose answers would act with no turn.
	CancelQuestions Effect = "cancel questions"
	// Revoke asks the lock to end the turn, which answers with Left or Released.
	Revoke Effect = "revoke"
	// ContinuePrograms lets the programs go on that were stopped for a pause.
	ContinuePrograms Effect = "continue programs"
	// LeavePaused leaves them stopped until the operator's turn ends.
	LeavePaused Effect = "leave paused"
	// ContinueOthers lets those go on that other turns have left stopped for this one.
	ContinueOthers Effect = "continue others"
	// Store writes to the ledger whether the turn is paused.
	Store Effect = "store"
	// These tell the user.
	LogBegan   Effect = "log began"
	LogPaused  Effect = "log paused"
	LogResumed Effect = "log resumed"
	// Forget drops a turn that left the line, and Finish stores the end of any other.
	Forget Effect = "forget"
	Finish Effect = "finish"
)

// Work takes time, during which the turn may be told to end. Only Prepare and Begin can fail.
type Work string

// The kinds of work.
const (
	// Prepare binds the sandbox, waits until nobody else can write, and takes a checkpoint.
	Prepare Work = "prepare"
	// Begin numbers the turn and stores it, which must come before anything writes in it.
	Begin Work = "begin"
	// OpenGates and CloseGates wait until the gates stand as [State.MayWrite] says.
	OpenGates  Work = "open gates"
	CloseGates Work = "close gates"
	// ShutPaused is CloseGates for stopped programs. It does not wait for a file that one of them has open.
	ShutPaused Work = "shut paused"
	// StopPrograms waits until the turn's programs are stopped.
	StopPrograms Work = "stop programs"
	// AwaitCommands waits until the commands in the turn are over.
	AwaitCommands Work = "await commands"
	// These take a checkpoint.
	RecordPause  Work = "record pause"
	RecordResume Work = "record resume"
	RecordEnd    Work = "record end"
)
