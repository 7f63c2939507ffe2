package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
)

func psCommand(a *app) *cobra.Command {
	return withJSON(&cobra.Command{
		GroupID: groupStalls,
		Use:     "ps NAME",
		Short:   "List a sandbox's processes",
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
		ports := strings.ReplaceAll(strings.Trim(fmt.Sprint(p.Ports), "[]"), " ", ",")
		cpu, memory := fmt.Sprintf("%.0f%%", p.CPU), fmt.Sprintf("%.1f MiB", float64(p.Memory)/(1<<20))
		command := strings.Repeat("  ", p.Depth) + cmp.Or(p.Args, p.Command)
		rows = append(rows, []string{strconv.Itoa(p.PID), p.Agent, cmp.Or(p.Pane, "-"), p.State, cpu, memory, cmp.Or(ports, "-"), command})
	}
	return rows
}
