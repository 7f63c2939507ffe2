package cli

import (
	"strings"

	"github.com/spf13/cobra"
)

func noSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
		return usagef("there is no command %q: did you mean `%s %s`?", args[0], cmd.CommandPath(), similar[0])
	}
	return usagef("there is no command %q", args[0])
}

// grammar is the arguments that a command's Use line shows, such as
// "NAME [DIR]" or "NAME AGENT -- CMD". The line is their one definition.
// The words NAME, AGENT, PANE and DIR are completed with those that exist.
type grammar struct {
	required, optional []string
	// takesProgram means that words after -- are a program and its arguments.
	takesProgram, needsProgram bool
	// repeats means that the last argument may come any number of times.
	repeats bool
}

func grammarOf(cmd *cobra.Command) (g grammar) {
	for _, word := range strings.Fields(cmd.Use)[1:] {
		switch name := strings.Trim(word, "[]"); {
		case name == "--":
			g.takesProgram, g.needsProgram = true, word == name
			return g
		case word == name:
			g.required = append(g.required, name)
		default:
			g.optional, g.repeats = append(g.optional, name), strings.HasSuffix(name, "...")
		}
	}
	return g
}

func checkArgs(cmd *cobra.Command, args []string) error {
	g := grammarOf(cmd)
	usage := cmd.Parent().CommandPath() + " " + cmd.Use
	var words []string
	if g.takesProgram {
		words = program(cmd, args)
		args = args[:len(args)-len(words)]
	}
	switch most := len(g.required) + len(g.optional); {
	case len(args) < len(g.required):
		return usagef("%s is missing: %s", g.required[len(args)], usage)
	case len(args) > most && g.takesProgram:
		return usagef("put -- before the program %q: %s", args[most], usage)
	case len(args) > most && !g.repeats:
		return usagef("%q is one argument too many: %s", args[most], usage)
	case g.needsProgram && len(words) == 0:
		return usagef("the program to run is missing: %s", usage)
	}
	return nil
}

// program returns what follows --.
func program(cmd *cobra.Command, args []string) []string {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		return args[dash:]
	}
	return nil
}

// argOr returns an optional argument, or fallback if that was left out.
func argOr(args []string, i int, fallback string) string {
	if i < len(args) {
		return args[i]
	}
	return fallback
}

// applyGrammar has cmd, or each command below it, check and complete its arguments by its Use line.
func (a *app) applyGrammar(cmd *cobra.Command) {
	for _, sub := range cmd.Commands() {
		a.applyGrammar(sub)
	}
	if cmd.HasSubCommands() {
		return
	}
	cmd.DisableFlagsInUseLine = true
	if cmd.Args == nil {
		cmd.Args = checkArgs
	}
	if cmd.ValidArgs == nil && cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = a.completeArgs
	}
}
