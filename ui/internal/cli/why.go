package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func whyCommand(a *app) *cobra.Command {
	return withJSON(&cobra.Command{
		GroupID: groupStalls,
		Use:     "why NAME",
		Short:   "Explain what the holder and each stalled pane are waiting for",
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
