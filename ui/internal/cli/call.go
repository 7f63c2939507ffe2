package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/lifecycle"
)

func callCommand(a *app) *cobra.Command {
	var opts control.CallOptions
	cmd := &cobra.Command{
		GroupID: groupAgents,
		Use:     "call -- CMD",
		Short:   "Run a command in a user's or a session's own sandbox",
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
			var meter progressMeter
			opts.OnStatus = meter.note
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
