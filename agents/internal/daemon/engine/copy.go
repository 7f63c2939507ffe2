package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// progressEvery is as often as a reader can follow.
const progressEvery = 50 * time.Millisecond

func (e *Engine) syncFile(providerID string) string {
	return filepath.Join(e.opts.Paths.StateDir, "sync", providerID)
}

// seeding is how a copy gets its files.
type seeding struct {
	// from replaces the source's present files.
	from  sandbox.FS
	about string
}

func (e *Engine) newCopy(ctx context.Context, b *box, how seeding, send func(wire.SeedNews) error) error {
	if state := e.opts.Paths.StateDir; how.from == nil && contains(b.Source, state) {
		return wire.Refused.With(fmt.Sprintf("%s holds baton's own state, %s, so a copy would hold itself: name a narrower folder", b.Source, state))
	}
	stored := b.Sandbox
	stored.ProviderID = strings.ToLower(rand.Text()[:12])
	skipped, err := e.seed(ctx, &stored, how, send)
	if err != nil {
		return errors.Join(err, e.deleteCopy(context.WithoutCancel(ctx), stored))
	}

	e.mu.Lock()
	b.ProviderID, b.Root = stored.ProviderID, stored.Root
	e.mu.Unlock()
	err = e.open(ctx, b, func() {
		e.boxes = append(e.boxes, b)
		e.logLocked(b, control.EventSandboxCreated, "", "made the sandbox, as "+how.about)
		for _, a := range b.agents {
			e.report(b, e.ledger.AddAgent(b.Name, a.Agent))
		}
		if len(skipped) > 0 {
			e.logLocked(b, control.EventSkipped, "", "left out of the copy: "+describeSkips(skipped))
		}
	})
	if err != nil {
		return errors.Join(err, e.deleteCopy(context.WithoutCancel(ctx), stored))
	}
	return send(wire.SeedNews{Skipped: skipped})
}

// seed copies the source, and fills in the root.
func (e *Engine) seed(
	ctx context.Context, stored *ledger.Sandbox, how seeding, send func(wire.SeedNews) error,
) (_ []workspace.Skip, err error) {
	opts, err := e.workspaceOptions(*stored)
	if err != nil {
		return nil, err
	}
	mark := opts.SyncFile + seedingSuffix
	setup, err := json.Marshal(stored.Setup)
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(mark), 0o700), os.WriteFile(mark, setup, 0o600)); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, removeDurably(mark)) }()

	var told time.Time
	opts.SandboxID, opts.SeedFrom = "", how.from
	opts.Progress = func(progress workspace.Progress) {
		if told.IsZero() { // A copy that is over at once needs no word.
			told = time.Now()
		}
		if time.Since(told) >= progressEvery {
			_ = send(wire.SeedNews{Progress: &progress}) // A client that has left cancels ctx.
			told = time.Now()
		}
	}
	ws, err := workspace.New(opts)
	if err == nil {
		err = ws.Start(ctx)
	}
	if err != nil {
		return nil, err
	}
	sb, err := ws.Sandbox()
	if err != nil {
		return nil, err
	}
	info, err := sb.Info(context.WithoutCancel(ctx))
	stored.Root = info.HostRoot
	return ws.Skipped(), err
}

// removeDurably waits for the disk: a mark that came back after a power cut would have the copy deleted, with its work.
func removeDurably(mark string) error {
	if err := os.Remove(mark); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(mark))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// seedingSuffix marks a copy that nobody has worked in yet. The mark holds its setup.
const seedingSuffix = ".seeding"

// sweepCopies deletes the copies that an earlier supervisor died making.
func (e *Engine) sweepCopies(ctx context.Context) {
	entries, _ := os.ReadDir(e.syncFile(""))
	for _, entry := range entries {
		id, unfinished := strings.CutSuffix(entry.Name(), seedingSuffix)
		if !unfinished {
			continue
		}
		mark, stored := e.syncFile(entry.Name()), ledger.Sandbox{Kind: control.SandboxCopy, ProviderID: id}
		if setup, _ := os.ReadFile(mark); json.Unmarshal(setup, &stored.Setup) != nil {
			stored.Provider = backend.Local // It died writing the mark, before it had made anything.
		}
		sweep := func() {
			if e.deleteCopy(ctx, stored) == nil {
				_ = os.Remove(mark)
			}
		}
		if stored.Provider.Remote() { // Its engine may be slow to answer.
			go sweep()
		} else {
			sweep()
		}
	}
}

func (e *Engine) deleteCopy(ctx context.Context, stored ledger.Sandbox) error {
	if err := e.discard(ctx, stored); err != nil {
		return err
	}
	return e.deleteSyncFile(stored)
}

func (e *Engine) deleteSyncFile(stored ledger.Sandbox) error {
	if err := os.Remove(e.syncFile(stored.ProviderID)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func describeSkips(skipped []workspace.Skip) string {
	var paths []string
	for _, skip := range skipped {
		if paths = append(paths, describe([]string{skip.Path})); skip.Reason != workspace.SkipExcluded {
			paths[len(paths)-1] += " (" + string(skip.Reason) + ")"
		}
	}
	return listed(paths)
}
