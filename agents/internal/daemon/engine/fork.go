package engine

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
)

// Fork makes a copy of a sandbox's checkpoint, with its agents and its consent.
func (e *Engine) Fork(ctx context.Context, parentName, name string, opts control.ForkOptions, send func(wire.SeedNews) error) error {
	parent, err := e.find(parentName)
	if err = cmp.Or(err, checkName("a sandbox", name)); err != nil {
		return err
	}
	stored := e.stored(parent)
	if stored.Kind == control.SandboxCall && stored.Root == "" {
		return wire.Refused.With("a call has no history to fork")
	}
	// A copy in a container has no folder to be flushed to, so its fork goes where it does.
	b := newBox(ledger.Sandbox{
		Name: name, Setup: stored.Setup, Kind: control.SandboxCopy, Source: cmp.Or(stored.Root, stored.Source),
		TTL: stored.TTL, HostCommands: stored.HostCommands, CreatedAt: time.Now(),
	})
	unclaim, err := e.claim(b)
	if err != nil {
		return err
	}
	defer unclaim()

	parent.history.inUse.RLock()
	defer parent.history.inUse.RUnlock()
	files, err := e.forkPoint(ctx, parent, opts.At)
	if err != nil {
		return err
	}
	e.mu.Lock()
	// Seeding reads large files from the source folder, but a container has its own.
	if record, ok := files.(partialRecord); ok && stored.Root == "" && parent.live != nil {
		files = record.CompletedFrom(parent.live.sandbox)
	}
	for _, a := range parent.agents {
		if twin := (&agent{Agent: a.Agent}); !a.Detached {
			twin.Session, b.agents = "", append(b.agents, twin)
		}
	}
	e.mu.Unlock()
	about := "a fork of " + parentName
	if opts.At != nil {
		about += fmt.Sprint(" after turn ", *opts.At)
	}
	return e.newCopy(ctx, b, seeding{from: files, about: about}, send)
}

// A partialRecord is a checkpoint's files, which lack those that were too large to store.
type partialRecord interface {
	CompletedFrom(present sandbox.FS) sandbox.FS
}

// forkPoint never has half of a turn.
func (e *Engine) forkPoint(ctx context.Context, b *box, at *int) (sandbox.FS, error) {
	if at != nil {
		c, err := e.compare(ctx, b, control.Span{Turn: *at, Of: control.Restore})
		if err != nil {
			return nil, err
		}
		return c.store.FS(c.to), nil
	}
	store, _, err := e.present(ctx, b)
	if err != nil {
		return nil, err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	point, state := b.history.Head, b.lockState()
	if l := cmp.Or(state.suspended, b.history.recording); l != nil {
		point = l.Before
	}
	if point == "" {
		return nil, wire.Refused.With("the turn in progress began with no checkpoint: fork when it has ended")
	}
	return store.FS(point), nil
}
