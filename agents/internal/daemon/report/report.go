// Package report gathers what a bug report needs of one sandbox.
package report

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/process/proc"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
)

const (
	// patience is how long a supervisor gets to answer.
	patience   = 3 * time.Second
	lastEvents = 500
	lastTurns  = 50
	lastLog    = 8 << 10
)

// A document is Markdown, and the environments whose values must not be in it.
type document struct {
	strings.Builder
	env []string
}

// Write returns the report. It starts no supervisor, since that would change what
// is being reported; without one that answers, it reads the ledger.
func Write(ctx context.Context, opts control.Options, sandbox, version string) (string, error) {
	opts.NoStart = true
	d := &document{env: os.Environ()}
	now := time.Now().Format(time.RFC3339)
	fmt.Fprintf(d, "# baton report on %s\n\nbaton %s on %s/%s, at %s.\n", sandbox, version, runtime.GOOS, runtime.GOARCH, now)

	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	client := control.NewClient(opts)
	sb, err := client.Show(asking, sandbox)
	switch {
	case errors.Is(err, control.ErrNotFound) || errors.Is(err, control.ErrInvalid):
		return "", err
	case err == nil:
		d.fromSupervisor(ctx, client, sb)
	default:
		fmt.Fprintf(d, "\nThe supervisor did not answer (%v), so this is from the ledger, with no findings or screens.\n", err)
	}
	if sb.Kind != control.SandboxExternal {
		if err := d.fromLedger(opts.Paths, sandbox, err != nil); err != nil {
			return "", err
		}
	}
	if log, _ := os.ReadFile(wire.ServerLog(opts.Paths)); len(log) > 0 {
		d.section("The supervisor's own log", string(log[max(len(log)-lastLog, 0):]))
	}
	return d.redacted(), nil
}

// section indents its text, so that nothing in it can pass for Markdown.
func (d *document) section(title, text string) {
	fmt.Fprintf(d, "\n## %s\n\n", title)
	for line := range strings.Lines(strings.TrimRight(text, "\n") + "\n") {
		d.WriteString("    " + line)
	}
}

