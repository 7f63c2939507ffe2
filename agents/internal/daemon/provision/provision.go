// Package provision goes from what the ledger stores of a sandbox to its provider and its files:
// it opens, revives, seeds and deletes them. It has no state, and any of its calls may be slow.
package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/workspace"
)

// probePatience keeps a cluster that does not answer from holding up a report.
const probePatience = 3 * time.Second

// A Provisioner works in one installation's state folder.
type Provisioner struct{ Paths config.Paths }

// Choose completes a user's choice of provider, made in the folder dir. It reads the settings
// each time, so that an edit needs no restart.
func (p Provisioner) Choose(choice wire.ProviderChoice, env []string, dir string) (backend.Setup, error) {
	settings, err := config.Load(p.Paths.ConfigFile)
	if err != nil {
		return backend.Setup{}, err
	}
	return backend.Choose(choice, settings, append(slices.Clip(env), "PWD="+dir))
}

// Site returns where a sandbox's provider keeps it.
func (p Provisioner) Site(stored ledger.Sandbox) backend.Site {
	site := backend.Site{Setup: stored.Setup, Paths: p.Paths, Root: stored.Root, HostCommands: stored.HostCommands}
	if stored.Root == "" || (stored.Can().Isolated && stored.Kind != control.SandboxInPlace) {
		// The system's temporary folder would lose the files at a reboot.
		site.Root, site.RootsDir = "", filepath.Join(p.Paths.StateDir, "roots", string(stored.Kind))
	}
	if stored.Kind == control.SandboxCopy { // Its sync file is named before it is made.
		site.ID = stored.ProviderID
	}
	return site
}

// Provider returns a sandbox's provider.
func (p Provisioner) Provider(stored ledger.Sandbox) (sandbox.Provider, error) {
	return p.Site(stored).Open()
}

// Probe returns why a sandbox's provider cannot be used, if it cannot.
func (p Provisioner) Probe(ctx context.Context, stored ledger.Sandbox) error {
	provider, err := p.Provider(stored)
	if err != nil {
		return err
	}
	return provider.Probe(ctx)
}

// ProbeFolder returns why a sandbox's files on this host cannot be reached, if they cannot.
func (p Provisioner) ProbeFolder(ctx context.Context, root string) error {
	provider, err := backend.Site{Setup: backend.Host(), Paths: p.Paths, Root: root}.Open()
	if err != nil {
		return err
	}
	return provider.Probe(ctx)
}

// Connect returns a new handle on a sandbox that is live.
func (p Provisioner) Connect(ctx context.Context, stored ledger.Sandbox) (sandbox.Sandbox, error) {
	provider, err := p.Provider(stored)
	if err != nil {
		return nil, err
	}
	return provider.Connect(ctx, stored.ProviderID)
}

// Kill ends a sandbox, and keeps its files.
func (p Provisioner) Kill(ctx context.Context, stored ledger.Sandbox) error {
	provider, err := p.Provider(stored)
	if err != nil {
		return err
	}
	return provider.Kill(ctx, stored.ProviderID)
}

// Revive makes a sandbox live, and returns the provider's id for it. A copy gets its files back.
func (p Provisioner) Revive(ctx context.Context, stored ledger.Sandbox) (id string, _ error) {
	provider, err := p.Provider(stored)
	if err != nil {
		return "", err
	}
	var sb sandbox.Sandbox
	keeper, keepsRoots := provider.(sandbox.RootKeeper)
	switch {
	case keepsRoots && stored.Kind == control.SandboxCopy:
		if sb, err = keeper.Reopen(ctx, stored.ProviderID, stored.Spec(stored.TTL)); errors.Is(err, sandbox.ErrNotFound) {
			cause := fmt.Errorf("the copy's folder %s does not exist", cmp.Or(stored.Root, "in baton's state"))
			err = &sandbox.UnavailableError{Path: stored.Root, Cause: cause}
		}
	case IsGone(stored.Root): // Create would make the folder anew, and the sandbox would look emptied.
		err = &sandbox.UnavailableError{Path: stored.Root, Cause: fmt.Errorf("folder %s does not exist", stored.Root)}
	default:
		sb, err = provider.Create(ctx, stored.Spec(stored.TTL))
	}
	if err != nil {
		return "", err
	}
	return sb.ID(), nil
}

