// Package registry records which sandboxes are live, for every provider and across
// processes. It counts their idle time, and owns the host folders that are made for them.
package registry

import (
	"cmp"
	"context"
	"crypto/sha256"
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

// A Registry is shared by all that have the same StateDir, in any process.
type Registry struct{ opts Options }

// New returns a registry. It touches no files.
func New(opts Options) (*Registry, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, fmt.Errorf("%s provider: %w", opts.Provider, err)
	}
	return &Registry{opts: opts}, nil
}

// Options returns the options, with their defaults and with absolute paths.
func (r *Registry) Options() Options { return r.opts }

// Probe checks that RootDir, if there is one, is a writable folder.
func (r *Registry) Probe(ctx context.Context) error {
	root := r.opts.RootDir
	if err := ctx.Err(); err != nil || root == "" {
		return err
	}
	unusable := func(format string) error {
		return &sandbox.UnavailableError{Path: root, Cause: fmt.Errorf(format, root)}
	}
	info, err := os.Stat(root)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return unusable("folder %s does not exist")
	case err != nil:
		return hostfs.Unavailable(err)
	case !info.IsDir():
		return unusable("%s is not a folder")
	}
	if err := unix.Access(root, unix.W_OK|unix.X_OK); err != nil && (!r.opts.AllowReadOnlyMount || !errors.Is(err, unix.EROFS)) {
		return unusable("folder %s is not writable")
	}
	return nil
}

// MakeRootDir makes a RootDir that does not exist yet. A provider's Create calls it before it probes.
func (r *Registry) MakeRootDir() error {
	if _, err := os.Stat(r.opts.RootDir); r.opts.RootDir == "" || !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return hostfs.Unavailable(os.MkdirAll(r.opts.RootDir, 0o777))
}