func add[T any](d *document, title string, value T, err error) {
	if err != nil {
		d.section(title, "unavailable: "+err.Error())
		return
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // These types always encode.
	d.section(title, text.String())
}

func (d *document) fromSupervisor(ctx context.Context, client *control.Client, sb control.Sandbox) {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	status, err := client.ServerStatus(ctx)
	add(d, "Supervisor", status, err)
	add(d, "State", withoutArguments(sb), nil)
	diagnosis, err := client.Why(ctx, sb.Name)
	withoutChecks(diagnosis.Findings)
	add(d, "Findings", diagnosis, err)
	for processes, err := range client.Processes(ctx, sb.Name) {
		for i, process := range processes {
			processes[i].Args = program(process.Args)
			d.env = append(d.env, proc.Environ(process.PID)...)
		}
		add(d, "Processes", processes, err)
		break
	}
	for _, pane := range sb.Panes {
		screen, err := client.ReadPane(ctx, sb.Name, pane.Name, control.ReadPaneOptions{Unwrap: true, Masked: true})
		if err != nil {
			screen = "unavailable: " + err.Error()
		}
		d.section("Screen of "+pane.Name, screen)
	}
}

// fromLedger adds the last turns and events. withState adds the sandbox's state too, for when no supervisor gave that.
func (d *document) fromLedger(paths config.Paths, name string, withState bool) error {
	store, err := ledger.Read(ledger.File(paths))
	if err != nil {
		return fmt.Errorf("%w: check %s", err, config.HomeVariable)
	}
	defer store.Close()
	if withState {
		all, err := store.Sandboxes()
		i := slices.IndexFunc(all, func(s ledger.Sandbox) bool { return s.Name == name })
		if i < 0 {
			return errors.Join(err, wire.NotFound.Withf("the ledger has no sandbox named %.60q", name))
		}
		add(d, "State", all[i], nil)
		agents, err := store.Agents(name)
		for i, agent := range agents {
			agents[i].Check = program(agent.Check)
		}
		add(d, "Agents", agents, err)
		open, err := store.OpenTurns(name)
		for i, turn := range open {
			open[i].Command, open[i].Prompt = program(turn.Command), program(turn.Prompt)
		}
		add(d, "Holder and queue", open, err)
		programs, err := store.Programs(name)
		for i, kept := range programs {
			programs[i].Command = program(kept.Command)
			for _, pid := range proc.Descendants(kept.KeeperPID) {
				d.env = append(d.env, proc.Environ(pid)...)
			}
		}
		add(d, "Programs", programs, err)
	}

	var lines strings.Builder
	turns, err := store.EndedTurns(name, lastTurns, "")
	for _, turn := range turns {
		outcome := fmt.Sprintf("%s after %v", turn.Outcome, turn.EndedAt.Sub(turn.StartedAt))
		fmt.Fprintf(&lines, "%d %s %s %s, %d files %s\n", turn.Number, turn.Kind, turn.Agent, outcome, turn.Files, turn.Problem)
	}
	d.section("Last turns", lines.String())
	lines.Reset()
	seq, seqErr := store.SeqBefore(name, lastEvents)
	events, eventsErr := store.EventsAfter(name, seq, lastEvents)
	for _, event := range events {
		fmt.Fprintf(&lines, "%s %s %s: %s\n", event.Time.Format(time.RFC3339), event.Kind, event.Agent, message(event))
	}
	d.section("Last events", lines.String())
	if err := errors.Join(err, seqErr, eventsErr); err != nil {
		d.section("Trouble with the ledger", err.Error())
	}
	return nil
}

// program drops a command's arguments, which may hold anything.
func program(command string) string {
	if name, _, more := strings.Cut(command, " "); more {
		return name + " …"
	}
	return command
}

func withoutArguments(sb control.Sandbox) control.Sandbox {
	for _, turn := range []*control.Turn{sb.Turn, sb.Paused} {
		if turn != nil {
			turn.Command, turn.Prompt = program(turn.Command), program(turn.Prompt)
		}
	}
	for _, agents := range [][]control.Agent{sb.Agents, sb.LeftDrafts} {
		for i, agent := range agents {
			agents[i].Check = program(agent.Check)
			if draft := agent.Draft; draft != nil {
				draft.About, draft.Reason, draft.CheckOutput = program(draft.About), withoutCheck(draft.Reason), program(draft.CheckOutput)
			}
		}
	}
	withoutChecks(sb.Alerts)
	for i, waiter := range sb.Waiting {
		sb.Waiting[i].Command, sb.Waiting[i].Prompt = program(waiter.Command), program(waiter.Prompt)
	}
	for i, prompt := range sb.Prompts {
		sb.Prompts[i].Text, sb.Prompts[i].Answer = program(prompt.Text), program(prompt.Answer)
		sb.Prompts[i].Reason = withoutCheck(prompt.Reason)
	}
	for i, pane := range sb.Panes {
		sb.Panes[i].Command = program(pane.Command)
	}
	for i, survivor := range sb.Survivors {
		sb.Survivors[i].Command = program(survivor.Command)
	}
	return sb
}

// quotesCommand is the events that give a command or a prompt, after a colon.
var quotesCommand = []control.EventKind{
	control.EventTurnGranted, control.EventCommandRun, control.EventPaneOpened, control.EventRefused, control.EventSurvivors,
	control.EventPromptQueued, control.EventPromptBegan, control.EventDraft,
}

func message(event control.Event) string {
	if lead, command, quotes := strings.Cut(event.Message, ": "); quotes && slices.Contains(quotesCommand, event.Kind) {
		return lead + ": " + program(command)
	}
	return withoutCheck(event.Message)
}

// withoutCheck drops the arguments of a check that a sentence quotes.
func withoutCheck(text string) string {
	return regexp.MustCompile("(?s)(the check [`“][^\\s`”]*)\\s.*([`”])").ReplaceAllString(text, "$1 …$2")
}

func withoutChecks(findings []control.Finding) {
	for i, finding := range findings {
		findings[i].Summary = withoutCheck(finding.Summary)
	}
}

// redacted returns the text with environment values masked. It also replaces controls, since the file will be shown on terminals.
func (d *document) redacted() string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, environ.Mask(d.String(), d.env))
}
