// Package beacon is how a program's workspace shows itself to baton's supervisor. It is public only so that both can
// import it: a program sets Workbench in its workspace's options, and needs nothing from here.
//
// The workspace listens on a Unix socket in [Dir], and keeps a [Card] beside it. The supervisor connects, sends a
// [Request] as a line of JSON, and reads lines of [Reply]. The program never connects or waits, so it does not matter
// to it whether there is a supervisor. The two may come from different releases, so a field may be added but never changed.
package beacon

import (
	"path/filepath"
	"time"

	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/folderlock"
)

// Dir returns the folder with the cards and the sockets.
func Dir(paths config.Paths) string { return filepath.Join(paths.SocketDir(), "programs") }

// ClaimsDir returns the folder in which a file changes whenever a program gets or ends a turn on any folder, unless it dies.
func ClaimsDir() string { return folderlock.Dir() }

// A card and its socket have the same name, but for these endings.
const (
	CardSuffix   = ".json"
	SocketSuffix = ".sock"
)

// A Card is what is known of a workspace even while its program does not answer. The program keeps its file locked.
type Card struct {
	Workspace string
	// Program is the name of the process with the id PID.
	Program string
	PID     int
	// Provider is the name of the provider's package.
	Provider, SandboxID string
	Isolated            bool
	// Root is the host folder with the files, if there is one. Seed is the folder that they are flushed to, if any.
	Root, Seed string
	// KeepsFiles means that the files outlast a kill.
	KeepsFiles bool
	StartedAt  time.Time
}

// Verb is what a [Request] asks for.
type Verb string

// The verbs. All but Watch and Run have an empty reply as they are taken up, and another when they are done.
const (
	// Watch has a Status at once, and another after each change. It has an empty reply after each [Beat] with none.
	Watch Verb = "watch"
	// Release ends the turn with the request's Number, or with none whichever is held.
	Release Verb = "release"
	// Withdraw takes an agent out of the line, and Detach detaches it.
	Withdraw Verb = "withdraw"
	Detach   Verb = "detach"
	Kill     Verb = "kill"
	// Run runs the request's Args on a terminal in the sandbox. Further requests bring its Input and its Size.
	Run Verb = "run"
)

// Beat is the longest that a program in good health says nothing to a watcher.
const Beat = time.Second

// A Request is from the supervisor.
type Request struct {
	Verb   Verb          `json:",omitempty"`
	Agent  string        `json:",omitempty"`
	Number int           `json:",omitempty"`
	Args   []string      `json:",omitempty"`
	Env    []string      `json:",omitempty"`
	Input  []byte        `json:",omitempty"`
	Size   *sandbox.Size `json:",omitempty"`
}

// A Reply is from the program.
type Reply struct {
	// Refusal says why the request was not carried out.
	Refusal string  `json:",omitempty"`
	Status  *Status `json:",omitempty"`
	// Ended counts the turns and places in line that the request has ended.
	Ended int `json:",omitempty"`
	// Output and ExitCode are for Run.
	Output   []byte `json:",omitempty"`
	ExitCode *int   `json:",omitempty"`
}

// Status is a workspace at one moment.
type Status struct {
	// Problem says why the sandbox cannot be used. Gone means that it has expired or was killed.
	Problem   string
	Gone      bool
	ExpiresAt time.Time

	Agents            []Agent
	Holder, Suspended *Turn
	Queue             []Turn
	// Elsewhere is the turn of another workspace on the folder.
	Elsewhere *Turn
	Calls     []Call
	Commands  []Command
	// Events are the latest, oldest first.
	Events []Event
}

// An Agent is attached to the workspace.
type Agent struct {
	Name, Mode string
	Draft      *Draft
}

// A Draft is an agent's work that has not landed, as it was last seen.
type Draft struct {
	Working, Review       bool
	Files, Added, Removed int
	Paths, Conflicts      []string
	Check                 string
	// Failure says why the latest work did not land. CheckOutput is set if that was its check.
	Failure, CheckOutput string
	CheckFailed          bool
}

// A Turn is held or awaited. Its Agent is empty for the program itself.
type Turn struct {
	Agent               string
	Number              int
	QueuedAt, StartedAt time.Time
	Landing, Ending     bool
	// Workspace, Folder and PID are set for another workspace's turn.
	Workspace, Folder string
	PID               int
}

// A Call is one invocation of an agent.
type Call struct {
	Agent, Task string
	Since       time.Time
	// Phase is acquire, start, bind, run or release.
	Phase string
	// Tool is the tool call that it is in, if any. Model means that it waits for its model. Either began at StepSince.
	Tool      string
	Model     bool
	StepSince time.Time
}

// A Command is a process of this host that runs for an agent.
type Command struct {
	Agent string
	PID   int
}

// An Event is a line of the workspace's log.
type Event struct {
	Seq            int64
	Time           time.Time
	Kind           EventKind
	Agent, Message string
	Failed         bool
}

// EventKind classifies an event. The names are those of `baton log`.
type EventKind string

// The kinds of event.
const (
	Attached    EventKind = "agent_attached"
	Detached    EventKind = "agent_detached"
	TurnGranted EventKind = "turn_granted"
	TurnEnded   EventKind = "turn_ended"
	// CallBegan and CallEnded are for a call with no turn: a reader's, or one in a draft.
	CallBegan EventKind = "prompt_began"
	CallEnded EventKind = "prompt_ended"
	ToolCall  EventKind = "tool_call"
	// Intervention is something that the operator did.
	Intervention EventKind = "fix"
)
