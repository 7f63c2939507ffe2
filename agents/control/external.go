package control

import "time"

// An Owner is the Go program that an external sandbox belongs to. A program shows its workspace
// to the supervisor by setting Workbench in the workspace's options.
type Owner struct {
	Workspace string `json:"workspace"`
	Program   string `json:"program"`
	// PID is zero for a program whose processes this host knows by other ids, as in a container.
	PID      int  `json:"pid"`
	Isolated bool `json:"isolated"`
	// KeepsFiles means that the sandbox's files are still there after it has been killed.
	KeepsFiles bool `json:"keeps_files"`
}

// An Invocation is a call in progress of one of an [Owner]'s agents.
type Invocation struct {
	Agent string `json:"agent"`
	// Prompt is the start of what the agent was asked, if its program has reported that.
	Prompt string    `json:"prompt,omitempty"`
	Since  time.Time `json:"since"`
	Phase  Phase     `json:"phase"`
	// Tool names the tool call in progress, and Model means that the agent waits for its model. Either began at StepSince.
	Tool      string    `json:"tool,omitempty"`
	Model     bool      `json:"model,omitempty"`
	StepSince time.Time `json:"step_since,omitzero"`
}

// Elsewhere is a turn that another program holds on a sandbox's folder, or on a folder inside or above it.
type Elsewhere struct {
	// Holder names it in a few words, such as "coder in workspace shop (pid 4250)".
	Holder string    `json:"holder"`
	Folder string    `json:"folder"`
	PID    int       `json:"pid"`
	Since  time.Time `json:"since"`
}
