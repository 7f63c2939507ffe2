package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/config"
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

// command completes a command from its Use line: it checks the arguments, and
// completes the names among them.
func (a *app) command(cmd *cobra.Command) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction, cmd.DisableFlagsInUseLine = checkArgs, a.completeArgs, true
	return cmd
}

// duration is a flag's value that cannot be negative, and explains its form.
type duration time.Duration

func (d *duration) Type() string { return "DUR" }

func (d *duration) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(text string) error {
	parsed, ok := config.ParseDuration(text)
	if !ok { // A flag may also be zero.
		var err error
		parsed, err = time.ParseDuration(text)
		ok = err == nil && parsed >= 0
	}
	if !ok {
		return usageError{"use a duration such as 500ms, 30s, 10m or 7d"}
	}
	*d = duration(parsed)
	return nil
}

func durationFlag(cmd *cobra.Command, to *time.Duration, name, usage string) {
	cmd.Flags().Var((*duration)(to), name, usage)
}

const consentFlag = "unsafe-allow-host-commands"

func jsonFlag(cmd *cobra.Command, to *bool) { cmd.Flags().BoolVar(to, "json", false, "print JSON") }
