package engine

import (
	"cmp"
	"context"
	"errors"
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
)

// probePatience keeps a cluster that does not answer from holding up a report.
const probePatience = 3 * time.Second

// choose reads the settings each time, so that an edit needs no restart.
func (e *Engine) choose(ctx context.Context, choice wire.ProviderChoice, env []string) (backend.Setup, error) {
	settings, err := config.Load(e.opts.Paths.ConfigFile)
	if err != nil {
		return backend.Setup{}, err
	}
	return backend.Choose(choice, settings, append(slices.Clip(env), "PWD="+originOf(ctx).Dir))
}

func (e *Engine) site(stored ledger.Sandbox) backend.Site {
	site := backend.Site{Setup: stored.Setup, Paths: e.opts.Paths, Root: stored.Root, HostCommands: stored.HostCommands}
	if stored.Root == "" || (stored.Provider.Isolated() && stored.Kind != control.SandboxInPlace) {
		// The system's temporary folder would lose the files at a reboot.
		site.Root, site.RootsDir = "", filepath.Join(e.opts.Paths.StateDir, "roots", string(stored.Kind))
	}
	if stored.Kind == control.SandboxCopy { // Its sync file is named before it is made.
		site.ID = stored.ProviderID
	}
	return site
}

func (e *Engine) provider(stored ledger.Sandbox) (sandbox.Provider, error) {
	return e.site(stored).Open()
}

// probeFolder says whether a sandbox's files are still on this host, if they belong there.
func (e *Engine) probeFolder(ctx context.Context, root string) error {
	provider, err := backend.Site{Setup: backend.Setup{Provider: backend.Local}, Paths: e.opts.Paths, Root: root}.Open()
	if err != nil {
		return err
	}
	return provider.Probe(ctx)
}

// discard deletes a sandbox and the files that its provider made. A container whose engine
// cannot be reached ends by itself.
func (e *Engine) discard(ctx context.Context, stored ledger.Sandbox) error {
	provider, err := e.provider(stored)
	if err == nil {
		err = sandbox.Discard(ctx, provider, stored.ProviderID)
	}
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	if stored.Provider.Remote() && errors.Is(err, sandbox.ErrUnavailable) && provider != nil && provider.Probe(ctx) != nil {
		return nil
	}
	return err
}

// Providers tries each provider as a sandbox made with env would.
func (e *Engine) Providers(ctx context.Context, env []string) []control.Provider {
	ctx, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	list := make([]control.Provider, len(config.ProviderNames()))
	var probing sync.WaitGroup
	for i, name := range config.ProviderNames() {
		probing.Go(func() {
			setup, err := e.choose(ctx, wire.ProviderChoice{Name: name}, env)
			var provider sandbox.Provider
			if err == nil {
				provider, err = e.provider(ledger.Sandbox{Setup: setup})
			}
			if err == nil {
				err = provider.Probe(ctx)
			}
			if err != nil {
				list[i] = control.Provider{Name: name, Problem: causeOf(err), Enforces: []control.Guarantee{}}
			} else {
				list[i] = control.Provider{Name: name, Available: true, Place: setup.Place(), Enforces: e.enforces(setup.Provider, provider.Capabilities())}
			}
		})
	}
	probing.Wait()
	return list
}

func (e *Engine) enforces(name backend.Name, can sandbox.Capabilities) []control.Guarantee {
	gated, kept := !name.Remote() && e.noGate() == nil, []control.Guarantee{}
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

// causeOf drops the class of a provider's error, where the state says that already.
func causeOf(err error) string {
	return strings.TrimPrefix(err.Error(), sandbox.ErrUnavailable.Error()+": ")
}

func describeIsolation(setup backend.Setup) *control.Isolation {
	if !setup.Provider.Isolated() {
		return nil
	}
	return &control.Isolation{
		Network: cmp.Or(setup.Network, sandbox.NetworkFull), MemoryBytes: setup.MemoryBytes, CPUs: setup.CPUs,
		Image: setup.Image, Place: setup.Place(), RuntimeClass: setup.RuntimeClass,
	}
}

// paced passes on a slow start's news as often as a reader can follow, and always a new subject.
func paced(ctx context.Context, send func(status string)) context.Context {
	var last string
	var told time.Time
	return backend.WithReport(ctx, func(status string) {
		if status != last && (time.Since(told) >= progressEvery || !strings.HasPrefix(status, "Pulling") || !strings.Contains(last, " of ")) {
			send(status)
			last, told = status, time.Now()
		}
	})
}

func needsConsent(setup backend.Setup, given bool) error {
	if setup.Provider.Isolated() || given {
		return nil
	}
	return wire.Refused.With("the command would run on this host with no isolation: to accept that, add --unsafe-allow-host-commands, or else choose another --provider")
}
