package agents

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"sync"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/workspace"
)

// ErrConfig means that a [Config] cannot work.
var ErrConfig = errors.New("invalid agent config")

// Config describes an agent. Name and Model are required.
//
// Its sandbox is either a shared Workspace, or one of its own: a Backend, a folder
// under WorkspaceRoot or SandboxLocalDev, or one for each call from a Manager. With
// any of these it gets the sandbox tools.
type Config struct {
	Name         string
	Instructions string
	Model        Model
	Tools        []Tool
	// MaxSteps bounds the model's answers in one invocation. The default is 50.
	MaxSteps int
	// Temperature is the randomness of the model's answers. new(0.0) asks for the least, and nil leaves it to the model.
	Temperature *float64
	// MaxOutputTokens bounds each of the model's answers, its thinking included. Zero leaves it to the model.
	MaxOutputTokens int
	// Offload keeps large tool results out of the conversation.
	Offload *OffloadPolicy

	// Workspace attaches the agent, in Mode, and blocks its host tools for good.
	Workspace *workspace.Workspace
	Mode      workspace.Mode
	// Draft makes the agent work in a private draft of its workspace, whether it is attached by this config or by
	// [Agent.Attach]. It then works at the same time as other agents, and each invocation's changes land as one turn.
	// A read-only agent gets all tools, but its draft never lands.
	Draft *workspace.DraftPolicy

	// Backend is a live sandbox of the agent's own.
	Backend sandbox.Sandbox
	// WorkspaceRoot is a host folder to work in, through the local provider.
	WorkspaceRoot string
	// SandboxMode can be set to SandboxLocalDev, which works in WorkspaceRoot or
	// else the current folder.
	SandboxMode SandboxMode
	// UnsafeAllowHostCommands lets commands run in that folder, with no isolation.
	UnsafeAllowHostCommands bool
	// Manager gives each invocation the sandbox that the [lifecycle.Request] in its
	// context asks for.
	Manager *lifecycle.Manager
	// Lifecycle observes and logs the phases of each invocation.
	Lifecycle lifecycle.MiddlewareOptions
}

// SandboxMode is where an agent's sandbox tools act.
type SandboxMode string

// The sandbox modes.
const (
	SandboxNone     SandboxMode = ""
	SandboxProvided SandboxMode = "provided"
	SandboxLocalDev SandboxMode = "local_dev"
)

// SyncPolicy is when an agent's files are saved elsewhere.
type SyncPolicy string

// The sync policies.
const (
	SyncNone SyncPolicy = ""
	// SyncOnFlush is when the shared workspace is flushed or stopped.
	SyncOnFlush SyncPolicy = "on_flush"
	// SyncPerCall is a snapshot after each invocation.
	SyncPerCall SyncPolicy = "per_call"
)

const defaultMaxSteps = 50

// toolName is what chat APIs accept.
var toolName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`) })

func (c Config) hasFolder() bool { return c.WorkspaceRoot != "" || c.SandboxMode == SandboxLocalDev }

func (c Config) hasOwnSandbox() bool { return c.Backend != nil || c.Manager != nil || c.hasFolder() }

// conflictWithWorkspace says what to use in place of a setting that a shared
// workspace makes meaningless.
func (c Config) conflictWithWorkspace() string {
	switch {
	case c.Backend != nil:
		return "a shared Workspace is the backend: drop Backend, and choose the sandbox with workspace.Options.Provider"
	case c.WorkspaceRoot != "":
		return "a shared Workspace has its own root: drop WorkspaceRoot, and use workspace.Options.Seed or local.Options.RootDir"
	case c.Manager != nil:
		return "a shared Workspace has its own lifecycle: drop Manager, and key workspaces with a workspace.Manager"
	case c.SandboxMode == SandboxLocalDev:
		return "local_dev bypasses a shared Workspace: drop SandboxMode, and give the workspace a local provider"
	}
	return ""
}

func (c Config) problem() string {
	switch {
	case c.Name == "":
		return "it needs a Name"
	case c.Model == nil:
		return "it needs a Model"
	case c.MaxSteps < 0:
		return "MaxSteps cannot be negative"
	case c.MaxOutputTokens < 0:
		return "MaxOutputTokens cannot be negative: leave it out for the model's default"
	case c.Temperature != nil && (*c.Temperature < 0 || math.IsNaN(*c.Temperature) || math.IsInf(*c.Temperature, 0)):
		return fmt.Sprintf("Temperature is %v: use a number from 0 up, or leave it out", *c.Temperature)
	case !slices.Contains([]SandboxMode{SandboxNone, SandboxProvided, SandboxLocalDev}, c.SandboxMode):
		return fmt.Sprintf("there is no SandboxMode %q: use %q, or leave it out", c.SandboxMode, SandboxLocalDev)
	case c.Workspace != nil && c.hasOwnSandbox():
		return c.conflictWithWorkspace()
	case c.SandboxMode == SandboxProvided && c.Workspace == nil && c.Backend == nil && c.Manager == nil:
		return "nothing provides its sandbox: give a Workspace, a Backend or a Manager, or leave SandboxMode out"
	case c.Workspace == nil && c.Mode != "":
		return "only a shared Workspace enforces a Mode: give one, or leave Mode out"
	case c.Draft != nil && c.hasOwnSandbox():
		return "a Draft is of a shared Workspace: give one in place of the agent's own sandbox, or leave Draft out"
	case c.UnsafeAllowHostCommands && !c.hasFolder():
		return "UnsafeAllowHostCommands is for WorkspaceRoot: for any other sandbox, set it on the local provider"
	case c.hasFolder() && (c.Backend != nil || c.Manager != nil):
		return "a Backend or Manager has its own root: drop WorkspaceRoot and local_dev, and use local.Options.RootDir"
	}
	return c.toolProblem()
}

func (c Config) toolProblem() string {
	reserved := []string{retrievalTool}
	for _, tool := range workspace.ReadWrite.Tools() {
		reserved = append(reserved, string(tool))
	}
	for i, tool := range c.Tools {
		switch {
		case tool.err != nil:
			return fmt.Sprintf("tool %q: %v", tool.Name, tool.err)
		case !toolName().MatchString(tool.Name) || tool.Run == nil:
			return fmt.Sprintf("tool %q needs a Run, and a Name of up to 64 letters, digits, '_' and '-'", tool.Name)
		case len(tool.Parameters) > 0 && !json.Valid(tool.Parameters):
			return fmt.Sprintf("the Parameters of tool %q are not JSON: give a JSON Schema, or use NewTool", tool.Name)
		case slices.Contains(reserved, tool.Name):
			return fmt.Sprintf("%q is a built-in tool: give yours another name", tool.Name)
		case slices.ContainsFunc(c.Tools[:i], func(other Tool) bool { return other.Name == tool.Name }):
			return fmt.Sprintf("two tools are named %q", tool.Name)
		}
	}
	return ""
}
