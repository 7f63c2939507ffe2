package supervised

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents"
	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/workspace"
)

// Tools is a sandbox's sessions of tool calls, such as those of MCP clients.
type Tools struct {
	s        *Sandbox
	sessions map[string]*toolSession
}

// A toolSession is one client's use of the library's tools, as an agent.
type toolSession struct {
	s *Sandbox
	wire.Tools
	caller Caller
	agent  *agent
	// toolbox belongs to handle, which a restart of the sandbox replaces.
	toolbox *agents.Toolbox
	handle  *workspace.Agent

	// turn is the one that the session took, if any.
	turn *liveTurn
	// calls counts those under way, and abandoned means that the latest was cancelled.
	calls     int
	abandoned bool
	idle      *time.Timer
}

// Serve keeps a session for as long as its client stays, and sends the tools whenever they change.
func (ts *Tools) Serve(ctx context.Context, caller Caller, name string, asked wire.Tools, send func([]control.Tool) error) error {
	s := ts.s
	defer s.lock()()
	if err := s.checkRunning(); err != nil {
		return err
	}
	if err := caller.require(s, name, fmt.Sprintf("use the tools of %.60q", name)); err != nil {
		return err
	}
	a := s.Agents.byName(name)
	if a == nil || a.Detached {
		_, refusal := s.Agents.writer(name, "use tools")
		return refusal
	}
	if ts.sessions[asked.ID] != nil {
		return wire.Refused.With("that session is open already")
	}
	session := &toolSession{s: s, Tools: asked, caller: caller, agent: a}
	ts.sessions[asked.ID] = session
	defer func() {
		delete(ts.sessions, asked.ID)
		session.leaveTurn("its client left")
	}()

	for {
		if err := session.refreshToolbox(); err != nil {
			return err
		}
		tools, was, handle := describeTools(session.toolbox), a.Agent, a.handle
		if err := s.unlocked(func() error { return send(tools) }); err != nil {
			return err
		}
		changed := func() bool {
			newSettings := a.Mode != was.Mode || a.Draft != was.Draft || a.Land != was.Land || a.Detached != was.Detached
			return s.journal.Removed() || newSettings || a.handle != handle
		}
		if !s.await(ctx, changed) || s.journal.Removed() {
			return context.Cause(ctx)
		}
	}
}

func describeTools(toolbox *agents.Toolbox) []control.Tool {
	tools := []control.Tool{}
	for _, spec := range toolbox.Tools() {
		tools = append(tools, control.Tool{
			Name: spec.Name, Description: spec.Description, Parameters: spec.Parameters, Writes: writes(spec.Name),
		})
	}
	return tools
}

// writes reports whether the named tool is one that only a read-write agent has.
func writes(name string) bool {
	tool := workspace.Tool(name)
	return slices.Contains(workspace.ReadWrite.Tools(), tool) && !slices.Contains(workspace.ReadOnly.Tools(), tool)
}

func (ts *Tools) find(id string) (*toolSession, error) {
	if err := ts.s.checkRunning(); err != nil {
		return nil, err
	}
	if session := ts.sessions[id]; session != nil {
		return session, nil
	}
	return nil, wire.NotFound.With("the supervisor has restarted: call the tool again")
}

// Call runs one tool, in the agent's turn if it writes.
func (ts *Tools) Call(ctx context.Context, asked wire.ToolCall) (result control.ToolResult, _ error) {
	defer ts.s.lock()()
	session, err := ts.find(asked.ID)
	if err == nil {
		err = session.refreshToolbox()
	}
	if err != nil {
		return result, err
	}
	toolbox := session.toolbox
	session.calls++
	defer func() {
		session.calls--
		session.abandoned = ctx.Err() != nil
		session.endWhenIdle()
	}()

	var ticket *workspace.Turn
	draft := session.agent.draft
	if writes(asked.Tool) || draft != nil { // A draft catches up before it is read, too.
		t, err := session.awaitTurn(ctx, asked.Tool)
		if err != nil {
			return control.ToolResult{Text: err.Error(), Failed: true}, ctx.Err()
		}
		ticket = t.ticket
	}
	ts.s.aside(func() { result.Text, result.Failed = toolbox.Call(ctx, ticket, asked.Tool, asked.Arguments) })
	if briefing := draft.brief(); briefing != "" {
		result.Text += "\n\n[baton] " + briefing
	}
	return result, nil
}

