package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/config"
	"github.com/baton/baton/ui/internal/plain"
)

const (
	// A step's input travels as one argument or variable, which Linux limits to 128 KiB.
	maxInput = 120 << 10
	// maxPassedOn is how much of an answer's end the later steps get.
	maxPassedOn = 16 << 10
	// minHistory keeps an answer whole whatever the user's scrollback.
	minHistory = 10_000
	// maxRestarts is how many deaths of the supervisor one step sits out.
	maxRestarts = 5
)

// Status is how a step ended.
type Status string

// The statuses. A step is skipped if one before it did not succeed.
const (
	OK          Status = "ok"
	Failed      Status = "failed"
	Skipped     Status = "skipped"
	Interrupted Status = "interrupted"
)

// Result is how one step went, as `baton run --json` prints it.
type Result struct {
	Name     string `json:"name"`
	Agent    string `json:"agent"`
	Pane     string `json:"pane"`
	Status   Status `json:"status"`
	ExitCode *int   `json:"exit_code"`
	// Answer is what it printed.
	Answer string `json:"answer"`
	Error  string `json:"error,omitempty"`
}

// Run runs the steps on a task, and returns their results in the order of the
// file. Ending ctx ends the steps that run. An error means that none began.
func (t *Team) Run(ctx context.Context, task string) ([]Result, error) {
	if err := t.clearPanes(ctx); err != nil {
		return nil, err
	}
	results := make([]Result, len(t.file.Steps))
	slots := slotsFor(t.file.Agents)
	var graph agents.Graph
	for i, step := range t.file.Steps {
		results[i] = Result{Name: step.Name, Agent: step.Agent, Pane: step.Pane}
		graph = append(graph, agents.Node{Name: step.Name, Prompt: step.Prompt, After: step.After,
			Agent: agents.InvokerFunc(func(ctx context.Context, input string) (string, error) {
				leave, err := slots.enter(ctx, step.Agent)
				if err != nil {
					return "", err
				}
				defer leave()
				err = t.runStep(ctx, step, task, input, &results[i])
				return endOf(results[i].Answer), err
			}),
		})
	}
	ended, err := graph.Run(ctx, task)
	if ended == nil {
		return nil, err
	}
	for i := range results {
		r := &results[i]
		switch err := ended[r.Name].Err; {
		case err == nil:
			r.Status = OK
		case errors.Is(err, agents.ErrNotRun):
			r.Status, r.Error = Skipped, err.Error()
			t.opts.Say("- %s: %v", r.Name, err)
		case errors.Is(err, errInterrupted):
			r.Status, r.Error = Interrupted, err.Error()
		default:
			r.Status, r.Error = Failed, err.Error()
		}
	}
	return results, nil
}

// clearPanes removes the last run's output, which would be read as part of an answer.
func (t *Team) clearPanes(ctx context.Context) error {
	name := t.file.Sandbox.Name
	for _, step := range t.file.Steps {
		if t.running(step.Pane) {
			return fmt.Errorf("the step %s of another run is still going: wait for it, or end it with `baton pane close %s %s`",
				step.Name, name, step.Pane)
		}
	}
	for _, step := range t.file.Steps {
		if err := t.opts.Client.ClosePane(ctx, name, step.Pane); err != nil && !errors.Is(err, control.ErrNotFound) {
			return err
		}
	}
	return nil
}

var errInterrupted = errors.New("interrupted")

