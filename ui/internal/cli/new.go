package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

func newCommand(a *app) *cobra.Command {
	var opts control.NewOptions
	cmd := withJSON(&cobra.Command{
		GroupID: groupSandboxes,
		Use:     "new NAME [DIR]",
		Short:   "Make a sandbox on a folder, in place or as a copy",
		Long: `Makes a sandbox on DIR, by default the current folder. Agents work on those very
files. baton puts nothing in the folder and never deletes it.

With --copy they work on a copy instead, until "baton flush" writes it back. The
copy leaves out .git, node_modules, virtual environments, .env files and keys.

The local provider isolates nothing: a command can reach whatever you can. So a
sandbox only serves files until you allow commands, here or with "baton allow".
The providers ` + isolatedProviders() + ` are isolated, and need no such consent. A ` + copyOnlyProviders() + `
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
			var meter progressMeter
			var skipped []workspace.Skip
			opts.OnProgress, opts.OnSkipped = meter.show, func(skips []workspace.Skip) { skipped = skips }
			var warning string
			opts.OnStatus, opts.OnWarning = meter.status, func(text string) { warning = text }
			sb, err := a.client.New(cmd.Context(), args[0], opts)
			meter.clear()
			saySkipped("Left out of the copy", skipped)
			if warning != "" {
				say("Take care: %s.", warning)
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
