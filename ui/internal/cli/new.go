package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

func newCommand(a *app) *cobra.Command {
	isolated := config.ProvidersThat(func(can config.ProviderCapabilities) bool { return can.Isolated })
	copyOnly := config.ProvidersThat(func(can config.ProviderCapabilities) bool { return can.CopyOnly })
	var opts control.NewOptions
	cmd := withJSON(&cobra.Command{
		Use:   "new NAME [DIR]",
		Short: "Make a sandbox on a folder, in place or as a copy",
		Long: `Makes a sandbox on DIR, by default the current folder. Agents work on those very
files. baton puts nothing in the folder and never deletes it.

With --copy they work on a copy instead, until "baton flush" writes it back. The
copy leaves out .git, node_modules, virtual environments, .env files and keys.

The local provider isolates nothing: a command can reach whatever you can. So a
sandbox only serves files until you allow commands, here or with "baton allow".
The providers ` + plain.List(isolated, "and") + ` are isolated, and need no such consent. A ` + plain.List(copyOnly, "or") + `
sandbox is always a copy. "baton doctor" says which of them work here.`,
		Example: `  baton new api --unsafe-allow-host-commands
  baton new notes ~/src/notes --ttl 2h
  baton new spike --copy --provider bwrap --network none
  baton new build --provider docker --image golang:1.26 --memory 2GB --cpus 2`,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 { // NAME must be one that does not exist yet.
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return a.completeArgs(cmd, args, typed)
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if opts.Root, err = filepath.Abs(argOr(args, 1, ".")); err != nil {
				return err
			}
			if !cmd.Flags().Changed("ttl") {
				settings, err := a.settings()
				if err != nil {
					return err
				}
				opts.TTL = settings.TTL
			}
			var skipped []workspace.Skip
			opts.OnProgress, opts.OnSkipped = meter.copying, func(skips []workspace.Skip) { skipped = skips }
			var warning string
			opts.OnStatus, opts.OnWarning = sayStatus(), func(text string) { warning = text }
			if onTerminal(os.Stderr) {
				opts.OnStatus = meter.show
			}
			sb, err := a.client.New(cmd.Context(), args[0], opts)
			meter.end()
			saySkipped("Left out of the copy", skipped)
			if warning != "" {
				say("Take care: %s.", warning)
			}
			if err == nil { // A failure's JSON must stand alone.
				a.warnOfRemoteState()
			}
			place := "on " + plain.Path(sb.Root)
			if sb.Kind == control.SandboxCopy {
				place = "as a copy of " + plain.Path(sb.Source)
			}
			switch {
			case err != nil:
				return err
			case wantsJSON(cmd):
				return printJSON(sb)
			case sb.Isolation != nil:
				say("Made %s %s, isolated by %s: %s.", sb.Name, place, sb.Provider, plain.Isolation(*sb.Isolation))
			case sb.HostCommands:
				say("Made %s %s. Its commands run on this host, not isolated.", sb.Name, place)
			default:
				say("Made %s %s. It serves files only until you run `baton allow %[1]s --%[3]s`.", sb.Name, place, consentFlag)
			}
			return nil
		},
	})
	durationFlag(cmd, &opts.TTL, "ttl", "expire after this long idle, keeping the files (default 24h, or ttl in config.toml)")
	cmd.Flags().BoolVar(&opts.Copy, "copy", false, "work on a copy of DIR, and flush it back later")
	providerFlags(cmd, &opts.Provider, &opts.Network, &opts.Container, &opts.UnsafeAllowHostCommands)
	return cmd
}

func forkCommand(a *app) *cobra.Command {
	var at string
	cmd := withJSON(&cobra.Command{
		Use:   "fork NAME NEW",
		Short: "Make a copy with the same agents, to work in side by side",
		Long: `Makes NEW a copy of NAME as it is, or during a turn as it was before that. It has
the same agents and consent, and a lock of its own. "baton flush NEW" brings its work back.

A fork lacks .git, secrets such as .env, and git-ignored folders such as dependencies,
and names them. An agent with a draft has all those: see "baton attach --help".`,
		Example: "  baton fork api spike\n  baton fork api retry --at 12",
		RunE: func(cmd *cobra.Command, args []string) error {
			var skipped []workspace.Skip
			opts := control.ForkOptions{OnProgress: meter.copying, OnSkipped: func(skips []workspace.Skip) { skipped = skips }}
			if cmd.Flags().Changed("at") {
				turn, err := turnNumber(at, 0)
				if err != nil {
					return err
				}
				opts.At = &turn
			}
			sb, err := a.client.Fork(cmd.Context(), args[0], args[1], opts)
			meter.end()
			for _, sentence := range plain.ForkLacks(control.Sandbox{Name: args[0], Provider: sb.Provider}, skipped) {
				say("%s", sentence)
			}
			return conclude(cmd, sb, err, "Made %s from %s. `baton flush %[1]s` brings its work back.", args[1], args[0])
		},
	})
	cmd.Flags().StringVar(&at, "at", "", "begin as it was after this `TURN`; 0 is the sandbox's beginning")
	return cmd
}

func allowCommand(a *app) *cobra.Command {
	var consent bool
	cmd := withResult(&cobra.Command{
		Use:   "allow NAME",
		Short: "Let a sandbox run commands on this host",
		Long: `Lets a local sandbox run commands. They run as you, with no isolation, and can
read, change and send anything that you can.`,
		Example: "  baton allow api --unsafe-allow-host-commands",
		RunE: func(cmd *cobra.Command, args []string) error {
			if !consent {
				return usagef("commands would run as you, with no isolation: add --%s to accept that", consentFlag)
			}
			err := a.client.UnsafeAllowHostCommands(cmd.Context(), args[0])
			return done(err, "Commands in %s now run on this host, not isolated.", args[0])
		},
	}, a.sandboxResult)
	cmd.Flags().BoolVar(&consent, consentFlag, false, "accept that commands run on this host (required)")
	return cmd
}
