package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/sandbox/beacon"
)

const (
	// keptEvents is how many of its latest events a workspace can show.
	keptEvents = 200
	// maxShown is how many characters are kept of a task, a tool call or an error.
	maxShown = 200
)

// A board has what the workbench shows of a workspace, besides its lock: calls, commands and events.
// A workspace that is not shown has a nil board, whose methods do nothing. Its mutex is taken last, and never held for long.
type board struct {
	mu       sync.Mutex
	calls    []*call
	commands []beacon.Command
	events   []beacon.Event
	lastSeq  int64
	changed  chan struct{} // closed and replaced at each change
}

// A call is an [Agent.Do] in progress, or a step outside any. The board's mutex guards its phase and steps.
type call struct {
	agent  *Agent
	board  *board
	task   string
	since  time.Time
	cancel context.CancelCauseFunc
	phase  string
	steps  []*callStep
}

type callStep struct {
	kind  StepKind
	text  string
	since time.Time
}

const (
	phaseAcquire = "acquire"
	phaseRun     = "run"
	phaseRelease = "release"
)

// change runs edit under the mutex, and wakes the watchers.
func (b *board) change(edit func()) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	edit()
	close(b.changed)
	b.changed = make(chan struct{})
}

func (b *board) log(event beacon.Event) {
	b.change(func() {
		b.lastSeq++
		event.Seq, event.Time = b.lastSeq, time.Now()
		dropped := max(len(b.events)+1-keptEvents, 0)
		b.events = append(b.events[dropped:], event)
	})
}

// logEnd logs that something has ended, and why if it has failed.
func (b *board) logEnd(kind beacon.EventKind, agent, what string, err error) {
	event := beacon.Event{Kind: kind, Agent: agent, Message: what}
	if err != nil {
		event.Failed, event.Message = true, what+": "+shorten(err.Error())
	}
	b.log(event)
}

// shorten cuts text to maxShown characters, and marks the cut. The precision of %s counts characters, so none is split.
func shorten(text string) string {
	short := fmt.Sprintf("%.*s", maxShown, text)
	if len(short) < len(text) {
		short += "…"
	}
	return short
}

// withLogging returns hooks that also log each turn's beginning and end.
func (b *board) withLogging(hooks Hooks) Hooks {
	if b == nil {
		return hooks
	}
	grant, release := hooks.Grant, hooks.Release
	hooks.Grant = func(ctx context.Context, turn *Turn) error {
		info, began := turn.Info(), "began turn"
		if turn.lands {
			began = "began to land in turn"
		}
		message := strings.TrimSuffix(fmt.Sprintf("%s %d: %s", began, info.Number, turn.task), ": ")
		b.log(beacon.Event{Kind: beacon.TurnGranted, Agent: info.Agent, Message: message})
		if grant == nil {
			return nil
		}
		return grant(ctx, turn)
	}
	hooks.Release = func(turn *Turn) {
		runHook(release, turn)
		info := turn.Info()
		b.logEnd(beacon.TurnEnded, info.Agent, fmt.Sprint("ended turn ", info.Number), turn.cause)
	}
	return hooks
}

// noteCommand lists a process until ended is called. Within nested turns it is called once for each, innermost first, so the innermost
// turn's agent is the one shown.
func (b *board) noteCommand(agent string, pid int) (ended func()) {
	same := func(c beacon.Command) bool { return c.PID == pid }
	b.change(func() {
		if !slices.ContainsFunc(b.commands, same) {
			b.commands = append(b.commands, beacon.Command{Agent: agent, PID: pid})
		}
	})
	return func() { b.change(func() { b.commands = slices.DeleteFunc(b.commands, same) }) }
}

// callKey finds an agent's call in a context. Each agent has its own, since a tool of one agent may invoke another.
type callKey struct{ agent *Agent }

func (a *Agent) callIn(ctx context.Context) *call {
	c, _ := ctx.Value(callKey{a}).(*call)
	return c
}

// show lists one call of the agent's for as long as it lasts. admit waits until the agent may work, calls run, and tidies up. show
// logs the call's beginning and end, unless hasTurn says that its turn is logged instead.
func (b *board) show(ctx context.Context, agent *Agent, hasTurn bool, admit func(context.Context, work) error, run work) (err error) {
	if b == nil || agent.callIn(ctx) != nil {
		return admit(ctx, run)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	c := &call{agent: agent, board: b, task: taskIn(ctx), since: time.Now(), cancel: cancel, phase: phaseAcquire}
	unlist := b.list(c)
	if !hasTurn {
		b.log(beacon.Event{Kind: beacon.CallBegan, Agent: agent.name, Message: strings.TrimSuffix("began a call: "+c.task, ": ")})
	}
	defer func() {
		unlist()
		if !hasTurn {
			b.logEnd(beacon.CallEnded, agent.name, "ended its call", err)
		} else if err != nil && !errors.Is(err, ErrTurnEnded) {
			b.logEnd(beacon.CallEnded, agent.name, "failed", err)
		}
		cancel(nil)
	}()
	err = admit(context.WithValue(ctx, callKey{agent}, c), func(ctx context.Context) error {
		b.change(func() { c.phase = phaseRun })
		defer b.change(func() { c.phase = phaseRelease })
		err := run(ctx)
		// The turn is asked directly, since its end cancels ctx only a moment later.
		if turn := turnIn(ctx); turn != nil && turn.agent == agent {
			return blameOperator(turn.Err(), err)
		}
		return err
	})
	return blameOperator(context.Cause(ctx), err)
}

func (b *board) list(c *call) (unlist func()) {
	b.change(func() { b.calls = append(b.calls, c) })
	return func() {
		b.change(func() { b.calls = slices.DeleteFunc(b.calls, func(other *call) bool { return other == c }) })
	}
}

// interrupt cancels the agent's calls.
func (b *board) interrupt(agent *Agent, cause error) {
	b.change(func() {
		for _, c := range b.calls {
			if c.agent == agent {
				c.cancel(cause)
			}
		}
	})
}

// describe adds what the board knows to status, and returns a channel that is closed when that is out of date.
func (b *board) describe(status *beacon.Status) (changed <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	status.Commands, status.Events = slices.Clone(b.commands), slices.Clone(b.events)
	for _, c := range b.calls {
		shown := beacon.Call{Agent: c.agent.name, Task: c.task, Since: c.since, Phase: c.phase}
		if n := len(c.steps); n > 0 {
			latest := c.steps[n-1]
			shown.Model, shown.StepSince = latest.kind == StepModel, latest.since
			if latest.kind == StepTool {
				shown.Tool = latest.text
			}
		}
		status.Calls = append(status.Calls, shown)
	}
	return b.changed
}
