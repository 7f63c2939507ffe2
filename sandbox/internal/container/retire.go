package container

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// Kill fetches a copy's files, and deletes its containers. If it cannot fetch them the
// containers stay, for the next Kill or Reopen to try again.
func (p *Provider) Kill(ctx context.Context, id string) error {
	if !isID(id) {
		return nil
	}
	return p.locked(ctx, id, func() error {
		if err := p.registry.Kill(ctx, id); err != nil {
			return err
		}
		return p.retireUnlessLive(ctx, id)
	})
}

// RemoveRoot deletes the mirror of a copy that is no longer live.
func (p *Provider) RemoveRoot(ctx context.Context, id string) error {
	return p.registry.RemoveRoot(ctx, id)
}

// Discard forgets a sandbox even if its engine cannot be reached. The container then ends by itself.
func (p *Provider) Discard(ctx context.Context, id string) error {
	if err := p.registry.Kill(ctx, id); err != nil {
		return err
	}
	if err := p.registry.RemoveRoot(ctx, id); err != nil || !isID(id) {
		return err
	}
	return p.locked(ctx, id, func() error { return p.remove(ctx, id) })
}

// sweep retires what has expired, or was left by a crash. What fails waits for the next sweep.
func (p *Provider) sweep(ctx context.Context) {
	ids, _ := p.opts.Engine.List(ctx, p.owner)
	for _, id := range ids {
		if lock, err := p.lock(id); err == nil && isID(id) {
			if free, _ := lock.TryLock(); free {
				_ = p.retireUnlessLive(ctx, id)
			}
			lock.Close()
		}
	}
}

// retireUnlessLive fetches a dead sandbox's files, and removes its containers. The caller holds the sandbox's lock.
func (p *Provider) retireUnlessLive(ctx context.Context, id string) error {
	if _, err := p.registry.Connect(ctx, id); !errors.Is(err, sandbox.ErrNotFound) {
		return err
	}
	if !isID(id) {
		return nil
	}
	root, err := p.registry.MadeRoot(ctx, id)
	if err == nil && root != "" {
		err = p.shelve(ctx, id, mirror{root})
	}
	if err != nil {
		return fmt.Errorf("fetch the files of %s, which stays until that works: %w", p.plan(id).Name(), err)
	}
	return p.remove(ctx, id)
}

func (p *Provider) shelve(ctx context.Context, id string, m mirror) error {
	if err := whileAnswering(ctx, p.opts.Engine, p.remote(id).ref, func(ctx context.Context) error { return p.save(ctx, id, m) }); err != nil {
		return err
	}
	// The only other copy is about to go, and a file that a power cut emptied would be flushed.
	if err := hostfs.SyncAll(m.dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return hostfs.Unavailable(err)
	}
	_ = os.WriteFile(m.shelvedFile(), nil, 0o600) // Without it, the files are read through a new container.
	return nil
}

func (p *Provider) save(ctx context.Context, id string, to mirror) error {
	r := p.remote(id)
	state, err := p.opts.Engine.State(ctx, r.ref)
	if err != nil || !state.HasFiles {
		return err
	}
	if !state.Running || state.Paused {
		if err := p.opts.Engine.Start(ctx, p.plan(id)); err != nil {
			return err
		}
	}
	if ready, err := r.ask(ctx, request{script: "[ ! -e " + readyFile + " ] || echo yes", early: true}); err != nil || ready == "" {
		return err
	}
	return (&files{remote: r, mirror: to, use: func() error { return nil }}).save(ctx)
}

func (p *Provider) remove(ctx context.Context, id string) error {
	r := p.remote(id)
	r.close()
	p.mu.Lock()
	delete(p.remotes, id)
	p.mu.Unlock()
	return whileAnswering(ctx, p.opts.Engine, r.ref, func(ctx context.Context) error { return p.opts.Engine.Remove(ctx, r.ref) })
}
