package control

import (
	"time"

	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
)

// Operator is the name under which the operator holds and awaits turns. No agent
// can have it.
const Operator = "operator"

// Sandbox is one sandbox at one moment. Its JSON is what `baton show --json` prints.
type Sandbox struct {
	Name     string       `json:"name"`
	State    SandboxState `json:"state"`
	Provider string       `json:"provider"`
	Kind     SandboxKind  `json:"kind"`
	// Isolation is nil for the local provider.
	Isolation *Isolation `json:"isolation"`
	// Root is the host folder that holds its files. It is empty if they are in a container.
	Root string `json:"root"`
	// Source is the folder that a copy was seeded from, and is flushed to.
	Source string `json:"source,omitempty"`
	// Problem says why the state is unavailable.
	Problem string `json:"problem,omitempty"`
	// HostCommands is the consent to run commands on the host.
	HostCommands bool      `json:"host_commands"`
	CreatedAt    time.Time `json:"created_at"`
	// ExpiresAt is nil while the sandbox is in use or not running.
	ExpiresAt *time.Time `json:"expires_at"`
	// Revision grows with every change, for as long as one supervisor runs.
	Revision int `json:"revision"`

	Agents []Agent `json:"agents"`
	// LeftDrafts are the detached agents whose drafts still hold unlanded work.
	LeftDrafts []Agent `json:"left_drafts,omitempty"`
	// Unknown says why nothing is known of an external sandbox's agents and turns, if that is so.
	Unknown string `json:"unknown,omitempty"`
	// Owner is the program that shows an external sandbox, and Calls are its agents' invocations, oldest first.
	Owner *Owner       `json:"owner,omitempty"`
	Calls []Invocation `json:"calls,omitempty"`
	// Turn is nil when the lock is free, unless Unknown or Elsewhere is set.
	Turn *Turn `json:"turn"`
	// Elsewhere is the turn that another program has on the same folder.
	Elsewhere *Elsewhere `json:"elsewhere,omitempty"`
	// Paused is the turn that the operator has taken over.
	Paused *Turn `json:"paused,omitempty"`
	// Queue names who waits, next first. Waiting describes the same places.
	Queue   []string `json:"queue"`
	Waiting []Waiter `json:"waiting"`
	Panes   []Pane   `json:"panes"`
	// Survivors are the commands that have ended and left processes running.
	Survivors []Survivor `json:"survivors"`
	// Alerts are the stalls that baton has noticed unasked, most urgent first.
	Alerts []Finding `json:"alerts"`
	// Prompts are those that are not over, oldest first, each with only the start of its text.
	Prompts []Prompt `json:"prompts"`
	// Comments counts those that are unsent. Unseen has the numbers of the latest 100 turns with [TurnRecord.Unseen], oldest first.
	Comments int   `json:"comments"`
	Unseen   []int `json:"unseen"`
}

// RunsCommands reports whether the sandbox may run commands: it is isolated, or has the consent to run them on the host.
func (s Sandbox) RunsCommands() bool { return s.HostCommands || s.Isolation != nil }

// SandboxKind says whose files a sandbox has.
type SandboxKind string

// The kinds of sandbox.
const (
	// SandboxInPlace works on the user's own folder.
	SandboxInPlace SandboxKind = "in_place"
	SandboxCopy    SandboxKind = "copy"
	// SandboxCall is there while a [Client.Call] runs, and stays if its cleanup failed.
	SandboxCall SandboxKind = "call"
	// SandboxExternal belongs to another program. It can be shown, read and stopped. If it has an [Owner], it also has
	// events, findings, processes and the operator's panes, and its turns can be released and its agents detached.
	SandboxExternal SandboxKind = "external"
)

// SandboxState says whether a sandbox can be used.
type SandboxState string

// The states of a sandbox.
const (
	SandboxRunning     SandboxState = "running"
	SandboxStopped     SandboxState = "stopped"
	SandboxExpired     SandboxState = "expired"
	SandboxUnavailable SandboxState = "unavailable"
)

