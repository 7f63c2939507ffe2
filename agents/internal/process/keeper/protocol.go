// Package keeper is the small process above every program that baton runs.
//
// A keeper holds the program's PTY and exit status, so both outlive a supervisor.
// It adopts orphans, so it can end or pause the whole tree. It obeys requests on
// its links: one to the process that launched it, and one for each connection to
// its socket. A link's end is how others learn of its death, which a reused pid
// cannot fake.
//
// Each import here may cost every pane memory: see package entry.
package keeper

import (
	"time"

	"github.com/baton/baton/agents/internal/process/gate"
	"github.com/baton/baton/agents/internal/wire/verbatim"
)

// Arg is the hidden first argument that makes the binary a keeper.
const Arg = "__keeper"

// version is the first byte on a link. A PTY's master travels with it.
const version = 1

// marker is in the environment of all that a keeper runs. Its value is the
// keeper's socket.
const marker = "BATON_KEEPER"

// The descriptors that a keeper starts with, and its second argument.
const (
	launcherFD = 3
	listenerFD = 4

	modePTY   = "pty"
	modeStdio = "stdio"
	modeProbe = "probe"
)

// Spec is what a keeper is to run. Only the keeper's memory holds it.
type Spec struct {
	Args, Env verbatim.Words
	Dir       string
	Timeout   time.Duration
	// Gate is the folder to put behind a gate, with its git folders. The gate begins closed.
	Gate string
	// Draft is the folder of a draft to mount over its workspace, in place of a gate. Spared are folders that this must not hide.
	Draft  string         `json:",omitempty"`
	Spared verbatim.Words `json:",omitempty"`
	// Lands means that a landing follows the program. The keeper only repeats this in its [Status].
	Lands bool `json:",omitempty"`
	// AsOwn are files of root's that the program is to see as the user's, in the namespace of a gate or a draft.
	AsOwn verbatim.Words `json:",omitempty"`
	// Contained means that the program is in bubblewrap, and [Announced]. Its gate is in
	// there. Relayed means that Args are a relay's, which makes a [Report].
	Contained, Relayed bool
	// These are for a program on a PTY. Any other has its caller's already.
	Cols, Rows, Umask int
	// OwnUmask applies Umask all the same, to a command whose launcher is not its caller.
	OwnUmask bool
}

// A Cause is why a program did not simply run to its end.
type Cause string

// The causes.
const (
	CauseNoStart     Cause = "no_start"    // it could not be started
	CauseTimeout     Cause = "timeout"     // Spec.Timeout ran out
	CauseGaveUp      Cause = "gave_up"     // its client stopped waiting for the turn
	CauseInterrupted Cause = "interrupted" // Ctrl-C
	CauseAbandoned   Cause = "abandoned"   // its client died or was told to exit
	CauseOrdered     Cause = "ordered"     // the supervisor ended it
)

// Status is sent when a link opens and after each change.
type Status struct {
	// PID is the program's, once it has started.
	PID    int
	Paused bool
	// Lands is [Spec.Lands]. A client thus knows that exit 0 is not yet success, even if the supervisor dies first.
	Lands bool `json:",omitempty"`
	// Done means that the program has exited or never will run. If it was ended,
	// so has the rest of its tree.
	Done     bool
	ExitCode int
	Cause    Cause
	Detail   string
	// GotInterrupt means that a Ctrl-C came before the program exited, whatever that made of it.
	GotInterrupt bool `json:",omitempty"`
	// Unseen means that its relay ended without having seen it exit, so it may be running.
	Unseen bool
	// Survivors are the processes that it left running.
	Survivors []int
	// Gate is how the gate stands since the order GateOrder. In a draft it stays closed, and an order to open it mounts the draft afresh.
	Gate      GateState
	GateOrder int64
	Writers   []gate.Writer
	// GateGap says what the gate fails to cover, or why a draft could not be mounted afresh, as of that order.
	GateGap string
	// GatesGit is false in a keeper of the first release, whose gate leaves out [mountns.GitFolders].
	GatesGit bool
	// Yielded means that the agent ended its turn while no supervisor could hear, and YieldedAs is the outcome that it gave.
	Yielded   bool
	YieldedAs string
	// YieldedWith is the rest of what it said then.
	YieldedWith []byte `json:",omitempty"`
	// Note is whatever the supervisor last asked the keeper to remember.
	Note string
}

// GateState is how a gate stands.
type GateState string

// The states. A stuck gate was ordered closed, and is open for as long as its
// Writers stand in the way.
const (
	GateClosed GateState = ""
	GateOpen   GateState = "open"
	GateStuck  GateState = "stuck"
)

type op string

const (
	opPrepare   op = "prepare"
	opStart     op = "start"
	opWithdraw  op = "withdraw"
	opEnd       op = "end"
	opInterrupt op = "interrupt"
	opPause     op = "pause"
	opResume    op = "resume"
	opNote      op = "note"
	opDismiss   op = "dismiss"
	opOpen      op = "open"
	opClose     op = "close"
	opEvict     op = "evict"
	opYield     op = "yield"
)

type request struct {
	Op    op
	Spec  *Spec         `json:",omitempty"`
	Cause Cause         `json:",omitempty"`
	Text  string        `json:",omitempty"`
	Delay time.Duration `json:",omitempty"`
	Order int64         `json:",omitempty"`
	PIDs  []int         `json:",omitempty"`
	Data  []byte        `json:",omitempty"`
}
