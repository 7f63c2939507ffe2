package cli

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func completionCommand(*app) *cobra.Command {
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the completion script for bash, zsh, fish or powershell",
		Example: `  source <(baton completion bash)
  baton completion zsh > "${fpath[1]}/_baton"
  baton completion fish > ~/.config/fish/completions/baton.fish`,
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		RunE: func(cmd *cobra.Command, args []string) error {
			root := cmd.Root()
			switch args[0] {
			case "bash":
				return root.GenBashCompletionV2(os.Stdout, true)
			case "zsh":
				return root.GenZshCompletion(os.Stdout)
			case "fish":
				return root.GenFishCompletion(os.Stdout, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(os.Stdout)
			}
			return usagef("there is no completion for %q: use bash, zsh, fish or powershell", args[0])
		},
	}
}

// completeArgs offers the names that exist. Pressing Tab starts no supervisor.
func (a *app) completeArgs(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	g := grammarOf(cmd)
	expected := slices.Concat(g.required, g.optional)
	if len(args) >= len(expected) || a.connect() != nil {
		return nil, cobra.ShellCompDirectiveDefault
	}
	wanted := expected[len(args)]
	if wanted == "DIR" {
		return nil, cobra.ShellCompDirectiveFilterDirs
	}
	sandboxes, _ := a.clientThatStartsNothing().List(cmd.Context())
	for _, sb := range sandboxes {
		switch {
		case wanted == "NAME":
			names = append(names, sb.Name)
		case wanted == "AGENT" && sb.Name == args[0]:
			for _, agent := range sb.Agents {
				names = append(names, agent.Name)
			}
		case wanted == "PANE" && sb.Name == args[0]:
			for _, pane := range sb.Panes {
				names = append(names, pane.Name)
			}
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// completeDraftArgs is completeArgs for a command whose AGENT must have a draft.
func (a *app) completeDraftArgs(cmd *cobra.Command, args []string, begun string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 1 {
		return a.completeDrafts(cmd, args, begun)
	}
	return a.completeArgs(cmd, args, begun)
}

// completeDrafts offers the agents that have a draft in the sandbox NAME.
func (a *app) completeDrafts(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if len(args) > 0 && a.connect() == nil {
		sb, _ := a.clientThatStartsNothing().Show(cmd.Context(), args[0])
		for _, agent := range plain.Drafters(sb) {
			names = append(names, agent.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) clientThatStartsNothing() *control.Client {
	return control.NewClient(control.Options{Paths: a.control.Paths, Dir: a.control.Dir})
}
