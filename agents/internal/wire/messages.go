package wire

import (
	"encoding/json"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/workspace"
)

// Run asks for the command of a keeper that the client has started.
type Run struct {
	Keeper    string
	KeeperPID int
	Args, Env Words
	Timeout   time.Duration
	// MaxWait bounds the time that the landing of its draft spends in line.
	MaxWait time.Duration
	// In is the agent in whose draft the operator's command runs.
	In string `json:",omitempty"`
	// Terminal means that all three of its streams are one.
	Terminal bool
	// Resume follows a run that an earlier supervisor accepted.
	Resume bool
	// Provider is for a call.
	Provider ProviderChoice
}

// ProviderChoice is what a sandbox is to be made with.
type ProviderChoice struct {
	Name         string
	Network      sandbox.Network
	HostCommands bool
	Container    Container
}

// Container has the fields of control.ContainerOptions.
type Container struct {
	Image                            string
	MemoryBytes                      int64
	CPUs                             float64
	Context, Namespace, RuntimeClass string
}

// RunNews is what a client hears while its command waits or runs.
type RunNews struct {
	Position int
	Holder   string
	Warning  string `json:",omitempty"`
	// Delivered means that the work of a command in a draft has landed, or waits for the user as it should.
	Delivered bool `json:",omitempty"`
	// Joined means that a borrower is in its agent's turn already.
	Joined bool `json:",omitempty"`
	// Status is how the start of a call's sandbox is going.
	Status string `json:",omitempty"`
}

// SeedNews is what a client hears while its copy is made. One field is set.
type SeedNews struct {
	Progress *workspace.Progress `json:",omitempty"`
	Status   string              `json:",omitempty"`
	Skipped  []workspace.Skip    `json:",omitempty"`
	Warning  string              `json:",omitempty"`
}

// Flush asks for a flush.
type Flush struct {
	DryRun                bool
	KeepHost, KeepSandbox Words
	Previewed             *workspace.FlushResult `json:",omitempty"`
}

// Waiting is a place in line or, last, the result.
type Waiting[T any] struct {
	Position int
	Holder   string
	Result   *T `json:",omitempty"`
}

// Tools opens a session of tool calls.
type Tools struct {
	ID            string
	Env           Words
	MaxWait, Idle time.Duration
}

// ToolCall is one call in the session with that ID.
type ToolCall struct {
	ID, Tool  string
	Arguments json.RawMessage `json:",omitempty"`
}

// Diff asks for the patch of a span.
type Diff struct {
	Turn          int
	Of            string
	Paths, Except Words
	NoBinary      bool
	Through       int              `json:",omitempty"`
	Agent         string           `json:",omitempty"`
	Partial       bool             `json:",omitempty"`
	Lines         checkpoint.Lines `json:",omitzero"`
}

// Revert asks for an undo or a restore.
type Revert struct {
	Turn          int
	Of            string
	DryRun, Force bool
	Paths, Except Words            `json:",omitempty"`
	Lines         checkpoint.Lines `json:",omitzero"`
}

// WithEnv is a request that may start a program.
type WithEnv[T any] struct {
	Value T
	Env   Words
}

// Prompt queues one text for several agents.
type Prompt struct {
	Agents []string
	Text   string
}
