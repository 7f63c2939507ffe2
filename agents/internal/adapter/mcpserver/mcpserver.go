// Package mcpserver serves one attached agent's tools over the Model Context
// Protocol. It only translates: the supervisor decides what a call may do.
package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/agents/control"
)

type server struct {
	client         *control.Client
	sandbox, agent string
	session        *control.ToolSession
	mcp            *mcp.Server
	takesBatches   atomic.Bool

	// mu guards the fields below, and makes a change of mode wait until the server is set up.
	mu          sync.Mutex
	offered     []string
	endTurnHelp string
}

// Serve speaks on stdin and stdout until the client disconnects or ctx ends.
func Serve(ctx context.Context, client *control.Client, sandbox, agent string, opts control.ToolsOptions) error {
	s := &server{client: client, sandbox: sandbox, agent: agent}
	if err := s.open(ctx, opts); err != nil {
		return err
	}
	defer s.session.Close()
	// Closing waits for the calls in flight, so they must end with ctx.
	s.mcp.AddReceivingMiddleware(s.forwardUnlisted, s.noteVersion, endingWith(ctx))
	messages, filtered := io.Pipe()
	go func() {
		filter := inputFilter{replies: os.Stdout, takesBatches: s.takesBatches.Load}
		filtered.CloseWithError(filter.copy(filtered, os.Stdin))
	}()
	const unlimited = -1 // The filter has the limit.
	transport := &mcp.IOTransport{Reader: messages, Writer: keptOpen{os.Stdout}, MaxLineLength: unlimited}
	if err := s.mcp.Run(ctx, transport); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: stdin must come from an MCP client", err)
	}
	return nil
}

type keptOpen struct{ io.Writer }

func (keptOpen) Close() error { return nil }

// noteVersion learns whether the client may send batches, which later versions of the protocol dropped.
func (s *server) noteVersion(next mcp.MethodHandler) mcp.MethodHandler {
	const lastWithBatches = "2025-03-26"
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if agreed, ok := result.(*mcp.InitializeResult); ok && agreed != nil {
			s.takesBatches.Store(agreed.ProtocolVersion <= lastWithBatches)
		}
		return result, err
	}
}

func (s *server) open(ctx context.Context, opts control.ToolsOptions) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	opts.OnChange = func([]control.Tool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.mcp != nil {
			s.offerLocked(s.self(ctx))
		}
	}
	if s.session, err = s.client.OpenTools(ctx, s.sandbox, s.agent, opts); err != nil {
		return err
	}
	supervisor, err := s.client.ServerStatus(ctx)
	if err != nil {
		s.session.Close()
		return err
	}
	self := s.self(ctx)
	s.mcp = mcp.NewServer(&mcp.Implementation{Name: "baton", Version: supervisor.Version}, &mcp.ServerOptions{
		Instructions: instructions(s.sandbox, self, s.session.Tools()),
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}},
	})
	s.addOwn(toolStatus, "Says who you are, your mode, who has the turn and who waits for it.", true, s.status)
	s.offerLocked(self)
	return nil
}

// offerLocked lists what the agent's mode now allows. The SDK tells the client.
func (s *server) offerLocked(self control.Agent) {
	if help := endTurnHelp(self); help != s.endTurnHelp {
		s.endTurnHelp = help
		s.addOwn(toolEndTurn, help, false, s.session.EndTurn)
	}
	var names []string
	for _, tool := range s.session.Tools() {
		names = append(names, tool.Name)
		if !slices.Contains(s.offered, tool.Name) {
			s.mcp.AddTool(describe(tool), s.call)
		}
	}
	s.mcp.RemoveTools(slices.DeleteFunc(s.offered, func(name string) bool { return slices.Contains(names, name) })...)
	s.offered = names
}

// addOwn adds a tool that is about the turn, and takes no arguments.
func (s *server) addOwn(name, description string, readOnly bool, run func(context.Context) (control.ToolResult, error)) {
	hints := &mcp.ToolAnnotations{ReadOnlyHint: readOnly, IdempotentHint: true, DestructiveHint: new(false), OpenWorldHint: new(false)}
	s.mcp.AddTool(&mcp.Tool{
		Name: name, Description: description, InputSchema: json.RawMessage(`{"type":"object","properties":{}}`), Annotations: hints,
	}, func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return answer(run(ctx)), nil
	})
}

func (s *server) call(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	return answer(s.session.Call(ctx, request.Params.Name, request.Params.Arguments)), nil
}

// forwardUnlisted leaves a tool that is not on offer to the supervisor, which logs
// the refusal and gives its reason. The SDK would only call the tool unknown.
func (s *server) forwardUnlisted(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		if call, ok := request.(*mcp.CallToolRequest); ok && call.Params != nil && !s.lists(call.Params.Name) {
			return s.call(ctx, call)
		}
		return next(ctx, method, request)
	}
}

func (s *server) lists(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return name == toolStatus || name == toolEndTurn || slices.Contains(s.offered, name)
}

func endingWith(life context.Context) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(life, cancel)()
			return next(ctx, method, request)
		}
	}
}

// answer makes every failure a result, since clients hide protocol errors from the model.
func answer(result control.ToolResult, err error) *mcp.CallToolResult {
	if err != nil {
		result = control.ToolResult{Text: "Error: " + err.Error(), Failed: true}
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: result.Text}}, IsError: result.Failed}
}
