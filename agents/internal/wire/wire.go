// Package wire is the private protocol between the supervisor and its clients:
// HTTP on a Unix socket, with names in the query and JSON in the bodies.
package wire

import (
	"path/filepath"

	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/wire/verbatim"
	"github.com/baton/baton/config"
)

// Version changes whenever an older client could misread a newer supervisor.
const (
	Version       = "1"
	VersionHeader = "Baton-Protocol"
	PaneProtocol  = "baton-pane"
)

// The hidden first arguments that make the binary one of baton's own processes. [keeper.Arg] is another.
const (
	ServerArg = "__server"
	AgentArg  = "__agent"
	HookArg   = "__hook"
	RelayArg  = "__relay"
	VisitArg  = "__visit"
)

// GuestHome is BATON_HOME inside bubblewrap. Its socket serves one agent of one sandbox.
const GuestHome = "/run/baton"

// GuestAgentDir is that agent's own folder.
const GuestAgentDir = GuestHome + "/agent"

// EndNote names the file that the agent leaves there when no supervisor can hear of its turn's end.
const EndNote = "turn-ended"

// EndNoteFor adds any outcome but ok to that name. The file itself has the rest of the signal.
func EndNoteFor(outcome string) string {
	if outcome == "" || outcome == "ok" {
		return EndNote
	}
	return EndNote + "-" + outcome
}

// IsGuest reports whether a process with these paths is in there.
func IsGuest(paths config.Paths) bool { return paths.Home == GuestHome }

// UnderKeeper reports whether this process runs under a keeper of that installation, even one that it cannot reach.
func UnderKeeper(paths config.Paths) bool { return IsGuest(paths) || keeper.Above(paths) }

// An Op is a request's path.
type Op string

// The operations. OpStatus, OpShutdown and OpRestart work across versions, so that a new
// binary can always stop or replace an old supervisor.
const (
	OpStatus   Op = "/status"
	OpShutdown Op = "/shutdown"
	OpRestart  Op = "/restart"
	OpWatch    Op = "/watch"

	OpList      Op = "/sandbox/list"
	OpShow      Op = "/sandbox/show"
	OpNew       Op = "/sandbox/new"
	OpAllow     Op = "/sandbox/allow"
	OpStop      Op = "/sandbox/stop"
	OpStart     Op = "/sandbox/start"
	OpRemove    Op = "/sandbox/remove"
	OpEvents    Op = "/sandbox/events"
	OpTasks     Op = "/sandbox/tasks"
	OpFlush     Op = "/sandbox/flush"
	OpCall      Op = "/sandbox/call"
	OpProviders Op = "/sandbox/providers"

	OpAttach    Op = "/agent/attach"
	OpDetach    Op = "/agent/detach"
	OpSignal    Op = "/agent/signal"
	OpGate      Op = "/agent/gate"
	OpAbilities Op = "/agent/abilities"

	OpPromptSend   Op = "/prompt/send"
	OpPromptList   Op = "/prompt/list"
	OpPromptWait   Op = "/prompt/wait"
	OpPromptUsage  Op = "/prompt/usage"
	OpPromptCancel Op = "/prompt/cancel"

	OpToolsOpen    Op = "/tools/open"
	OpToolsCall    Op = "/tools/call"
	OpToolsEndTurn Op = "/tools/end-turn"

	OpRun      Op = "/turn/run"
	OpBorrow   Op = "/turn/borrow"
	OpGive     Op = "/turn/give"
	OpTake     Op = "/turn/take"
	OpRelease  Op = "/turn/release"
	OpWithdraw Op = "/turn/withdraw"
	OpTurns    Op = "/turn/list"

	OpDiff         Op = "/history/diff"
	OpChanges      Op = "/history/changes"
	OpWatchChanges Op = "/history/watch"
	OpPaths        Op = "/history/paths"
	OpRevert       Op = "/history/revert"
	OpStat         Op = "/history/stat"
	OpBlame        Op = "/history/blame"
	OpFork         Op = "/history/fork"
	// These are OpDiff and OpRevert with a choice of files. A supervisor from before that choice
	// would ignore it and take back everything, but it refuses an operation that it does not know.
	OpDiffExcept   Op = "/history/diff-except"
	OpRevertChosen Op = "/history/revert-chosen"
	// These are the same again, for the choices of lines and of several turns, which came later.
	OpDiffPart   Op = "/history/diff-part"
	OpRevertPart Op = "/history/revert-part"

	OpCommentAdd  Op = "/review/add"
	OpCommentEdit Op = "/review/edit"
	OpCommentDrop Op = "/review/drop"
	OpCommentList Op = "/review/list"
	OpCommentSend Op = "/review/send"
	OpLocate      Op = "/review/locate"
	OpReviewAsk   Op = "/review/ask"
	OpTurnsSeen   Op = "/review/seen"

	OpWhy       Op = "/stall/why"
	OpFix       Op = "/stall/fix"
	OpProcesses Op = "/stall/processes"
	OpSeen      Op = "/stall/seen"

	OpFilePut    Op = "/file/put"
	OpFileGet    Op = "/file/get"
	OpFileList   Op = "/file/list"
	OpFileRemove Op = "/file/remove"
	OpFileMove   Op = "/file/move"

	OpPaneOpen     Op = "/pane/open"
	OpPaneSend     Op = "/pane/send"
	OpPaneRead     Op = "/pane/read"
	OpPaneWait     Op = "/pane/wait"
	OpPaneClose    Op = "/pane/close"
	OpPaneRestart  Op = "/pane/restart"
	OpPaneWatch    Op = "/pane/watch"
	OpPaneLayout   Op = "/pane/layout"
	OpPaneLabel    Op = "/pane/label"
	OpPaneRecord   Op = "/pane/record"
	OpPaneUnrecord Op = "/pane/unrecord"
	OpPaneView     Op = "/pane/view"
)

// The query's keys. Name is an agent, a pane, a path or a call's key.
const (
	KeySandbox = "sandbox"
	KeyName    = "name"
	// The caller's umask, in decimal, and its folder.
	KeyUmask = "umask"
	KeyDir   = "dir"
	// The socket of the caller's ssh agent, and when its client began, in nanoseconds since 1970.
	KeySSHAgent = "ssh_agent"
	KeySince    = "since"
)

// None is the body of a request or reply that has nothing to say.
type None struct{}

// Item is one line of a stream. The last has End set, so that a supervisor that
// died can be told from one that finished.
type Item[T any] struct {
	Value *T       `json:"value,omitempty"`
	End   bool     `json:"end,omitempty"`
	Error *Failure `json:"error,omitempty"`
}

// Words are strings of any bytes.
type Words = verbatim.Words

// ServerSocket is where the supervisor listens.
func ServerSocket(paths config.Paths) string { return filepath.Join(paths.SocketDir(), "server") }

// ServerLog is where the supervisor reports its own failures.
func ServerLog(paths config.Paths) string { return filepath.Join(paths.StateDir, "server.log") }

// ServerLock is held by the supervisor for as long as it runs.
func ServerLock(paths config.Paths) string { return filepath.Join(paths.StateDir, "server.lock") }
