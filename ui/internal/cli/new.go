package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/ui/internal/plain"
)

func (a *app) newSandbox() *cobra.Command {
	var opts control.NewOptions
	var asJSON bool
	cmd := a.command(&cobra.Command{
		Use:   "new NAME [DIR]",
		Short: "Make a sandbox in place on a folder",
		Long: `Makes a sandbox on DIR, by default the current folder. Agents work on those very
files. baton puts nothing in the folder and never deletes it.

The local provider isolates nothing: a command can reach whatever you can. So a
sandbox only serves files until you allow commands, here or with "baton allow".`,
		Example: "  baton new api --unsafe-allow-host-commands\n  baton new notes ~/src/notes --ttl 2h",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if opts.Root, err = filepath.Abs(append(args, ".")[1]); err != nil {
				return err
			}
			if !cmd.Flags().Changed("ttl") {
				settings, err := a.settings()
				if err != nil {
					return err
				}
				opts.TTL = settings.TTL
			}
			if opts.Network != "" && opts.Network != sandbox.NetworkFull && opts.Network != sandbox.NetworkNone {
				return usagef("there is no network policy %q: use full or none", opts.Network)
			}
			sb, err := a.client.New(cmd.Context(), args[0], opts)
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(sb)
			case sb.HostCommands:
				say("Made %s on %s. Its commands run on this host, not isolated.", sb.Name, plain.Path(sb.Root))
			default:
				say("Made %s on %s. It serves files only until you run `baton allow %[1]s --%[3]s`.", sb.Name, plain.Path(sb.Root), consentFlag)
			}
			return nil
		},
	})
	durationFlag(cmd, &opts.TTL, "ttl", "expire after this long idle, keeping the files (default 24h, or ttl in config.toml)")
	cmd.Flags().BoolVar(&opts.UnsafeAllowHostCommands, consentFlag, false, "let it run commands on this host, with no isolation")
	cmd.Flags().StringVar(&opts.Provider, "provider", "local", "what makes the sandbox")
	cmd.Flags().StringVar((*string)(&opts.Network), "network", "", "full or none; a policy that the provider cannot enforce is refused")
	jsonFlag(cmd, &asJSON)
	return cmd
}
