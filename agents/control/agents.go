package control

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/baton/baton/agents/internal/process/keeper"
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
	// Draft gives the agent a draft, or takes it away, which is refused while work is unlanded. An agent CLI that runs in its pane is
	// started again with its conversation, and gets the prompt that was waiting for the turn. Nil keeps it as it is.
	Draft *bool
	// Land, Check and CheckTimeout change those of the [DraftSettings]. Zero or nil keeps each, and an empty Check removes it.
	Land         LandPolicy
	Check        *string
	CheckTimeout time.Duration
	// Env is for a program that Draft starts again, if its own environment has gone with an earlier supervisor.
	// It is a pointer so that options stay comparable.
	Env *[]string `json:"-"`
}

// Attach attaches an agent, or changes its mode. Making an agent read-only ends
// its turn or wait.
func (c *Client) Attach(ctx context.Context, sandbox, agent string, opts AttachOptions) (Agent, error) {
	r := request{op: wire.OpAttach, sandbox: sandbox, name: agent}
	if opts.Draft != nil || opts.Land != "" || opts.Check != nil || opts.CheckTimeout != 0 {
		r.op = wire.OpAttachDraft
		return ask[Agent](ctx, c.rpc, r, wire.WithEnv[AttachOptions]{Value: opts, Env: *cmp.Or(opts.Env, new([]string))})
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

// SignalKind is what an agent says of itself.
type SignalKind string

// The kinds of signal. Any may repeat, or come out of order.
const (
	// SignalSession only says that the hooks work, and names the conversation.
	SignalSession SignalKind = "session"
	// SignalStart waits for the turn, unless the agent has it or is read-only.
	SignalStart SignalKind = "start"
	// SignalTool comes before a tool call. If the work began without a SignalStart, it acts as one.
	SignalTool SignalKind = "tool"
	// SignalPermission says that the agent waits for the user's answer, and
	// SignalWorking that it has gone on.
	SignalPermission SignalKind = "permission"
	SignalWorking    SignalKind = "working"
	// SignalEnd releases the turn that a start took. It leaves alone one that was
	// given, that runs a command, that is still in line, or whose TurnID differs.
	SignalEnd SignalKind = "end"
	// SignalUsage only brings Usage.
	SignalUsage SignalKind = "usage"
	// SignalTrouble puts Text in the sandbox's log.
	SignalTrouble SignalKind = "trouble"
)

// A Signal is one event from an agent's hooks.
type Signal struct {
	Kind SignalKind
	// Session is the agent's id for its conversation, which a restart resumes.
	Session string
	// TurnID is the agent's id for this turn, if it has such ids.
	TurnID string
	// Text is the prompt, the tool, the question, or why the turn ended.
	Text string
	// Outcome says how the turn went, in a SignalEnd. The default is OutcomeOK.
	Outcome Outcome
	// Answer is the last thing that the agent said, in a SignalEnd. Of this and of Text, the first 256 KiB are sent.
	Answer string
	// Usage, in any signal, is all that the agent's program has consumed since it started. What has been added since the
	// last such signal counts for the program's latest prompt, which for a SignalStart is the one before.
	Usage *Usage
}

const (
	maxSignalText = 256 << 10
	cutMark       = "\n[… baton cut the rest]"
)

func bounded(text string) string {
	if len(text) <= maxSignalText {
		return text
	}
	return strings.ToValidUTF8(text[:maxSignalText-len(cutMark)], "") + cutMark
}

// Standing is who the caller is, and what it may do.
type Standing struct {
	Sandbox    string
	Agent      Agent
	AllowShell bool
	// Turn is the number of the turn that it holds, or zero.
	Turn int
	// Briefing is what the model must be told of its draft. It comes once, with the answer to a start.
	Briefing string `json:",omitempty"`
}

// Signal speaks for the agent that this process runs under. Cancelling ctx during
// a start, or dying, gives up the place in line. An end takes effect even with no
// supervisor running.
func (c *Client) Signal(ctx context.Context, signal Signal) (standing Standing, err error) {
	signal.Text, signal.Answer = bounded(signal.Text), bounded(strings.TrimSpace(signal.Answer))
	standing, err = c.signal(ctx, signal)
	switch {
	case signal.Kind != SignalEnd || (!errors.Is(err, ErrNoServer) && !errors.Is(err, ErrTimeout)):
	case wire.IsGuest(c.opts.Paths): // Its keeper is out of reach.
		return c.noteEnd(ctx, signal)
	case keeper.Yield(c.opts.Paths, string(signal.Outcome), signal.report()):
		return standing, nil
	}
	return standing, err
}

// report is an end as it is left for the next supervisor.
func (s Signal) report() []byte {
	data, _ := json.Marshal(s) // Without it, only the answer is lost.
	return data
}

func (c *Client) signal(ctx context.Context, signal Signal) (standing Standing, err error) {
	r := request{op: wire.OpSignal, direct: signal.Kind != SignalStart && signal.Kind != SignalTool}
	if signal.Kind == SignalEnd && !wire.IsGuest(c.opts.Paths) { // Its keeper can take the message instead.
		r.patience = firstLook
	}
	for range maxReconnects {
		if standing, err = ask[Standing](ctx, c.rpc, r, signal); !errors.Is(err, errDied) {
			break
		}
	}
	return standing, err
}

// noteEnd leaves a file that tells the next supervisor of the turn's end. It then signals once
// more, since a supervisor that has started meanwhile has looked for that file already.
func (c *Client) noteEnd(ctx context.Context, signal Signal) (Standing, error) {
	note := filepath.Join(wire.GuestAgentDir, wire.EndNoteFor(string(signal.Outcome)))
	if err := os.WriteFile(note, signal.report(), 0o600); err != nil {
		return Standing{}, err
	}
	standing, err := c.signal(ctx, signal)
	if errors.Is(err, ErrNoServer) {
		return standing, nil
	}
	_ = os.Remove(note) // The supervisor may have removed it already.
	return standing, err
}
