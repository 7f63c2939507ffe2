package control

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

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
	// Answer is the last thing that the agent said, in a SignalEnd. Answer and Text are each cut at 256 KiB.
	Answer string
	// Usage is the running total of the agent's program since its start, and may come with any kind of signal.
	// Its growth counts for the program's latest prompt. In a SignalStart, that is the prompt before.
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
	// Briefing is news of the agent's draft, which the caller must pass on to the model. It comes only once, in the answer to a start.
	Briefing string `json:",omitempty"`
}

// Signal speaks for the agent that this process runs under. Cancelling ctx during
// a start, or dying, gives up the place in line. An end takes effect even with no
// supervisor running.
func (c *Client) Signal(ctx context.Context, signal Signal) (standing Standing, err error) {
	signal.Text, signal.Answer = bounded(signal.Text), bounded(strings.TrimSpace(signal.Answer))
	standing, err = c.signal(ctx, signal)
	unheard := errors.Is(err, ErrNoServer) || errors.Is(err, ErrTimeout)
	switch {
	case signal.Kind != SignalEnd || !unheard:
	case wire.IsGuest(c.opts.Paths): // Its keeper is out of reach.
		return c.noteEnd(ctx, signal)
	case keeper.Yield(c.opts.Paths, string(signal.Outcome), signal.report()):
		return standing, nil
	}
	return standing, err
}

// report encodes an end signal, to be kept for the next supervisor.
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
