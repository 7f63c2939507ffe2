package supervised

import (
	"context"
	"slices"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/workspace"
)

// callAgent holds the turn in a call's sandbox.
const callAgent = "caller"

// A Call is one command's hold on a key's sandbox. That sandbox is listed for as long, and
// longer if the cleanup fails, so that the failure stays in sight.
type Call struct {
	// Release is the second half of the middleware.
	Release func()
	// troubles are the steps of the middleware that failed. They are read once done is closed.
	troubles []control.Event
	done     chan struct{}
}

// NewCall returns a call that has nothing to release yet.
func NewCall() *Call { return &Call{Release: func() {}, done: make(chan struct{})} }

// Observe notes a step of the call's middleware, if it failed.
func (c *Call) Observe(step lifecycle.Event) {
	if step.Err != nil {
		c.troubles = append(c.troubles, troubleEvent(callAgent, step))
	}
}

// Wait returns once the call's sandbox is saved, with whatever went wrong on the way.
func (c *Call) Wait(ctx context.Context) (troubles []control.Event, _ error) {
	select {
	case <-c.done:
		return c.troubles, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// CallOf returns the call whose command a keeper runs, or nil.
func (shared *Shared) CallOf(keeper string, pid int) *Call {
	if p := shared.programOf(pid); p != nil && p.Keeper == keeper {
		return p.s.Call()
	}
	return nil
}

// Call returns the call that has the sandbox, or nil.
func (s *Sandbox) Call() *Call {
	defer s.lock()()
	return s.call
}

// Open makes a new sandbox the call's, in the place of the key's last one, which may be nil.
func (c *Call) Open(ctx context.Context, s, last *Sandbox) error {
	if last != nil {
		unlock := last.lock()
		last.await(forever, func() bool { return last.call == nil }) // It has let go of the key, so it is nearly done.
		err := last.drop()
		unlock()
		if err != nil {
			return err
		}
	}
	defer s.lock()()
	if s.shared.Closing.Load() {
		return wire.ErrClosing
	}
	s.call = c
	s.Agents.load([]ledger.Agent{{Name: callAgent, Mode: workspace.ReadWrite, NoGate: true}}) // Nobody else is there.
	if err := s.goLive(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	s.Agents.storeAll()
	s.journal.Logf(control.EventSandboxCreated, "", "readied the sandbox for one call")
	return nil
}

// Begin starts the call's command in its sandbox.
func (c *Call) Begin(ctx context.Context, s *Sandbox, asked wire.Run) error {
	defer s.lock()()
	_, err := s.Programs.beginRun(ctx, Caller{}, callAgent, asked)
	return err
}

// Resume makes the call that of a sandbox in which an earlier supervisor began it.
func (c *Call) Resume(s *Sandbox) {
	defer s.lock()()
	s.call = c
}

// Finish waits for the call's command, and saves its sandbox. It first ends what the command left
// running, or the snapshot could miss a write.
func (c *Call) Finish(ctx context.Context, s *Sandbox) {
	defer s.lock()()
	defer close(c.done)
	s.await(forever, func() bool {
		return !slices.ContainsFunc(s.Programs.all, func(p *program) bool { return p.Pane == "" && p.Agent == callAgent && !p.settled() })
	})
	c.Observe(lifecycle.Event{Phase: lifecycle.PhaseStop, Err: s.endAll(ctx, control.SandboxStopped, "the call has ended")})
	s.aside(c.Release)

	s.disconnect()
	s.call = nil
	for _, trouble := range c.troubles {
		s.journal.Add(trouble)
	}
	if !slices.ContainsFunc(c.troubles, func(trouble control.Event) bool { return trouble.Kind == control.EventFailure }) {
		s.journal.Report(s.drop())
	}
	s.journal.Touch()
}