func (t *Team) runStep(ctx context.Context, step config.TeamStep, task, input string, result *Result) (err error) {
	began := time.Now()
	defer func() {
		if took := plain.Span(time.Since(began)); err == nil {
			t.opts.Say("✓ %s: done after %s", step.Name, took)
		} else {
			t.opts.Say("✗ %s: %v, after %s", step.Name, err, took)
		}
	}()
	// Whatever was opened must be read and closed, even after Ctrl-C.
	client, sandbox, lasting := t.opts.Client, t.file.Sandbox.Name, context.WithoutCancel(ctx)
	if err := t.openStep(lasting, step, task, input); err != nil {
		return err
	}
	pane, draft, err := t.awaitStep(ctx, step)
	for restarts := 0; errors.Is(err, control.ErrNoServer) && restarts < maxRestarts; restarts++ {
		pane, draft, err = t.awaitStep(ctx, step)
	}
	if err != nil && ctx.Err() == nil {
		return err
	}
	screen, readErr := client.ReadPane(lasting, sandbox, step.Pane, control.ReadPaneOptions{History: true, Unwrap: true})
	var ending string
	result.Answer, ending = answerIn(screen, err == nil)
	result.ExitCode = pane.ExitCode
	switch {
	case err != nil:
		return errors.Join(errInterrupted, client.ClosePane(lasting, sandbox, step.Pane))
	case errors.Is(readErr, control.ErrNotFound):
		return errors.New("its pane was closed")
	case readErr != nil:
		return readErr
	case pane.ExitCode == nil || *pane.ExitCode != 0 || (ending != "" && ending != "exit 0"):
		return errors.New(cmp.Or(ending, "it failed"))
	}
	return t.checkLanded(step, draft)
}

func (t *Team) agent(name string) config.TeamAgent {
	return t.file.Agents[slices.IndexFunc(t.file.Agents, func(a config.TeamAgent) bool { return a.Name == name })]
}

func (t *Team) openStep(ctx context.Context, step config.TeamStep, task, input string) error {
	if len(input) > maxInput {
		return fmt.Errorf("its input is %s, and a program can be given %s: put the long part in a file, and name that",
			plain.Bytes(int64(len(input))), plain.Bytes(maxInput))
	}
	opts := control.OpenPaneOptions{Launch: t.launch(step.Command), Agent: step.Agent, Timeout: step.Timeout, MayRead: true}
	opts.Launch.History = max(opts.Launch.History, minHistory)
	if len(step.Command) == 0 {
		opts.Task, opts.Launch.Args = input, t.agent(step.Agent).Command
	} else {
		opts.Launch.Env = slices.Concat(opts.Launch.Env, []string{"BATON_TASK=" + task, "BATON_INPUT=" + input})
	}
	pane, err := t.openOnce(ctx, step.Pane, opts)
	switch {
	case err != nil:
		return err
	case pane.Waiting:
		t.opts.Say("◇ %s: %s waits for the turn, in the pane %s", step.Name, step.Agent, step.Pane)
	default:
		t.opts.Say("● %s: %s is at work in the pane %s", step.Name, step.Agent, step.Pane)
	}
	return nil
}

// openOnce copes with a supervisor that dies before it answers, when the pane may or may not be open.
func (t *Team) openOnce(ctx context.Context, name string, opts control.OpenPaneOptions) (control.Pane, error) {
	client, sandbox := t.opts.Client, t.file.Sandbox.Name
	pane, err := client.OpenPane(ctx, sandbox, name, opts)
	if !errors.Is(err, control.ErrNoServer) {
		return pane, err
	}
	sb, err := client.Show(ctx, sandbox)
	if err != nil {
		return pane, err
	}
	if i := slices.IndexFunc(sb.Panes, func(p control.Pane) bool { return p.Name == name }); i >= 0 {
		return sb.Panes[i], nil
	}
	return client.OpenPane(ctx, sandbox, name, opts)
}

// answerIn separates a program's output from the supervisor's notes around it, the
// last of which says how the program ended.
func answerIn(screen string, ended bool) (answer, ending string) {
	const waited, notLanded = `^\s*\[\S+ waits for the turn, which \S* holds\]`, `\n\[has not landed: .*\]`
	screen = regexp.MustCompile(waited+"|"+notLanded).ReplaceAllString(screen, "")
	screen = "\n" + strings.TrimRight(screen, "\n ")
	if ended && strings.HasSuffix(screen, "]") {
		if i := strings.LastIndex(screen, "\n["); i >= 0 {
			screen, ending = screen[:i], screen[i+2:len(screen)-1]
		}
	}
	return strings.Trim(screen, "\n"), ending
}

func endOf(answer string) string {
	if len(answer) <= maxPassedOn {
		return answer
	}
	return "[the start is left out]\n" + strings.ToValidUTF8(answer[len(answer)-maxPassedOn:], "")
}
