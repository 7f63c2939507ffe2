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
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
)

// New makes a sandbox, in place or as a copy.
func (e *Engine) New(ctx context.Context, name string, opts control.NewOptions, env []string, send func(wire.SeedNews) error) error {
	folder, err := checkNew(name, opts)
	if err != nil {
		return err
	}
	setup, err := e.choose(ctx, wire.ProviderChoice{Name: opts.Provider, Network: opts.Network, Container: wire.Container(opts.Container)}, env)
	if err != nil {
		return err
	}
	setup.GitEnv = backend.GitEnvOf(env)
	b := newBox(ledger.Sandbox{
		Name: name, Setup: setup, Kind: control.SandboxInPlace, Root: folder,
		TTL: opts.TTL, HostCommands: opts.UnsafeAllowHostCommands && !setup.Provider.Isolated(), CreatedAt: time.Now(),
	})
	opts.Copy = opts.Copy || setup.Provider == backend.Kube // A pod cannot have this host's files.
	if opts.Copy {
		b.Kind, b.Root, b.Source = control.SandboxCopy, "", folder
	}
	unclaim, err := e.claim(b)
	if err != nil {
		return err
	}
	defer unclaim()
	if setup.Provider.Isolated() && !opts.Copy {
		for _, private := range backend.Private(e.opts.Paths) {
			if contains(folder, private) {
				return wire.Refused.With(fmt.Sprintf("%s holds %s, by which a command could get out of the sandbox: name a narrower folder", folder, private))
			}
		}
	}
	ctx = paced(ctx, func(status string) { _ = send(wire.SeedNews{Status: status}) }) // A client that has left cancels ctx.
	if opts.Copy {
		err = e.newCopy(ctx, b, seeding{about: "a copy of " + folder}, send)
	} else {
		err = e.open(ctx, b, func() {
			e.boxes = append(e.boxes, b)
			e.logLocked(b, control.EventSandboxCreated, "", "made the sandbox, in place on "+folder)
			e.reclaimLocked(context.WithoutCancel(ctx), b)
		})
	}
	if err == nil {
		e.warnOfSize(ctx, b, send)
	}
	return err
}

func checkNew(name string, opts control.NewOptions) (root string, err error) {
	if err := checkName("a sandbox", name); err != nil {
		return "", err
	}
	switch {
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

// claim keeps a box's name and folder from any other until it is listed. It counts
// stopped sandboxes too, so that starting one never fails.
func (e *Engine) claim(b *box) (unclaim func(), err error) {
	type claimed struct{ name, folder, root string }
	var others []claimed
	e.mu.Lock()
	for _, other := range slices.Concat(e.boxes, e.making) {
		others = append(others, claimed{other.Name, cmp.Or(other.Source, other.Root), other.Root})
	}
	if err := checkRoom(len(others), maxSandboxes, "sandboxes", "forget one with `baton rm NAME`"); err != nil {
		e.mu.Unlock()
		return nil, err
	}
	e.making = append(e.making, b)
	e.mu.Unlock()
	unclaim = func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.making = slices.DeleteFunc(e.making, func(other *box) bool { return other == b })
	}

	if i := slices.IndexFunc(others, func(other claimed) bool { return other.name == b.Name }); i >= 0 {
		unclaim()
		return nil, wire.Refused.With(fmt.Sprintf("sandbox %s already exists, on %s: choose another name, or open it with `baton open %[1]s`", b.Name, others[i].folder))
	}
	if i := slices.IndexFunc(others, func(other claimed) bool { return overlap(other.root, b.Root) }); i >= 0 {
		unclaim()
		return nil, wire.Refused.With(fmt.Sprintf(
			"sandbox %s already works on %s, and a second one on %s would have a lock of its own: attach your agents to %[1]s, make a copy with --copy, or forget it with `baton rm %[1]s`",
			others[i].name, others[i].root, b.Root))
	}
	return unclaim, nil
}

func overlap(a, b string) bool { return a != "" && b != "" && (contains(a, b) || contains(b, a)) }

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

// open makes a box's provider sandbox live. started runs under the same lock as
// the change of state.
func (e *Engine) open(ctx context.Context, b *box, started func()) error {
	stored := e.stored(b)
	provider, err := e.provider(stored)
	if err != nil {
		return err
	}
	sb, err := revive(ctx, provider, stored)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	e.mu.Lock()
	defer e.mu.Unlock()
	b.ProviderID = sb.ID()
	if err := e.goLiveLocked(ctx, b); err != nil {
		return errors.Join(err, provider.Kill(ctx, sb.ID()))
	}
	started()
	if b.history.Head == "" {
		taken := e.catchUpAside(b.live.life, b)
		e.mu.Unlock()
		defer e.mu.Lock()
		select {
		case <-taken:
		case <-time.After(originPatience):
		}
	}
	return nil
}

// revive gives a copy its files back. A sandbox in place needs only a new id.
func revive(ctx context.Context, provider sandbox.Provider, stored ledger.Sandbox) (sandbox.Sandbox, error) {
	spec := stored.Spec(stored.TTL)
	if keeper, ok := provider.(sandbox.RootKeeper); ok && stored.Kind == control.SandboxCopy {
		sb, err := keeper.Reopen(ctx, stored.ProviderID, spec)
		if errors.Is(err, sandbox.ErrNotFound) {
			return nil, fmt.Errorf("%w: the copy's folder %s does not exist", sandbox.ErrUnavailable, cmp.Or(stored.Root, "in baton's state"))
		}
		return sb, err
	}
	// Create would make the folder anew, and the sandbox would look emptied.
	if isGone(stored.Root) {
		return nil, fmt.Errorf("%w: folder %s does not exist", sandbox.ErrUnavailable, stored.Root)
	}
	return provider.Create(ctx, spec)
}

// isGone reports that a sandbox's folder on this host has been deleted. One in a container has no root.
func isGone(root string) bool {
	_, err := os.Stat(root)
	return root != "" && errors.Is(err, fs.ErrNotExist)
}

func (e *Engine) goLiveLocked(ctx context.Context, b *box) error {
	if err := e.connectLocked(ctx, b); err != nil {
		return err
	}
	err := e.saveLocked(b, func(s *ledger.Sandbox) { s.State = control.SandboxRunning })
	if err != nil {
		e.disconnectLocked(b)
	}
	return err
}
