package profile

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/local"
	"github.com/baton/baton/sandbox/workspace"
)

// builtin is baton's own agent.
var builtin = definition{name: "builtin", run: runBuiltin, usesEndpoint: true, input: builtinInput}

// builtinTTL never runs out: the pane decides how long the agent lives.
const builtinTTL = 100 * 365 * 24 * time.Hour

// A builtinAgent is the library's agent as the program of a pane. Its workspace is
// private, so the lock that counts is the supervisor's, which it signals.
type builtinAgent struct {
	Launch
	client    *control.Client
	model     agents.Model
	workspace *workspace.Workspace
	agent     *agents.Agent
	memory    builtinMemory
	// standing is what the supervisor said when the present prompt began.
	standing control.Standing
	// spent is all that the endpoint has reported since the launch.
	spent *control.Usage
}

func runBuiltin(launch Launch) error {
	if err := (&builtinAgent{Launch: launch}).run(context.Background()); err != nil {
		return builtinProblem(err)
	}
	return nil
}

func (b *builtinAgent) run(ctx context.Context) error {
	if err := b.connect(); err != nil {
		return err
	}
	state, err := os.MkdirTemp(b.Dir, "sandbox-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(state)
	// The pane would not run at all without the consent to host commands.
	provider, err := local.New(local.Options{AllowReadOnlyMount: true, RootDir: ".", StateDir: state, UnsafeAllowHostCommands: true})
	if err != nil {
		return err
	}
	b.agent, err = agents.New(agents.Config{
		Name: b.Agent, Model: agents.ModelFunc(b.respond), Offload: &agents.OffloadPolicy{},
		Temperature: b.Profile.Temperature, MaxOutputTokens: b.Profile.MaxOutputTokens,
	})
	if err != nil {
		return err
	}
	opts := workspace.Options{ID: b.Sandbox, Provider: provider, TTL: builtinTTL}
	return workspace.With(ctx, opts, func(ctx context.Context, w *workspace.Workspace) error {
		b.workspace = w
		if b.Task != "" {
			return b.answer(ctx, b.Task)
		}
		return b.converse(ctx)
	})
}

func (b *builtinAgent) connect() (err error) {
	var key string
	if variable := b.Profile.KeyEnv; variable != "" {
		if key = strings.TrimSpace(os.Getenv(variable)); key == "" {
			return fmt.Errorf("%s, the key_env of profile %s, is not set: export it, and start the agent again", variable, b.Profile.Name)
		}
		_ = os.Unsetenv(variable) // The model's commands have no use for it.
	}
	if b.model, err = b.Profile.open(key); err != nil {
		return fmt.Errorf("profile %s: %w", b.Profile.Name, err)
	}
	b.client, err = ownClient()
	return err
}

// answer does one prompt as one turn. Ctrl-C cancels it, in line or at work.
func (b *builtinAgent) answer(ctx context.Context, prompt string) (err error) {
	working, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	var text string
	defer func() {
		if err != nil && working.Err() != nil {
			err = errInterrupted
		} else if err != nil {
			err = builtinProblem(err)
		}
		_, unheard := b.client.Signal(ctx, endOf(text, b.spent, err))
		err = cmp.Or(err, unheard)
	}()
	b.standing, err = b.client.Signal(working, control.Signal{Kind: control.SignalStart, Session: b.memory.Session, Text: prompt})
	if err != nil {
		return err
	}
	mode := b.standing.Agent.Mode
	if b.hasShellOnly() || !onlyReads(b.standing.Agent) {
		mode = workspace.ReadWrite
	}
	if err := b.agent.Attach(working, b.workspace, mode); err != nil {
		return err
	}
	if b.standing.Briefing != "" { // It comes once, so it has to stay in the conversation.
		prompt = b.standing.Briefing + "\n\n" + prompt
	}
	live := &liveText{out: os.Stdout}
	defer live.breakOff()
	result, err := b.agent.InvokeWith(working, prompt, agents.InvokeOptions{OnText: live.follow, OnAnswer: func(answer agents.Message) {
		live.breakOff()
		showBuiltinCalls(answer)
	}})
	if err == nil {
		text = result.Text
	}
	return err
}

// hasShellOnly reports whether the agent is read-only but may run commands, which its gate keeps from writing.
func (b *builtinAgent) hasShellOnly() bool {
	return onlyReads(b.standing.Agent) && readerHasShell(b.standing)
}

// respond stands between the agent and its model, where every step can be seen.
func (b *builtinAgent) respond(ctx context.Context, prompt agents.Prompt) (agents.Message, error) {
	showBuiltinResults(prompt.Messages)
	prompt.Messages = slices.Concat(b.memory.Messages, prompt.Messages)
	const role = "You are the coding agent %q, attached %s to the baton sandbox %q. %s " +
		"Use the tools to do what is asked, and then answer briefly.\n\n%s"
	sharing := "Other agents share its workspace and take turns at writing, so files may change between prompts."
	if b.standing.Agent.Draft != nil {
		sharing = DraftRole(b.standing.Agent, "you finish this reply")
	}
	prompt.Instructions = strings.TrimSpace(fmt.Sprintf(role, b.Agent, b.standing.Agent.Mode, b.Sandbox, sharing, prompt.Instructions))
	if b.hasShellOnly() {
		prompt.Instructions += "\n\nYou can run commands, but they cannot change the workspace."
		writes := func(tool agents.ToolSpec) bool { return tool.Name == string(workspace.ToolWriteFile) }
		prompt.Tools = slices.DeleteFunc(prompt.Tools, writes)
	}
	reply, err := b.model.Respond(ctx, prompt)
	if used := reply.Usage; used != (agents.Usage{}) {
		b.spent = b.spent.Plus(&control.Usage{InputTokens: used.InputTokens, OutputTokens: used.OutputTokens})
	}
	if err != nil || len(reply.ToolCalls) == 0 {
		return reply, err
	}
	// The operator may have ended the turn meanwhile, and there may be no gate.
	now, err := b.client.Signal(ctx, control.Signal{Kind: control.SignalTool, Text: reply.ToolCalls[0].Name, Usage: b.spent})
	if err != nil {
		return reply, err
	}
	return reply, modeChanged(b.standing, now)
}
