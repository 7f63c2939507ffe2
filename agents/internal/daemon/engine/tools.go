package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/agents"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// A toolSession is one client's use of the library's tools, as an agent.
type toolSession struct {
	wire.Tools
	caller Caller
	agent  *agent
	// toolbox belongs to handle, which a restart of the sandbox replaces.
	toolbox *agents.Toolbox
	handle  *workspace.Agent

	lease *lease // the turn that it took, if any
	calls int
	idle  *time.Timer
	// abandoned means that its latest call was cancelled.
	abandoned bool
}

// outcome is that of a turn which the client leaves without ending it.
func (s *toolSession) outcome() control.Outcome {
	if s.calls > 0 || s.abandoned {
		return control.OutcomeInterrupted
	}
	return control.OutcomeOK
}

// ServeTools keeps a session for as long as its client stays, and sends the tools
// whenever they change.
func (e *Engine) ServeTools(ctx context.Context, caller Caller, sandbox, name string, asked wire.Tools, send func([]control.Tool) error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	b, err := e.findRunningLocked(sandbox)
	if err != nil {
		return err
	}
	if err := e.requireLocked(caller, b, name, fmt.Sprintf("use the tools of %.60q", name)); err != nil {
		return err
	}
	a := b.agent(name)
	if a == nil || a.Detached {
		_, err := e.writerLocked(b, name, "use tools")
		return err
	}
	if b.sessions[asked.ID] != nil {
		return wire.Refused.With("that session is open already")
	}
	s := &toolSession{Tools: asked, caller: caller, agent: a}
	b.sessions[s.ID] = s
	defer func() {
		delete(b.sessions, s.ID)
		e.endToolLeaseLocked(b, s, s.outcome(), "its client left")
	}()

	for {
		toolbox, err := e.toolboxLocked(b, s)
		if err != nil {
			return err
		}
		tools, as := describeTools(toolbox), a.Agent
		e.mu.Unlock()
		err = send(tools)
		e.mu.Lock()
		if err != nil {
			return err
		}
		changed := func() bool {
			return b.removed || a.Mode != as.Mode || a.Detached != as.Detached || a.handle != s.handle
		}
		if !e.awaitLocked(b, ctx.Done(), changed) || b.removed {
			return context.Cause(ctx)
		}
	}
}

func describeTools(toolbox *agents.Toolbox) []control.Tool {
	tools := []control.Tool{}
	for _, spec := range toolbox.Tools() {
		tools = append(tools, control.Tool{Name: spec.Name, Description: spec.Description, Parameters: spec.Parameters, Writes: writes(spec.Name)})
	}
	return tools
}

func writes(tool string) bool {
	return slices.Contains(workspace.ReadWrite.Tools(), workspace.Tool(tool)) && !slices.Contains(workspace.ReadOnly.Tools(), workspace.Tool(tool))
}

func (e *Engine) toolboxLocked(b *box, s *toolSession) (_ *agents.Toolbox, err error) {
	if s.handle != s.agent.handle {
		run := func(ctx context.Context, cmd sandbox.Command) (sandbox.Result, error) {
			return e.execute(ctx, b, s, cmd)
		}
		s.handle = s.agent.handle
		s.toolbox, err = agents.NewToolbox(s.handle, agents.ToolboxOptions{Run: run, Suspendable: true, Offload: &agents.OffloadPolicy{}})
	}
	return s.toolbox, err
}

func (e *Engine) findSessionLocked(sandbox, id string) (*box, *toolSession, error) {
	b, err := e.findRunningLocked(sandbox)
	if err != nil {
		return nil, nil, err
	}
	if s := b.sessions[id]; s != nil {
		return b, s, nil
	}
	return nil, nil, wire.NotFound.With("the supervisor has restarted: call the tool again")
}

// CallTool runs one tool, in the agent's turn if it writes.
func (e *Engine) CallTool(ctx context.Context, sandbox string, asked wire.ToolCall) (result control.ToolResult, _ error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	b, s, err := e.findSessionLocked(sandbox, asked.ID)
	if err != nil {
		return result, err
	}
	toolbox, err := e.toolboxLocked(b, s)
	if err != nil {
		return result, err
	}
	s.calls++
	defer func() {
		s.calls--
		s.abandoned = ctx.Err() != nil
		e.awaitIdlenessLocked(b, s)
	}()

	var turn *workspace.Turn
	if writes(asked.Tool) {
		l, err := e.toolTurnLocked(ctx, b, s, asked.Tool)
		if err != nil {
			return control.ToolResult{Text: err.Error(), Failed: true}, ctx.Err()
		}
		turn = l.turn
	}
	e.mu.Unlock()
	defer e.mu.Lock()
	result.Text, result.Failed = toolbox.Call(ctx, turn, asked.Tool, asked.Arguments)
	return result, nil
}

