package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/workspace"
)

// ErrMaxSteps means that the model was still calling tools at Config.MaxSteps.
var ErrMaxSteps = errors.New("too many steps")

// agentFiles serves every agent, so that one invoked from another's tool for the
// same key joins that call, and does not wait for it forever.
var agentFiles = lifecycle.NewFS()

// An invocation is one call of Invoke.
type invocation struct {
	*Agent
	// workspace, mode and draft are the attachment that it began with, if any.
	workspace *workspace.Workspace
	mode      workspace.Mode
	draft     *workspace.Draft
	sandboxed bool
	// outer is the invocation whose tool made this one, if any.
	outer *invocation
	opts  InvokeOptions
	// result has the usage so far, and the text of an answer that was cut off.
	result Result
}

type invocationKey struct{}

// Invoke adds text to a conversation, runs the model and its tools until the model
// answers without calling any, and returns that answer. On a shared workspace a
// writer does all of this as one turn, and a reader at once. If it fails before the
// model's first answer, the conversation is left as it was.
//
// An agent with a draft begins at once, and is told what others have changed. Its work lands when the model has
// answered. If a conflict or a failed check prevents that, the model is asked to mend it, twice at most, and its further
// answers are appended to the first. If the work still cannot land, Invoke returns that as its error.
func (a *Agent) Invoke(ctx context.Context, text string) (answer string, err error) {
	result, err := a.InvokeWith(ctx, text, InvokeOptions{})
	if err != nil {
		return "", err
	}
	return result.Text, nil
}

// InvokeWith is like [Agent.Invoke], but reports its progress to opts. Its result has the tokens that were used, even with an error.
func (a *Agent) InvokeWith(ctx context.Context, text string, opts InvokeOptions) (Result, error) {
	in := &invocation{Agent: a, opts: opts}
	in.workspace, in.mode, _ = a.member.Workspace()
	in.draft = a.member.Draft()
	in.outer, _ = ctx.Value(invocationKey{}).(*invocation)
	c := a.conversations.find(conversationIn(ctx))
	ctx = workspace.WithTask(ctx, text)
	answer, err := in.run(ctx, c, text)
	if err != nil {
		return in.result, fmt.Errorf("agent %q: %w", a.Name(), err)
	}
	return Result{Text: answer, Usage: in.result.Usage}, nil
}

func (in *invocation) run(ctx context.Context, c *conversation, text string) (answer string, err error) {
	if in.draft != nil {
		return in.inDraft(ctx, c, text)
	}
	err = in.inTurn(ctx, func(ctx context.Context) (err error) {
		answer, err = in.converse(ctx, c, text)
		return err
	})
	return answer, err
}

func (in *invocation) converse(ctx context.Context, c *conversation, text string) (answer string, err error) {
	err = in.inSandbox(ctx, func(ctx context.Context) error {
		return in.inConversation(ctx, c, func() (err error) {
			answer, err = in.loop(ctx, c, text)
			return err
		})
	})
	return answer, err
}

// inTurn runs call in the agent's turn: at the workspace, or in its draft.
func (in *invocation) inTurn(ctx context.Context, call func(context.Context) error) error {
	switch {
	case ctx.Err() != nil:
		// This is checked first, since a free lock is granted at once and would spend a turn on nothing.
		if cause := context.Cause(ctx); !errors.Is(cause, ctx.Err()) {
			return fmt.Errorf("%w: %w", ctx.Err(), cause)
		}
		return ctx.Err()
	case in.workspace == nil:
		return call(ctx)
	case in.mode == workspace.ReadOnly && in.draft == nil:
		return in.member.Do(ctx, call)
	}
	claim, err := in.claim(lockID{turn: in.workspace, draft: in.draft})
	if err != nil {
		return err
	}
	defer claim.end()
	return in.member.Do(ctx, func(ctx context.Context) error {
		claim.hold()
		return call(ctx)
	})
}

