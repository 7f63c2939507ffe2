package profile

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/adapter/acp"
	"github.com/baton/baton/agents/internal/terminal/vt"
	"github.com/baton/baton/sandbox/workspace"
)

// An acpRig plays the agent, the supervisor and the user around an acpAgent. Each step waits until all is still.
type acpRig struct {
	*testing.T
	agent          *acpAgent
	stdout, stderr *io.PipeWriter
	keys           chan []byte
	// open is the id of the latest request, and result what the latest run has returned.
	open   json.RawMessage
	result chan error

	mu       sync.Mutex
	standing control.Standing
	// inLine, unless it is nil, holds back the signals that wait for the turn until it is closed.
	inLine  chan struct{}
	signals []control.Signal
	sent    []string
	printed strings.Builder
}

func inACPRig(t *testing.T, launch Launch, test func(*acpRig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &acpRig{T: t, keys: make(chan []byte), result: make(chan error, 1)}
		r.standing = control.Standing{Sandbox: "api", Agent: control.Agent{Name: "coder", Mode: workspace.ReadWrite, Enforcement: control.Kernel}}
		fromClient, stdin := io.Pipe()
		stdout, toStdout := io.Pipe()
		stderr, toStderr := io.Pipe()
		launch.Sandbox, launch.Agent, launch.Profile = "api", "coder", Profile{Name: "mine", Command: []string{"fake"}}
		r.stdout, r.stderr = toStdout, toStderr
		r.agent = &acpAgent{
			Launch: launch, conn: acp.Connect(stdin, stdout, stderr), signal: r.signal, folder: "/ws",
			screen: r, width: func() int { return 40 }, keys: r.keys,
		}
		go func() {
			for lines := bufio.NewScanner(fromClient); lines.Scan(); {
				r.mu.Lock()
				r.sent = append(r.sent, lines.Text())
				r.mu.Unlock()
			}
		}()
		defer func() {
			r.exits()
			r.agent.conn.Close()
		}()
		test(r)
	})
}

// withACP has an agent that has started, and begun the conversation "s".
func withACP(t *testing.T, launch Launch, test func(*acpRig)) {
	t.Helper()
	inACPRig(t, launch, func(r *acpRig) {
		r.greets(`{}`)
		r.gets("session/new", `"cwd":"/ws"`)
		r.replies(`{"sessionId":"s"}`)
		r.returns("")
		test(r)
	})
}

func (r *acpRig) Write(text []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.printed.Write(text)
}

func (r *acpRig) signal(ctx context.Context, signal control.Signal) (control.Standing, error) {
	r.mu.Lock()
	r.signals = append(r.signals, signal)
	standing, inLine := r.standing, r.inLine
	if signal.Kind == control.SignalStart {
		r.standing.Briefing = ""
	}
	r.mu.Unlock()
	if inLine != nil && (signal.Kind == control.SignalStart || signal.Kind == control.SignalTool) {
		select {
		case <-inLine:
		case <-ctx.Done():
			return standing, ctx.Err()
		}
	}
	return standing, nil
}

func (r *acpRig) run(step func() error) {
	go func() { r.result <- step() }()
	synctest.Wait()
}

func (r *acpRig) greets(capabilities string) {
	r.run(r.agent.start)
	r.gets("initialize", `"protocolVersion":1`)
	r.replies(`{"protocolVersion":1,"agentCapabilities":` + capabilities + `,"authMethods":[{"name":"Key","description":"Run fake login"}]}`)
}

// prompts begins a prompt, and returns the request for it.
func (r *acpRig) prompts(text string) string {
	r.Helper()
	r.run(func() error { return r.agent.answer(text) })
	return r.gets("session/prompt", `"sessionId":"s"`, text)
}

// gets checks the next message that the agent was sent.
func (r *acpRig) gets(parts ...string) (line string) {
	r.Helper()
	if len(r.sent) == 0 {
		r.Fatalf("the agent was not sent %q", parts)
	}
	line, r.sent = r.sent[0], r.sent[1:]
	r.has(line, parts...)
	var message struct {
		ID     json.RawMessage
		Method string
	}
	if must(r.T, json.Unmarshal([]byte(line), &message)); message.ID != nil && message.Method != "" {
		r.open = message.ID
	}
	return line
}

func (r *acpRig) getsNothing() {
	r.Helper()
	if len(r.sent) > 0 {
		r.Fatalf("the agent was sent %q", r.sent)
	}
}

func (r *acpRig) has(text string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func (r *acpRig) prints(line string) {
	fmt.Fprintln(r.stdout, line)
	synctest.Wait()
}

func (r *acpRig) replies(result string) {
	r.prints(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, r.open, result))
}

func (r *acpRig) fails(failure string) {
	r.prints(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":%s}`, r.open, failure))
}

func acpUpdate(kind, fields string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":%q,%s}}}`, kind, fields)
}

func (r *acpRig) updates(kind, fields string) { r.prints(acpUpdate(kind, fields)) }

func (r *acpRig) says(text string) {
	r.updates("agent_message_chunk", fmt.Sprintf(`"content":{"type":"text","text":%s}`, encode(text)))
}

// asks asks about a call that has these fields. The request's id is the call's.
func (r *acpRig) asks(id, fields string) {
	const options = `[{"optionId":"always","name":"Always","kind":"allow_always"},{"optionId":"yes","name":"Yes","kind":"allow_once"},` +
		`{"optionId":"no","name":"No","kind":"reject_once"}]`
	r.prints(fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":%[1]q,%s},"options":%s}}`,
		id, fields, options))
}

func (r *acpRig) exits() {
	r.stderr.Close()
	r.stdout.Close()
	synctest.Wait()
}

func (r *acpRig) types(keys string) {
	r.keys <- []byte(keys)
	synctest.Wait()
}

// returns checks that the latest run is over, with an error that has these parts, or for "" with none.
func (r *acpRig) returns(parts ...string) {
	r.Helper()
	synctest.Wait()
	if len(r.result) == 0 {
		r.Fatal("it still waits")
	}
	if err := <-r.result; (err == nil) != (parts[0] == "") {
		r.Fatalf("it returned %v, want %q", err, parts)
	} else if err != nil {
		r.has(err.Error(), parts...)
	}
}

func (r *acpRig) finishes() control.Signal {
	r.Helper()
	r.replies(`{"stopReason":"end_turn"}`)
	r.returns("")
	return r.last(control.SignalEnd)
}

// last checks the kind of the latest signal.
func (r *acpRig) last(kind control.SignalKind) control.Signal {
	r.Helper()
	last := r.signals[len(r.signals)-1]
	if last.Kind != kind {
		r.Fatalf("the latest signal is %+v, want %s", last, kind)
	}
	return last
}

func (r *acpRig) logged() (texts []string) {
	for _, signal := range r.signals {
		if signal.Kind == control.SignalTrouble {
			texts = append(texts, signal.Text)
		}
	}
	return texts
}

// screen is what a terminal as wide as the rig's makes of all that has been printed.
func (r *acpRig) screen() string {
	terminal := vt.New(r.agent.width(), 100, 0)
	_, _ = terminal.Write([]byte(strings.ReplaceAll(r.printed.String(), "\n", "\r\n")))
	return strings.TrimSpace(terminal.Text(vt.TextOptions{}))
}

func (r *acpRig) endsIn(want string) {
	r.Helper()
	if got := r.screen(); !strings.HasSuffix(got, want) {
		r.Errorf("the screen is:\n%s\nwant it to end in:\n%s", got, want)
	}
}
