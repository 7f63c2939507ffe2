package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func lsCommand(a *app) *cobra.Command {
	return withJSON(&cobra.Command{
		Use:     "ls",
		Aliases: []string{"list"},
		Short:   "List the sandboxes",
		Example: "  baton ls\n  baton ls --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			sandboxes, err := a.client.List(cmd.Context())
			switch {
			case err != nil:
				return err
			case wantsJSON(cmd):
				return printJSON(sandboxes)
			case len(sandboxes) == 0:
				say("No sandboxes. Make one with `baton new NAME`.")
				status, _ := a.client.ServerStatus(cmd.Context()) // Its problems may be programs that no listing shows.
				for _, problem := range status.Problems {
					say("Note: %s", problem)
				}
				return nil
			}
			rows := [][]string{{"NAME", "STATE", "EXPIRES", "TURN", "AGENTS", "PANES", "FOLDER"}}
			for _, sb := range sandboxes {
				turn, agents, panes := holderCell(sb), strconv.Itoa(len(sb.Agents)), strconv.Itoa(len(sb.Panes))
				if drafts := draftsAtAGlance(sb); len(drafts) > 0 {
					agents += " (" + strings.Join(drafts, ", ") + ")"
				}
				if isOpaque(sb) {
					turn, agents, panes = "unknown", "-", "-"
				} else if sb.Unknown != "" {
					turn, agents = "unknown", "unknown"
				}
				rows = append(rows, []string{sb.Name, string(sb.State), expiry(sb), turn, agents, panes, plain.Folder(sb)})
			}
			return printTable(rows)
		},
	})
}

// isOpaque reports whether nothing is known of what goes on in a sandbox, as when it could not be restored.
func isOpaque(sb control.Sandbox) bool {
	return sb.State == control.SandboxUnavailable && sb.Turn == nil && len(sb.Agents) == 0 && len(sb.Panes) == 0
}

func expiry(sb control.Sandbox) string {
	switch {
	case sb.ExpiresAt != nil:
		return "in " + plain.Span(time.Until(*sb.ExpiresAt))
	case sb.State == control.SandboxRunning:
		return "not while in use"
	}
	return "-"
}

// holderCell is a sandbox's entry in the column TURN of `baton ls`.
func holderCell(sb control.Sandbox) string {
	var held string
	switch {
	case sb.Turn != nil:
		held = sb.Turn.Holder + " " + plain.Clock(time.Since(sb.Turn.Since))
	case sb.Elsewhere != nil:
		held = fmt.Sprintf("pid %d %s", sb.Elsewhere.PID, plain.Clock(time.Since(sb.Elsewhere.Since)))
	default:
		return "free"
	}
	if len(sb.Queue) > 0 {
		held += fmt.Sprintf(" +%d", len(sb.Queue))
	}
	if len(sb.Alerts) > 0 {
		held += ", needs you"
	}
	return held
}

func showCommand(a *app) *cobra.Command {
	return withJSON(&cobra.Command{
		Use:     "show NAME",
		Short:   "Show a sandbox: its agents, drafts, turn, queue, prompts and panes",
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
				if len(table) < 2 { // It has only its heading.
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

// sandboxTables returns what `baton show` prints: the sandbox's facts, and then tables that each begin with a heading.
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
	if sb.Owner != nil {
		facts = append(facts, []string{"Program", plain.Owner(*sb.Owner)})
	} else if sb.Kind != control.SandboxExternal {
		facts = append(facts, []string{"Commands", commands})
	}
	facts = append(facts, []string{"Turn", turnFact(sb)})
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
		about := cmp.Or(waiter.Command, waiter.Prompt)
		if waiter.Landing {
			about = strings.TrimSuffix("to land: "+about, ": ")
		}
		queue = append(queue, []string{waiter.Agent, plain.Clock(time.Since(waiter.Since)), about})
	}
	panes := [][]string{{"PANE", "STATE", "PID", "COMMAND"}}
	for _, pane := range sb.Panes {
		if pane.In != "" {
			pane.Command += " (in " + pane.In + "'s draft)"
		}
		panes = append(panes, []string{pane.Name, paneState(pane), fmt.Sprint(pane.PID), pane.Command})
	}
	survivors := [][]string{{"LEFT RUNNING", "CAN WRITE", "BY"}}
	for _, survivor := range sb.Survivors {
		canWrite := map[bool]string{true: "yes", false: "no"}[survivor.CanWrite]
		survivors = append(survivors, []string{fmt.Sprint("pids ", survivor.PIDs), canWrite, survivor.Command})
	}
	drafts, notes := draftTables(sb)
	return [][][]string{facts, agents, callTable(sb), drafts, notes, queue, promptTable(sb.Prompts), panes, survivors}
}

func turnFact(sb control.Sandbox) string {
	switch other := sb.Elsewhere; {
	case isOpaque(sb):
		return "unknown"
	case sb.Unknown != "":
		return "unknown, since " + sb.Unknown
	case other != nil && sb.Turn == nil:
		return fmt.Sprintf("held by %s, who asked for %s %s ago", other.Holder, other.Folder, plain.Clock(time.Since(other.Since)))
	}
	return describeTurn(sb.Turn)
}

func describeTurn(turn *control.Turn) string {
	if turn == nil {
		return "free"
	}
	text := fmt.Sprintf("%d, held by %s for %s", turn.Number, turn.Holder, plain.Clock(time.Since(turn.Since)))
	if turn.Landing {
		text += ", to land"
	}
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

func logCommand(a *app) *cobra.Command {
	var opts control.EventsOptions
	cmd := withJSON(&cobra.Command{
		Use:     "log NAME",
		Short:   "Print a sandbox's events, refusals included",
		Example: "  baton log api --last 20\n  baton log api --follow --json",
		RunE: func(cmd *cobra.Command, args []string) error {
			for events, err := range a.client.Events(cmd.Context(), args[0], opts) {
				if errors.Is(err, control.ErrServerStopped) {
					return done(nil, "The supervisor was stopped.")
				}
				if err != nil {
					return err
				}
				if err := printEvents(events, wantsJSON(cmd)); err != nil {
					return err
				}
			}
			return nil
		},
	})
	cmd.Flags().BoolVarP(&opts.Follow, "follow", "f", false, "go on printing events as they happen")
	cmd.Flags().IntVarP(&opts.Last, "last", "n", 0, "start this many events from the end")
	return cmd
}

func printEvents(events []control.Event, asJSON bool) error {
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	for _, event := range events {
		if !asJSON {
			fmt.Fprintf(out, "%s  %-10s %s\n", event.Time.Local().Format(time.DateTime), plain.Line(event.Agent), plain.Line(event.Message))
		} else if err := writeJSON(out, event); err != nil {
			return err
		}
	}
	return out.Flush()
}