func (in *invocation) inConversation(ctx context.Context, c *conversation, call func() error) error {
	claim, err := in.claim(lockID{conversation: c})
	if err != nil {
		return err
	}
	defer claim.end()
	select {
	case c.busy <- struct{}{}:
		defer func() { <-c.busy }()
		claim.hold()
		return call()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// inSandbox runs call through the middleware. An agent with no sandbox, a detached
// one included, can still talk.
func (in *invocation) inSandbox(ctx context.Context, call func(context.Context) error) error {
	request, sandboxed := in.request(ctx)
	in.sandboxed = sandboxed
	ctx = context.WithValue(ctx, invocationKey{}, in)
	if !sandboxed {
		return call(ctx)
	}
	request.Agent = cmp.Or(request.Agent, in.Name())
	return in.middleware.Wrap(lifecycle.WithRequest(ctx, request), func(bound context.Context) error {
		return call(callersRequest{Context: bound, caller: ctx})
	})
}

func (in *invocation) request(ctx context.Context) (request lifecycle.Request, ok bool) {
	switch c := in.config; {
	case in.workspace != nil:
		return lifecycle.Request{Sandbox: in.member.Sandbox()}, true
	case c.Backend != nil:
		return lifecycle.Request{Sandbox: c.Backend}, true
	case c.Manager != nil:
		return lifecycle.RequestFrom(ctx)
	default:
		return lifecycle.Request{}, c.hasFolder()
	}
}

// callersRequest shows tools the caller's Request, or its absence, in place of the
// agent's own. An agent that a tool invokes then gets its own sandbox, not this one's.
type callersRequest struct {
	context.Context
	caller context.Context
}

func (c callersRequest) Value(key any) any {
	value := c.Context.Value(key)
	if _, isRequest := value.(lifecycle.Request); isRequest {
		return c.caller.Value(key)
	}
	return value
}

// outdated says why the invocation may run no more tools. One that began as a
// reader must not go on as a writer: it has no turn, and could wait for one that
// waits for its conversation.
func (in *invocation) outdated() error {
	switch w, mode, err := in.member.Workspace(); {
	case err != nil && (in.workspace != nil || in.shared.Load()):
		return err
	case w == in.workspace && mode == in.mode && in.member.Draft() == in.draft:
		return nil
	case in.mode == workspace.ReadWrite && mode == workspace.ReadOnly:
		return fmt.Errorf("%w: %q is now attached %s", workspace.ErrMutationDenied, in.Name(), mode)
	default:
		return fmt.Errorf("%q was attached anew during this invocation: invoke it again", in.Name())
	}
}

// turnEnded returns an error if the invocation has lost its turn. It looks at the attachment, since
// the turn's context is cancelled only a moment after the turn has ended.
func (in *invocation) turnEnded() error {
	if err := in.outdated(); err != nil && in.mode == workspace.ReadWrite {
		return fmt.Errorf("%w: %w", workspace.ErrTurnEnded, err)
	}
	return nil
}

func (in *invocation) loop(ctx context.Context, c *conversation, text string) (string, error) {
	step := []Message{{Role: RoleUser, Text: text}}
	for done := 0; ; done, step = done+1, nil {
		if err := cmp.Or(in.turnEnded(), ctx.Err()); err != nil {
			return "", err
		}
		if done == in.config.MaxSteps {
			return "", fmt.Errorf("%w: the model was still calling tools after %d; raise MaxSteps, or invoke it again to go on",
				ErrMaxSteps, done)
		}
		reply, err := in.ask(ctx, append(c.read(), step...))
		// A model may ignore its context, and an ended turn must not pass for a finished one.
		if err = cmp.Or(in.turnEnded(), err); err != nil {
			return "", err
		}
		reply.Role = RoleAssistant
		if in.opts.OnAnswer != nil {
			in.opts.OnAnswer(cloneMessages([]Message{reply})[0])
		}
		// A tool call joins the conversation only together with its result. Otherwise a tool
		// that panics would leave a conversation that chat APIs refuse for good.
		step = append(step, reply)
		for _, call := range reply.ToolCalls {
			result := reportTool(ctx, in.member, call.Name, call.Arguments, func() toolResult { return in.answer(ctx, call) })
			step = append(step, Message{Role: RoleTool, CallID: call.ID, Text: result.text, Failed: result.failed()})
		}
		c.add(step...)
		if len(reply.ToolCalls) == 0 {
			return reply.Text, nil
		}
	}
}

// ask gets one answer from the model, tells its text to whoever watches, and counts its tokens.
func (in *invocation) ask(ctx context.Context, messages []Message) (Message, error) {
	prompt := Prompt{
		Instructions: in.instructions(), Messages: messages, Tools: in.offered(toolMode(in.mode, in.draft)),
		MaxOutputTokens: in.config.MaxOutputTokens,
	}
	if in.config.Temperature != nil {
		prompt.Temperature = new(*in.config.Temperature)
	}
	watch := textWatch{onText: in.opts.OnText}
	if watch.onText != nil {
		prompt.OnText = watch.grow
	}
	answered := in.member.Report(ctx, workspace.StepModel, "")
	reply, err := in.config.Model.Respond(ctx, prompt)
	answered(err)
	in.result.Usage = in.result.Usage.Plus(reply.Usage)
	if errors.Is(err, ErrOutputLimit) {
		in.result.Text = reply.Text
	}
	if watch.onText != nil && (err == nil || reply.Text != "") {
		watch.settle(reply.Text)
	}
	return reply, err
}

// instructions tell the model its mode, which it could otherwise learn only by failing.
func (in *invocation) instructions() string {
	if in.mode != workspace.ReadOnly {
		return in.config.Instructions
	}
	note := "You are attached read-only: you can read the workspace, but not change it or run commands."
	if in.draft != nil {
		note = "You are attached read-only, and work in a private draft of the workspace. " +
			"You can run commands and write there, as to build and test, but nothing that you change is kept."
	}
	return strings.TrimSpace(in.config.Instructions + "\n\n" + note)
}

// answer runs one tool call. It checks the call first, since a model can name a tool that it was not offered.
// A failure is told to the model, which may try another way.
func (in *invocation) answer(ctx context.Context, call ToolCall) toolResult {
	if err := in.outdated(); err != nil {
		return failure("", cancelled(err))
	}
	if in.blocks(call.Name) {
		err := fmt.Errorf("%s is blocked, since it would act on the host and not in the shared workspace: use the sandbox tools", call.Name)
		return failure("", err)
	}
	return in.toolset().call(ctx, call.Name, call.Arguments)
}
