package profile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

// Most CLIs take exit 2 from a hook that waits as a refusal, and 1 as a warning.
const (
	exitWarning = 1
	exitRefusal = 2
)

// waitVariable shortens how long a prompt waits for the turn before it is refused.
const waitVariable = "BATON_PROMPT_WAIT"

// An event is what one of a CLI's hooks means.
type event struct {
	kind    control.SignalKind
	outcome control.Outcome
	// only is the matcher that picks the cases which mean this, if not all do.
	only string
}

// waits reports whether the hook may have to wait in line for the turn.
func (e event) waits() bool { return e.kind == control.SignalStart || e.kind == control.SignalTool }

// A payload is the JSON that a CLI gives its hook. Each CLI sets only some of the fields.
type payload struct {
	Session  string `json:"session_id"`
	PromptID string `json:"prompt_id"`
	TurnID   string `json:"turn_id"`
	Prompt   string `json:"prompt"`
	Tool     string `json:"tool_name"`
	Message  string `json:"message"`
	Last     string `json:"last_assistant_message"`
	Response string `json:"prompt_response"`
	Dir      string `json:"cwd"`
	// Source is why a session has opened.
	Source     string `json:"source"`
	Transcript string `json:"transcript_path"`
	// Usage comes from baton's own plugin.
	Usage *control.Usage `json:"baton_usage"`
	// Subagent is set if the event is a subagent's.
	Subagent string `json:"agent_id"`
	// Tasks are what Claude Code still runs in the background.
	Tasks []struct{ ID, Type, Status string } `json:"background_tasks"`
	// Input is a tool's arguments, and Details what Gemini CLI says of a question.
	Input   json.RawMessage `json:"tool_input"`
	Details json.RawMessage `json:"details"`
}

// A hook is one run of a CLI's hook.
type hook struct {
	def  *definition
	name string
	event
}

// signal puts what the CLI gave the hook into the supervisor's terms.
func (h hook) signal(p payload) control.Signal {
	signal := control.Signal{Kind: h.kind, Outcome: h.outcome, Session: p.Session, TurnID: cmp.Or(p.PromptID, p.TurnID), Usage: p.Usage}
	switch {
	case h.kind == control.SignalStart && p.Subagent != "": // A subagent's prompt belongs to the turn of the one that started it.
		signal.Kind, signal.TurnID, signal.Text = control.SignalTool, "", "a subagent"
	case h.kind == control.SignalStart:
		signal.Text = plainPrompt(p.Prompt)
	case h.kind == control.SignalPermission:
		signal.Text = p.question()
	case h.outcome == control.OutcomeFailed:
		signal.Text = cmp.Or(p.Message, p.Last)
	case h.kind != control.SignalEnd:
		signal.Text = cmp.Or(p.Tool, p.Message)
	case p.Response != "" && p.Response == h.def.noAnswer:
		signal.Outcome, signal.Text = control.OutcomeFailed, "its model gave no answer"
	default:
		signal.Answer = cmp.Or(p.Last, p.Response)
	}
	return signal
}

// Hook is the whole life of a hook process. args follow the hidden argument: a base,
// the name of one of its events, and NAME=value entries for the environment.
func Hook(args []string) (exitCode int) {
	var h hook
	if len(args) >= 2 {
		h.def, h.name = definitionOf(Base(args[0])), args[1]
		h.event = h.def.events[h.name]
	}
	if h.kind == "" {
		return h.fail(fmt.Errorf("there is no hook %.80q: restart the agent's pane", strings.Join(args, " ")))
	}
	given := os.Environ()
	for _, entry := range args[2:] {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value)
	}
	defer func() {
		if problem := recover(); problem != nil {
			exitCode = h.fail(fmt.Errorf("the hook crashed: %v", problem))
		}
	}()
	if h.name == statusEvent {
		return h.runStatusLine(os.Stdin, os.Stdout, given)
	}
	if err := h.run(os.Stdin, os.Stdout); err != nil {
		return h.fail(err)
	}
	return 0
}

// fail reports err in the way that the CLI expects. It refuses a prompt or a tool, and is only a warning from any other hook.
func (h hook) fail(err error) (exitCode int) {
	switch h.kind {
	case control.SignalStart:
		err = fmt.Errorf("baton refused the prompt: %w", err)
		failTask(err.Error())
	case control.SignalTool:
		err = fmt.Errorf("baton refused the tool: %w", err)
	default:
		fmt.Fprintln(os.Stderr, "baton:", err)
		return exitWarning
	}
	if h.def.refuse != nil {
		return h.def.refuse(h.kind, err.Error())
	}
	return refuseByExit(err.Error())
}

func refuseByExit(reason string) (exitCode int) {
	fmt.Fprintln(os.Stderr, reason)
	return exitRefusal
}