// Agent is an attached agent.
type Agent struct {
	Name        string         `json:"name"`
	Mode        workspace.Mode `json:"mode"`
	State       AgentState     `json:"state"`
	Enforcement Enforcement    `json:"enforcement"`
	// Reason says why the enforcement is cooperative.
	Reason    string    `json:"reason,omitempty"`
	Profile   string    `json:"profile,omitempty"`
	Attention Attention `json:"attention"`
	// Draft is nil, and DraftSettings zero, unless the agent has a draft.
	Draft *Draft `json:"draft,omitempty"`
	DraftSettings
}

// AgentState is an agent's relation to the turn.
type AgentState string

// The states of an agent.
const (
	AgentIdle    AgentState = "idle"
	AgentWaiting AgentState = "waiting"
	AgentHolding AgentState = "holding"
	AgentPaused  AgentState = "paused"
)

// Enforcement is what keeps an agent from writing out of turn.
type Enforcement string

// The enforcements.
const (
	// Kernel means that the workspace is mounted read-only for the programs that
	// baton runs as the agent, except in its turns.
	Kernel Enforcement = "kernel"
	// Cooperative means that baton refuses what is asked of it out of turn, but does
	// not stop a program that writes without asking.
	Cooperative Enforcement = "cooperative"
)

// Turn is a turn in progress.
type Turn struct {
	Number   int       `json:"number"`
	Holder   string    `json:"holder"`
	Since    time.Time `json:"since"`
	Phase    Phase     `json:"phase"`
	QueuedAt time.Time `json:"queued_at"`
	// Command is set for a turn that runs one, and Prompt for one that an agent
	// asked for with a prompt.
	Command string `json:"command,omitempty"`
	Prompt  string `json:"prompt,omitempty"`
	// Landing means that the turn lands the holder's draft, on which work began at DraftedAt.
	Landing   bool      `json:"landing,omitempty"`
	DraftedAt time.Time `json:"drafted_at,omitzero"`
	// OpenWriters keep the holder's gate from closing.
	OpenWriters []OpenWriter `json:"open_writers,omitempty"`
}

// OpenWriter is a process that has a workspace file open for writing.
type OpenWriter struct {
	PID     int    `json:"pid"`
	Command string `json:"command"`
	// Path is empty for a process that has a writable mount of its own, and "?" for
	// one whose files cannot be seen.
	Path string `json:"path"`
	// Agent means that the process is the agent itself, which only the operator ends.
	Agent bool `json:"agent"`
}

// Phase is how far a turn has come.
type Phase string

// The phases, in order.
const (
	PhaseAcquire Phase = "acquire"
	PhaseStart   Phase = "start"
	PhaseBind    Phase = "bind"
	PhaseRun     Phase = "run"
	PhaseRelease Phase = "release"
)

// Waiter is a place in the queue.
type Waiter struct {
	Agent   string    `json:"agent"`
	Since   time.Time `json:"since"`
	Command string    `json:"command,omitempty"`
	Prompt  string    `json:"prompt,omitempty"`
	// Landing means that the agent waits to land its draft.
	Landing bool `json:"landing,omitempty"`
}

// Survivor is a command whose processes have outlived it.
type Survivor struct {
	// Agent is empty if the operator ran the command.
	Agent   string `json:"agent,omitempty"`
	Command string `json:"command"`
	// PIDs are the processes that were running when it ended.
	PIDs []int `json:"pids"`
	// CanWrite means that no closed gate stands in their way.
	CanWrite bool `json:"can_write"`
}

