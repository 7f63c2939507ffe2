// Package docker provides sandboxes that are containers of Docker, or of Podman through
// its compatible socket.
//
// A container runs as the user, with no capabilities. With a RootDir it works on that
// folder, which needs an engine on this machine. Otherwise its files are in a volume on
// any engine, and what has been read of them is kept on this host.
package docker

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/container"
	"github.com/baton/baton/sandbox/internal/hostenv"
	"github.com/baton/baton/sandbox/internal/registry"
)

// DefaultImage is small, and has all that baton needs.
const DefaultImage = "debian:stable-slim"

const useCopy = "work on a copy, as `baton new --copy` does"

// Options configures a [Provider].
type Options struct {
	// Endpoint is the engine. The default is what FindEndpoint finds in HostEnv.
	Endpoint Endpoint
	// HostEnv returns the environment in which the engine is reached: its proxies, and that of ssh and of
	// credential helpers. It is asked for each connection, and no command sees it. The default is [os.Environ].
	HostEnv func() []string
	// Image is pulled if the engine lacks it, with the credentials of `docker login`. The default is DefaultImage.
	Image string
	// Env holds NAME=value entries for every command. Nothing is inherited.
	Env []string
	// Report hears how a slow start is going, such as a pull.
	Report func(ctx context.Context, status string)

	// RootDir is the host folder seen as /workspace, and is made if it is missing. By default a sandbox has
	// its own files, and their record is in RootsDir, or else in the system's temporary folder.
	RootDir, RootsDir string
	// StateDir holds the registry. The default is a folder in the user's state.
	StateDir string
	// DefaultTTL is the idle lifetime when Create gives none. The default is five minutes.
	DefaultTTL time.Duration
	// Grace is how long past its TTL a container runs on if no process is left to
	// remove it. The default is ten minutes.
	Grace time.Duration

	// Now replaces the clock that idle time is measured on.
	Now func() time.Time
	// GenerateID replaces random ids. An id has up to 40 lower-case letters and digits.
	GenerateID func() string
}

// Provider makes containers. It is a [sandbox.RootKeeper] and a [sandbox.Discarder], and
// its sandboxes are [sandbox.Remote]. Providers with the same StateDir and Endpoint see
// the same sandboxes, in any process.
type Provider struct{ *containers }

type containers = container.Provider

var (
	_ sandbox.Provider   = (*Provider)(nil)
	_ sandbox.RootKeeper = (*Provider)(nil)
	_ sandbox.Discarder  = (*Provider)(nil)
)

// New returns a provider. It does not call the engine.
func New(opts Options) (*Provider, error) {
	if opts.HostEnv == nil {
		opts.HostEnv = os.Environ
	}
	env := func() hostenv.Env { return opts.HostEnv() }
	at, err := opts.Endpoint.complete(env())
	if err != nil {
		return nil, err
	}
	api, err := at.client(env)
	if err != nil {
		return nil, err
	}
	host, image := at.Host, cmp.Or(opts.Image, DefaultImage)
	if opts.RootDir != "" && !strings.HasPrefix(host, "unix://") {
		return nil, fmt.Errorf("%w: the engine at %s may not have this machine's files: %s", sandbox.ErrUnsupported, at.name(), useCopy)
	}
	if opts.Report == nil {
		opts.Report = func(context.Context, string) {}
	}
	core, err := container.New(container.Options{
		Engine: &engine{api: api, at: at, env: env, image: image, report: opts.Report},
		Target: host, Image: image, Env: opts.Env, Grace: opts.Grace,
		Registry: registry.Options{
			Provider: "docker", RootDir: opts.RootDir, RootsDir: opts.RootsDir, StateDir: opts.StateDir,
			DefaultTTL: opts.DefaultTTL, Now: opts.Now, GenerateID: opts.GenerateID,
		},
	})
	if err != nil {
		return nil, err
	}
	return &Provider{core}, nil
}

// Capabilities reports that the provider enforces everything.
func (*Provider) Capabilities() sandbox.Capabilities {
	return sandbox.Capabilities{Isolated: true, NetworkNone: true, Resources: true, BindingKey: true, ReadOnly: true}
}
