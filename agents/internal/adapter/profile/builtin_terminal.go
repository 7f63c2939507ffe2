package profile

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/agents/control"
)

// converse answers prompts until Ctrl-D.
func (b *builtinAgent) converse(ctx context.Context) error {
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // An interrupt between prompts must not end the agent.
	fmt.Print(faintLine(greeting(b.Launch, b.Profile.Model)))
	var err error
	if b.memory, err = recallBuiltin(b.Dir, b.Session); err != nil {
		fmt.Print(faintLine("Starting afresh: " + err.Error()))
	} else if len(b.memory.Messages) > 0 {
		fmt.Print(faintLine("The earlier conversation goes on."))
	}
	// Without a supervisor, the first prompt says so.
	_, _ = b.client.Signal(ctx, control.Signal{Kind: control.SignalSession, Session: b.memory.Session})

	save := func() error {
		whole := builtinMemory{Session: b.memory.Session, Messages: slices.Concat(b.memory.Messages, b.agent.History(ctx))}
		return whole.save(b.Dir)
	}
	answer := func(prompt string) error { return errors.Join(b.answer(ctx, prompt), save()) }
	return newConsole(os.Stdin).converse(answer, func() error {
		b.agent.Forget(ctx)
		b.memory.Messages = nil
		return save()
	})
}

// builtinProblem puts the library's advice in the words of config.toml.
func builtinProblem(err error) error {
	return errors.New(spellControls(strings.NewReplacer(
		"BaseURL", "the profile's url", "the APIKey", "the key", "APIKey", "the key that key_env names",
		", or raise MaxAttempts and Timeout", "", "raise Timeout, or ", "", "raise MaxSteps, or invoke it", "prompt it",
		"MaxOutputTokens", "the profile's max_output_tokens", "Temperature", "the profile's temperature",
		"Thinking or ThinkingBudget", "the profile's thinking or thinking_budget",
		"Forget it", "begin another with /new", "Forget the conversation", "begin another conversation with /new",
	).Replace(err.Error())))
}

func showBuiltinCalls(reply agents.Message) {
	for _, call := range reply.ToolCalls {
		var args struct{ Command, Path string }
		_ = json.Unmarshal(call.Arguments, &args) // The tool reports bad arguments.
		fmt.Print(callLine(call.Name, cmp.Or(args.Command, args.Path)))
	}
}

// showBuiltinResults shows how the latest calls ended, if they failed or ran a command.
func showBuiltinResults(messages []agents.Message) {
	first := len(messages)
	for first > 0 && messages[first-1].Role == agents.RoleTool {
		first--
	}
	for _, result := range messages[first:] {
		lastLine := result.Text[strings.LastIndexByte(result.Text, '\n')+1:]
		if result.Failed {
			fmt.Print(resultLines(result.Text, 1))
		} else if strings.HasPrefix(lastLine, "[exit code ") {
			fmt.Print(resultLines(result.Text, 4))
		}
	}
}
