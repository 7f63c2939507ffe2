package acp

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// Version is the only version of the protocol that this package speaks.
const Version = 1

// A Request is what [Conn.Call] sends.
type Request struct {
	method string
	params json.RawMessage
}

// An object is JSON that is only ever written.
type object map[string]any

func (o object) encode() json.RawMessage {
	data, _ := json.Marshal(o) // It holds only strings, numbers and more of itself.
	return data
}

// Initialize is the first request. Its result is a [Greeting].
func Initialize() Request {
	return Request{"initialize", object{"protocolVersion": Version, "clientCapabilities": object{}}.encode()}
}

// A Greeting is what an agent says of itself.
type Greeting struct {
	ProtocolVersion   json.RawMessage
	AgentInfo         struct{ Name, Title, Version string }
	AuthMethods       []struct{ Name, Description string }
	AgentCapabilities struct {
		LoadSession         bool
		SessionCapabilities struct{ Resume *struct{} }
	}
}

// NewSession begins a conversation in a folder. Its result is a [Session].
func NewSession(dir string) Request {
	return Request{"session/new", object{"cwd": dir, "mcpServers": []object{}}.encode()}
}

// A Session is a new conversation.
type Session struct{ SessionID string }

// Resume goes on with a conversation, if the agent has a way to. It may first send all of it again, as updates.
func (g Greeting) Resume(session, dir string) (_ Request, possible bool) {
	params := object{"sessionId": session, "cwd": dir, "mcpServers": []object{}}.encode()
	if g.AgentCapabilities.SessionCapabilities.Resume != nil {
		return Request{"session/resume", params}, true
	}
	return Request{"session/load", params}, g.AgentCapabilities.LoadSession
}

// Prompt gives a prompt that is made of these texts. Its result is an [Ending].
func Prompt(session string, texts ...string) Request {
	var blocks []object
	for _, text := range texts {
		blocks = append(blocks, object{"type": "text", "text": text})
	}
	return Request{"session/prompt", object{"sessionId": session, "prompt": blocks}.encode()}
}

// An Ending says how a prompt went.
type Ending struct {
	StopReason StopReason
	// Usage is nil if the agent reports none.
	Usage *Tokens
}

// A StopReason is why an agent has stopped.
type StopReason string

// The reasons.
const (
	EndTurn         StopReason = "end_turn"
	Cancelled       StopReason = "cancelled"
	MaxTokens       StopReason = "max_tokens"
	MaxTurnRequests StopReason = "max_turn_requests"
	Refusal         StopReason = "refusal"
)

// Tokens is what one prompt has consumed.
type Tokens struct {
	InputTokens, OutputTokens, ThoughtTokens, CachedReadTokens, CachedWriteTokens, TotalTokens int64
}

// Input includes the cache. Some agents count that in InputTokens and some beside it, which only their total tells.
func (t Tokens) Input() int64 {
	if with := t.InputTokens + t.CachedReadTokens + t.CachedWriteTokens; with+t.OutputTokens <= t.TotalTokens {
		return with
	}
	return t.InputTokens
}

// Output includes reasoning.
func (t Tokens) Output() int64 { return t.OutputTokens + t.ThoughtTokens }

// An Error is an agent's answer to a request that has failed.
type Error struct {
	Text       string
	NeedsLogin bool
}

func (e *Error) Error() string { return e.Text }

func asError(err error) error {
	const authRequired = -32000
	sent, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok {
		return err
	}
	// The message is often only "Internal error", with the cause in the data.
	var cause string
	if json.Unmarshal(sent.Data, &cause) != nil {
		var data struct{ Details, Message, Error string }
		_ = json.Unmarshal(sent.Data, &data)
		cause = cmp.Or(data.Details, data.Message, data.Error)
	}
	text := cmp.Or(sent.Message, "an error with no message")
	if !strings.Contains(text, cause) {
		text += ": " + cause
	}
	return &Error{Text: text, NeedsLogin: sent.Code == authRequired}
}
