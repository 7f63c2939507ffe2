package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/ui/internal/plain"
)

func promptCommand(a *app) *cobra.Command {
	var waiting waitFlags
	cmd := withJSON(&cobra.Command{
		Use:   "prompt NAME AGENT[,AGENT...] [TEXT]",
		Short: "Queue text, or standard input, as an agent's next prompt",
		Long: `Queues a prompt for each agent, and returns. baton types it into the agent's pane
once the agent is ready, and never twice.

With --wait it prints the agent's last answer when the prompt is over. It then exits
0 if all succeeded, 1 if one failed or was interrupted, and 124 on time-out. A prompt
goes on when the wait for it ends. In a draft it is over once its work has landed, or
waits for your review, and it has failed if that cannot land.`,
		Example: `  baton prompt api coder 'Add a test for an empty cart'
  baton prompt api coder,fixer < task.md
  baton prompt api reviewer 'Is cart.js correct?' --wait --timeout 10m --json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := waiting.check(); err != nil {
				return err
			}
			text, err := textOrStdin("prompt", args[2:])
			if err != nil {
				return err
			}
			prompts, err := a.client.Prompts.Send(cmd.Context(), args[0], strings.Split(args[1], ","), text)
			if err != nil {
				return err
			}
			return a.followPrompts(cmd, args[0], prompts, waiting)
		},
	})
	waiting.addTo(cmd)
	return cmd
}

// waitFlags are the flags of every command that queues a prompt.
type waitFlags struct {
	wait    bool
	timeout time.Duration
}

func (w *waitFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&w.wait, "wait", false, "wait until the prompt is over, and print the answer")
	durationFlag(cmd, &w.timeout, "timeout", "stop waiting after this long")
}

func (w *waitFlags) check() error {
	if w.timeout > 0 && !w.wait {
		return usagef("--timeout limits --wait: add that")
	}
	return nil
}

// followPrompts reports prompts that have just been queued, or waits for their answers.
func (a *app) followPrompts(cmd *cobra.Command, sandbox string, prompts []control.Prompt, waiting waitFlags) error {
	switch {
	case waiting.wait:
		return a.awaitAnswers(cmd, sandbox, prompts, waiting.timeout)
	case wantsJSON(cmd):
		return printJSON(prompts)
	}
	for _, p := range prompts {
		say("Prompt %d is queued for %s%s.", p.ID, p.Agent, reasonSuffix(p))
	}
	return nil
}

// textOrStdin returns the argument TEXT if given has it, and otherwise standard input. what names the text in an error, as "prompt".
func textOrStdin(what string, given []string) (string, error) {
	text := argOr(given, 0, "")
	if len(given) == 0 {
		if onTerminal(os.Stdin) {
			return "", usagef("there is no %s: give TEXT, or pipe some in", what)
		}
		// CRLF line breaks will shrink to half, so only more than twice the limit is sure to be too long.
		piped, err := io.ReadAll(io.LimitReader(os.Stdin, 2*control.MaxPrompt+1))
		if err != nil {
			return "", err
		}
		text = string(piped)
	}
	switch {
	case len(text) > 2*control.MaxPrompt:
		return "", usagef("the %s is over a prompt's limit of %d KiB: put the text in a file, and name that in the %[1]s",
			what, control.MaxPrompt>>10)
	case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		return "", usagef("the %s is not UTF-8 text: convert it first, as with `iconv -t UTF-8`", what)
	}
	return text, nil
}

// reasonSuffix returns ": " and a prompt's reason, or "" if that would add nothing to its outcome.
func reasonSuffix(p control.Prompt) string {
	if p.Reason == "" || p.Reason == string(p.Outcome) {
		return ""
	}
	return ": " + p.Reason
}

// awaitAnswers prints what has become of the prompts, even if some are not over in time.
func (a *app) awaitAnswers(cmd *cobra.Command, sandbox string, prompts []control.Prompt, timeout time.Duration) error {
	ctx := cmd.Context()
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	var late, failed []string
	for i, queued := range prompts {
		p, err := a.client.Prompts.Wait(ctx, sandbox, queued.ID)
		if errors.Is(err, context.DeadlineExceeded) {
			p, err = a.lastKnown(cmd.Context(), sandbox, queued), nil
		}
		prompts[i] = p
		switch {
		case errors.Is(err, control.ErrNotFound):
			return err
		case err != nil: // A script that took this for a failure would send it again.
			return fmt.Errorf("%w, and prompt %d for %s may still run: see `baton prompts %s`", err, queued.ID, queued.Agent, sandbox)
		case p.State != control.PromptOver:
			late = append(late, fmt.Sprintf("prompt %d for %s is still %s after %v%s", p.ID, p.Agent, p.State, timeout, reasonSuffix(p)))
		case p.Outcome != control.OutcomeOK:
			failed = append(failed, fmt.Sprintf("prompt %d for %s ended as %s%s", p.ID, p.Agent, p.Outcome, reasonSuffix(p)))
		case p.Answer == "" && !wantsJSON(cmd):
			say("Prompt %d is over, and %s reported no answer: see its pane.", p.ID, p.Agent)
		}
		if !wantsJSON(cmd) && p.Answer != "" {
			if len(prompts) > 1 {
				fmt.Printf("==> %s <==\n", p.Agent)
			}
			if err := printText(p.Answer); err != nil {
				return err
			}
		}
	}
	if wantsJSON(cmd) {
		if err := printJSON(prompts); err != nil {
			return err
		}
	}
	problems := strings.Join(append(failed, late...), "; ")
	switch {
	case len(late) > 0:
		return fmt.Errorf("%w: %s. It goes on: see `baton prompts %s`", control.ErrTimeout, problems, sandbox)
	case len(failed) > 0:
		return errors.New(problems)
	}
	return nil
}

// lastKnown returns how a prompt stands now, or else p as it is. It waits only a second, since the user's time is up and the
// supervisor may hang.
func (a *app) lastKnown(ctx context.Context, sandbox string, p control.Prompt) control.Prompt {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if now, err := a.client.Prompts.List(ctx, sandbox, control.PromptsOptions{ID: p.ID}); err == nil && len(now) == 1 {
		return now[0]
	}
	return p
}

// printText prints a prompt or an answer: as it is for a script, and made harmless for a terminal.
func printText(text string) error {
	if onTerminal(os.Stdout) {
		text = plain.Text(text)
	}
	_, err := fmt.Println(text)
	return err
}

func promptsCommand(a *app) *cobra.Command {
	var opts control.PromptsOptions
	var cancel int
	cmd := withJSON(&cobra.Command{
		Use:   "prompts NAME",
		Short: "List the queued and running prompts, or take one back",
		Example: `  baton prompts api
  baton prompts api --cancel 7
  baton prompts api --turn 14 --json | jq -r .[].answer
  baton prompts api --show 7 | baton prompt api coder`,
		RunE: func(cmd *cobra.Command, args []string) error {
			var chosen []string
			for _, flag := range []string{"cancel", "show", "last", "turn"} {
				if cmd.Flags().Changed(flag) {
					chosen = append(chosen, "--"+flag)
				}
			}
			switch {
			case len(chosen) > 1:
				return usagef("%s do not go together", plain.List(chosen, "and"))
			case len(chosen) == 1 && max(cancel, opts.ID, opts.Last, opts.Turn) < 1:
				return usagef("%s takes a number from 1 up", chosen[0])
			case cancel != 0:
				return a.cancelPrompt(cmd, args[0], cancel)
			}
			prompts, err := a.client.Prompts.List(cmd.Context(), args[0], opts)
			switch {
			case err != nil:
				return err
			case wantsJSON(cmd):
				return printJSON(prompts)
			case len(prompts) == 0 && len(chosen) > 0:
				say("There is no such prompt.")
				return nil
			case len(prompts) == 0:
				say("No prompt is queued or running. Queue one with `baton prompt %s AGENT TEXT`.", args[0])
				return nil
			case opts.ID != 0:
				return printText(prompts[0].Text)
			}
			return printTable(promptTable(prompts))
		},
	})
	cmd.Flags().IntVar(&cancel, "cancel", 0, "take back the queued prompt with this `ID`")
	cmd.Flags().IntVar(&opts.ID, "show", 0, "print the text of the prompt with this `ID`")
	cmd.Flags().IntVar(&opts.Last, "last", 0, "list the last `N` prompts, also those that are over")
	cmd.Flags().IntVar(&opts.Turn, "turn", 0, "list the prompts of the turn with this `NUMBER`")
	return cmd
}

func (a *app) cancelPrompt(cmd *cobra.Command, sandbox string, id int) error {
	p, err := a.client.Prompts.Cancel(cmd.Context(), sandbox, id)
	if p.Outcome == control.OutcomeFailed {
		return conclude(cmd, p, err, "Prompt %d no longer holds back the queue of %s.", id, p.Agent)
	}
	return conclude(cmd, p, err, "Prompt %d for %s is taken back.", id, p.Agent)
}

func promptTable(prompts []control.Prompt) [][]string {
	const width = 40
	rows := [][]string{{"PROMPT", "AGENT", "STATE", "AGE", "TEXT", "WHY"}}
	for _, p := range prompts {
		state := cmp.Or(string(p.Outcome), string(p.State))
		text := plain.Gist(p.Text, width)
		rows = append(rows, []string{fmt.Sprint(p.ID), p.Agent, state, plain.Span(time.Since(p.QueuedAt)), text, p.Reason})
	}
	return rows
}
