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
)

// Provider makes local sandboxes. Providers with the same StateDir see the same
// sandboxes, in any process.
type Provider struct {
	opts     Options
	registry registry
}

var (
	_ sandbox.Provider    = (*Provider)(nil)
	_ sandbox.RootRemover = (*Provider)(nil)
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
		return unavailable(err)
	case !info.IsDir():
		return fmt.Errorf("%w: %s is not a folder", sandbox.ErrUnavailable, root)
	case unix.Access(root, unix.W_OK|unix.X_OK) != nil:
		return fmt.Errorf("%w: folder %s is not writable", sandbox.ErrUnavailable, root)
	}
	return nil
}

// Create registers a new sandbox. It ignores the binding key.
func (p *Provider) Create(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	if err := checkSpec(spec); err != nil {
		return nil, err
	}
	if err := p.Probe(ctx); err != nil {
		return nil, err
	}
	rec := record{ID: p.opts.GenerateID(), Root: p.opts.RootDir, CreatedAt: p.opts.Now(), TTL: cmp.Or(spec.TTL, p.opts.DefaultTTL)}
	if !filepath.IsLocal(rec.ID) || filepath.Base(rec.ID) != rec.ID || rec.ID == "." {
		return nil, fmt.Errorf("GenerateID returned %q: an id must be usable as a file name", rec.ID)
	}
	if err := p.opts.makeStateDir(); err != nil {
		return nil, unavailable(err)
	}
	err := p.update(ctx, func(c *contents) error {
		if _, taken := c.Sandboxes[rec.ID]; taken || c.MadeRoots[rec.ID] != "" {
			return fmt.Errorf("GenerateID returned %q, which is in use", rec.ID)
		}
		if err := p.makeFolders(&rec); err != nil {
			return unavailable(err)
		}
		if p.opts.RootDir == "" {
			c.MadeRoots[rec.ID] = rec.Root
		}
		c.Sandboxes[rec.ID] = rec
		return nil
	})
	if err != nil {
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

func (p *Provider) makeFolders(rec *record) (err error) {
	if rec.Root == "" {
		if rec.Root, err = os.MkdirTemp("", "baton-root-"); err != nil {
			return err
		}
	}
	if rec.Temp, err = makeTemp(rec.Root); err != nil {
		return err
	}
	return p.usage(*rec).create()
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
	return p.update(ctx, func(c *contents) error {
		root, made := c.MadeRoots[id]
		if !made {
			return nil
		}
		if _, live := c.Sandboxes[id]; live {
			return fmt.Errorf("sandbox %q is live: Kill it before removing its root", id)
		}
		delete(c.MadeRoots, id)
		return unavailable(removeTree(root))
	})
}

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
		return unavailable(err)
	}
	return unavailable(removeTree(rec.Temp))
}

func (p *Provider) usage(rec record) usage {
	return usage{id: rec.ID, dir: filepath.Join(p.opts.StateDir, "usage", rec.ID), ttl: rec.TTL, now: p.opts.Now}
}

func (p *Provider) handle(rec record) *box {
	return &box{opts: p.opts, record: rec, usage: p.usage(rec)}
}

// box is a handle on one sandbox. It keeps no state of its own, so that handles
// in different processes agree.
type box struct {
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
	return sandbox.Info{ID: rec.ID, HostRoot: rec.Root, CreatedAt: rec.CreatedAt, TTL: rec.TTL, ExpiresAt: expires}, nil
}

func (b *box) Hold(ctx context.Context) (func(), error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return b.usage.hold()
}

func notFound(id string) error { return fmt.Errorf("%w: %q", sandbox.ErrNotFound, id) }

// unavailable keeps only the text of err: a missing state file or root must not
// pass for a missing path in the sandbox.
func unavailable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %s", sandbox.ErrUnavailable, err.Error())
}
