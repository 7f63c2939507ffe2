package promises

import (
	"fmt"
	"go/types"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/baton/baton/ui/internal/cli"
)

func TestTheCommandLine(t *testing.T) {
	lines := commandLines(cli.Commands("any"))
	scope := source(t, module+"/ui/internal/cli").Scope()
	for _, name := range scope.Names() {
		if code, ok := scope.Lookup(name).(*types.Const); ok && strings.HasPrefix(name, "exit") {
			lines = append(lines, fmt.Sprintf("exit code %s: %s", code.Val(), strings.ToLower(strings.TrimPrefix(name, "exit"))))
		}
	}
	compare(t, "commands.txt", lines)
}

func commandLines(cmd *cobra.Command) []string {
	path := cmd.CommandPath()
	lines := []string{path + strings.TrimPrefix(cmd.Use, cmd.Name())}
	for _, alias := range cmd.Aliases {
		lines = append(lines, path+": alias "+alias)
	}
	cmd.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) {
		line := fmt.Sprintf("%s: --%s %s", path, flag.Name, flag.Value.Type())
		if flag.DefValue != "" && flag.DefValue != "false" {
			line += " = " + flag.DefValue
		}
		if lines = append(lines, line); flag.Shorthand != "" {
			lines = append(lines, fmt.Sprintf("%s: -%s is --%s", path, flag.Shorthand, flag.Name))
		}
	})
	for _, sub := range cmd.Commands() {
		lines = append(lines, commandLines(sub)...)
	}
	return lines
}
