package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func showCommand(a *app) *cobra.Command {
	return withJSON(&cobra.Command{
		GroupID: groupSandboxes,
		Use:     "show NAME",
		Short:   "Show a sandbox: its agents, turn, queue and panes",
		Example: "  baton show api\n  baton show api --json | jq -r .turn.holder",
		RunE: func(cmd *cobra.Command, args []string) error {
			sb, err := a.client.Show(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if wantsJSON(cmd) {
				return printJSON(sb)
			}
			for i, table := range sandboxTables(sb) {
				if len(table) < 2 {
					continue
				}
				if i > 0 {
					fmt.Println()
				}
				if err := printTable(table); err != nil {
					return err
				}
			}
			return nil
		},
	})
}

func sandboxTables(sb control.Sandbox) [][][]string {
	commands := "off, so it serves files only"
	if sb.HostCommands {
		commands = "run on this host, not isolated"
	} else if sb.Isolation != nil {
		commands = "isolated: " + plain.Isolation(*sb.Isolation)
	}
	provider := sb.Provider
	if sb.Isolation != nil && sb.Isolation.Place != "" {
		provider += " at " + sb.Isolation.Place
	}
	facts := [][]string{{"Sandbox", sb.Name}, {"State", string(sb.State)}}
	if sb.Problem != "" {
		facts = append(facts, []string{"Problem", sb.Problem})
	}
	facts = append(facts, []string{"Kind", plain.Words(sb.Kind)}, []string{"Root", cmp.Or(sb.Root, "in its container")})
	if sb.Source != "" {
		facts = append(facts, []string{"Source", sb.Source})
	}
	facts = append(facts, []string{"Provider", provider}, []string{"Expires", expiry(sb)})
	if sb.Kind == control.SandboxExternal {
		return [][][]string{facts}
	}
	turn := describeTurn(sb.Turn)
	if isOpaque(sb) {
		turn = "unknown"
	}
	facts = append(facts, []string{"Commands", commands}, []string{"Turn", turn})
	for _, alert := range sb.Alerts {
		facts = append(facts, []string{"Needs you", alert.Summary})
	}
	if sb.Paused != nil {
		facts = append(facts, []string{"Paused", describeTurn(sb.Paused)})
	}

	agents := [][]string{{"AGENT", "MODE", "STATE", "DOING", "ENFORCEMENT"}}
	for _, agent := range sb.Agents {
		doing := plain.Words(agent.Attention)
		agents = append(agents, []string{agent.Name, string(agent.Mode), string(agent.State), doing, plain.Enforcement(agent)})
	}
	queue := [][]string{{"WAITING", "FOR", "COMMAND"}}
	for _, waiter := range sb.Waiting {
		queue = append(queue, []string{waiter.Agent, plain.Clock(time.Since(waiter.Since)), cmp.Or(waiter.Command, waiter.Prompt)})
	}
	panes := [][]string{{"PANE", "STATE", "PID", "COMMAND"}}
	for _, pane := range sb.Panes {
		panes = append(panes, []string{pane.Name, paneState(pane), fmt.Sprint(pane.PID), pane.Command})
	}
	survivors := [][]string{{"LEFT RUNNING", "CAN WRITE", "BY"}}
	for _, survivor := range sb.Survivors {
		canWrite := map[bool]string{true: "yes", false: "no"}[survivor.CanWrite]
		survivors = append(survivors, []string{fmt.Sprint("pids ", survivor.PIDs), canWrite, survivor.Command})
	}
	return [][][]string{facts, agents, queue, panes, survivors}
}

func describeTurn(turn *control.Turn) string {
	if turn == nil {
		return "free"
	}
	text := fmt.Sprintf("%d, held by %s for %s", turn.Number, turn.Holder, plain.Clock(time.Since(turn.Since)))
	if about := cmp.Or(turn.Command, turn.Prompt); about != "" {
		text += ": " + about
	}
	for _, writer := range turn.OpenWriters {
		text += "; " + plain.Writer(writer)
	}
	return text
}

func paneState(pane control.Pane) string {
	switch {
	case pane.Waiting:
		return "waiting"
	case pane.ExitCode != nil:
		return fmt.Sprintf("exited %d", *pane.ExitCode)
	}
	return string(pane.State)
}
