package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// New makes a sandbox in place.
func (e *Engine) New(ctx context.Context, name string, opts control.NewOptions) (control.Sandbox, error) {
	root, err := checkNew(name, opts)
	if err != nil {
		return control.Sandbox{}, err
	}
	b := newBox(ledger.Sandbox{
		Name: name, Provider: providerLocal, Root: root, TTL: opts.TTL, HostCommands: opts.UnsafeAllowHostCommands, CreatedAt: time.Now(),
	})
	e.creating.Lock()
	defer e.creating.Unlock()
	if err := e.checkUnclaimed(b); err != nil {
		return control.Sandbox{}, err
	}
	err = e.create(ctx, b, opts.Network, func() {
		e.boxes = append(e.boxes, b)
		e.logLocked(b, control.EventSandboxCreated, "", "made the sandbox, in place on "+root)
	})
	if err != nil {
		return control.Sandbox{}, err
	}
	return e.Show(ctx, name)
}

func checkNew(name string, opts control.NewOptions) (root string, err error) {
	if err := checkName("a sandbox", name); err != nil {
		return "", err
	}
	switch {
	case cmp.Or(opts.Provider, providerLocal) != providerLocal:
		return "", wire.Invalid.With(fmt.Sprintf("there is no provider %q: use %s", opts.Provider, providerLocal))
	case opts.TTL <= 0:
		return "", wire.Invalid.With(fmt.Sprintf("the TTL is %v: use a positive duration such as 30m or 48h", opts.TTL))
	case !filepath.IsAbs(opts.Root):
		return "", wire.Invalid.With(fmt.Sprintf("the folder %q is not an absolute path", opts.Root))
	}
	root, err = filepath.EvalSymlinks(opts.Root)
	if errors.Is(err, fs.ErrNotExist) {
		return "", wire.NotFound.With(fmt.Sprintf("the folder %s does not exist: make it, or name another", opts.Root))
	}
	return root, err
}

// checkUnclaimed counts stopped sandboxes too, so that starting one never fails.
func (e *Engine) checkUnclaimed(b *box) error {
	e.mu.Lock()
	others := slices.Clone(e.boxes)
	e.mu.Unlock()
	for _, other := range others {
		if other.Name == b.Name {
			return wire.Refused.With(fmt.Sprintf("sandbox %s already exists, on %s: choose another name, or open it with `baton open %[1]s`", b.Name, other.Root))
		}
	}
	for _, other := range others {
		if contains(other.Root, b.Root) || contains(b.Root, other.Root) {
			return wire.Refused.With(fmt.Sprintf(
				"sandbox %s already works on %s, and a second one on %s would have a lock of its own: attach your agents to %[1]s, or forget it with `baton rm %[1]s`",
				other.Name, other.Root, b.Root))
		}
	}
	return nil
}

// contains also compares identities, for bind mounts and for file systems that
// ignore case.
func contains(outer, inner string) bool {
	outerInfo, _ := os.Stat(outer)
	for dir := inner; ; dir = filepath.Dir(dir) {
		if info, _ := os.Stat(dir); dir == outer || os.SameFile(info, outerInfo) {
			return true
		}
		if dir == "/" {
			return false
		}
	}
}

// create gives a box a new provider sandbox. started runs under the same lock as
// the change of state.
func (e *Engine) create(ctx context.Context, b *box, network sandbox.Network, started func()) error {
	ctx = context.WithoutCancel(ctx)
	provider, err := e.provider(e.stored(b))
	if err != nil {
		return err
	}
	sb, err := provider.Create(ctx, sandbox.Spec{TTL: b.TTL, Network: network})
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	b.ProviderID = sb.ID()
	if err = e.connectLocked(ctx, b); err == nil {
		if err = e.saveLocked(b, func(s *ledger.Sandbox) { s.State = control.SandboxRunning }); err == nil {
			started()
			return nil
		}
		b.live.stopTending()
		b.live = nil
	}
	return errors.Join(err, provider.Kill(ctx, sb.ID()))
}

