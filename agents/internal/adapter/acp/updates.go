package acp

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// An UpdateKind says which fields of an [Update] are set.
type UpdateKind string

// The kinds that are passed on. Any other is dropped.
const (
	Said        UpdateKind = "agent_message_chunk"
	Thought     UpdateKind = "agent_thought_chunk"
	CallBegun   UpdateKind = "tool_call"
	CallChanged UpdateKind = "tool_call_update"
	Planned     UpdateKind = "plan"
	Spent       UpdateKind = "usage_update"
)

// An Update is a piece of an agent's progress.
type Update struct {
	Session string
	Kind    UpdateKind
	// Text is the next part of an answer or a thought. Message differs when another one begins, if the agent numbers them.
	Text, Message string
	Call          ToolCall
	Plan          []PlanEntry
	// CostUSD is that of the whole conversation so far.
	CostUSD float64
}

// A PlanEntry is one step of what the agent means to do.
type PlanEntry struct {
	Content string
	Status  Status
}

// A Status is how far a tool call or a step of a plan has come.
type Status string

// The statuses. None counts as Pending.
const (
	Pending    Status = "pending"
	InProgress Status = "in_progress"
	Completed  Status = "completed"
	Failed     Status = "failed"
)

// A ToolKind is the agent's own word for what a tool does.
type ToolKind string

// Execute runs a command.
const Execute ToolKind = "execute"

// Reads reports whether such a tool only looks.
func (k ToolKind) Reads() bool { return k == "read" || k == "search" || k == "think" || k == "fetch" }

// Edits reports whether such a tool changes files.
func (k ToolKind) Edits() bool { return k == "edit" || k == "delete" || k == "move" }

// A ToolCall is one use of a tool, or what has changed about it.
type ToolCall struct {
	ID        string `json:"toolCallId"`
	Title     string
	Kind      ToolKind
	Status    Status
	Content   []ToolContent
	Locations []struct{ Path string }
	RawInput  json.RawMessage
}

// ToolContent is text that a tool has produced, or if it has a Path, a change to a file.
type ToolContent struct {
	Content                struct{ Text string }
	Path, OldText, NewText string
}

// With returns the call with what a later message says of it.
func (c ToolCall) With(news ToolCall) ToolCall {
	c.ID = news.ID
	c.Title = cmp.Or(news.Title, c.Title)
	c.Kind = cmp.Or(news.Kind, c.Kind)
	c.Status = cmp.Or(news.Status, c.Status)
	if news.Content != nil {
		c.Content = news.Content
	}
	if news.Locations != nil {
		c.Locations = news.Locations
	}
	if news.RawInput != nil {
		c.RawInput = news.RawInput
	}
	return c
}

// Paths lists the files that the call names.
func (c ToolCall) Paths() (paths []string) {
	for _, location := range c.Locations {
		paths = append(paths, location.Path)
	}
	for _, content := range c.Content {
		paths = append(paths, content.Path)
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return path == "" })
}

// Command is the command that the call runs, if the agent gives that under the usual name.
func (c ToolCall) Command() string {
	var input struct{ Command string }
	_ = json.Unmarshal(c.RawInput, &input)
	return input.Command
}

// A Question asks for permission. It waits for [Conn.Answer].
type Question struct {
	ToolCall ToolCall
	Options  []Option
	id       jsonrpc.ID
}

// An Option is one answer to a question.
type Option struct {
	ID   string `json:"optionId"`
	Name string
	Kind OptionKind
}

// An OptionKind is what an option means.
type OptionKind string

// The kinds that a client may choose unasked, since the agent does not remember them.
const (
	AllowOnce  OptionKind = "allow_once"
	RejectOnce OptionKind = "reject_once"
)

// Allows reports whether such an option is a yes.
func (k OptionKind) Allows() bool { return k == AllowOnce || k == "allow_always" }

// Option returns the first option of a kind, or nil.
func (q Question) Option(kind OptionKind) *Option {
	if i := slices.IndexFunc(q.Options, func(o Option) bool { return o.Kind == kind }); i >= 0 {
		return &q.Options[i]
	}
	return nil
}

// readUpdate keeps the fields that fit, as the protocol asks of a client that meets a newer agent.
func readUpdate(params json.RawMessage) (_ Update, known bool) {
	var sent struct {
		SessionID string
		Update    struct {
			SessionUpdate UpdateKind
			MessageID     string
			Content       struct{ Type, Text, URI string }
			Entries       []PlanEntry
			Cost          struct {
				Amount   float64
				Currency string
			}
		}
	}
	_ = json.Unmarshal(params, &sent)
	news := sent.Update
	update := Update{Session: sent.SessionID, Kind: news.SessionUpdate, Message: news.MessageID, Plan: news.Entries}
	switch update.Kind {
	case Said, Thought:
		update.Text = news.Content.Text
		if news.Content.Type != "text" {
			update.Text = "[" + cmp.Or(news.Content.URI, news.Content.Type) + "]"
		}
	case CallBegun, CallChanged:
		var call struct{ Update ToolCall }
		_ = json.Unmarshal(params, &call)
		update.Call = call.Update
	case Spent:
		update.CostUSD = news.Cost.Amount
		return update, news.Cost.Currency == "USD"
	case Planned:
	default:
		return update, false
	}
	return update, true
}
