package control

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/baton/baton/agents/internal/wire"
)

// ToolsOptions describes a [ToolSession].
type ToolsOptions struct {
	// Env is the whole environment of the commands that the tool "execute" runs.
	Env []string
	// MaxWait bounds one call's wait for the turn, or for a supervisor that is stopped or hangs.
	// The default is 45 seconds.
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
	// Writes means that a call of the tool needs the turn.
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
	rpc   *rpcClient
	to    request
	asked wire.Tools
	opts  ToolsOptions
	life  context.Context
	close context.CancelFunc

	mu    sync.Mutex
	tools []Tool
	// ended is closed when the present stream ends. It is nil while there is none.
	ended chan struct{}
}

// OpenTools begins a session as an attached agent. ctx bounds only the opening, and the caller closes the session.
func (c *Client) OpenTools(ctx context.Context, sandbox, agent string, opts ToolsOptions) (*ToolSession, error) {
	maxWait, idle := cmp.Or(opts.MaxWait, 45*time.Second), cmp.Or(opts.Idle, time.Minute)
	s := &ToolSession{
		rpc: c.rpc, to: request{sandbox: sandbox, name: agent}, opts: opts,
		asked: wire.Tools{ID: rand.Text(), Env: opts.Env, MaxWait: maxWait, Idle: idle},
	}
	s.life, s.close = context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, s.close)()
	if _, err := s.connect(); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *ToolSession) request(op wire.Op) request {
	r := s.to
	r.op, r.patience = op, s.asked.MaxWait
	return r
}

// connect opens the stream whose end tells the supervisor that the session is over.
func (s *ToolSession) connect() (ended <-chan struct{}, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ended != nil {
		return s.ended, nil
	}
	next, stop := iter.Pull2(stream[[]Tool](s.life, s.rpc, s.request(wire.OpToolsOpen), s.asked))
	first, err, _ := next()
	if err != nil {
		stop()
		return nil, err
	}
	reopened := s.tools != nil
	s.tools, s.ended = first, make(chan struct{})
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
		close(s.ended)
		s.ended = nil
	}()
	return s.ended, nil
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

// Call runs a tool. A refusal, or a wait for the turn that ran out, is a result with Failed set; after
// such a wait the place in line is kept for the next call. An error means that the supervisor failed.
func (s *ToolSession) Call(ctx context.Context, tool string, arguments json.RawMessage) (ToolResult, error) {
	return s.ask(ctx, wire.OpToolsCall, wire.ToolCall{ID: s.asked.ID, Tool: tool, Arguments: arguments})
}

// EndTurn ends the session's turn or wait, and says what it did.
func (s *ToolSession) EndTurn(ctx context.Context) (ToolResult, error) {
	return s.ask(ctx, wire.OpToolsEndTurn, wire.ToolCall{ID: s.asked.ID})
}

// ask tries again if it reached a new supervisor before the old one's stream had
// ended. That one knew no such session, so it has done nothing.
func (s *ToolSession) ask(ctx context.Context, op wire.Op, call wire.ToolCall) (ToolResult, error) {
	for retried := false; ; retried = true {
		ended, err := s.connect()
		if err != nil {
			return ToolResult{}, err
		}
		result, err := ask[ToolResult](ctx, s.rpc, s.request(op), call)
		if retried || !errors.Is(err, ErrNotFound) {
			return result, err
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return result, ctx.Err()
		}
	}
}

// Close ends the session, and with it its turn or wait.
func (s *ToolSession) Close() { s.close() }