// Create registers a new sandbox, unless a live one has the binding key.
func (r *Registry) Create(ctx context.Context, spec sandbox.Spec) (*Entry, error) {
	id := r.opts.GenerateID()
	var made string
	sb, err := r.register(ctx, id, spec, func(c *contents) (_ string, err error) {
		if _, taken := c.Sandboxes[id]; taken || c.MadeRoots[id] != "" {
			return "", fmt.Errorf("GenerateID returned %q, which is in use", id)
		}
		if r.opts.RootDir != "" {
			return r.opts.RootDir, nil
		}
		if r.opts.RootsDir != "" {
			err = os.MkdirAll(r.opts.RootsDir, 0o700)
		}
		if err == nil {
			made, err = os.MkdirTemp(r.opts.RootsDir, rootPattern(id))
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
func (r *Registry) Reopen(ctx context.Context, id string, spec sandbox.Spec) (*Entry, error) {
	return r.register(ctx, id, spec, func(c *contents) (string, error) {
		root := cmp.Or(r.madeRoot(c, id), r.opts.RootDir)
		if _, err := os.Stat(root); errors.Is(err, fs.ErrNotExist) {
			return "", notFound(id)
		} else if err != nil {
			return "", hostfs.Unavailable(err)
		}
		return root, nil
	})
}

// register makes id live on the root that findRoot returns, unless it is live there.
func (r *Registry) register(ctx context.Context, id string, spec sandbox.Spec, findRoot func(*contents) (string, error)) (*Entry, error) {
	if !validID(id) {
		return nil, fmt.Errorf("%q cannot be an id: it must be usable as a file name", id)
	}
	if spec.TTL < 0 {
		return nil, fmt.Errorf("TTL is %v: it must be positive", spec.TTL)
	}
	if err := r.Probe(ctx); err != nil {
		return nil, err
	}
	if err := r.opts.makeStateDir(); err != nil {
		return nil, hostfs.Unavailable(err)
	}
	rec := Record{
		ID: id, CreatedAt: r.opts.Now(), TTL: cmp.Or(spec.TTL, r.opts.DefaultTTL),
		BindingKey: digest(spec.BindingKey), Network: spec.Network, MemoryBytes: spec.Resources.MemoryBytes, CPUs: spec.Resources.CPUs,
	}
	if dir, err := os.Getwd(); err == nil {
		rec.Origin = hostfs.RealPath(dir)
	}
	var begun bool
	err := r.update(ctx, func(c *contents) (err error) {
		for _, live := range c.Sandboxes {
			if rec.BindingKey != "" && live.BindingKey == rec.BindingKey {
				if live.Network != rec.Network || live.Resources() != rec.Resources() {
					return fmt.Errorf("%w: sandbox %q has this binding key, and another network policy or other limits", sandbox.ErrUnsupported, live.ID)
				}
				rec = live
				return r.usage(rec).touch()
			}
		}
		if rec.Root, err = findRoot(c); err != nil {
			return err
		}
		rec.Made = c.MadeRoots[id] != ""
		if live, ok := c.Sandboxes[id]; ok {
			rec = live
			return r.usage(rec).touch()
		}
		if rec.Temp, err = makeTemp(rec.Root); err == nil {
			begun, err = true, r.usage(rec).create(rec)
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
	entry := r.handle(rec)
	entry.Fresh = begun
	return entry, nil
}

// digest lets a key of any bytes through JSON.
func digest(key string) string {
	if key == "" {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(key)))
}

// Connect finds a live sandbox in the registry.
func (r *Registry) Connect(ctx context.Context, id string) (*Entry, error) {
	live, err := r.live(ctx)
	if rec, found := live[id]; found && err == nil {
		return r.handle(rec), nil
	}
	return nil, cmp.Or(err, notFound(id))
}

// live returns the records of the live sandboxes, by id.
func (r *Registry) live(ctx context.Context) (records map[string]Record, err error) {
	err = r.update(ctx, func(c *contents) error {
		records = c.Sandboxes
		return nil
	})
	return records, err
}

// List describes the live sandboxes, oldest first.
func (r *Registry) List(ctx context.Context) ([]sandbox.Info, error) {
	live, err := r.live(ctx)
	if err != nil {
		return nil, err
	}
	infos := []sandbox.Info{}
	for _, rec := range live {
		info, err := r.handle(rec).Info(ctx)
		if errors.Is(err, sandbox.ErrNotFound) {
			continue // It expired just now.
		}
		if err != nil {
			return nil, err
		}
		infos = append(infos, info)
	}
	slices.SortFunc(infos, func(a, b sandbox.Info) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return infos, nil
}

// Kill ends a sandbox's commands, whichever process started them.
func (r *Registry) Kill(ctx context.Context, id string) error {
	return r.update(ctx, func(c *contents) error {
		rec, live := c.Sandboxes[id]
		if !live {
			return nil
		}
		delete(c.Sandboxes, id)
		return r.destroy(rec)
	})
}

// RemoveRoot deletes the temporary root of a sandbox made with no RootDir.
func (r *Registry) RemoveRoot(ctx context.Context, id string) error {
	// It is forgotten first, so that Reopen never finds half of it.
	var root string
	err := r.update(ctx, func(c *contents) error {
		root = r.madeRoot(c, id)
		if _, live := c.Sandboxes[id]; live && root != "" {
			return fmt.Errorf("sandbox %q is live: Kill it before removing its root", id)
		}
		delete(c.MadeRoots, id)
		return nil
	})
	if err != nil || root == "" {
		return err
	}
	return hostfs.Unavailable(hostfs.RemoveTree(root))
}

// MadeRoot returns the folder that was made for a sandbox, live or not, or else "".
func (r *Registry) MadeRoot(ctx context.Context, id string) (root string, err error) {
	err = r.update(ctx, func(c *contents) error {
		root = r.madeRoot(c, id)
		return nil
	})
	return root, err
}

func (r *Registry) destroy(rec Record) error {
	if err := r.usage(rec).destroy(); err != nil {
		return hostfs.Unavailable(err)
	}
	return hostfs.Unavailable(hostfs.RemoveTree(rec.Temp))
}

func (r *Registry) usage(rec Record) usage {
	return usage{id: rec.ID, dir: filepath.Join(r.opts.StateDir, "usage", rec.ID), ttl: rec.TTL, now: r.opts.Now}
}

func (r *Registry) handle(rec Record) *Entry {
	return &Entry{Record: rec, usage: r.usage(rec), stateDir: r.opts.StateDir, mirrored: r.opts.Mirrored}
}

func notFound(id string) error { return fmt.Errorf("%w: %q", sandbox.ErrNotFound, id) }
