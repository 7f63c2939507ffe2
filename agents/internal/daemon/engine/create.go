package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/history"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/agents/internal/daemon/provision"
	"github.com/baton/baton/agents/internal/daemon/supervised"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// maxSandboxes stops a script that has run away, long before the machine would.
const maxSandboxes = 1000

// New makes a sandbox, in place or as a copy. A client that has left cancels ctx, so a failure of send needs no care.
func (e *Engine) New(ctx context.Context, name string, opts control.NewOptions, env []string, send func(wire.SeedNews) error) error {
	folder, err := checkNew(name, opts)
	if err != nil {
		return err
	}
	choice := wire.ProviderChoice{Name: opts.Provider, Network: opts.Network, Container: wire.Container(opts.Container)}
	setup, err := e.provisioner.Choose(choice, env, supervised.OriginOf(ctx).Dir)
	if err != nil {
		return err
	}
	setup.GitEnv = backend.GitEnvOf(env)
	if setup.Can().Remote {
		setup.PublicEnv = backend.PublicEnvOf(env)
	}
	if err := e.site(setup).Lend(ctx, env); err != nil {
		return err
	}
	stored := ledger.Sandbox{
		Name: name, Setup: setup, Kind: control.SandboxInPlace, Root: folder,
		TTL: opts.TTL, HostCommands: opts.UnsafeAllowHostCommands && !setup.Can().Isolated, CreatedAt: time.Now(),
	}
	if opts.Copy || setup.Can().CopyOnly {
		stored.Kind, stored.Root, stored.Source = control.SandboxCopy, "", folder
	}
	unclaim, err := e.claim(stored)
	if err != nil {
		return err
	}
	defer unclaim()

	var s *supervised.Sandbox
	ctx = provision.WithNews(ctx, func(status string) { _ = send(wire.SeedNews{Status: status}) })
	ctx = backend.WithWarnings(ctx, func(warning string) { _ = send(wire.SeedNews{Warning: warning}) })
	if stored.Kind == control.SandboxCopy {
		s, err = e.newCopy(ctx, copying{stored: stored, about: "a copy of " + folder}, send)
	} else {
		s, err = e.newInPlace(ctx, stored)
	}
	if err != nil {
		return err
	}
	return s.History.Read(func(r *history.Recorder) error {
		if warning := r.WarnOfSize(ctx); warning != "" {
			_ = send(wire.SeedNews{Warning: warning})
		}
		return nil
	})
}

func checkNew(name string, opts control.NewOptions) (root string, err error) {
	if err := phrase.CheckName("a sandbox", name); err != nil {
		return "", err
	}
	switch {
	case opts.TTL <= 0:
		return "", wire.Invalid.Withf("the TTL is %v: use a positive duration such as 30m or 48h", opts.TTL)
	case !filepath.IsAbs(opts.Root):
		return "", wire.Invalid.Withf("the folder %q is not an absolute path", opts.Root)
	}
	root, err = filepath.EvalSymlinks(opts.Root)
	if errors.Is(err, fs.ErrNotExist) {
		return "", wire.NotFound.Withf("the folder %s does not exist: make it, or name another", opts.Root)
	}
	return root, err
}

// A claim is a sandbox's hold on its name, and on its folder if it has one.
type claim struct{ name, root, source string }

// claim keeps a new sandbox's name and folder from any other until it is listed. It counts
// stopped sandboxes too, so that starting one never fails.
func (e *Engine) claim(stored ledger.Sandbox) (unclaim func(), err error) {
	own := &claim{stored.Name, stored.Root, stored.Source}
	var others []*claim
	e.mu.Lock()
	for _, s := range e.allLocked() {
		if !isPaneHost(s) {
			others = append(others, &claim{s.Name, s.Root, s.Source})
		}
	}
	others = append(others, e.making...)
	e.making = append(e.making, own)
	e.mu.Unlock()
	unclaim = func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.making = slices.DeleteFunc(e.making, func(other *claim) bool { return other == own })
	}
	if err := own.checkAgainst(others); err != nil {
		unclaim()
		return nil, err
	}
	return unclaim, nil
}