func (e *Engine) stored(b *box) ledger.Sandbox {
	e.mu.Lock()
	defer e.mu.Unlock()
	return b.Sandbox
}

// Allow records the consent to run commands on the host.
func (e *Engine) Allow(ctx context.Context, name string) error {
	return e.change(name, func(b *box) error {
		e.mu.Lock()
		defer e.mu.Unlock()
		if b.HostCommands {
			return nil
		}
		if err := e.saveLocked(b, func(s *ledger.Sandbox) { s.HostCommands = true }); err != nil {
			return err
		}
		e.logLocked(b, control.EventSandboxAllowed, "", "allowed commands on this host")
		if b.live == nil {
			return nil
		}
		// The consent is the provider's to check, so commands need a new handle.
		provider, err := e.provider(b.Sandbox)
		if err != nil {
			return err
		}
		sb, err := provider.Connect(context.WithoutCancel(ctx), b.ProviderID)
		if err == nil {
			b.live.sandbox = sb
		}
		return b.explain(err)
	})
}

// Start resumes a stopped or expired sandbox.
func (e *Engine) Start(ctx context.Context, name string) error {
	return e.change(name, func(b *box) error {
		e.expireIfDue(ctx, b)
		e.mu.Lock()
		state, connected := b.State, b.live != nil
		e.mu.Unlock()
		if state == control.SandboxRunning && connected {
			return nil
		}
		// An earlier stop may have given up on a process that would not die.
		if err := e.halt(ctx, b, control.SandboxStopped); err != nil {
			return err
		}
		return b.explain(e.create(ctx, b, "", func() { e.logLocked(b, control.EventSandboxStarted, "", "started the sandbox") }))
	})
}

// Stop ends a sandbox's processes and turns.
func (e *Engine) Stop(ctx context.Context, name string) error {
	return e.change(name, func(b *box) error {
		was := e.stored(b).State
		if err := e.halt(ctx, b, control.SandboxStopped); err != nil || was == control.SandboxStopped {
			return err
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		e.logLocked(b, control.EventSandboxStopped, "", "stopped the sandbox")
		return nil
	})
}

// halt needs b.ops. It goes on if the client leaves, which it does when it is
// one of the processes being ended.
func (e *Engine) halt(ctx context.Context, b *box, state control.SandboxState) error {
	ctx = context.WithoutCancel(ctx)
	e.mu.Lock()
	if err := e.saveLocked(b, func(s *ledger.Sandbox) { s.State = state }); err != nil {
		e.mu.Unlock()
		return err
	}
	reason, live := "the sandbox was "+string(state), b.live
	ending := e.endLeasesLocked(b, reason, func(*lease) bool { return true })
	ending = append(ending, e.endProgramsLocked(b, reason)...)
	e.mu.Unlock()

	if err := awaitEnded(ctx, ending...); err != nil || live == nil {
		return err
	}
	if err := live.workspace.Stop(ctx, workspace.StopOptions{}); err != nil {
		return err
	}
	live.stopTending()
	e.mu.Lock()
	defer e.mu.Unlock()
	b.live = nil
	e.touchLocked(b)
	return nil
}

// Remove forgets a sandbox.
func (e *Engine) Remove(ctx context.Context, name string, opts control.RemoveOptions) error {
	return e.change(name, func(b *box) error {
		e.mu.Lock()
		busy := slices.ContainsFunc(b.programs, func(p *program) bool { return !p.Over || len(p.status.Survivors) > 0 })
		e.mu.Unlock()
		if busy && !opts.Force {
			return wire.Refused.With(fmt.Sprintf("programs are running in %s: end them with `baton stop %[1]s`, or add --force", name))
		}
		if err := e.halt(ctx, b, control.SandboxStopped); err != nil {
			return err
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		if err := e.ledger.DeleteSandbox(name); err != nil {
			return err
		}
		for _, t := range b.panes {
			t.screen.Close()
		}
		b.removed = true
		e.boxes = slices.DeleteFunc(e.boxes, func(other *box) bool { return other == b })
		e.touchLocked(b)
		return nil
	})
}