// TurnRecord is a turn that has ended.
type TurnRecord struct {
	Number    int       `json:"number"`
	Agent     string    `json:"agent"`
	Command   string    `json:"command,omitempty"`
	Prompt    string    `json:"prompt,omitempty"`
	QueuedAt  time.Time `json:"queued_at"`
	StartedAt time.Time `json:"started_at"`
	EndedAt   time.Time `json:"ended_at"`
	Outcome   Outcome   `json:"outcome"`
	// DraftedAt is set if the turn landed a draft. The agent worked on that from DraftedAt until QueuedAt.
	DraftedAt time.Time `json:"drafted_at,omitzero"`
	// Outside means that the record is not of a turn, but of what changed while nobody
	// held one. Its Agent is empty.
	Outside bool `json:"outside"`
	// Files counts its Changes, and Added and Removed their lines.
	Files   int                 `json:"files"`
	Added   int                 `json:"added"`
	Removed int                 `json:"removed"`
	Changes []checkpoint.Change `json:"changes"`
	// Undoable means that its checkpoints are kept. Problem says what went wrong with them.
	Undoable bool   `json:"undoable"`
	Problem  string `json:"problem,omitempty"`
	// Failure says why a landing failed, such as how its check ended. It is empty for any other turn.
	Failure string `json:"failure,omitempty"`
	// Unseen means that an agent changed files in it, and that the user has not looked at its diff.
	Unseen bool `json:"unseen"`
	// Answer is the start of the agent's last answer, as Prompt is of its prompt. [Prompts.List] has both in full.
	Answer string `json:"answer,omitempty"`
	// Usage is that of all the turn's prompts, or nil if it is unknown.
	Usage *Usage `json:"usage,omitempty"`
}

// Outcome is how a turn ended.
type Outcome string

// The outcomes.
const (
	// OutcomeOK is a command that exited 0, a prompt that was finished, or a given turn that was released.
	OutcomeOK Outcome = "ok"
	// OutcomeFailed is a command that exited otherwise, or could not start.
	OutcomeFailed  Outcome = "failed"
	OutcomeTimeout Outcome = "timeout"
	// OutcomeInterrupted is Ctrl-C, or the death of whoever asked for the turn.
	OutcomeInterrupted Outcome = "interrupted"
	// OutcomeRevoked is a turn that the operator cut short.
	OutcomeRevoked Outcome = "revoked"
)

// Pane is a program on a PTY.
type Pane struct {
	Name string `json:"name"`
	// PID is that of the pane's program, and zero until that has started.
	PID      int       `json:"pid"`
	State    PaneState `json:"state"`
	ExitCode *int      `json:"exit_code"`
	// Stopped means that its program did not end by itself, but with its sandbox or the supervisor.
	Stopped bool `json:"stopped,omitempty"`
	// Agent is empty for an operator's pane.
	Agent   string `json:"agent,omitempty"`
	Command string `json:"command"`
	// In is the agent in whose draft an operator's pane runs.
	In string `json:"in,omitempty"`
	// AsTurn means that the program is one turn of Agent's, and a restart another.
	AsTurn bool `json:"as_turn,omitempty"`
	// Waiting means that the program starts when its turn comes.
	Waiting bool `json:"waiting,omitempty"`
	// Label is what the pane's tab says in place of its name. Recording is the file to which the pane is being recorded.
	Label     string `json:"label,omitempty"`
	Recording string `json:"recording,omitempty"`
	// Tile is the pane's place in the stored [Layout], from 1, or zero if it is not on view there. Current marks that layout's current pane.
	Tile    int  `json:"tile,omitempty"`
	Current bool `json:"current,omitempty"`
	// Notice is what baton has to say about the program, such as whom it waits for.
	Notice string `json:"notice,omitempty"`
	// WriteRefused means that the screen shows a write that failed for want of the turn, which Notice explains.
	WriteRefused bool `json:"write_refused,omitempty"`
}

// PaneState says whether a pane's program is there.
type PaneState string

// The states of a pane. A lost pane's keeper died, so its exit is unknown.
const (
	PaneRunning PaneState = "running"
	PaneExited  PaneState = "exited"
	PaneLost    PaneState = "lost"
)

// ServerStatus describes the supervisor.
type ServerStatus struct {
	Running bool   `json:"running"`
	PID     int    `json:"pid,omitempty"`
	Version string `json:"version,omitempty"`
	// Limits says what baton cannot do on this system, if anything.
	Limits string `json:"limits,omitempty"`
	// SetAside are the files of its state that were found damaged, and are kept.
	SetAside []string `json:"set_aside,omitempty"`
	// Problems has a sentence for each thing that is wrong although the supervisor runs.
	Problems []string `json:"problems,omitempty"`
	// Scanning has a sentence for each large sandbox that is slow because baton must scan it for
	// changes, and cannot use the kernel's events. The sentence says why.
	Scanning []string `json:"scanning,omitempty"`
}
