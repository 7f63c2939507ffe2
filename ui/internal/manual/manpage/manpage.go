// Package manpage writes the man page of a command line.
package manpage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// closing is what the commands do not say of themselves.
const closing = `.SH EXIT STATUS
.TP
.B 0, 1, 2
Success, a failure, a usage error.
.TP
.B 124
\-\-wait or \-\-timeout ran out.
.TP
.B 125
turn, exec or call was refused, could not start its program, or was cut short by the operator.
Those three otherwise exit with their command's code, or 128 plus the signal that ended it.
.SH ENVIRONMENT
.TP
.B BATON_HOME
Moves the settings to $BATON_HOME/config.toml, and the state to $BATON_HOME/state.
.TP
.B XDG_CONFIG_HOME, XDG_STATE_HOME
Replace \(ti/.config and \(ti/.local/state.
.TP
.B NO_COLOR
Turns colour off.
.SH FILES
.TP
.I \(ti/.config/baton/config.toml
The settings.
.B baton config defaults
explains each.
.TP
.I \(ti/.local/state/baton
Sandboxes, turns, checkpoints and the supervisor's socket.
.TP
.I baton.toml
A project's team, for
.BR "baton up" .
`

// A page is roff text.
type page struct{ strings.Builder }

// Render returns the page for root and all of its commands, as roff.
func Render(root *cobra.Command) string {
	var p page
	fmt.Fprintf(&p, ".TH BATON 1 \"\" \"baton %s\" \"User Commands\"\n.nh\n.ad l\n", escape(root.Version))
	fmt.Fprintf(&p, ".SH NAME\nbaton \\- %s\n", escape(root.Short))
	p.WriteString(".SH SYNOPSIS\n.B baton\n[COMMAND [ARGUMENT...]]\n.SH DESCRIPTION\n")
	p.describe(root)
	for _, group := range root.Groups() {
		fmt.Fprintf(&p, ".SH \"%s\"\n", escape(strings.ToUpper(strings.TrimSuffix(group.Title, ":"))))
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				p.command(cmd)
			}
		}
	}
	return p.String() + closing
}

func (p *page) command(cmd *cobra.Command) {
	if !cmd.IsAvailableCommand() {
		return
	}
	if !cmd.HasSubCommands() {
		fmt.Fprintf(p, ".SS \"%s\"\n", escape(cmd.Parent().CommandPath()+" "+cmd.Use))
		p.describe(cmd)
	}
	for _, sub := range cmd.Commands() {
		p.command(sub)
	}
}

func (p *page) describe(cmd *cobra.Command) {
	for paragraph := range strings.SplitSeq(cmp.Or(cmd.Long, cmd.Short+"."), "\n\n") {
		if strings.HasPrefix(paragraph, " ") || strings.Contains(paragraph, "\n ") {
			p.verbatim(paragraph)
		} else {
			p.WriteString(".PP\n" + escape(paragraph) + "\n")
		}
	}
	cmd.NonInheritedFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		name := strings.TrimSpace("--" + flag.Name + " " + value)
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		if value != "" && !slices.Contains([]string{"", "0", "[]"}, flag.DefValue) {
			usage += " (default " + flag.DefValue + ")"
		}
		fmt.Fprintf(p, ".TP\n.B \"%s\"\n%s\n", escape(name), escape(usage))
	})
	if cmd.Example != "" {
		p.verbatim(cmd.Example)
	}
}

func (p *page) verbatim(text string) { p.WriteString(".PP\n.nf\n" + escape(text) + "\n.fi\n") }

// escape keeps text from becoming a request, and examples fit to be pasted into a shell.
func escape(text string) string {
	plain := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, `"`, `\(dq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, "\n.", "\n\\&.")
	var escaped strings.Builder
	for _, r := range plain.Replace("\n" + text)[1:] {
		if r > unicode.MaxASCII {
			fmt.Fprintf(&escaped, `\[u%04X]`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