// failTask leaves the reason for runTask to find, if the CLI runs headless.
func failTask(reason string) {
	if file := os.Getenv(failureVariable); file != "" {
		_ = os.WriteFile(file, []byte(reason), 0o600)
	}
}

// patience returns how long the hook waits for the supervisor's answer.
func (h hook) patience() time.Duration {
	if !h.waits() {
		return signalTimeout
	}
	longest := h.def.timeout() - hookMargin
	if wait, err := time.ParseDuration(os.Getenv(waitVariable)); err == nil && wait > 0 {
		return min(wait, longest)
	}
	return longest
}

// run reads the CLI's JSON from in, and signals the supervisor. After a start, it writes the model's role to out.
func (h hook) run(in io.Reader, out io.Writer) error {
	p, malformed := h.readPayload(in)
	if errors.Is(malformed, errIgnoredEvent) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), h.patience())
	defer cancel()
	if malformed != nil {
		const advice = "check its version with `baton doctor`"
		malformed = fmt.Errorf("%s sent its %s hook malformed JSON (%w): %s", h.def.name, h.name, malformed, advice)
		_, _ = send(ctx, control.Signal{Kind: control.SignalTrouble, Text: malformed.Error()})
		// The hook's own name says that the turn is over, and holding it would wedge the others.
		if h.kind != control.SignalEnd {
			return malformed
		}
	}

	signal := h.signal(p)
	h.measure(p, &signal)
	if h.outcome == control.OutcomeFailed {
		failTask(cmp.Or(signal.Text, "its model's API gave an error"))
	}
	if !h.waits() {
		h.muster(p)
	}
	standing, err := send(ctx, signal)
	if h.waits() && err == nil { // Any sooner, and the supervisor would take this thread for one that an earlier prompt left.
		h.muster(p)
	}
	switch {
	case errors.Is(err, control.ErrNoServer) && !h.waits():
		return malformed // Nobody is there to be told.
	case errors.Is(err, context.DeadlineExceeded) && h.waits():
		return fmt.Errorf("the turn did not come within %s: see who has it with `baton ls`, and try again", h.patience())
	case err != nil:
		return err
	case h.kind == control.SignalStart:
		return h.brief(out, standing)
	case h.kind == control.SignalTool && !h.def.allows(standing, p.Tool):
		const advice = "say what should change instead"
		return fmt.Errorf("%s is not a reading tool, and you, agent %s, are read-only: %s", p.Tool, standing.Agent.Name, advice)
	}
	return malformed
}

var errIgnoredEvent = errors.New("the event says nothing of a turn")

func (h hook) readPayload(in io.Reader) (payload, error) {
	data, err := io.ReadAll(in)
	switch {
	case err != nil:
		return payload{}, err
	case h.def.read != nil:
		return h.def.read(h, data)
	}
	return decode[payload](data)
}

func decode[T any](data []byte) (object T, err error) {
	var parsed *T
	if err := json.Unmarshal(data, &parsed); err != nil {
		return object, err
	}
	if parsed == nil {
		return object, errors.New("null is not an object")
	}
	return *parsed, nil
}

// send signals the supervisor. It gives a dead one a moment to come back, and never starts one.
func send(ctx context.Context, signal control.Signal) (control.Standing, error) {
	paths, err := config.FindPaths()
	if err != nil {
		return control.Standing{}, err
	}
	baton, _ := os.Executable()
	return control.NewClient(control.Options{Paths: paths, Executable: baton, NoStart: !wire.UnderKeeper(paths)}).Signal(ctx, signal)
}

// notify sends a signal whose loss does no harm, and gives up on it after patience.
func notify(signal control.Signal, patience time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, _ = send(ctx, signal)
}

// allows reports whether the agent may use a tool. It goes by the mode as it is now, which may have changed since the launch.
func (d *definition) allows(standing control.Standing, tool string) bool {
	return !onlyReads(standing.Agent) || slices.ContainsFunc(d.tools(standing.AllowShell), func(pattern string) bool {
		matched, _ := filepath.Match(pattern, tool)
		return matched
	})
}

// tools returns the patterns of the tools that a read-only agent may use.
func (d *definition) tools(withShell bool) []string {
	if withShell {
		return slices.Concat(d.reading, d.shell)
	}
	return d.reading
}

// brief gives the model its role.
func (h hook) brief(out io.Writer, standing control.Standing) error {
	text := roleOf(standing)
	if h.def.brief != nil {
		_, err := out.Write(h.def.brief(text))
		return err
	}
	answer := settings{}
	answer.set(encode(h.name), "hookSpecificOutput", "hookEventName")
	answer.set(encode(text), "hookSpecificOutput", "additionalContext")
	return json.NewEncoder(out).Encode(answer)
}
