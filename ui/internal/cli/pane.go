package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func paneCommand(a *app) *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:     "pane",
		Short:   "Open, read and type into terminal panes",
		Example: "  baton pane open api dev -- npm run dev\n  baton pane wait api dev --text Listening\n  baton pane read api dev",
	}, paneOpen(a), paneSend(a), paneRead(a), paneWait(a), paneClose(a), paneRestart(a), paneRename(a), paneRecord(a))
}

// launch describes a pane's program: words, or with none the user's shell, in this process's environment.
func (a *app) launch(words []string) (control.Launch, error) {
	settings, err := a.settings()
	launch := control.Launch{Args: words, Env: os.Environ(), History: settings.History}
	if len(words) == 0 {
		launch.Args, launch.Shell = []string{settings.Shell}, true
	}
	return launch, err
}

func paneOpen(a *app) *cobra.Command {
	var size, in string
	cmd := withJSON(&cobra.Command{
		Use:     "open NAME PANE [-- CMD]",
		Short:   "Open a pane of your own, by default a shell",
		Long:    "Runs CMD, or your shell, in a pane outside the lock. A workbench that shows the\npane resizes it to fit.",
		Example: "  baton pane open api shell\n  baton pane open api dev --size 100x30 -- npm run dev\n  baton pane open api try --in coder",
		RunE: func(cmd *cobra.Command, args []string) error {
			launch, err := a.launch(program(cmd, args))
			if err != nil {
				return err
			}
			cols, rows, _ := strings.Cut(strings.ToLower(size), "x")
			launch.Size.Cols, _ = strconv.Atoi(cols)
			launch.Size.Rows, _ = strconv.Atoi(rows)
			if min(launch.Size.Cols, launch.Size.Rows) < 1 {
				return usagef("--size is %q: give columns and rows, as in 120x40", size)
			}
			pane, err := a.client.OpenPane(cmd.Context(), args[0], args[1], control.OpenPaneOptions{Launch: launch, In: in})
			if err != nil || !wantsJSON(cmd) {
				return err
			}
			return printJSON(pane)
		},
	})
	cmd.Flags().StringVar(&size, "size", "120x40", "columns and rows")
	a.agentFlag(cmd, &in, "in", "run it in the draft of this `AGENT`")
	return cmd
}

func paneSend(a *app) *cobra.Command {
	var opts control.SendOptions
	cmd := withResult(&cobra.Command{
		Use:   "send NAME PANE [TEXT]",
		Short: "Type text, or standard input, into a pane",
		Long: `Types into a pane. Exit 0 means that all of it has reached the program's terminal.
While somebody has typed half a line there, it waits three seconds, then refuses.
For an agent CLI, --enter waits until the text shows, or it would not submit it.`,
		Example: "  baton pane send api shell 'make test' --enter\n  baton pane send api coder --paste --enter < prompt.md",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			switch {
			case len(args) > 2:
				opts.Text = []byte(args[2])
			case !onTerminal(os.Stdin):
				if opts.Text, err = io.ReadAll(io.LimitReader(os.Stdin, control.MaxSend+1)); err != nil {
					return err
				}
			case !opts.Enter:
				return usagef("there is nothing to send: give TEXT, pipe some in, or use --enter")
			}
			if len(opts.Text) > control.MaxSend {
				return fmt.Errorf("nothing was sent: a pane takes up to %d MiB at once; use `baton file put` for more", control.MaxSend>>20)
			}
			return a.client.SendPane(cmd.Context(), args[0], args[1], opts)
		},
	}, a.paneResult)
	cmd.Flags().BoolVar(&opts.Enter, "enter", false, "press Enter afterwards")
	cmd.Flags().BoolVar(&opts.Force, "force", false, "send it even while somebody has typed half a line there")
	cmd.Flags().BoolVar(&opts.Paste, "paste", false, "send it as a paste, in brackets if the program asks for them")
	return cmd
}

