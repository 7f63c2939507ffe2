package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"iter"
	"sync"
	"time"

	"github.com/baton/baton/agents/internal/wire"
)

// ToolsOptions describes a [ToolSession].
type ToolsOptions struct {
	// Env is the whole environment of execute's commands.
	Env []string
	// MaxWait bounds one call's wait for the turn. The default is 45 seconds.
	MaxWait time.Duration
	// Idle ends a turn in which no call has come. The default is a minute.
	Idle time.Duration
	// OnChange is told the tools whenever the agent's mode changes them.
	OnChange func([]Tool)
}

// Tool describes a tool to a model.
type Tool struct {
	Name, Description string
	// Parameters is a JSON Schema.
	Parameters json.RawMessage
	// Writes means that it needs the turn.
	Writes bool
}

// ToolResult is a tool's answer to a model.
type ToolResult struct {
	Text   string
	Failed bool
}

// A ToolSession calls the library's tools as one attached agent. The first call
// that writes takes the turn, or joins the one that the agent has. EndTurn, Close,
// idleness or this process's death ends a turn that it took. It outlasts a restart
// of the supervisor, though its turn does not. It is safe for concurrent use.
type ToolSession struct {
	client *Client
	to     request
	asked  wire.Tools
	opts   ToolsOptions
	life   context.Context
	close  context.CancelFunc

	mu        sync.Mutex
	tools     []Tool
	connected bool
}

// OpenTools begins a session. ctx bounds only the opening.
func (c *Client) OpenTools(ctx context.Context, sandbox, agent string, opts ToolsOptions) (*ToolSession, error) {
	s := &ToolSession{
		client: c, to: request{sandbox: sandbox, name: agent}, opts: opts,
		asked: wire.Tools{ID: rand.Text(), Env: opts.Env, MaxWait: cmp.Or(opts.MaxWait, 45*time.Second), Idle: cmp.Or(opts.Idle, time.Minute)},
	}
	s.life, s.close = context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, s.close)()
	if err := s.connect(); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *ToolSession) request(op wire.Op) request {
	r := s.to
	r.op = op
	return r
}

// connect opens the stream whose end tells the supervisor that the session is over.
func (s *ToolSession) connect() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.connected {
		return nil
	}
	next, stop := iter.Pull2(stream[[]Tool](s.life, s.client, s.request(wire.OpToolsOpen), s.asked))
	first, err, _ := next()
	if err != nil {
		stop()
		return err
	}
	reopened := s.tools != nil
	s.tools, s.connected = first, true
	go func() {
		defer stop()
		if reopened {
			s.change(first)
		}
		for tools, err, more := next(); more && err == nil; tools, err, more = next() {
			s.change(tools)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.connected = false
	}()
	return nil
}

func (s *ToolSession) change(tools []Tool) {
	s.mu.Lock()
	s.tools = tools
	s.mu.Unlock()
	if s.opts.OnChange != nil {
		s.opts.OnChange(tools)
	}
}

// Tools lists what the agent's mode allows. A detached agent has none.
func (s *ToolSession) Tools() []Tool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tools
}

// Call runs a tool. A refusal, and a wait that ran out, are failed results; the
// place in line is then kept for the next call. An error is the supervisor's.
func (s *ToolSession) Call(ctx context.Context, tool string, arguments json.RawMessage) (ToolResult, error) {
	if err := s.connect(); err != nil {
		return ToolResult{}, err
	}
	return ask[ToolResult](ctx, s.client, s.request(wire.OpToolsCall), wire.ToolCall{ID: s.asked.ID, Tool: tool, Arguments: arguments})
}

// EndTurn ends the session's turn or wait, and says what it did.
func (s *ToolSession) EndTurn(ctx context.Context) (ToolResult, error) {
	if err := s.connect(); err != nil {
		return ToolResult{}, err
	}
	return ask[ToolResult](ctx, s.client, s.request(wire.OpToolsEndTurn), wire.ToolCall{ID: s.asked.ID})
}

// Close ends the session, and with it its turn or wait.
func (s *ToolSession) Close() { s.close() }
