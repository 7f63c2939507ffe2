package control

import (
	"context"
	"errors"
	"time"

	"github.com/baton/baton/agents/internal/wire"
)

// Prompts groups the requests about agents' prompts. Each agent has one queue, which outlives the supervisor.
type Prompts struct{ rpc *rpcClient }

// A Prompt is one request to an agent, whether it was queued or typed in the agent's pane.
type Prompt struct {
	ID    int         `json:"id"`
	Agent string      `json:"agent"`
	Text  string      `json:"text"`
	State PromptState `json:"state"`
	// Reason says what a queued prompt waits for, or why one did not succeed.
	Reason   string    `json:"reason,omitempty"`
	QueuedAt time.Time `json:"queued_at"`
	// Outcome is set once the prompt is over.
	Outcome Outcome `json:"outcome,omitempty"`
	// Turn is the number of the turn that it ran in. A read-only agent's prompt has none.
	Turn int `json:"turn,omitempty"`
	// Answer is the last thing that the agent said.
	Answer string `json:"answer"`
	// Usage is nil if the agent reported none.
	Usage *Usage `json:"usage"`
}

// PromptState is how far a prompt has come.
type PromptState string

// The states of a prompt, in order.
const (
	PromptQueued PromptState = "queued"
	// PromptSent has been typed into the agent's pane, and the agent has not confirmed it yet.
	PromptSent    PromptState = "sent"
	PromptRunning PromptState = "running"
	PromptOver    PromptState = "over"
)

// MaxPrompt is the most bytes that a queued prompt may have.
const MaxPrompt = 128 << 10

// Send queues text as the next prompt of each agent. If any of them cannot take it, none does.
func (p Prompts) Send(ctx context.Context, sandbox string, agents []string, text string) ([]Prompt, error) {
	return ask[[]Prompt](ctx, p.rpc, request{op: wire.OpPromptSend, sandbox: sandbox}, wire.Prompt{Agents: agents, Text: text})
}

// PromptsOptions selects the prompts that [Prompts.List] returns. The zero value selects those that are not over.
type PromptsOptions struct {
	// Turn selects the prompts that ran in the turn with that number.
	Turn int
	// Last selects that many of the latest prompts, whether or not they are over.
	Last int
	// ID selects the prompt with that id, whether or not it is over.
	ID int
}

// List returns prompts in full, oldest first.
func (p Prompts) List(ctx context.Context, sandbox string, opts PromptsOptions) ([]Prompt, error) {
	return ask[[]Prompt](ctx, p.rpc, request{op: wire.OpPromptList, sandbox: sandbox}, opts)
}

// Wait returns a prompt once it is over. It goes on through a crash or a restart of the supervisor.
func (p Prompts) Wait(ctx context.Context, sandbox string, id int) (over Prompt, err error) {
	for deaths := 0; deaths < maxWaitDeaths; deaths++ {
		began := time.Now()
		if over, err = ask[Prompt](ctx, p.rpc, request{op: wire.OpPromptWait, sandbox: sandbox}, id); !errors.Is(err, errDied) {
			break
		}
		if time.Since(began) > time.Second {
			deaths = 0
		}
	}
	return over, err
}

// maxWaitDeaths is how many supervisors in a row may die as soon as they are asked.
const maxWaitDeaths = 10

// Cancel takes a queued prompt back, and returns it. It also serves for a prompt that was typed and
// never confirmed, which holds back the agent's later prompts until it is cancelled.
func (p Prompts) Cancel(ctx context.Context, sandbox string, id int) (Prompt, error) {
	return ask[Prompt](ctx, p.rpc, request{op: wire.OpPromptCancel, sandbox: sandbox}, id)
}
