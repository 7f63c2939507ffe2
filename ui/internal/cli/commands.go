package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

// commands lists every command. Within its group, each is shown in this order.
//
// To add one, write a file with a function that returns its [cobra.Command], and name that here.
// The help, the man page and the completions are made from it, and its Use line says which arguments
// it takes: see [grammar]. [withJSON] gives it the flag --json.
var commands = []func(*app) *cobra.Command{
	openCommand, demoCommand,
	newCommand, allowCommand, lsCommand, showCommand, flushCommand, stopCommand, startCommand, rmCommand, logCommand,
	attachCommand, detachCommand, turnCommand, giveCommand, takeCommand, releaseCommand, signalCommand, mcpCommand, callCommand,
	upCommand, runCommand,
	turnsCommand, diffCommand, undoCommand, restoreCommand, forkCommand,
	whyCommand, psCommand, killCommand, reportCommand,
	execCommand, fileCommand, paneCommand,
	doctorCommand, configCommand, serverCommand, completionCommand,
}

// A command's GroupID is one of these headings, under which the help and the man page show it.
const (
	groupWorkbench = "The workbench"
	groupSandboxes = "Sandboxes"
	groupAgents    = "Agents and turns"
	groupTeams     = "Teams"
	groupHistory   = "History"
	groupStalls    = "Stalls"
	groupOperator  = "As the operator, outside the lock"
	groupBaton     = "baton itself"
)

// addCommands adds the groups in the order of their first commands.
func (a *app) addCommands(root *cobra.Command) {
	cobra.EnableCommandSorting = false
	for _, define := range commands {
		cmd := define(a)
		if !root.ContainsGroup(cmd.GroupID) {
			root.AddGroup(&cobra.Group{ID: cmd.GroupID, Title: cmd.GroupID + ":"})
		}
		a.applyGrammar(cmd)
		root.AddCommand(cmd)
	}
	root.SetHelpCommandGroupID(groupBaton)
}

// withSubcommands makes cmd a command that does nothing by itself.
func withSubcommands(cmd *cobra.Command, subcommands ...*cobra.Command) *cobra.Command {
	cmd.AddCommand(subcommands...)
	cmd.Args, cmd.SuggestionsMinimumDistance = noSubcommand, 2
	cmd.RunE = func(*cobra.Command, []string) error {
		var names []string
		for _, sub := range subcommands {
			names = append(names, sub.Name())
		}
		return usagef("%s needs one of: %s", cmd.Name(), strings.Join(names, ", "))
	}
	return cmd
}