// EndTurn ends the agent's turn or wait, unless a prompt or a command is to end it.
func (ts *Tools) EndTurn(ctx context.Context, id string) (control.ToolResult, error) {
	s := ts.s
	defer s.lock()()
	session, err := ts.find(id)
	if err != nil {
		return control.ToolResult{}, err
	}
	t := s.Turns.ownedBy(session.agent.Name)
	switch {
	case (t == nil && s.Turns.around(session.caller) != nil) || (t != nil && t.kind == turn.Prompt):
		return control.ToolResult{Text: "Your turn ends by itself when you finish."}, nil
	case t == nil:
		return control.ToolResult{Text: "You hold no turn."}, nil
	case !t.Begun():
		t.end(control.OutcomeOK, "it gave up its place")
		return control.ToolResult{Text: "You have left the line."}, nil
	}
	t.callerWaits = true
	if running := t.commands(); len(running) > 0 {
		t.end(control.OutcomeInterrupted, "it ended its turn while "+running[0].Command+" was running")
	} else {
		t.end(control.OutcomeOK, "ok")
	}
	s.await(ctx, func() bool { return t.over() || len(s.gates.openWriters(t.agent)) > 0 })
	if t.draft != nil {
		return session.reportLanding(ctx, t), nil
	}
	news := "has ended."
	if writers := s.gates.openWriters(t.agent); len(writers) > 0 {
		news = "lasts while " + phrase.Writer(writers[0]) + ". That process is ended if somebody waits."
	}
	return control.ToolResult{Text: fmt.Sprintf("Turn %d %s", t.record.Number(), news)}, nil
}

// reportLanding tells the model what has become of the work of a turn in its draft.
func (session *toolSession) reportLanding(ctx context.Context, t *liveTurn) control.ToolResult {
	d, v := t.draft, t.verdict
	patient, cancel := context.WithTimeout(ctx, session.MaxWait)
	defer cancel()
	if v == nil {
		return control.ToolResult{Text: "Your turn has ended."}
	}
	if !session.s.await(patient, v.given) {
		t.callerWaits = false
		return control.ToolResult{Text: "Your work has not landed yet, and will by itself. If it cannot, your next tool call says why."}
	}
	news := "Your turn has ended, with nothing to land."
	switch {
	case v.outcome != control.OutcomeOK:
		return control.ToolResult{Text: cmp.Or(v.advice, "Your work has not landed: "+v.reason), Failed: true}
	case v.result.Turn != 0:
		news = fmt.Sprintf("Your work has landed as turn %d.", v.result.Turn)
	case d.Due:
		news = "Your work waits for the user's review."
	case d.Reason != "":
		news = "Your work stays in your draft."
	}
	return control.ToolResult{Text: strings.Join(append([]string{news}, v.result.Notes...), "\n")}
}

// refreshToolbox makes the toolbox anew if a restart of the sandbox has given the agent a new handle.
func (session *toolSession) refreshToolbox() (err error) {
	if session.handle != session.agent.handle {
		session.handle = session.agent.handle
		opts := agents.ToolboxOptions{Run: session.execute, Suspendable: true, Offload: &agents.OffloadPolicy{}}
		session.toolbox, err = agents.NewToolbox(session.handle, opts)
	}
	return err
}

// awaitTurn returns the turn for a tool that writes. Its errors are for the model to read.
func (session *toolSession) awaitTurn(ctx context.Context, tool string) (*liveTurn, error) {
	s := session.s
	a, err := s.Agents.writer(session.agent.Name, tool)
	if err != nil {
		return nil, err
	}
	t := cmp.Or(s.Turns.around(session.caller), s.Turns.ownedBy(a.Name))
	if t == nil {
		if t, err = s.Turns.join(ctx, a, request{kind: turn.Tools}); err != nil {
			return nil, err
		}
		session.turn = t
	}
	patient, cancel := context.WithTimeout(ctx, session.MaxWait)
	defer cancel()
	s.await(patient, t.decided)
	switch {
	case t.Ending():
		return nil, fmt.Errorf("nothing was done, since the turn did not come: %s", t.Reason())
	case t.Running():
		return t, nil
	case ctx.Err() != nil && session.calls == 1 && !t.Begun():
		session.leaveTurn("its call was cancelled")
		return nil, ctx.Err()
	}
	if t.draft != nil {
		return nil, fmt.Errorf("nothing was done yet: your draft is still busy with earlier work. Call %s again to go on waiting", tool)
	}
	place := t.place()
	return nil, fmt.Errorf("nothing was done yet: %s has the turn, and you are number %d in line. "+
		"Your place is kept: call %s again to go on waiting, or end_turn to give it up", place.Holder, max(place.Position, 1), tool)
}

// endWhenIdle ends the session's turn if no further call comes in time. Time in line or paused does not count.
func (session *toolSession) endWhenIdle() {
	if session.idle != nil {
		session.idle.Stop()
	}
	t, limit := session.turn, session.Idle
	if t == nil || t.Ending() {
		return
	}
	var timer *time.Timer
	timer = session.s.after(limit, func() {
		switch held := time.Since(t.startedAt()); {
		case session.idle != timer || session.calls > 0 || t.Ending():
		case !t.Begun() || t.Paused() || len(t.commands()) > 0:
			timer.Reset(limit)
		case held < limit:
			timer.Reset(limit - held)
		default:
			session.leaveTurn(fmt.Sprintf("it made no call for %v", limit))
		}
	})
	session.idle = timer
}

// leaveTurn ends a turn that the client took and did not end. That counts as ok unless a call was cut short.
func (session *toolSession) leaveTurn(reason string) {
	switch {
	case session.turn == nil:
	case session.calls > 0 || session.abandoned:
		session.turn.end(control.OutcomeInterrupted, reason)
	default:
		session.turn.end(control.OutcomeOK, reason)
	}
}
