package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/lifecycle"
)

func turnCommand(a *app) *cobra.Command {
	var opts control.RunOptions
	var pane string
	cmd := &cobra.Command{
		Use:   "turn NAME AGENT -- CMD",
		Short: "Wait for the turn, run a command in it, and release it",
		Long: `Queues, runs CMD as one turn of AGENT, and releases. CMD is a program and its
arguments, not a shell line. It starts in the workspace with your environment,
input and output. Run inside the agent's own turn, it joins that turn.

If AGENT has a draft, CMD starts at once, in that. Once it has exited 0, this waits
for the landing, unless that is left to your review. Otherwise its work stays in the
draft, and lands with the next.

The exit code is the command's, 124 if --wait or --timeout runs out, and 125 if
baton refuses or fails, as after a conflict or a failed check.`,
		Example: `  baton turn api coder -- make test
  baton turn api coder --wait 2m --timeout 10m -- sh -c 'go fmt ./... && go vet ./...'
  baton turn api coder --pane build -- make`,
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Agent, opts.Args = args[1], program(cmd, args)
			if opts.Agent == "" {
				return usagef("AGENT is empty: name an attached agent, or use `baton exec`")
			}
			if pane != "" && opts.MaxWait > 0 {
				return usagef("--pane returns at once, so it cannot take --wait")
			}
			if pane != "" {
				return a.turnInPane(cmd.Context(), args[0], pane, opts)
			}
			opts.OnWait, opts.OnWarning = announceWait(), warn
			return a.run(cmd.Context(), args[0], opts)
		},
	}
	waitFlag(cmd, &opts.MaxWait, "give up after this long in line, for the turn or the landing; 0 does not wait")
	durationFlag(cmd, &opts.Timeout, "timeout", "end the command after it has run this long")
	cmd.Flags().StringVar(&pane, "pane", "", "run it in a pane of this name, and return once it is in line")
	return cmd
}

func (a *app) turnInPane(ctx context.Context, sandbox, pane string, opts control.RunOptions) error {
	launch, err := a.launch(opts.Args)
	if err == nil {
		_, err = a.client.OpenPane(ctx, sandbox, pane, control.OpenPaneOptions{Launch: launch, Agent: opts.Agent, Timeout: opts.Timeout})
	}
	if err != nil {
		return exitError{exitRefused, err}
	}
	return nil
}

// announceWait says once whom the command waits for. The workbench shows the rest.
func announceWait() func(control.Place) {
	var once sync.Once
	return func(place control.Place) {
		once.Do(func() {
			say("baton: waiting for %s, who has the turn (number %d in line)", place.Holder, place.Position)
		})
	}
}

func (a *app) run(ctx context.Context, sandbox string, opts control.RunOptions) error {
	return onOwnStreams(ctx, &opts, func(ctx context.Context) (int, error) {
		code, err := a.client.Run(ctx, sandbox, opts)
		return code, withCheckAdvice(err, sandbox, opts.Agent)
	})
}

// onOwnStreams puts this process's environment, streams and interrupts into opts, and calls run.
// Its error makes baton exit as the command did.
func onOwnStreams(ctx context.Context, opts *control.RunOptions, run func(context.Context) (int, error)) error {
	ctx, stop := untilSignal(ctx)
	defer stop()
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, syscall.SIGINT)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGQUIT) // Ctrl-\ is for the command.
	opts.Env, opts.Interrupts = os.Environ(), interrupts
	opts.Stdin, opts.Stdout, opts.Stderr = os.Stdin, os.Stdout, os.Stderr

	restore := rememberTerminal()
	code, err := run(ctx)
	if err != nil || code > exitSignal {
		restore()
	}
	switch {
	case err == nil:
		return exitError{code: code}
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, control.ErrTimeout):
		return err
	}
	return exitError{exitRefused, err}
}

func execCommand(a *app) *cobra.Command {
	var opts control.RunOptions
	cmd := &cobra.Command{
		Use:   "exec NAME -- CMD",
		Short: "Run a command as the operator, outside the lock",
		Long: `Runs CMD in the workspace at once, whoever holds the turn. The exit code is the
command's, 124 if --timeout runs out, and 125 if baton refuses or fails.

With --in it runs in an agent's draft, to try its work or to settle a conflict. What
it changes there lands with that agent's work.`,
		Example: "  baton exec api -- git status\n  baton exec api --timeout 30s -- make lint\n  baton exec api --in coder -- make test",
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Args = program(cmd, args)
			return a.run(cmd.Context(), args[0], opts)
		},
	}
	durationFlag(cmd, &opts.Timeout, "timeout", "end the command after it has run this long")
	a.agentFlag(cmd, &opts.In, "in", "run it in the draft of this `AGENT`")
	return cmd
}

func callCommand(a *app) *cobra.Command {
	var opts control.CallOptions
	cmd := &cobra.Command{
		Use:   "call -- CMD",
		Short: "Run a command in a user's or a session's own sandbox",
		Long: `Runs CMD in the sandbox of one key: restored from its snapshot before, and
snapshotted and shut down after. Calls for one key take turns, and others run side
by side. With no key the sandbox starts empty, and nothing is kept.

The scope says what the key is: the user (or with no user the session), the
session, the agent, or one global key. The exit code is the command's, 124 if
--wait or --timeout runs out, and 125 if baton refuses or fails.`,
		Example: `  baton call --user u1 --unsafe-allow-host-commands -- sh -c 'date >> visits'
  baton call --user u1 --session s7 --scope session --unsafe-allow-host-commands -- ls`,
		RunE: func(cmd *cobra.Command, args []string) error {
			request := lifecycle.Request{Scope: opts.Key.Scope, User: opts.Key.User, Session: opts.Key.Session, Agent: opts.Key.Agent}
			if key, err := request.Key(); err != nil {
				return usageError{err.Error()}
			} else if key == "" && request != (lifecycle.Request{}) {
				scope := cmp.Or(request.Scope, lifecycle.ScopeUser)
				return usagef("the scope is %s, so nothing would be kept without --%[1]s: give that, or choose another --scope", scope)
			}
			opts.Run.Args = program(cmd, args)
			opts.Run.OnWait = func(control.Place) { say("baton: waiting for another call with this key") }
			opts.Run.OnWarning = warn
			opts.OnStatus = sayStatus()
			return onOwnStreams(cmd.Context(), &opts.Run, func(ctx context.Context) (int, error) { return a.client.Call(ctx, opts) })
		},
	}
	cmd.Flags().StringVar(&opts.Key.User, "user", "", "the user's `ID`")
	cmd.Flags().StringVar(&opts.Key.Session, "session", "", "the session's `ID`")
	cmd.Flags().StringVar(&opts.Key.Agent, "agent", "", "the agent's `ID`")
	cmd.Flags().StringVar((*string)(&opts.Key.Scope), "scope", "", "user (the default), session, agent or global")
	waitFlag(cmd, &opts.Run.MaxWait, "give up after this long behind another call; 0 does not wait")
	durationFlag(cmd, &opts.Run.Timeout, "timeout", "end the command after it has run this long")
	providerFlags(cmd, &opts.Provider, &opts.Network, &opts.Container, &opts.UnsafeAllowHostCommands)
	return cmd
}
