package agents

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/workspace"
)

// ErrMaxSteps means that the model was still calling tools at Config.MaxSteps.
var ErrMaxSteps = errors.New("too many steps")

// Invoke adds text to a conversation, runs the model and its tools until the model
// answers without calling any, and returns that answer. On a shared workspace a
// writer does all of this as one turn, and a reader at once.
func (a *Agent) Invoke(ctx context.Context, text string) (answer string, err error) {
	id := conversationIn(ctx)
	loop := func(ctx context.Context) error {
		return a.conversations.with(ctx, id, func(ctx context.Context, c *conversation) (err error) {
			answer, err = a.loop(ctx, c, text)
			return err
		})
	}
	inSandbox := func(ctx context.Context) error { return a.inSandbox(ctx, loop) }
	if w, _, _ := a.member.Workspace(); w != nil {
		err = a.member.Do(ctx, inSandbox)
	} else {
		err = inSandbox(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("agent %q: %w", a.Name(), err)
	}
	return answer, nil
}

// inSandbox runs call through the middleware. An agent with no sandbox, a detached
// one included, can still talk.
func (a *Agent) inSandbox(ctx context.Context, call func(context.Context) error) error {
	original, asked := lifecycle.RequestFrom(ctx)
	ctx = a.bind(ctx)
	if a.detached() != nil || (!a.shared.Load() && !a.config.hasOwnSandbox()) {
		return call(ctx)
	}
	return a.middleware.Wrap(ctx, func(ctx context.Context) error {
		// An agent that a tool invokes must get its own sandbox, not this one's.
		if asked || a.config.Manager == nil {
			ctx = lifecycle.WithRequest(ctx, original)
		}
		return call(ctx)
	})
}

func (a *Agent) detached() error {
	if !a.shared.Load() {
		return nil
	}
	_, _, err := a.member.Workspace()
	return err
}

func (a *Agent) loop(ctx context.Context, c *conversation, text string) (string, error) {
	c.add(Message{Role: RoleUser, Text: text})
	for range a.config.MaxSteps {
		if err := ctx.Err(); err != nil {
			return "", err
		}
		reply, err := a.config.Model.Respond(ctx, Prompt{Instructions: a.instructions(), Messages: c.read(), Tools: a.offered()})
		if err != nil {
			return "", err
		}
		if reply.Role = RoleAssistant; len(reply.ToolCalls) == 0 {
			c.add(reply)
			return reply.Text, nil
		}
		// A call goes in only with its result, or a chat API would refuse the
		// conversation for good after a panic.
		step := []Message{reply}
		for _, call := range reply.ToolCalls {
			step = append(step, a.answer(ctx, call))
		}
		c.add(step...)
	}
	return "", fmt.Errorf("%w: the model was still calling tools after %d; raise MaxSteps, or invoke it again to go on", ErrMaxSteps, a.config.MaxSteps)
}

// instructions tell the model its mode, which it could otherwise learn only by failing.
func (a *Agent) instructions() string {
	if _, mode, _ := a.member.Workspace(); mode == workspace.ReadOnly {
		return a.config.Instructions + "\n\nYou are attached read-only: you can read the workspace, but not change it or run commands."
	}
	return a.config.Instructions
}

// answer runs one tool call. A failure is told to the model, which may try another way.
func (a *Agent) answer(ctx context.Context, call ToolCall) Message {
	result, err := "", a.refusal(ctx, call.Name)
	if err == nil {
		tools := a.tools()
		result, err = tools[slices.IndexFunc(tools, named(call.Name))].Run(ctx, call.Arguments)
	}
	if err != nil {
		if result != "" {
			result += "\n"
		}
		result += "Error: " + err.Error()
	}
	if call.Name != retrievalTool {
		result = a.config.Offload.apply(ctx, result)
	}
	return Message{Role: RoleTool, CallID: call.ID, Text: result, Failed: err != nil}
}

func named(name string) func(Tool) bool { return func(tool Tool) bool { return tool.Name == name } }

// refusal is checked at each call, since a model can name a tool that it was not offered.
func (a *Agent) refusal(ctx context.Context, name string) error {
	if err := errors.Join(a.detached(), context.Cause(ctx)); err != nil {
		return fmt.Errorf("the call was cancelled: %w", err)
	}
	if a.shared.Load() && isHostTool(name) {
		return fmt.Errorf("%s is blocked, since it would act on the host and not in the shared workspace: use the sandbox tools", name)
	}
	if !slices.ContainsFunc(a.tools(), named(name)) {
		return fmt.Errorf("there is no tool named %q", name)
	}
	return nil
}

// tools is all that a call can name. The sandbox itself refuses what the mode forbids.
func (a *Agent) tools() []Tool {
	var tools []Tool
	if a.shared.Load() || a.config.hasOwnSandbox() {
		tools = slices.Clone(sandboxTools())
	}
	if a.config.Offload != nil {
		tools = append(tools, a.config.Offload.retrieval)
	}
	return append(tools, a.config.Tools...)
}

func (a *Agent) offered() (specs []ToolSpec) {
	_, mode, _ := a.member.Workspace()
	for _, tool := range a.tools() {
		name := workspace.Tool(tool.Name)
		forbidden := slices.Contains(workspace.ReadWrite.Tools(), name) && !slices.Contains(mode.Tools(), name)
		if !forbidden && (!a.shared.Load() || !isHostTool(tool.Name)) {
			specs = append(specs, tool.ToolSpec)
		}
	}
	return specs
}