// Workspace starts a workspace on a sandbox that is live, with the options as adjust leaves them.
func (p Provisioner) Workspace(ctx context.Context, stored ledger.Sandbox, adjust func(*workspace.Options)) (*workspace.Workspace, error) {
	provider, err := p.Provider(stored)
	if err != nil {
		return nil, err
	}
	spec := stored.Spec(stored.TTL)
	opts := workspace.Options{
		ID: stored.Name, Provider: provider, TTL: spec.TTL, Network: spec.Network, Resources: spec.Resources, SandboxID: stored.ProviderID,
	}
	if stored.Kind == control.SandboxCopy {
		opts.Seed, opts.SyncFile = stored.Source, p.syncFile(stored.ProviderID)
	}
	adjust(&opts)
	ws, err := workspace.New(opts)
	if err != nil {
		return nil, err
	}
	return ws, ws.Start(ctx)
}

// Discard deletes a sandbox and the files that its provider made. A container whose engine
// cannot be reached ends by itself.
func (p Provisioner) Discard(ctx context.Context, stored ledger.Sandbox) error {
	provider, err := p.Provider(stored)
	if err != nil {
		return err
	}
	err = sandbox.Discard(ctx, provider, stored.ProviderID)
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	if stored.Can().Remote && errors.Is(err, sandbox.ErrUnavailable) && provider.Probe(ctx) != nil {
		return nil
	}
	return err
}

// Providers tries each provider as a sandbox would that is made with env in dir. canGate says whether this host has gates.
func (p Provisioner) Providers(ctx context.Context, env []string, dir string, canGate func() bool) []control.Provider {
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	list := make([]control.Provider, len(config.ProviderNames()))
	var probing sync.WaitGroup
	for i, name := range config.ProviderNames() {
		probing.Go(func() {
			setup, err := p.Choose(wire.ProviderChoice{Name: name}, env, dir)
			var provider sandbox.Provider
			if err == nil {
				provider, err = p.Site(ledger.Sandbox{Setup: setup}).With(env).Open()
			}
			if err == nil {
				err = provider.Probe(ctx)
			}
			if err != nil {
				list[i] = control.Provider{Name: name, Problem: backend.Cause(err), Enforces: []control.Guarantee{}}
				return
			}
			kept := guarantees(provider.Capabilities(), !setup.Can().Remote && canGate())
			list[i] = control.Provider{Name: name, Available: true, Place: setup.Place(), Enforces: kept}
		})
	}
	probing.Wait()
	return list
}

func guarantees(can sandbox.Capabilities, gated bool) []control.Guarantee {
	kept := []control.Guarantee{}
	keeps := func(guarantee control.Guarantee, holds bool) {
		if holds {
			kept = append(kept, guarantee)
		}
	}
	keeps(control.Isolates, can.Isolated)
	keeps(control.KeepsReadOnly, can.ReadOnly || gated)
	keeps(control.Gates, gated)
	keeps(control.CutsNetwork, can.NetworkNone)
	keeps(control.LimitsResources, can.Resources)
	return kept
}

// WithNews returns a context in which a slow start sends its news as often as a reader can follow, and always a new subject.
func WithNews(ctx context.Context, send func(status string)) context.Context {
	var last string
	var told time.Time
	return backend.WithReport(ctx, func(status string) {
		samePull := strings.HasPrefix(status, "Pulling") && strings.Contains(last, " of ")
		if status != last && (time.Since(told) >= progressEvery || !samePull) {
			send(status)
			last, told = status, time.Now()
		}
	})
}
