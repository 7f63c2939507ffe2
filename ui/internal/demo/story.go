package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/sandbox/workspace"
	"github.com/baton/baton/ui/internal/tui"
)

const (
	planner  = "planner"
	coder    = "coder"
	reviewer = "reviewer"

	// badTurn is the one that gets undone.
	badTurn = 5

	// patience is how long a scene may take before the story counts as derailed.
	patience = 45 * time.Second
	keyPause = 30 * time.Millisecond
)

// A scene shows a caption and an agent's pane, acts, and then lingers to be read.
type scene struct {
	caption, pane string
	acts          []act
	linger        time.Duration
	// undo is a turn whose undo is previewed.
	undo int
	// why shows the why view, and skips the scene if the viewer has ended the stall.
	why bool
}

type act func(context.Context, *stage) error

var story = []scene{
	{
		caption: "Three agents share one checkout. They are scripts, not models. The lock, the panes, the commands and the files are real.",
		pane:    planner, linger: 4 * time.Second,
	},
	{
		caption: "Only the agent that holds the turn may write. The planner takes it and writes a plan.",
		pane:    planner, linger: time.Second,
		acts: []act{prompt(planner, "Plan retries for the uploader"), see(planner, "checking the plan")},
	},
	{
		caption: "The coder wants to write too. It waits in line, and the screen shows for whom and how long.",
		pane:    coder, linger: 4 * time.Second,
		acts: []act{prompt(coder, "Implement PLAN.md, with tests"), see(coder, "waiting for planner")},
	},
	{
		caption: "The planner is done, and the turn passes at once. The coder edits the code and runs the tests.",
		pane:    coder, acts: []act{resume(planner), see(coder, "reading the failure")},
	},
	{
		caption: "A test fails. The coder still holds the turn, so nobody can write over its half-done work.",
		pane:    coder, linger: 4 * time.Second,
	},
	{
		caption: "The reviewer is read-only. It needs no turn, and reads the coder's work while that goes on.",
		pane:    reviewer, acts: []act{prompt(reviewer, "Why does the test fail?"), see(reviewer, "two tries")}, linger: 2 * time.Second,
	},
	{
		caption: "Asked to make the fix, the reviewer is refused the turn. The refusal goes in the activity.",
		pane:    reviewer, acts: []act{prompt(reviewer, "Fix it yourself"), see(reviewer, "Refused.")}, linger: 4 * time.Second,
	},
	{
		caption: "The coder makes the fix in a turn of its own, and the tests pass.",
		pane:    coder, linger: 2 * time.Second,
		acts: []act{resume(coder), free, prompt(coder, "Apply the reviewer's finding"), see(coder, "tidying up")},
	},
	{
		caption: "The planner queues to tick off its plan. Turns are first come, first served, and the timeline shows each.",
		pane:    planner, linger: 2 * time.Second,
		acts: []act{
			prompt(planner, "Tick off what is done"), see(planner, "waiting for coder"), pause(2 * time.Second),
			resume(coder), see(planner, "Both items"), free,
		},
	},
	{
		caption: "Now a bad turn: the coder takes out the retries, deletes the plan and drops the test that would tell.",
		pane:    coder, acts: []act{prompt(coder, "Make it faster"), see(coder, "all green"), free}, linger: 2 * time.Second,
	},
	{
		caption: "Before anybody notices, the planner edits the same file.",
		pane:    planner, acts: []act{prompt(planner, "Document the result"), see(planner, "comment is in"), free},
	},
	{
		caption: "Every turn is recorded, shell commands included. The key u shows what undoing one would change.",
		pane:    coder, undo: badTurn, linger: 7 * time.Second,
	},
	{
		caption: "Undone. The retries, the test and the plan are back, and the planner's later edit is kept.",
		pane:    coder, acts: []act{undo}, linger: 4 * time.Second,
	},
	{
		caption: "The coder's release script stops at a question that nobody sees, and the planner waits behind it.",
		pane:    planner, acts: []act{
			alertSoon, prompt(coder, "Release it"), see(coder, "[y/N]"),
			prompt(planner, "Close the plan"), queued, pause(2 * time.Second), alerted,
		},
	},
	{
		caption: "baton has noticed, and says who needs you. Try it: w shows why, and enter there takes you to the question.",
		acts:    []act{leaveToViewer(10 * time.Second)},
	},
	{
		caption: "The evidence, and each remedy one key away. Press enter and answer, or x to end the script. " +
			"Or wait, and the demo answers.",
		why: true, acts: []act{leaveToViewer(15 * time.Second), answer},
	},
	{
		caption: "The stall is over, and the planner has its turn.",
		pane:    planner, acts: []act{alertAsUsual, see(planner, "plan is closed"), free}, linger: 2 * time.Second,
	},
	{
		caption: "That is baton. Your turn: h shows the history, r runs a command as an agent, ? lists every key. " +
			"q quits and leaves nothing behind.",
	},
}

