// Package local provides sandboxes that are folders on this host.
//
// It isolates nothing. File calls are confined to the sandbox's folders, but a
// command runs as the user and can reach whatever the user can, so commands run
// only with [Options.UnsafeAllowHostCommands]. For code that you do not trust,
// use a provider whose capabilities say Isolated, or run the whole program in a
// container or virtual machine.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// Provider makes local sandboxes. Providers with the same StateDir see the same
// sandboxes, in any process.
type Provider struct {
	opts     Options
	registry registry
}

var (
	_ sandbox.Provider   = (*Provider)(nil)
	_ sandbox.RootKeeper = (*Provider)(nil)
)

// New returns a provider. It touches no files.
func New(opts Options) (*Provider, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, fmt.Errorf("local provider: %w", err)
	}
	return &Provider{opts: opts, registry: registry{dir: opts.StateDir}}, nil
}

// Capabilities reports that the provider enforces nothing.
func (*Provider) Capabilities() sandbox.Capabilities { return sandbox.Capabilities{} }

// Probe checks that RootDir, if there is one, is a writable folder.
func (p *Provider) Probe(ctx context.Context) error {
	root := p.opts.RootDir
	if err := ctx.Err(); err != nil || root == "" {
		return err
	}
	info, err := os.Stat(root)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w: folder %s does not exist", sandbox.ErrUnavailable, root)
	case err != nil:
		return hostfs.Unavailable(err)
	case !info.IsDir():
		return fmt.Errorf("%w: %s is not a folder", sandbox.ErrUnavailable, root)
	}
	if err := unix.Access(root, unix.W_OK|unix.X_OK); err != nil && (!p.opts.AllowReadOnlyMount || !errors.Is(err, unix.EROFS)) {
		return fmt.Errorf("%w: folder %s is not writable", sandbox.ErrUnavailable, root)
	}
	return nil
}

// Create registers a new sandbox. It ignores the binding key.
func (p *Provider) Create(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	id := p.opts.GenerateID()
	var made string
	sb, err := p.register(ctx, id, spec, func(c *contents) (_ string, err error) {
		if _, taken := c.Sandboxes[id]; taken || c.MadeRoots[id] != "" {
			return "", fmt.Errorf("GenerateID returned %q, which is in use", id)
		}
		if p.opts.RootDir != "" {
			return p.opts.RootDir, nil
		}
		if p.opts.RootsDir != "" {
			err = os.MkdirAll(p.opts.RootsDir, 0o700)
		}
		if err == nil {
			made, err = os.MkdirTemp(p.opts.RootsDir, rootPrefix)
		}
		c.MadeRoots[id] = made
		return made, hostfs.Unavailable(err)
	})
	if err != nil && made != "" {
		_ = os.Remove(made) // It is empty, and no registry will ever name it.
	}
	return sb, err
}

// Reopen makes a sandbox live again on the root that it had.
func (p *Provider) Reopen(ctx context.Context, id string, spec sandbox.Spec) (sandbox.Sandbox, error) {
	return p.register(ctx, id, spec, func(c *contents) (string, error) {
		root := cmp.Or(c.MadeRoots[id], p.opts.RootDir)
		if _, err := os.Stat(root); errors.Is(err, fs.ErrNotExist) {
			return "", notFound(id)
		} else if err != nil {
			return "", hostfs.Unavailable(err)
		}
		return root, nil
	})
}

// register makes id live on the root that findRoot returns, unless it is live there.
func (p *Provider) register(ctx context.Context, id string, spec sandbox.Spec, findRoot func(*contents) (string, error)) (sandbox.Sandbox, error) {
	if !validID(id) {
		return nil, fmt.Errorf("%q cannot be an id: it must be usable as a file name", id)
	}
	if err := cmp.Or(checkSpec(spec), p.Probe(ctx)); err != nil {
		return nil, err
	}
	if err := p.opts.makeStateDir(); err != nil {
		return nil, hostfs.Unavailable(err)
	}
	rec := record{ID: id, CreatedAt: p.opts.Now(), TTL: cmp.Or(spec.TTL, p.opts.DefaultTTL)}
	if dir, err := os.Getwd(); err == nil {
		rec.Origin = hostfs.RealPath(dir)
	}
	var begun bool
	err := p.update(ctx, func(c *contents) (err error) {
		if rec.Root, err = findRoot(c); err != nil {
			return err
		}
		if live, ok := c.Sandboxes[id]; ok {
			rec = live
			return p.usage(rec).touch()
		}
		if rec.Temp, err = makeTemp(rec.Root); err == nil {
			begun, err = true, p.usage(rec).create()
		}
		c.Sandboxes[id] = rec
		return hostfs.Unavailable(err)
	})
	if err != nil {
		if begun {
			_ = os.Remove(rec.Temp)
		}
		return nil, err
	}
	return p.handle(rec), nil
}