func (e *Engine) toolTurnLocked(ctx context.Context, b *box, s *toolSession, tool string) (*lease, error) {
	a, err := e.writerLocked(b, s.agent.Name, tool)
	if err != nil {
		return nil, err
	}
	l := b.lockState().holder
	if !s.caller.inside(l) {
		l = b.openEndedLease(a.Name)
	}
	if l == nil {
		if l, err = e.enqueueLocked(b, turnOf(a.Name, ledger.TurnTools), func() (*workspace.Turn, error) { return a.handle.Enqueue(ctx) }); err != nil {
			return nil, err
		}
		s.lease = l
	}
	patient, cancel := context.WithTimeout(ctx, s.MaxWait)
	defer cancel()
	switch ready := e.awaitLocked(b, patient.Done(), func() bool { return l.Outcome != "" || (l.begun() && l.writable) }); {
	case l.Outcome != "":
		return nil, fmt.Errorf("nothing was done, since the turn did not come: %s", l.reason)
	case ready:
		return l, nil
	case ctx.Err() != nil && s.calls == 1 && !l.begun():
		e.endToolLeaseLocked(b, s, control.OutcomeInterrupted, "its call was cancelled")
		return nil, ctx.Err()
	}
	place := b.lockState().place(l)
	return nil, fmt.Errorf("nothing was done yet: %s has the turn, and you are number %d in line. Your place is kept: call %s again to go on waiting, or end_turn to give it up",
		place.Holder, max(place.Position, 1), tool)
}

// awaitIdlenessLocked follows each call. Time in line is not idleness.
func (e *Engine) awaitIdlenessLocked(b *box, s *toolSession) {
	if s.idle != nil {
		s.idle.Stop()
	}
	l := s.lease
	if l == nil || l.Outcome != "" {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(s.Idle, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		switch held := time.Since(l.StartedAt); {
		case s.idle != timer || s.calls > 0 || l.Outcome != "":
		case !l.begun() || l.Suspended || len(b.programsIn(l)) > 0:
			timer.Reset(s.Idle)
		case held < s.Idle:
			timer.Reset(s.Idle - held)
		default:
			e.endToolLeaseLocked(b, s, s.outcome(), fmt.Sprintf("it made no call for %v", s.Idle))
		}
	})
	s.idle = timer
}

func (e *Engine) endToolLeaseLocked(b *box, s *toolSession, outcome control.Outcome, reason string) {
	if s.lease != nil {
		e.endLeaseLocked(b, s.lease, outcome, reason)
	}
}

// EndToolTurn ends the agent's turn or wait, unless a prompt or a command is to end it.
func (e *Engine) EndToolTurn(ctx context.Context, sandbox, id string) (control.ToolResult, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	b, s, err := e.findSessionLocked(sandbox, id)
	if err != nil {
		return control.ToolResult{}, err
	}
	l := b.openEndedLease(s.agent.Name)
	switch {
	case (l == nil && s.caller.inside(b.lockState().holder)) || (l != nil && l.Kind == ledger.TurnPrompt):
		return control.ToolResult{Text: "Your turn ends by itself when you finish."}, nil
	case l == nil:
		return control.ToolResult{Text: "You hold no turn."}, nil
	case !l.begun():
		e.endLeaseLocked(b, l, control.OutcomeOK, "it gave up its place")
		return control.ToolResult{Text: "You have left the line."}, nil
	}
	if running := b.programsIn(l); len(running) > 0 {
		e.endLeaseLocked(b, l, control.OutcomeInterrupted, "it ended its turn while "+running[0].Command+" was running")
	} else {
		e.endLeaseLocked(b, l, control.OutcomeOK, "ok")
	}
	e.awaitLocked(b, ctx.Done(), func() bool { return l.over() || len(b.openWriters(l.Agent)) > 0 })
	if writers := b.openWriters(l.Agent); len(writers) > 0 {
		return control.ToolResult{Text: fmt.Sprintf("Turn %d lasts while %s. That process is ended if somebody waits.", l.Number, describeWriter(writers[0]))}, nil
	}
	return control.ToolResult{Text: fmt.Sprintf("Turn %d has ended.", l.Number)}, nil
}
