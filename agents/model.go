// Package agents runs language-model agents on sandboxes, in this process and with
// no supervisor. Several can share one workspace, where writers take turns, or each
// call can get a sandbox of its own.
package agents

import (
	"context"
	"encoding/json"
)

// A Model answers a conversation with text, or with tools to call. It must be safe
// for concurrent use. Package openai has one.
type Model interface {
	Respond(ctx context.Context, prompt Prompt) (Message, error)
}

// ModelFunc is a function that serves as a [Model].
type ModelFunc func(ctx context.Context, prompt Prompt) (Message, error)

// Respond calls f.
func (f ModelFunc) Respond(ctx context.Context, prompt Prompt) (Message, error) {
	return f(ctx, prompt)
}

// Prompt is all that a model is given.
type Prompt struct {
	Instructions string
	Messages     []Message
	Tools        []ToolSpec
}

// Role is who a message is from.
type Role string

// The roles.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Message is one entry of a conversation.
type Message struct {
	Role Role
	Text string
	// ToolCalls is what the assistant wants run. Each gets a message from RoleTool.
	ToolCalls []ToolCall
	// CallID names the call that a tool's message answers. Failed is set if that call failed.
	CallID string
	Failed bool
	// ProviderData is what the model needs back with this message in later prompts, such
	// as its reasoning. Only the Model that wrote it reads it.
	ProviderData json.RawMessage
}

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	ID, Name string
	// Arguments should be a JSON object, but is whatever the model wrote.
	Arguments json.RawMessage
	// ProviderData is as in [Message], for this call: a thought signature, for example.
	ProviderData json.RawMessage
}

// ToolSpec describes a tool to a model.
type ToolSpec struct {
	Name, Description string
	// Parameters is a JSON Schema for the arguments.
	Parameters json.RawMessage
}
