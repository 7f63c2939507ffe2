package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
)

func killCommand(a *app) *cobra.Command {
	var tree, interrupt, resume bool
	cmd := &cobra.Command{
		GroupID: groupStalls,
		Use:     "kill NAME PID",
		Short:   "End, interrupt or continue one of a sandbox's processes",
		Long: `Ends a process with SIGTERM, and a second later SIGKILL. It refuses a process that
is not the sandbox's, and logs what it did.`,
		Example: "  baton kill api 4250\n  baton kill api 4250 --interrupt",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			fix, did := control.Fix{Kind: control.FixEnd}, "Ended"
			if fix.PID, err = strconv.Atoi(args[1]); err != nil || fix.PID < 1 {
				return usagef("%q is not a pid: use one from `baton ps %s`", args[1], args[0])
			}
			switch {
			case (tree && (interrupt || resume)) || (interrupt && resume):
				return usagef("choose one of --tree, --interrupt and --continue")
			case tree:
				fix.Kind = control.FixEndTree
			case interrupt:
				fix.Kind, did = control.FixInterrupt, "Interrupted"
			case resume:
				fix.Kind, did = control.FixContinue, "Continued"
			}
			return done(a.client.Fix(cmd.Context(), args[0], fix, control.FixOptions{}), "%s process %d.", did, fix.PID)
		},
	}
	cmd.Flags().BoolVar(&tree, "tree", false, "also end all that it started")
	cmd.Flags().BoolVar(&interrupt, "interrupt", false, "instead send it, and all that it started, Ctrl-C")
	cmd.Flags().BoolVar(&resume, "continue", false, "instead let a stopped one go on")
	return cmd
}
