package backend

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/bwrap"
	"github.com/baton/baton/sandbox/docker"
	"github.com/baton/baton/sandbox/kube"
	"github.com/baton/baton/sandbox/local"
)

// A Site is all that it takes to reach one sandbox, from any process.
type Site struct {
	Setup
	Paths config.Paths
	// Root is the user's folder. Without one, the provider makes its own in RootsDir.
	Root, RootsDir string
	// ID is what a new sandbox is to be called, if that matters.
	ID           string
	HostCommands bool
	Mounts       []Mount
}

// A Mount lets a file or folder of this host into a sandbox whose provider has Guests.
type Mount = bwrap.Mount

type reportKey struct{}

// WithReport returns a context in which a slow start says how it is going.
func WithReport(ctx context.Context, report func(status string)) context.Context {
	return context.WithValue(ctx, reportKey{}, report)
}

func report(ctx context.Context, status string) {
	if report, ok := ctx.Value(reportKey{}).(func(string)); ok {
		report(status)
	}
}

// Open calls no engine.
func (s Site) Open() (sandbox.Provider, error) {
	state := filepath.Join(s.Paths.StateDir, "providers", string(s.Provider))
	var id func() string
	if s.ID != "" {
		id = func() string { return s.ID }
	}
	switch s.Provider {
	case Local:
		return provider(local.New(local.Options{
			RootDir: s.Root, RootsDir: s.RootsDir, StateDir: state, GenerateID: id, UnsafeAllowHostCommands: s.HostCommands, NoInheritEnv: true,
		}))
	case Bwrap:
		return provider(bwrap.New(bwrap.Options{
			RootDir: s.Root, RootsDir: s.RootsDir, StateDir: state, GenerateID: id, Program: s.Program, Home: s.Home, Mounts: s.Mounts, Hide: Private(s.Paths),
		}))
	case Docker:
		return provider(docker.New(docker.Options{
			RootDir: s.Root, RootsDir: s.RootsDir, StateDir: state, GenerateID: id, Endpoint: s.Endpoint, Image: s.Image, Report: report,
		}))
	case Kube:
		return provider(kube.New(kube.Options{
			RootsDir: s.RootsDir, StateDir: state, GenerateID: id, Cluster: s.Cluster, Image: s.Image, Report: report,
			RuntimeClass: s.RuntimeClass, StartTimeout: s.StartTimeout,
		}))
	}
	return nil, fmt.Errorf("this baton has no provider %q: upgrade it", s.Provider)
}

// provider keeps a nil pointer from becoming an interface that is not nil.
func provider[P sandbox.Provider](made P, err error) (sandbox.Provider, error) {
	if err != nil {
		return nil, err
	}
	return made, nil
}

// Private returns what would let a command out of its isolation: the sockets, the state and the settings.
func Private(paths config.Paths) []string {
	return []string{paths.StateDir, paths.SocketDir(), paths.ConfigFile}
}
