package provision

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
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

const (
	// progressEvery is as often as a reader can follow.
	progressEvery = 50 * time.Millisecond
	// seedingSuffix names the mark of a copy that nobody has worked in yet. The mark holds its setup.
	seedingSuffix = ".seeding"
)

func (p Provisioner) syncFile(providerID string) string {
	return filepath.Join(p.Paths.StateDir, "sync", providerID)
}

// Progress hears how far a copy has come.
type Progress func(workspace.Progress)

// Seed makes a copy of the files of from, or of its source if that is nil, and fills in its id and root.
// If it fails, nothing of the copy is left.
func (p Provisioner) Seed(ctx context.Context, stored *ledger.Sandbox, from sandbox.FS, tell Progress) ([]workspace.Skip, error) {
	if from == nil && Contains(stored.Source, p.Paths.StateDir) {
		return nil, wire.Refused.Withf(
			"%s holds baton's own state, %s, so a copy would hold itself: name a narrower folder", stored.Source, p.Paths.StateDir)
	}
	stored.ProviderID = strings.ToLower(rand.Text()[:12])
	skipped, err := p.seed(ctx, stored, from, tell)
	if err != nil {
		return nil, errors.Join(err, p.DeleteCopy(context.WithoutCancel(ctx), *stored))
	}
	return skipped, nil
}

func (p Provisioner) seed(ctx context.Context, stored *ledger.Sandbox, from sandbox.FS, tell Progress) (_ []workspace.Skip, err error) {
	mark := p.syncFile(stored.ProviderID) + seedingSuffix
	setup, err := json.Marshal(stored.Setup)
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(mark), 0o700), os.WriteFile(mark, setup, 0o600)); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, removeDurably(mark)) }()

	ws, err := p.Workspace(ctx, *stored, func(opts *workspace.Options) {
		opts.SandboxID, opts.SeedFrom, opts.Progress = "", from, paced(tell)
	})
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

// paced passes progress on as often as a reader can follow. A copy that is over at once needs no word.
func paced(tell Progress) Progress {
	var told time.Time
	return func(progress workspace.Progress) {
		if told.IsZero() {
			told = time.Now()
		}
		if time.Since(told) >= progressEvery {
			tell(progress)
			told = time.Now()
		}
	}
}

// removeDurably removes a mark, and waits for the disk. One that came back after a power cut would have the copy deleted, with its work.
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

// SweepCopies deletes the copies that an earlier supervisor died making.
func (p Provisioner) SweepCopies(ctx context.Context) {
	entries, _ := os.ReadDir(p.syncFile(""))
	for _, entry := range entries {
		id, unfinished := strings.CutSuffix(entry.Name(), seedingSuffix)
		if !unfinished {
			continue
		}
		mark, stored := p.syncFile(entry.Name()), ledger.Sandbox{Kind: control.SandboxCopy, ProviderID: id}
		setup, _ := os.ReadFile(mark)
		if json.Unmarshal(setup, &stored.Setup) != nil {
			stored.Setup = backend.Host() // It died writing the mark, before it had made anything.
		}
		sweep := func() {
			if p.DeleteCopy(ctx, stored) == nil {
				_ = os.Remove(mark)
			}
		}
		if stored.Can().Remote { // Its engine may be slow to answer.
			go sweep()
		} else {
			sweep()
		}
	}
}

// DeleteCopy deletes a copy's files, and what is known of its last flush.
func (p Provisioner) DeleteCopy(ctx context.Context, stored ledger.Sandbox) error {
	if err := p.Discard(ctx, stored); err != nil {
		return err
	}
	return p.DeleteSyncFile(stored)
}

// DeleteSyncFile is DeleteCopy for a copy that has been discarded already.
func (p Provisioner) DeleteSyncFile(stored ledger.Sandbox) error {
	for _, suffix := range []string{".bases", ""} {
		if err := os.Remove(p.syncFile(stored.ProviderID) + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// A shelver has the files of a stopped copy on this host, and can read them without a container.
type shelver interface {
	Shelved(ctx context.Context, id string) (sandbox.Sandbox, error)
}

// A shelf serves one such copy to a workspace.
type shelf struct {
	sandbox.Provider
	copy sandbox.Sandbox
}

func (s shelf) Connect(context.Context, string) (sandbox.Sandbox, error) { return s.copy, nil }

func (shelf) Kill(context.Context, string) error { return nil }

// Wake starts a workspace on a stopped copy, for a flush. The caller stops it.
func (p Provisioner) Wake(ctx context.Context, stored ledger.Sandbox, toWrite bool) (*workspace.Workspace, error) {
	stored.TTL = time.Hour // Its own may be too short to get started in.
	provider, err := p.Provider(stored)
	if err != nil {
		return nil, err
	}
	var shelved sandbox.Sandbox
	if shelves, can := provider.(shelver); can && !toWrite {
		shelved, _ = shelves.Shelved(ctx, stored.ProviderID) // Reviving it says what is wrong, if anything is.
	}
	if shelved != nil {
		provider = shelf{provider, shelved}
	} else if _, err := p.Revive(ctx, stored); err != nil {
		return nil, err
	}
	return p.Workspace(context.WithoutCancel(ctx), stored, func(opts *workspace.Options) { opts.Provider = provider })
}
