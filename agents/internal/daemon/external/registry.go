package external

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/baton/baton/agents/internal/backend"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/local"
)

// A registry is a place where the local provider lists sandboxes.
type registry struct {
	*local.Provider
	// shared means that programs in any folder use it.
	shared bool
}

// registries returns the two that the local provider uses by default, for a program that works in dir.
func (f Finder) registries(dir string) (found []registry) {
	if !filepath.IsAbs(dir) {
		return nil
	}
	if own, err := local.New(local.Options{RootDir: dir}); err == nil {
		found = append(found, registry{Provider: own})
	}
	sharedState := filepath.Join(f.Paths.StateDir, "sandboxes", string(backend.Host().Provider))
	if shared, err := local.New(local.Options{StateDir: sharedState}); err == nil {
		found = append(found, registry{Provider: shared, shared: true})
	}
	return found
}

// list returns a registry's sandboxes. It returns none if that cannot be read, which is for its owner to report.
func (r registry) list(ctx context.Context) []sandbox.Info {
	if _, err := os.Lstat(r.RegistryFile()); err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	infos, _ := r.List(ctx)
	return infos
}

// provider returns the local provider that has the sandbox, or nil if it is in neither of the usual registries.
func (x Sandbox) provider(ctx context.Context) *local.Provider {
	for _, r := range (Finder{Paths: x.paths}).registries(x.Root) {
		if slices.ContainsFunc(r.list(ctx), func(info sandbox.Info) bool { return info.ID == x.SandboxID }) {
			return r.Provider
		}
	}
	return nil
}

// Read runs a file call that changes nothing. It needs no answer from the program.
func (x Sandbox) Read(ctx context.Context, call func(sandbox.Sandbox) error) error {
	if provider := x.provider(ctx); provider != nil {
		sb, err := provider.Connect(ctx, x.SandboxID)
		if err != nil {
			return err
		}
		return call(sb)
	}
	if x.Root == "" {
		return wire.Refused.Withf("the files of %s are not on this host: look at them in a shell, with `baton pane open %[1]s shell`", x.Name)
	}
	// A sandbox of the supervisor's own on the folder has the same files, but for /tmp.
	provider, err := backend.Site{Setup: backend.Host(), Paths: x.paths, Root: x.Root}.Open()
	if err == nil {
		err = provider.Probe(ctx)
	}
	if err != nil {
		return err
	}
	sb, err := provider.Create(ctx, sandbox.Spec{})
	if err != nil {
		return err
	}
	defer provider.Kill(context.WithoutCancel(ctx), sb.ID()) //nolint:errcheck // It expires by itself.
	return call(sb)
}
