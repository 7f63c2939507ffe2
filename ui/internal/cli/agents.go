package cli

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox/workspace"
)

func attachCommand(a *app) *cobra.Command {
	var mode, gate string
	var allowShell bool
	var opts control.AttachOptions
	var readDraftFlags func() error
	cmd := withJSON(&cobra.Command{
		Use:   "attach NAME AGENT [-- CMD]",
		Short: "Attach an agent, or change its mode",
		Long: `Attaches an agent. A read_write agent takes turns. A read_only agent never waits
and is refused turns; making an agent read-only ends its turn or wait.

With --profile, runs that agent CLI in a pane named AGENT. Each prompt then waits
for the turn, and releases it when done. CMD adds flags to the profile's program,
or replaces it. With CMD alone, the program holds no turn until it runs
"baton turn" or you run "baton give".

Whatever runs as the agent is behind its gate: out of turn, the kernel refuses its
writes to the workspace. An agent with no gate is shown as cooperative.

With --draft the agent never waits: it works in a private view of the workspace,
beside other writers. When a prompt ends, its changes are merged, checked, and land
as one short turn. A conflict or a failed check goes back to the agent.`,
		Example: `  baton attach api coder --profile claude
  baton attach api tester --profile codex --draft --check 'make test'
  baton attach api tester --land review
  baton attach api reviewer --profile codex --mode read_only
  baton attach api helper -- bash`,
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Mode = workspace.Mode(strings.ReplaceAll(strings.ToLower(mode), "-", "_"))
			if opts.Mode == "draft" {
				return usagef("draft is no mode, since a reader can have one too: use --draft in place of --mode draft")
			}
			if cmd.Flags().Changed("allow-shell") {
				opts.AllowShell = &allowShell
			}
			if cmd.Flags().Changed("gate") {
				if gate != "on" && gate != "off" {
					return usagef("--gate is %q: use on or off", gate)
				}
				opts.Gate = new(gate == "on")
			}
			if err := readDraftFlags(); err != nil {
				return err
			}
			if words := program(cmd, args); len(words) > 0 || opts.Profile != "" {
				launch, err := a.launch(words)
				if err != nil {
					return err
				}
				launch.Args, opts.Launch = words, &launch
			}
			opts.Env = new(os.Environ())
			agent, err := a.client.Attach(cmd.Context(), args[0], args[1], opts)
			return conclude(cmd, agent, err, "%s", attached(args[0], agent))
		},
	})
	cmd.Flags().StringVar(&mode, "mode", "", "read_write or read_only (default: as it is, or read_write for a new agent)")
	completeFlag(cmd, "mode", string(workspace.ReadWrite), string(workspace.ReadOnly))
	profiles := config.ProfileNames()
	cmd.Flags().StringVar(&opts.Profile, "profile", "", "the agent CLI to run: "+strings.Join(profiles, ", ")+", or one from config.toml")
	completeFlag(cmd, "profile", profiles...)
	cmd.Flags().BoolVar(&allowShell, "allow-shell", false, "let a read-only profile keep its shell, behind a closed gate")
	cmd.Flags().StringVar(&gate, "gate", "", "on, or off for an agent that needs sudo (default: as it is, or on for a new agent)")
	readDraftFlags = draftFlags(cmd, &opts)
	return cmd
}

func detachCommand(a *app) *cobra.Command {
	return withResult(&cobra.Command{
		Use:   "detach NAME AGENT",
		Short: "Detach an agent, ending its turn or wait",
		Long: `Detaches an agent and ends its turn or wait. The program in its own pane keeps
running, and is refused turns. Unlanded work stays in its draft, for you to land
or discard.`,
		Example: "  baton detach api planner",
		RunE: func(cmd *cobra.Command, args []string) error {
			return done(a.client.Detach(cmd.Context(), args[0], args[1]), "%s is detached from %s.", args[1], args[0])
		},
	}, a.sandboxResult)
}

func signalCommand(a *app) *cobra.Command {
	kinds := []string{
		string(control.SignalStart), string(control.SignalEnd), string(control.SignalPermission), string(control.SignalWorking),
	}
	var failed bool
	var answer string
	cmd := &cobra.Command{
		Use:   "signal EVENT [TEXT]",
		Short: "Signal a turn from the hooks of an agent that has no profile",
		Long: `Speaks for the agent whose pane it runs in. "start" returns once the agent has the
turn, or at once if it is read-only; TEXT is the prompt. "end" releases that turn,
and --answer records what the agent said, up to 256 KiB. "permission" says that the
agent waits for you, and "working" that it has gone on.`,
		Example: `  baton signal start "$prompt" && do_the_work; baton signal end
  baton signal start "$prompt" && do_the_work | baton signal end --answer -`,
		ValidArgs: kinds,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !slices.Contains(kinds, args[0]) {
				return usagef("there is no event %q: use %s", args[0], strings.Join(kinds, ", "))
			}
			signal := control.Signal{Kind: control.SignalKind(args[0]), Text: argOr(args, 1, ""), Answer: answer}
			switch {
			case answer != "" && signal.Kind != control.SignalEnd:
				return usagef("only an end has an answer: use `baton signal end --answer TEXT`")
			case answer == "-":
				said, err := io.ReadAll(os.Stdin)
				if err != nil {
					warn("the answer could not be read to its end: " + err.Error()) // The turn must still end.
				}
				signal.Answer = string(said)
			}
			if failed {
				signal.Outcome = control.OutcomeFailed
			}
			_, err := a.client.Signal(cmd.Context(), signal)
			return err
		},
	}
	cmd.Flags().BoolVar(&failed, "failed", false, "record the turn that ends as failed")
	cmd.Flags().StringVar(&answer, "answer", "", "record `TEXT` as the agent's answer; - reads it from stdin")
	return cmd
}

func mcpCommand(a *app) *cobra.Command {
	var opts control.ToolsOptions
	cmd := &cobra.Command{
		Use:   "mcp NAME AGENT",
		Short: "Serve an agent's tools to an MCP client, on stdio",
		Long: `Acts as the attached AGENT for any MCP client. It offers the tools of the agent's
mode, and status and end_turn. The first call that writes waits for the turn;
end_turn, a disconnect or idleness ends it.

Have the client run this command. It is not for typing at.`,
		Example: "  baton attach api helper\n  baton mcp api helper\n  baton mcp api helper --wait 20s --idle 5m",
		RunE: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("idle") && opts.Idle == 0 {
				return usagef("--idle 0 would end each turn as it begins: use a duration such as 30s or 5m")
			}
			opts.Env = os.Environ()
			ctx, stop := untilSignal(cmd.Context(), syscall.SIGINT)
			defer stop()
			if onTerminal(os.Stdin) {
				say("baton: waiting for an MCP client on stdin; Ctrl-D ends")
			}
			err := a.services.ServeMCP(ctx, a.client, args[0], args[1], opts)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return err
		},
	}
	waitFlag(cmd, &opts.MaxWait, "answer with the place in line after waiting this long for the turn (default 45s)")
	durationFlag(cmd, &opts.Idle, "idle", "end a turn in which no call has come for this long (default 1m)")
	return cmd
}
