// Package cli is the command line. A file holds a few commands that belong together, and commands.go
// lists them all and says how to add one. Results go to stdout, and messages to stderr.
package cli

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
)

// app is what every command needs.
type app struct {
	version  string
	services Services
	control  control.Options
	client   *control.Client
	// warnedOfState keeps that warning from being repeated.
	warnedOfState bool
}

// Services are what commands need from package supervisor. They are passed in, since this package may import only control.
type Services struct {
	ServeMCP    func(ctx context.Context, client *control.Client, sandbox, agent string, opts control.ToolsOptions) error
	Report      func(ctx context.Context, opts control.Options, sandbox, version string) (string, error)
	FindProfile func(settings config.Settings, name string, env []string) (control.Profile, error)
}

// Main runs a command line, and returns its exit code.
func Main(args []string, version string, services Services) int {
	a := &app{version: version, services: services}
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(context.Background())
	meter.end()
	if errors.Is(err, control.ErrNoServer) && !asksForJSON(cmd, args) { // A state folder on the network may be the cause.
		a.warnOfRemoteState()
	}
	return report(cmd, args, err)
}

// Commands returns the whole command line, for describing it. It is not to be run.
func Commands(version string) *cobra.Command {
	root := (&app{version: version}).root()
	root.InitDefaultHelpCmd()
	root.InitDefaultHelpFlag()
	root.InitDefaultVersionFlag()
	return root
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "baton",
		Short: "Run several coding agents at once in your real checkout",
		Long: `baton runs several coding agents at once in your real checkout, from one terminal
screen. Each agent writes in a private draft that has your uncommitted work, .env
and dependencies. When it finishes a prompt, baton merges the work, runs the test
command that you gave it, and lands the work in your folder as one turn, which you
can review, commit or undo.

With no command it opens the workbench, and offers to make a sandbox on the
current folder. Whatever a key does there, a command can do.`,
		Example: `  baton demo
  baton new api --unsafe-allow-host-commands
  baton attach api coder --profile claude --draft --check 'npm test'
  baton prompt api coder 'Round the total to cents' --wait
  baton turns api
  baton`,
		Version: a.version, SilenceErrors: true, SilenceUsage: true, SuggestionsMinimumDistance: 2,
		Args: noSubcommand,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := a.connect()
			if err == nil && !asksForJSON(cmd, nil) {
				meter.begin(a.client)
			}
			return err
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return a.workbench(cmd.Context(), "", "", false) },
	}
	// Set no templates here: text/template makes the linker keep every unused method.
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return usageError{err.Error()} })
	a.addCommands(root)
	return root
}

// connect makes the client. It reaches no supervisor yet: the first request does, and starts one if none runs.
func (a *app) connect() error {
	paths, err := config.FindPaths()
	if err != nil {
		return err
	}
	executable, err := ownPath()
	if err != nil {
		return err
	}
	a.control = control.Options{Paths: paths, Executable: executable, Dir: currentDir()}
	a.client = control.NewClient(a.control)
	a.client.OnUnanswered(func(problem string) {
		if problem != "" {
			say("baton: waiting: %s", problem)
		}
	})
	return nil
}

// ownPath is the path that baton was started by, with its links kept. An upgrade may move such a
// link and delete its old target, while a workbench or `baton mcp` runs on and has to start more.
func ownPath() (string, error) {
	target, err := os.Executable()
	if err != nil {
		return "", err
	}
	named, _ := exec.LookPath(os.Args[0])
	named, _ = filepath.Abs(named)
	if resolved, _ := filepath.EvalSymlinks(named); resolved == target {
		return named, nil
	}
	return target, nil
}

// currentDir returns the working folder with its links resolved. It is empty if the folder has been deleted.
func currentDir() string {
	dir, _ := os.Getwd()
	if resolved, err := filepath.EvalSymlinks(dir); err == nil && dir != "" {
		return resolved
	}
	return dir
}

// settings are read only by the commands that use them, so that a mistake in the
// file cannot keep an agent from its turn.
func (a *app) settings() (config.Settings, error) { return config.Load(a.control.Paths.ConfigFile) }
