package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/plain"
)

func (a *app) newSandbox() *cobra.Command {
	var opts control.NewOptions
	var asJSON bool
	cmd := a.command(&cobra.Command{
		Use:   "new NAME [DIR]",
		Short: "Make a sandbox on a folder, in place or as a copy",
		Long: `Makes a sandbox on DIR, by default the current folder. Agents work on those very
files. baton puts nothing in the folder and never deletes it.

With --copy they work on a copy instead, until "baton flush" writes it back. The
copy leaves out .git, node_modules, virtual environments, .env files and keys.

The local provider isolates nothing: a command can reach whatever you can. So a
sandbox only serves files until you allow commands, here or with "baton allow".`,
		Example: "  baton new api --unsafe-allow-host-commands\n  baton new notes ~/src/notes --ttl 2h\n  baton new spike --copy",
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
			var meter progressMeter
			var skipped []workspace.Skip
			opts.OnProgress, opts.OnSkipped = meter.show, func(skips []workspace.Skip) { skipped = skips }
			sb, err := a.client.New(cmd.Context(), args[0], opts)
			meter.clear()
			saySkipped("Left out of the copy", skipped)
			place := "on " + plain.Path(sb.Root)
			if opts.Copy {
				place = "as a copy of " + plain.Path(sb.Source)
			}
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(sb)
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
	providerFlags(cmd, &opts.Provider, &opts.Network, &opts.UnsafeAllowHostCommands)
	jsonFlag(cmd, &asJSON)
	return cmd
}

func providerFlags(cmd *cobra.Command, provider *string, network *sandbox.Network, consent *bool) {
	cmd.Flags().BoolVar(consent, consentFlag, false, "let it run commands on this host, with no isolation")
	cmd.Flags().StringVar(provider, "provider", "local", "what makes the sandbox")
	cmd.Flags().Func("network", "the `POLICY`, full or none; one that the provider cannot enforce is refused", func(text string) error {
		if *network = sandbox.Network(text); *network != sandbox.NetworkFull && *network != sandbox.NetworkNone {
			return usagef("use full or none")
		}
		return nil
	})
}

// progressMeter redraws one line on a terminal. Elsewhere it prints a line now and then.
type progressMeter struct {
	drawn   bool
	printed time.Time
}

func (m *progressMeter) show(progress workspace.Progress) {
	if term.IsTerminal(int(os.Stderr.Fd())) {
		fmt.Fprint(os.Stderr, "\r", plain.Progress(progress), ansi.EraseLineRight)
		m.drawn = true
	} else if time.Since(m.printed) > 2*time.Second {
		say("%s", plain.Progress(progress))
		m.printed = time.Now()
	}
}

func (m *progressMeter) clear() {
	if m.drawn {
		fmt.Fprint(os.Stderr, "\r", ansi.EraseLineRight)
	}
}
