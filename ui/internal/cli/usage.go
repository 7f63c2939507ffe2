package cli

import (
	"context"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func usageCommand(a *app) *cobra.Command {
	return withJSON(&cobra.Command{
		Use:   "usage [NAME]",
		Short: "Show each agent's tokens, and the cost where its CLI reports one",
		Long: `Adds up the prompts that each agent has run, in one sandbox or in all. Input
includes tokens that came from a cache, and output those spent on reasoning.

baton has no prices of its own. A figure that an agent has not reported is unknown,
and a total that leaves out some prompts says so. --json has the exact numbers.`,
		Example: "  baton usage\n  baton usage api --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			totals, err := a.usageOf(cmd.Context(), args)
			switch {
			case err != nil:
				return err
			case wantsJSON(cmd):
				return printJSON(totals)
			case len(totals) == 0:
				say("No agent has run a prompt yet. Send one with `baton prompt %s AGENT TEXT`.", argOr(args, 0, "NAME"))
				return nil
			case len(totals) > 1:
				totals = append(totals, plain.Total(totals))
			}
			rows := [][]string{{"SANDBOX", "AGENT", "PROMPTS", "INPUT", "OUTPUT", "COST", ""}}
			for _, total := range totals {
				input, output, cost := plain.Figures(total.Usage)
				prompts := strconv.Itoa(total.Prompts)
				rows = append(rows, []string{total.Sandbox, total.Agent, prompts, input, output, cost, plain.Lacking(total)})
			}
			return printTable(rows)
		},
	})
}

// usageOf returns the totals of the named sandbox, or of all if names is empty.
func (a *app) usageOf(ctx context.Context, names []string) ([]control.AgentUsage, error) {
	if len(names) > 0 {
		return a.client.Prompts.Usage(ctx, names[0])
	}
	sandboxes, err := a.client.List(ctx)
	all := []control.AgentUsage{}
	for _, sb := range sandboxes {
		if sb.Kind == control.SandboxExternal {
			continue
		}
		totals, err := a.client.Prompts.Usage(ctx, sb.Name)
		if err != nil && !errors.Is(err, control.ErrNotFound) { // It may have been removed meanwhile.
			return nil, err
		}
		all = append(all, totals...)
	}
	return all, err
}
