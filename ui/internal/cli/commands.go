package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

// groups lists every command under its heading, in the order of the help and the man page.
//
// To add one, write a file with a function that returns its [cobra.Command], and name that here.
// The help, the man page and the completions are made from it, and its Use line says which arguments
// it takes: see [grammar]. [withJSON] gives it the flag --json.
var groups = []group{
	{"The workbench", commands{openCommand, demoCommand}},
	{"Sandboxes", commands{newCommand, allowCommand, lsCommand, showCommand, flushCommand, stopCommand, startCommand, rmCommand, logCommand}},
	{"Agents and turns", commands{
		attachCommand, detachCommand, turnCommand, giveCommand, takeCommand, releaseCommand, signalCommand, mcpCommand, callCommand,
		usageCommand,
	}},
	{"Prompts", commands{promptCommand, promptsCommand}},
	{"Drafts", commands{landCommand, discardCommand}},
	{"Teams", commands{upCommand, runCommand}},
	{"History", commands{turnsCommand, diffCommand, blameCommand, undoCommand, restoreCommand, forkCommand}},
	{"Review", commands{commentCommand, commentsCommand, reviewCommand, seenCommand}},
	{"Git", commands{statusCommand, commitCommand}},
	{"Stalls", commands{whyCommand, psCommand, killCommand, reportCommand}},
	{"As the operator, outside the lock", commands{execCommand, fileCommand, paneCommand}},
	{"baton itself", commands{doctorCommand, configCommand, serverCommand, completionCommand}},
}

type group struct {
	heading  string
	commands commands
}

type commands []func(*app) *cobra.Command

func (a *app) addCommands(root *cobra.Command) {
	cobra.EnableCommandSorting = false
	for _, group := range groups {
		root.AddGroup(&cobra.Group{ID: group.heading, Title: group.heading + ":"})
		for _, define := range group.commands {
			cmd := define(a)
			cmd.GroupID = group.heading
			a.applyGrammar(cmd)
			root.AddCommand(cmd)
		}
	}
	root.SetHelpCommandGroupID(groups[len(groups)-1].heading)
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
