package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/external"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/stall"
	"github.com/baton/baton/agents/internal/daemon/supervised"
	"github.com/baton/baton/agents/internal/wire"
)

// paneHostTTL does not matter while a pane runs, which holds its sandbox.
const paneHostTTL = 24 * time.Hour

// Externals finds the sandboxes of other programs, and gives them panes.
//
// Panes need keepers and the ledger. So they are in a sandbox of the supervisor's own, the pane host, which has the
// external one's name and folder, and no agents, turns or history. Clients see the two as one.
type Externals struct {
	engine     *Engine
	executable string
	// hosting keeps a pane host from being swept away before it has its first pane.
	hosting sync.Mutex
}

func isPaneHost(s *supervised.Sandbox) bool { return s.Kind == control.SandboxExternal }

func (xs *Externals) finder(ctx context.Context) external.Finder {
	return external.Finder{Paths: xs.engine.paths, Dir: supervised.OriginOf(ctx).Dir}
}

// Find returns the named sandbox as it is now.
func (xs *Externals) Find(ctx context.Context, name string) (external.Sandbox, error) {
	return xs.finder(ctx).Find(ctx, name)
}

// Facts lists the named sandbox's program and its agents' commands.
func (xs *Externals) Facts(ctx context.Context, name string) (stall.Facts, error) {
	x, err := xs.Find(ctx, name)
	if err != nil {
		return stall.Facts{}, err
	}
	return x.Facts(), x.CheckShown()
}

// views describes the sandboxes that were found, and then those that have ended under a pane which still runs.
func (xs *Externals) views(ctx context.Context, found []external.Sandbox) (views []control.Sandbox) {
	ownChanges := xs.ownChanges()
	for _, x := range found {
		views = append(views, x.View(ctx))
	}
	for _, host := range slices.DeleteFunc(xs.engine.all(), func(s *supervised.Sandbox) bool { return !isPaneHost(s) }) {
		own := host.View(ctx)
		i := slices.IndexFunc(views, func(view control.Sandbox) bool { return view.Name == host.Name })
		switch {
		case i >= 0 && len(own.Panes) > 0:
			views[i].Panes = own.Panes
		case hasRunningPane(own):
			views = append(views, ended(own))
		default:
			go xs.sweep(context.WithoutCancel(ctx), host, len(own.Panes))
		}
	}
	for i := range views {
		views[i].Revision += ownChanges
	}
	return views
}

// ownChanges is what the supervisor adds to a program's revision, so that this grows when a pane changes too. A pane host's
// own count would go with the host. Call it before looking at the panes.
func (xs *Externals) ownChanges() int { return xs.engine.shared.Changed.Revision() }

// ended describes a sandbox of which only the pane host is left.
func ended(host control.Sandbox) control.Sandbox {
	host.State, host.Problem, host.ExpiresAt, host.HostCommands = control.SandboxStopped, "", nil, false
	host.Unknown = "its program has ended, or has stopped the workspace"
	return host
}

func hasRunningPane(view control.Sandbox) bool {
	return slices.ContainsFunc(view.Panes, func(p control.Pane) bool { return p.State == control.PaneRunning })
}

// sweep removes a pane host that was seen with so many panes, none of them running, unless it has been used since.
func (xs *Externals) sweep(ctx context.Context, host *supervised.Sandbox, panes int) {
	xs.hosting.Lock()
	defer xs.hosting.Unlock()
	if now := host.View(ctx); len(now.Panes) == panes && !hasRunningPane(now) && !xs.engine.shared.Closing.Load() {
		_ = host.Remove(ctx, false) // It stays for as long as a process that a pane has left behind runs.
	}
}

func (xs *Externals) show(ctx context.Context, name string) (control.Sandbox, error) {
	x, err := xs.Find(ctx, name)
	ownChanges := xs.ownChanges()
	var own control.Sandbox
	if host := xs.engine.lookUp(cmp.Or(x.Name, name)); host != nil {
		own = host.View(ctx)
	}
	if err != nil && hasRunningPane(own) {
		own.Revision += ownChanges
		return ended(own), nil
	}
	view := x.View(ctx)
	view.Revision += ownChanges
	view.Panes = append(view.Panes, own.Panes...)
	return view, err
}

// kill ends the named sandbox, and closes its panes.
func (xs *Externals) kill(ctx context.Context, name string) error {
	x, err := xs.Find(ctx, name)
	if err == nil {
		if err := x.Kill(ctx); err != nil {
			return err
		}
	}
	if host := xs.engine.lookUp(cmp.Or(x.Name, name)); host != nil {
		if err := host.Remove(ctx, true); !errors.Is(err, wire.NotFound) {
			return err
		}
		return nil
	}
	return err
}

// PaneHost returns the sandbox that has the panes of the named one.
func (xs *Externals) PaneHost(name string) (*supervised.Sandbox, error) {
	host := xs.engine.lookUp(name)
	if host == nil {
		return nil, wire.NotFound.Withf("%.80s has no panes: see `baton ls`", name)
	}
	if unrestored := host.Unrestored(); unrestored != nil {
		return nil, unrestored.Refusal
	}
	return host, nil
}

// OpenPane opens a pane of the operator's in a sandbox.
func (xs *Externals) OpenPane(
	ctx context.Context, x external.Sandbox, name string, opts control.OpenPaneOptions,
) (_ control.Pane, err error) {
	if opts.Agent != "" || opts.In != "" || opts.Task != "" {
		return control.Pane{}, xs.engine.unknown(x.Name)
	}
	if opts.Launch, err = x.Launch(opts.Launch, xs.executable); err != nil {
		return control.Pane{}, err
	}
	xs.hosting.Lock()
	defer xs.hosting.Unlock()
	host, err := xs.hostFor(ctx, x)
	if err != nil {
		return control.Pane{}, err
	}
	return host.Panes.Open(ctx, name, opts)
}

// hostFor makes a pane host if there is none that fits. One may be left from an earlier run of the program, in another folder.
func (xs *Externals) hostFor(ctx context.Context, x external.Sandbox) (*supervised.Sandbox, error) {
	e, root := xs.engine, x.Root
	if root == "" {
		root = filepath.Join(e.paths.StateDir, "roots", string(control.SandboxExternal))
		if err := os.MkdirAll(root, 0o700); err != nil {
			return nil, err
		}
	}
	if host := e.lookUp(x.Name); host != nil {
		if host.Root == root && host.Live() {
			return host, nil
		}
		if hasRunningPane(host.View(ctx)) {
			return nil, wire.Refused.Withf("%s still has a pane from an earlier run of its program: close that first", x.Name)
		}
		if err := host.Remove(ctx, true); err != nil {
			return nil, err
		}
	}
	host := e.newSandbox(ledger.Sandbox{
		Name: x.Name, Setup: backend.Host(), Kind: control.SandboxExternal, Root: root,
		TTL: paneHostTTL, HostCommands: true, CreatedAt: time.Now(),
	})
	return host, host.Create(ctx, nil, "for the panes of "+x.Name, func() { e.add(host) })
}
