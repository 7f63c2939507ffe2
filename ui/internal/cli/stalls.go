package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func whyCommand(a *app) *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "why NAME",
		Short: "Explain what the holder and each stalled pane are waiting for",
		Long: `Says what the holder of the turn is doing now, what each stalled pane waits for,
and what you can do about it, the most urgent first. It only looks.`,
		Example: "  baton why api\n  baton why api --json | jq -r '.findings[0].cause'",
		RunE: func(cmd *cobra.Command, args []string) error {
			diagnosis, err := a.client.Why(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if wantsJSON(cmd) {
				return printJSON(diagnosis)
			}
			if len(diagnosis.Findings) == 0 {
				state := "the turn is free"
				if sb, err := a.client.Show(cmd.Context(), args[0]); err == nil && sb.State != control.SandboxRunning {
					state = "it is " + string(sb.State)
				}
				fmt.Printf("Nothing in %s is stalled, and %s.\n", plain.Line(args[0]), state)
			}
			for i, finding := range diagnosis.Findings {
				if i > 0 {
					fmt.Println()
				}
				printFinding(finding)
			}
			printSection("Not known", diagnosis.Limits)
			return nil
		},
	})
}

func printFinding(finding control.Finding) {
	fmt.Println(plain.Line(finding.Summary))
	if finding.Stalled {
		printSection("What to do", finding.Remedies)
	} else {
		printSection("What you can do", finding.Remedies)
	}
	printSection("Evidence", finding.Evidence)
}

func printSection(title string, lines []string) {
	if len(lines) > 0 {
		fmt.Printf("  %s:\n", title)
	}
	for _, line := range lines {
		fmt.Println("    " + plain.Line(line))
	}
}

func psCommand(a *app) *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "ps NAME",
		Short: "List a sandbox's processes",
		Long: `Lists a sandbox's processes as a tree, with their agent, state, share of one core,
resident memory and listening TCP ports. A survivor has outlived the program or the
turn that started it.`,
		Example: "  baton ps api\n  baton ps api --json | jq '.[] | select(.survivor).pid'",
		RunE: func(cmd *cobra.Command, args []string) error {
			for processes, err := range a.client.Processes(cmd.Context(), args[0]) {
				switch {
				case err != nil:
					return err
				case wantsJSON(cmd):
					return printJSON(processes)
				case len(processes) == 0:
					return done(nil, "Nothing runs in %s.", args[0])
				}
				return printTable(processTable(processes))
			}
			return nil
		},
	})
}

func processTable(processes []control.Process) [][]string {
	rows := [][]string{{"PID", "AGENT", "PANE", "STATE", "CPU", "MEMORY", "PORTS", "COMMAND"}}
	for _, p := range processes {
		if p.Survivor {
			p.State += ", survivor"
		}
		ports := joinNumbers(p.Ports, ",")
		cpu, memory := fmt.Sprintf("%.0f%%", p.CPU), fmt.Sprintf("%.1f MiB", float64(p.Memory)/(1<<20))
		command := strings.Repeat("  ", p.Depth) + cmp.Or(p.Args, p.Command)
		rows = append(rows, []string{strconv.Itoa(p.PID), p.Agent, cmp.Or(p.Pane, "-"), p.State, cpu, memory, cmp.Or(ports, "-"), command})
	}
	return rows
}

func killCommand(a *app) *cobra.Command {
	var tree, interrupt, resume bool
	cmd := withResult(&cobra.Command{
		Use:   "kill NAME PID",
		Short: "End, interrupt or continue one of a sandbox's processes",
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
	}, a.sandboxResult)
	cmd.Flags().BoolVar(&tree, "tree", false, "also end all that it started")
	cmd.Flags().BoolVar(&interrupt, "interrupt", false, "instead send it, and all that it started, Ctrl-C")
	cmd.Flags().BoolVar(&resume, "continue", false, "instead let a stopped one go on")
	return cmd
}

func reportCommand(a *app) *cobra.Command {
	var output string
	cmd := withJSON(&cobra.Command{
		Use:   "report NAME",
		Short: "Write one file for a bug report",
		Long: `Writes a sandbox's state, findings, processes, screens, turns and events to one
file, and prints its path. It reads none of your files, and masks the values of
environment variables. When the supervisor does not answer, it works from the ledger.`,
		Example: "  baton report api\n  baton report api --output - | less",
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := a.services.Report(cmd.Context(), a.control, args[0], a.version)
			if err != nil {
				return err
			}
			if output == "-" {
				_, err = os.Stdout.WriteString(text)
				return err
			}
			// The current folder is often the workspace, where it would count as a change.
			name := "report-" + filepath.Base(args[0]) + time.Now().Format("-20060102-150405.md")
			path := cmp.Or(output, filepath.Join(a.control.Paths.StateDir, name))
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				return fmt.Errorf("%w: choose another place with --output", err)
			}
			if wantsJSON(cmd) {
				return printJSON(struct {
					Path string `json:"path"`
				}{path})
			}
			fmt.Println(plain.Line(path))
			return done(nil, "Read it before you share it: the panes' screens are in it.")
		},
	})
	const usage = "write to this `FILE`, or - for standard output (default: a new one in baton's state folder)"
	cmd.Flags().StringVarP(&output, "output", "o", "", usage)
	return cmd
}
