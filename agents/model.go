// Package agents runs language-model agents on sandboxes, in this process and with
// no supervisor. Several can share one workspace, where writers take turns, or each
// call can get a sandbox of its own.
package agents

import (
	"context"
	"encoding/json"
	"errors"
)

// A Model answers a conversation with text, or with tools to call. It must be safe
// for concurrent use. Packages anthropic and openai each have one.
type Model interface {
	// Respond returns one whole answer, or an error. With an error, the message may still have
	// the Usage that was spent and the Text that was written, but it joins no conversation.
	Respond(ctx context.Context, prompt Prompt) (Message, error)
}

// A [Model] wraps one of these when it is the cause of its failure.
var (
	// ErrOutputLimit means that the answer was cut off, perhaps in the middle of a tool call.
	ErrOutputLimit = errors.New("the answer was cut at the token limit")
	// ErrContextFull means that the conversation has outgrown the model's context.
	ErrContextFull = errors.New("the conversation does not fit the model's context")
	// ErrRefused means that the API withheld or stopped the answer because of its content.
	ErrRefused = errors.New("the model refused to answer")
	// ErrOverloaded means that the API is busy, or that the account is over its rate limit or quota.
	ErrOverloaded = errors.New("the model is overloaded")
	// ErrModelFailed means that the API could not be reached, or failed before the answer was whole.
	ErrModelFailed = errors.New("the model failed")
)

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
	// Temperature and MaxOutputTokens are as in [Config].
	Temperature     *float64 `json:",omitzero"`
	MaxOutputTokens int      `json:",omitzero"`
	// OnText, if set, asks for a stream. A model that can stream calls it with all of the answer's text so far,
	// one call at a time and only until Respond returns. After a retry, the text starts from its beginning again.
	OnText func(soFar string) `json:"-"`
}

// Usage counts tokens, as the model's API reports them. What that does not report is zero.
type Usage struct {
	// InputTokens includes the tokens read from or written to the cache. OutputTokens includes those spent on thinking.
	InputTokens, OutputTokens int64
	// CacheReadTokens of the input came from the API's cache, and CacheWriteTokens were added to it.
	CacheReadTokens, CacheWriteTokens int64
}

// Plus returns the sum of two usages.
func (u Usage) Plus(other Usage) Usage {
	u.InputTokens += other.InputTokens
	u.OutputTokens += other.OutputTokens
	u.CacheReadTokens += other.CacheReadTokens
	u.CacheWriteTokens += other.CacheWriteTokens
	return u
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
	// Usage is what the model took to write this message.
	Usage Usage `json:",omitzero"`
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
