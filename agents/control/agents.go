package control

import (
	"context"
	"time"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

// AttachOptions adjusts [Client.Attach].
type AttachOptions struct {
	// Mode defaults to the agent's present mode, or read_write for a new agent.
	Mode workspace.Mode
	// Launch, if set, runs as the agent in a pane of the same name, holding no turn.
	// With a Profile it runs that, and its Args may be empty: they are added to the
	// profile's command if they begin with a flag, and otherwise replace it.
	Launch *Launch
	// Profile names the profile that runs the agent, now and in later panes. Empty keeps the present one.
	Profile string
	// Gate switches the agent's gate for the programs that start from now on, and
	// AllowShell gives a read-only profile its shell. Nil keeps each as it is.
	Gate, AllowShell *bool
	// Draft gives the agent a draft, or takes it away. Nil keeps it as it is. Taking it away is refused while it has
	// unlanded work. An agent CLI in the agent's pane is restarted in the same conversation, and is given again
	// the prompt that was waiting for the turn.
	Draft *bool
	// Land, Check and CheckTimeout change the agent's [DraftSettings]. A zero or nil one keeps the present value.
	// A Check that points to "" removes the check.
	Land         LandPolicy
	Check        *string
	CheckTimeout time.Duration
	// Env is the environment for an agent CLI that a change of Draft restarts. It is used only if the CLI's own was
	// lost with an earlier supervisor. It is a pointer so that AttachOptions can be compared.
	Env *[]string `json:"-"`
}

// Attach attaches an agent, or changes its mode. Making an agent read-only ends
// its turn or wait.
func (c *Client) Attach(ctx context.Context, sandbox, agent string, opts AttachOptions) (Agent, error) {
	r := request{op: wire.OpAttach, sandbox: sandbox, name: agent}
	if opts.Draft != nil || opts.Land != "" || opts.Check != nil || opts.CheckTimeout != 0 {
		r.op = wire.OpAttachDraft
		asked := wire.WithEnv[AttachOptions]{Value: opts}
		if opts.Env != nil {
			asked.Env = *opts.Env
		}
		return ask[Agent](ctx, c.rpc, r, asked)
	}
	return ask[Agent](ctx, c.rpc, r, opts)
}

// Detach ends an agent's turn or wait, and detaches it. Its own pane stays open,
// and is refused turns. Detaching again does nothing.
func (c *Client) Detach(ctx context.Context, sandbox, agent string) error {
	return tell(ctx, c.rpc, request{op: wire.OpDetach, sandbox: sandbox, name: agent}, wire.None{})
}

// Abilities is what the supervisor can do for agents on this machine.
type Abilities struct {
	// Enforcement is what an agent gets unless its gate is switched off, and
	// Reason says why that is cooperative.
	Enforcement Enforcement `json:"enforcement"`
	Reason      string      `json:"reason,omitempty"`
	Profiles    []Profile   `json:"profiles"`
}

// Profile is one way to run an agent.
type Profile struct {
	Name string `json:"name"`
	// Base is the built-in profile that this one is, or builds on. It is empty for a plain command.
	Base string `json:"base,omitempty"`
	// Title is the name that its maker gives the agent CLI, such as "Claude Code". Other agents have none.
	Title string `json:"title,omitempty"`
	// Path is where its program was found.
	Path string `json:"path,omitempty"`
	// Problem says why it cannot be used, and how to change that.
	Problem string `json:"problem,omitempty"`
}

// Abilities reports the enforcement and the profiles that this machine has. It looks for
// each profile's program in the PATH of env, and runs none of them.
func (c *Client) Abilities(ctx context.Context, env []string) (Abilities, error) {
	return ask[Abilities](ctx, c.rpc, request{op: wire.OpAbilities}, wire.Words(env))
}
