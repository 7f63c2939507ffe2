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
	"path/filepath"
	"strings"
	"time"

	"github.com/moby/moby/client"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/container"
	"github.com/baton/baton/sandbox/internal/registry"
)

// DefaultImage is small, and has all that baton needs.
const DefaultImage = "debian:stable-slim"

// Options configures a [Provider].
type Options struct {
	// Endpoint is the engine. The default is that of this process's environment.
	Endpoint Endpoint
	// Image is pulled if the engine lacks it. The default is DefaultImage.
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

// An Endpoint is where an engine listens.
type Endpoint struct {
	// Host is a unix:// or tcp:// address.
	Host string `json:"host"`
	// CertDir holds ca.pem, cert.pem and key.pem, for TLS.
	CertDir string `json:"cert_dir,omitempty"`
}

// FindEndpoint follows DOCKER_HOST and its TLS variables. With none it takes the first
// of the usual sockets of Docker and Podman that is there.
func FindEndpoint(getenv func(string) string) Endpoint {
	home, runtime := getenv("HOME"), cmp.Or(getenv("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Getuid()))
	if host := getenv("DOCKER_HOST"); host != "" {
		found := Endpoint{Host: host, CertDir: getenv("DOCKER_CERT_PATH")}
		if getenv("DOCKER_TLS_VERIFY") != "" {
			found.CertDir = cmp.Or(found.CertDir, filepath.Join(home, ".docker"))
		}
		return found
	}
	sockets := []string{
		"/var/run/docker.sock", runtime + "/docker.sock", home + "/.docker/run/docker.sock",
		runtime + "/podman/podman.sock", "/run/podman/podman.sock",
	}
	for _, socket := range sockets {
		if _, err := os.Stat(socket); err == nil {
			return Endpoint{Host: "unix://" + socket}
		}
	}
	return Endpoint{Host: "unix://" + sockets[0]}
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
	if opts.Endpoint.Host == "" {
		opts.Endpoint = FindEndpoint(os.Getenv)
	}
	api, err := opts.Endpoint.client()
	if err != nil {
		return nil, err
	}
	host, image := opts.Endpoint.Host, cmp.Or(opts.Image, DefaultImage)
	if opts.RootDir != "" && !strings.HasPrefix(host, "unix://") {
		return nil, fmt.Errorf("%w: the engine at %s may not have this machine's files: work on a copy", sandbox.ErrUnsupported, host)
	}
	if opts.Report == nil {
		opts.Report = func(context.Context, string) {}
	}
	core, err := container.New(container.Options{
		Engine: &engine{api: api, host: host, image: image, report: opts.Report}, Target: host, Image: image, Env: opts.Env, Grace: opts.Grace,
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

func (e Endpoint) client() (*client.Client, error) {
	if !strings.HasPrefix(e.Host, "unix://") && !strings.HasPrefix(e.Host, "tcp://") {
		const fix = "set DOCKER_HOST to a unix:// or tcp:// one, such as a socket that `ssh -L` forwards"
		return nil, sandbox.Unavailablef("the engine's address is %.80q: %s", e.Host, fix)
	}
	options := []client.Opt{client.WithHost(e.Host)}
	if dir := e.CertDir; dir != "" && strings.HasPrefix(e.Host, "tcp://") {
		ca, cert, key := filepath.Join(dir, "ca.pem"), filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
		options = append(options, client.WithTLSClientConfig(ca, cert, key))
	}
	api, err := client.New(options...)
	if err != nil {
		return nil, sandbox.Unavailablef("%s: check DOCKER_HOST and DOCKER_CERT_PATH", err.Error())
	}
	return api, nil
}

// Capabilities reports that the provider enforces everything.
func (*Provider) Capabilities() sandbox.Capabilities {
	return sandbox.Capabilities{Isolated: true, NetworkNone: true, Resources: true, BindingKey: true, ReadOnly: true}
}
