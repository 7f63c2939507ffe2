package control

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/agents/internal/wire"
)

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
}

// Standing is who the caller is, and what it may do.
type Standing struct {
	Sandbox    string
	Agent      Agent
	AllowShell bool
	// Turn is the number of the turn that it holds, or zero.
	Turn int
}

// Signal speaks for the agent that this process runs under. Cancelling ctx during
// a start, or dying, gives up the place in line. An end takes effect even with no
// supervisor running.
func (c *Client) Signal(ctx context.Context, signal Signal) (standing Standing, err error) {
	standing, err = c.signal(ctx, signal)
	switch {
	case signal.Kind != SignalEnd || (!errors.Is(err, ErrNoServer) && !errors.Is(err, ErrTimeout)):
	case wire.IsGuest(c.opts.Paths): // Its keeper is out of reach.
		return c.noteEnd(ctx, signal)
	case keeper.Yield(c.opts.Paths, string(signal.Outcome)):
		return standing, nil
	}
	return standing, err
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
	if err := os.WriteFile(note, nil, 0o600); err != nil {
		return Standing{}, err
	}
	standing, err := c.signal(ctx, signal)
	if errors.Is(err, ErrNoServer) {
		return standing, nil
	}
	_ = os.Remove(note) // The supervisor may have removed it already.
	return standing, err
}
