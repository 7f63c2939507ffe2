package supervised

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

const (
	// firstCheckpointPatience is how long a new sandbox waits for its first checkpoint. The rest of a
	// large one is read in the background.
	firstCheckpointPatience = 500 * time.Millisecond
	// MinExpiryCheck keeps a tiny TTL on a busy sandbox from becoming a spin.
	MinExpiryCheck = 100 * time.Millisecond
)

// Create starts a new sandbox with these agents, and stores it. about completes "made the sandbox,".
// It calls listed once the sandbox can be used, and then waits a moment for its first checkpoint.
func (s *Sandbox) Create(ctx context.Context, agents []ledger.Agent, about string, listed func()) error {
	err := s.change(func() error {
		s.Agents.load(agents)
		if err := s.open(ctx); err != nil {
			return err
		}
		s.Agents.storeAll()
		s.Drafts.givePorts()
		s.journal.Logf(control.EventSandboxCreated, "", "made the sandbox, %s", about)
		return nil
	})
	if err != nil {
		return err
	}
	listed()
	defer s.lock()()
	s.awaitFirstCheckpoint()
	return nil
}

// Start resumes a stopped or expired sandbox.
func (s *Sandbox) Start(ctx context.Context) error {
	return s.change(func() error {
		if err := s.haltIfGone(ctx); err != nil {
			return err
		}
		if s.stored.State == control.SandboxRunning && s.live != nil {
			if s.live.problem == nil {
				return nil
			}
			// The programs of a sandbox that is only out of reach must not be ended.
			stored := s.stored
			if err := s.unlocked(func() error { return s.shared.provisioner.Probe(ctx, stored) }); err != nil {
				return fmt.Errorf("%w; %s is left as it is, and comes back by itself once that answers", err, s.Name)
			}
		}
		if s.Kind == control.SandboxCall {
			return s.notRunning(s.stored.State)
		}
		// An earlier stop may have given up on a process that would not die.
		if err := s.halt(ctx, control.SandboxStopped); err != nil {
			return err
		}
		switch err := s.open(context.WithoutCancel(ctx)); {
		case err != nil && s.can.Remote: // explain would only advise starting it, which has just failed.
			return err
		case err != nil:
			return s.explain(err)
		}
		s.journal.Logf(control.EventSandboxStarted, "", "started the sandbox")
		s.awaitFirstCheckpoint()
		return nil
	})
}

// Allow records the consent to run commands on the host.
func (s *Sandbox) Allow(ctx context.Context) error {
	return s.change(func() error {
		if s.can.Isolated {
			return wire.Refused.Withf("%s is isolated by %s, so it runs commands already, and none on this host", s.Name, s.stored.Provider)
		}
		if s.stored.HostCommands {
			return nil
		}
		if err := s.save(func(stored *ledger.Sandbox) { stored.HostCommands = true }); err != nil {
			return err
		}
		s.journal.Logf(control.EventSandboxAllowed, "", "allowed commands on this host")
		live, stored := s.live, s.stored
		if live == nil {
			return nil
		}
		// The consent is the provider's to check, so commands need a new handle.
		var handle sandbox.Sandbox
		var err error
		s.aside(func() { handle, err = s.shared.provisioner.Connect(context.WithoutCancel(ctx), stored) })
		if err == nil {
			live.handle = handle
		}
		return s.explain(err)
	})
}

// open has the provider make the sandbox live, and goes live on it.
func (s *Sandbox) open(ctx context.Context) (err error) {
	stored := s.stored
	s.aside(func() { stored.ProviderID, err = s.shared.provisioner.Revive(ctx, stored) })
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	s.stored.ProviderID = stored.ProviderID
	if err := s.goLive(ctx); err != nil {
		return errors.Join(err, s.unlocked(func() error { return s.shared.provisioner.Kill(ctx, stored) }))
	}
	return nil
}

// goLive makes the workspace of a sandbox that its provider has live, and stores that it runs.
func (s *Sandbox) goLive(ctx context.Context) (err error) {
	var ws *workspace.Workspace
	stored, adjust := s.stored, s.workspaceOptions()
	s.aside(func() { ws, err = s.shared.provisioner.Workspace(ctx, stored, adjust) })
	if err == nil {
		err = s.connect(ctx, ws)
	}
	if err == nil && s.Kind == control.SandboxInPlace {
		// Restoring no turns drops any claim on the folder that is left from a turn which only a lost ledger knew.
		_, err = ws.Restore(ctx, nil)
	}
	if err == nil {
		err = s.saveState(control.SandboxRunning)
	}
	if err != nil {
		s.disconnect()
		return err
	}
	s.Drafts.openAll(ctx)
	return nil
}

// connect attaches the agents to a workspace that has started, and begins the work in the background.
func (s *Sandbox) connect(ctx context.Context, ws *workspace.Workspace) error {
	handle, err := ws.Sandbox()
	if err == nil {
		err = s.Agents.attachTo(ctx, ws)
	}
	if err != nil {
		return err
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	s.live = &live{workspace: ws, handle: handle, life: life, end: end}
	s.recorder.SetFiles(handle)
	if container, is := handle.(sandbox.Remote); is {
		go container.Watch(life, s.reachabilityOf(s.live))
	}
	go s.tend(life, ws, handle, s.stored.TTL)
	go s.alerts.Run(life, s)
	go s.locked(func() { s.Programs.keepAwake(life) })()
	go s.locked(func() { s.Prompts.tend(life) })()
	go s.locked(func() { s.Drafts.watch(life) })()
	return nil
}

// disconnect undoes connect: it ends the work in the background, and drops the workspace without stopping it.
func (s *Sandbox) disconnect() {
	if s.live == nil {
		return
	}
	s.live.end()
	s.live = nil
	for _, d := range s.Drafts.all() {
		d.handle, d.problem = nil, nil
	}
	s.recorder.SetFiles(nil)
	s.launcher.CloseSockets()
	s.alerts.Clear()
	s.journal.Touch()
}

// reachabilityOf returns the callback that keeps a container's problem up to date.
func (s *Sandbox) reachabilityOf(l *live) func(problem error) {
	return func(problem error) {
		defer s.lock()()
		if s.live != l || s.stored.State != control.SandboxRunning || (problem == nil && l.problem == nil) {
			return
		}
		l.problem = problem
		if problem != nil {
			s.journal.Logf(control.EventFailure, "", "the sandbox is unavailable: %s", backend.Cause(problem))
		} else {
			s.journal.Logf(control.EventSandboxStarted, "", "the sandbox can be reached again")
		}
	}
}

func (s *Sandbox) awaitFirstCheckpoint() {
	if s.live == nil {
		return
	}
	ctx, cancel := context.WithTimeout(forever, firstCheckpointPatience)
	defer cancel()
	_ = s.awaitEnded(ctx, []<-chan struct{}{s.recorder.TakeMissing(s.live.life)})
}