// cast makes the sandbox and attaches the agents, each in its own pane.
func (s *stage) cast(ctx context.Context) error {
	sandbox := control.NewOptions{Root: s.project, TTL: s.Settings.TTL, UnsafeAllowHostCommands: true}
	if _, err := s.client.New(ctx, sandboxName, sandbox); err != nil {
		return err
	}
	env := []string{"PATH=" + os.Getenv("PATH") + ":/usr/bin:/bin", "DEMO_BATON=" + s.Executable}
	if s.paced {
		env = append(env, "DEMO_PACED=1")
	}
	for _, name := range []string{planner, coder, reviewer} {
		script := []string{"sh", "../agents/" + name + ".sh"}
		opts := control.AttachOptions{Launch: &control.Launch{Args: script, Env: env, History: s.Settings.History}}
		if name == reviewer {
			opts.Mode = workspace.ReadOnly
		}
		if _, err := s.client.Attach(ctx, sandboxName, name, opts); err != nil {
			return err
		}
		if err := see(name, ">")(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) play(ctx context.Context, show func(tui.Caption)) error {
	for i, scene := range story {
		if scene.why && !s.stuck(ctx) {
			continue
		}
		show(tui.Caption{Text: scene.caption, Step: i + 1, Steps: len(story), Pane: scene.pane, Undo: scene.undo, Why: scene.why})
		for _, act := range append(slices.Clone(scene.acts), pause(scene.linger)) {
			bounded, cancel := context.WithTimeout(ctx, patience)
			err := act(bounded, s)
			cancel()
			if err != nil {
				return fmt.Errorf("the demo stopped in scene %d: %w", i+1, err)
			}
		}
	}
	return nil
}

// prompt types at an agent as a person would.
func prompt(agent, text string) act {
	return func(ctx context.Context, s *stage) error {
		for _, key := range text {
			err := s.client.SendPane(ctx, sandboxName, agent, control.SendOptions{Text: []byte(string(key))})
			if err = errors.Join(err, pause(keyPause)(ctx, s)); err != nil {
				return err
			}
		}
		return resume(agent)(ctx, s)
	}
}

// resume presses Enter, which also lets a script that holds the turn go on.
func resume(agent string) act {
	return func(ctx context.Context, s *stage) error {
		return s.client.SendPane(ctx, sandboxName, agent, control.SendOptions{Enter: true})
	}
}

func see(agent, text string) act {
	return func(ctx context.Context, s *stage) error {
		_, err := s.client.WaitPane(ctx, sandboxName, agent, control.WaitPaneOptions{Text: text})
		return err
	}
}

// free waits until nobody holds the turn.
func free(ctx context.Context, s *stage) error {
	return errors.Join(s.await(ctx, func(sb control.Sandbox) bool { return sb.Turn == nil }), pause(time.Second/2)(ctx, s))
}

func (s *stage) await(ctx context.Context, reached func(control.Sandbox) bool) error {
	isReached := func(sb control.Sandbox) bool { return sb.Name == sandboxName && reached(sb) }
	for update, err := range s.client.Watch(ctx) {
		if err != nil || slices.ContainsFunc(update.Changed, isReached) {
			return err
		}
	}
	return control.ErrServerStopped
}

func undo(ctx context.Context, s *stage) error {
	result, err := s.client.Revert(ctx, sandboxName, control.Span{Turn: badTurn, Of: control.Undo}, control.RevertOptions{})
	if err == nil && len(result.Conflicts) > 0 {
		return fmt.Errorf("the undo met a conflict in %s", result.Conflicts[0].Path)
	}
	return err
}

func pause(d time.Duration) act {
	return func(ctx context.Context, s *stage) error {
		if s.paced {
			select {
			case <-time.After(d):
			case <-ctx.Done():
			}
		}
		return ctx.Err()
	}
}

// verify checks the story against the record and the files.
func (s *stage) verify(ctx context.Context, turns []control.TurnRecord) error {
	type summary struct {
		agent   string
		outcome control.Outcome
	}
	want := []summary{
		{planner, control.OutcomeOK}, {coder, control.OutcomeFailed}, {coder, control.OutcomeOK}, {planner, control.OutcomeOK},
		{coder, control.OutcomeOK}, {planner, control.OutcomeOK}, {control.Operator, control.OutcomeOK},
		{coder, control.OutcomeOK}, {planner, control.OutcomeOK},
	}
	if !slices.EqualFunc(turns, want, func(t control.TurnRecord, s summary) bool { return s == summary{t.Agent, t.Outcome} }) {
		return fmt.Errorf("the demo's turns should have been %v", want)
	}
	if !turns[1].QueuedAt.Before(turns[0].EndedAt) || turns[1].StartedAt.Before(turns[0].EndedAt) {
		return errors.New("the coder did not wait for the planner's turn to end")
	}
	if s.alert.Cause != control.CauseInput || s.alert.Agent != coder || s.alert.Pane != coder || !slices.Contains(s.alert.Blocks, planner) {
		return fmt.Errorf("the stall should have been the coder's wait for input in its pane, with the planner behind it: %+v", s.alert)
	}
	if _, err := s.client.ListFiles(ctx, sandboxName, "reviewer-was-here"); !errors.Is(err, control.ErrNotFound) {
		return errors.Join(errors.New("the read-only reviewer wrote a file"), err)
	}
	if files := turns[badTurn-1].Files; files != 3 {
		return fmt.Errorf("the bad turn is recorded as changing %d files, not 3", files)
	}
	for _, kept := range [][2]string{{"upload.sh", "-le 3"}, {"upload.sh", "# Fails if"}, {"cases.sh", "two drops"}, {"PLAN.md", "[x]"}} {
		if content, err := os.ReadFile(filepath.Join(s.project, kept[0])); !strings.Contains(string(content), kept[1]) {
			return errors.Join(fmt.Errorf("after the undo, %s lacks %q", kept[0], kept[1]), err)
		}
	}
	return nil
}