func paneRead(a *app) *cobra.Command {
	var opts control.ReadPaneOptions
	cmd := withJSON(&cobra.Command{
		Use:     "read NAME PANE",
		Short:   "Print a pane's screen as plain text",
		Example: "  baton pane read api coder\n  baton pane read api dev --history | grep ERROR",
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := a.client.ReadPane(cmd.Context(), args[0], args[1], opts)
			if err != nil {
				return err
			}
			if wantsJSON(cmd) {
				return printJSON(struct {
					Name string `json:"name"`
					Text string `json:"text"`
				}{args[1], text})
			}
			_, err = os.Stdout.WriteString(text)
			return err
		},
	})
	cmd.Flags().BoolVar(&opts.History, "history", false, "put the scrollback above it")
	return cmd
}

func paneWait(a *app) *cobra.Command {
	var opts control.WaitPaneOptions
	cmd := withJSON(&cobra.Command{
		Use:   "wait NAME PANE",
		Short: "Wait for text in a pane, or for its program to exit",
		Long: `Waits until --text is on the screen, or without it until the program exits,
whatever its exit code. It exits 124 on time-out, and 1 if the program ends
without showing the text.`,
		Example: "  baton pane wait api dev --text Listening --timeout 30s\n  baton pane wait api build --json | jq .exit_code",
		RunE: func(cmd *cobra.Command, args []string) error {
			pane, err := a.client.WaitPane(cmd.Context(), args[0], args[1], opts)
			if err != nil || !wantsJSON(cmd) {
				return err
			}
			return printJSON(pane)
		},
	})
	cmd.Flags().StringVar(&opts.Text, "text", "", "the text to wait for")
	durationFlag(cmd, &opts.Timeout, "timeout", "give up after this long")
	return cmd
}

func paneClose(a *app) *cobra.Command {
	return withResult(&cobra.Command{
		Use:     "close NAME PANE",
		Short:   "End a pane's whole process tree and remove the pane",
		Example: "  baton pane close api dev",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.client.ClosePane(cmd.Context(), args[0], args[1])
		},
	}, a.paneResult)
}

func paneRestart(a *app) *cobra.Command {
	return withResult(&cobra.Command{
		Use:     "restart NAME PANE",
		Short:   "End a pane's process tree and run its program again",
		Long:    "Runs a pane's program again, below its output and in your present environment.",
		Example: "  baton pane restart api dev",
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := a.client.RestartPane(cmd.Context(), args[0], args[1], control.RestartPaneOptions{Env: os.Environ()})
			return err
		},
	}, a.paneResult)
}

func paneRename(a *app) *cobra.Command {
	return withResult(&cobra.Command{
		Use:   "rename NAME PANE [LABEL]",
		Short: "Change what a pane's tab says",
		Long: `Puts LABEL on the pane's tab, or with none its name again. Commands go on using
the name, so that scripts and the pane's own program keep working.`,
		Example: "  baton pane rename api shell-2 'dev server'",
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.client.LabelPane(cmd.Context(), args[0], args[1], argOr(args, 2, ""))
		},
	}, a.paneResult)
}

func paneRecord(a *app) *cobra.Command {
	var stop bool
	cmd := withResult(&cobra.Command{
		Use:   "record NAME PANE [FILE]",
		Short: "Record a pane to an asciicast file",
		Long: `Begins to write the pane's screen and output to a new FILE, and returns. Keys are
not recorded. It goes on until --stop, or until the pane is closed.`,
		Example: "  baton pane record api coder ~/coder.cast\n  baton pane record api coder --stop && asciinema play ~/coder.cast",
		RunE: func(cmd *cobra.Command, args []string) error {
			if stop == (len(args) > 2) {
				return usagef("give either FILE, to begin, or --stop")
			}
			if stop {
				path, err := a.client.StopRecording(cmd.Context(), args[0], args[1])
				return done(err, "Recorded to %s.", plain.Path(path))
			}
			path, err := filepath.Abs(args[2])
			if err == nil {
				err = a.client.RecordPane(cmd.Context(), args[0], args[1], path)
			}
			return done(err, "Recording until `baton pane record %s %s --stop`.", args[0], args[1])
		},
	}, a.paneResult)
	cmd.Flags().BoolVar(&stop, "stop", false, "complete the recording")
	return cmd
}