func (c *claim) checkAgainst(others []*claim) error {
	if err := phrase.CheckRoom(len(others), maxSandboxes, "sandboxes", "forget one with `baton rm NAME`"); err != nil {
		return err
	}
	for _, other := range others {
		if other.name == c.name {
			return wire.Refused.Withf("sandbox %s already exists, on %s: choose another name, or open it with `baton open %[1]s`",
				c.name, cmp.Or(other.source, other.root))
		}
	}
	for _, other := range others {
		if provision.Overlap(other.root, c.root) {
			return wire.Refused.Withf("sandbox %s already works on %s, and a second one on %s would have a lock of its own: "+
				"attach your agents to %[1]s, make a copy with --copy, or forget it with `baton rm %[1]s`", other.name, other.root, c.root)
		}
	}
	return nil
}

func (e *Engine) newInPlace(ctx context.Context, stored ledger.Sandbox) (*supervised.Sandbox, error) {
	for _, private := range backend.Private(e.paths) {
		if stored.Can().Isolated && provision.Contains(stored.Root, private) {
			return nil, wire.Refused.Withf(
				"%s holds %s, by which a command could get out of the sandbox: name a narrower folder", stored.Root, private)
		}
	}
	s := e.newSandbox(stored)
	return s, s.Create(ctx, nil, "in place on "+stored.Root, func() {
		e.add(s)
		e.giveBack(context.WithoutCancel(ctx), s)
	})
}

// A copying is a copy that is to be made.
type copying struct {
	stored ledger.Sandbox
	// from replaces the source's present files, unless it is nil.
	from   sandbox.FS
	agents []ledger.Agent
	// about completes "made the sandbox, as".
	about string
}

func (e *Engine) newCopy(ctx context.Context, c copying, send func(wire.SeedNews) error) (*supervised.Sandbox, error) {
	tell := func(progress workspace.Progress) { _ = send(wire.SeedNews{Progress: &progress}) }
	skipped, err := e.provisioner.Seed(ctx, &c.stored, c.from, tell)
	if err != nil {
		return nil, err
	}
	s := e.newSandbox(c.stored)
	err = s.Create(ctx, c.agents, "as "+c.about, func() {
		if len(skipped) > 0 {
			s.Journal().Logf(control.EventSkipped, "", "left out of the copy: %s", phrase.Skips(skipped))
		}
		e.add(s)
	})
	if err != nil {
		return nil, errors.Join(err, e.provisioner.DeleteCopy(context.WithoutCancel(ctx), c.stored))
	}
	return s, send(wire.SeedNews{Skipped: skipped})
}

// Fork makes a copy of a sandbox's checkpoint, with its agents and its consent.
func (e *Engine) Fork(
	ctx context.Context, parent *supervised.Sandbox, name string, opts control.ForkOptions, send func(wire.SeedNews) error,
) error {
	if err := phrase.CheckName("a sandbox", name); err != nil {
		return err
	}
	if parent.Kind == control.SandboxCall && parent.Root == "" {
		return wire.Refused.With("a call has no history to fork")
	}
	like := parent.Stored()
	// A copy in a container has no folder to be flushed to, so its fork goes where it does.
	fork := copying{about: "a fork of " + parent.Name, stored: ledger.Sandbox{
		Name: name, Setup: like.Setup, Kind: control.SandboxCopy, Source: cmp.Or(like.Root, like.Source),
		TTL: like.TTL, HostCommands: like.HostCommands, CreatedAt: time.Now(),
	}}
	if opts.At != nil {
		fork.about += fmt.Sprint(" after turn ", *opts.At)
	}
	unclaim, err := e.claim(fork.stored)
	if err != nil {
		return err
	}
	defer unclaim()

	var failure error // It is the fork's, which the parent must not explain as its own.
	err = parent.History.Read(func(r *history.Recorder) error {
		return r.Fork(ctx, opts.At, func(files sandbox.FS) {
			fork.from, fork.agents = files, parent.Agents.ForFork()
			_, failure = e.newCopy(ctx, fork, send)
		})
	})
	return cmp.Or(err, failure)
}