func checkSpec(spec sandbox.Spec) error {
	switch {
	case spec.TTL < 0:
		return fmt.Errorf("TTL is %v: it must be positive", spec.TTL)
	case spec.Network != "" && spec.Network != sandbox.NetworkFull:
		return fmt.Errorf("network policy %q: %w: local commands share the host's network", spec.Network, sandbox.ErrUnsupported)
	case spec.Resources != sandbox.Resources{}:
		return fmt.Errorf("resource limits: %w: local commands are ordinary host processes", sandbox.ErrUnsupported)
	}
	return nil
}

// Connect finds a live sandbox in the registry.
func (p *Provider) Connect(ctx context.Context, id string) (sandbox.Sandbox, error) {
	var rec record
	var live bool
	err := p.update(ctx, func(c *contents) error {
		rec, live = c.Sandboxes[id]
		return nil
	})
	if err != nil {
		return nil, err
	}
	if !live {
		return nil, notFound(id)
	}
	return p.handle(rec), nil
}

// List returns the live sandboxes in the registry.
func (p *Provider) List(ctx context.Context) ([]sandbox.Info, error) {
	infos := []sandbox.Info{}
	err := p.update(ctx, func(c *contents) error {
		for _, rec := range c.Sandboxes {
			info, err := p.handle(rec).Info(ctx)
			if errors.Is(err, sandbox.ErrNotFound) {
				continue // It expired just now.
			}
			if err != nil {
				return err
			}
			infos = append(infos, info)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(infos, func(a, b sandbox.Info) int {
		return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
	})
	return infos, nil
}

// Kill ends a sandbox's commands, whichever process started them.
func (p *Provider) Kill(ctx context.Context, id string) error {
	return p.update(ctx, func(c *contents) error {
		rec, live := c.Sandboxes[id]
		if !live {
			return nil
		}
		delete(c.Sandboxes, id)
		return p.destroy(rec)
	})
}

// RemoveRoot deletes the temporary root of a sandbox made with no RootDir.
func (p *Provider) RemoveRoot(ctx context.Context, id string) error {
	// It is forgotten first, so that Reopen never finds half of it.
	var root string
	err := p.update(ctx, func(c *contents) error {
		root = c.MadeRoots[id]
		if _, live := c.Sandboxes[id]; live && root != "" {
			return fmt.Errorf("sandbox %q is live: Kill it before removing its root", id)
		}
		delete(c.MadeRoots, id)
		return nil
	})
	if err != nil || root == "" {
		return err
	}
	return hostfs.Unavailable(removeTree(root))
}

// RegistryFile returns the file that changes when a sandbox comes or goes.
func (p *Provider) RegistryFile() string { return p.registry.path() }

// update is registry.update with expired sandboxes cleared away first. No daemon
// watches the clock, so whoever opens the registry next does that.
func (p *Provider) update(ctx context.Context, change func(*contents) error) error {
	return p.registry.update(ctx, func(c *contents) error {
		for id, rec := range c.Sandboxes {
			if _, err := p.usage(rec).expiry(); errors.Is(err, sandbox.ErrNotFound) && p.destroy(rec) == nil {
				delete(c.Sandboxes, id)
			}
		}
		return change(c)
	})
}

func (p *Provider) destroy(rec record) error {
	if err := p.usage(rec).destroy(); err != nil {
		return hostfs.Unavailable(err)
	}
	return hostfs.Unavailable(removeTree(rec.Temp))
}

func (p *Provider) usage(rec record) usage {
	return usage{id: rec.ID, dir: filepath.Join(p.opts.StateDir, "usage", rec.ID), ttl: rec.TTL, now: p.opts.Now}
}

func (p *Provider) handle(rec record) *box {
	usage := p.usage(rec)
	files := &hostfs.FS{Root: rec.Root, Temp: rec.Temp, Hidden: p.opts.StateDir, Use: usage.use}
	return &box{FS: files, opts: p.opts, record: rec, usage: usage}
}

// box is a handle on one sandbox. It keeps no state of its own, so that handles
// in different processes agree.
type box struct {
	*hostfs.FS
	opts   Options
	record record
	usage  usage
}

func (b *box) ID() string { return b.record.ID }

func (b *box) Info(ctx context.Context) (sandbox.Info, error) {
	if err := ctx.Err(); err != nil {
		return sandbox.Info{}, err
	}
	expires, err := b.usage.expiry()
	if err != nil {
		return sandbox.Info{}, err
	}
	rec := b.record
	return sandbox.Info{ID: rec.ID, HostRoot: rec.Root, Origin: rec.Origin, CreatedAt: rec.CreatedAt, TTL: rec.TTL, ExpiresAt: expires}, nil
}

func (b *box) Hold(ctx context.Context) (func(), error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return b.usage.hold()
}

func notFound(id string) error { return fmt.Errorf("%w: %q", sandbox.ErrNotFound, id) }
