package docker

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/cli/cli/config"
	"github.com/docker/cli/cli/config/configfile"
	"github.com/docker/cli/cli/context/store"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostenv"
)

// An Endpoint is where an engine listens.
type Endpoint struct {
	// Host is a unix://, tcp:// or ssh:// address.
	Host string `json:"host"`
	// CertDir holds ca.pem, or cert.pem and key.pem, or all three, for TLS.
	CertDir string `json:"cert_dir,omitempty"`
	// SkipVerify asks for TLS with no check of the engine's certificate.
	SkipVerify bool `json:"skip_verify,omitempty"`
	// Context is the Docker context that the fields above come from. If Host is empty, [New] reads them from it.
	Context string `json:"context,omitempty"`
	// ConfigDir holds config.json and the contexts. The default is DOCKER_CONFIG, or ~/.docker.
	ConfigDir string `json:"config_dir,omitempty"`
}

// FindEndpoint follows DOCKER_HOST and its TLS variables, or else DOCKER_CONTEXT, or else the current context,
// as docker does. With none it takes the first of the usual sockets of Docker and Podman that is there.
// A context that cannot be read leaves Host empty, and [New] says why.
func FindEndpoint(getenv func(string) string) Endpoint {
	found := Endpoint{Host: strings.TrimSpace(getenv("DOCKER_HOST")), ConfigDir: configDir(getenv)}
	if found.Host != "" {
		verify, encrypt := getenv("DOCKER_TLS_VERIFY") != "", getenv("DOCKER_TLS") != ""
		found.CertDir, found.SkipVerify = hostenv.Absolute(getenv("DOCKER_CERT_PATH"), getenv), encrypt && !verify
		if verify || encrypt {
			found.CertDir = cmp.Or(found.CertDir, found.ConfigDir, ".docker")
		}
		return found
	}
	settings, _ := found.settings() // As docker does, it goes on without them. Making a container warns of that.
	if name := cmp.Or(getenv("DOCKER_CONTEXT"), settings.CurrentContext); name != "" && name != defaultContext {
		found.Context = name
		found, _ = found.readContext()
		return found
	}
	found.Host = "unix://" + usualSocket(getenv)
	return found
}

// defaultContext is stored nowhere, and stands for the variables.
const defaultContext = "default"

func configDir(getenv func(string) string) string {
	dir, home := getenv("DOCKER_CONFIG"), getenv("HOME")
	if dir == "" && home != "" {
		dir = filepath.Join(home, ".docker")
	}
	return hostenv.Absolute(dir, getenv)
}

func usualSocket(getenv func(string) string) string {
	home, runtime := getenv("HOME"), cmp.Or(getenv("XDG_RUNTIME_DIR"), fmt.Sprint("/run/user/", os.Getuid()))
	sockets := []string{
		"/var/run/docker.sock", runtime + "/docker.sock", home + "/.docker/run/docker.sock",
		runtime + "/podman/podman.sock", "/run/podman/podman.sock",
	}
	for _, socket := range sockets {
		if _, err := os.Stat(socket); err == nil {
			return socket
		}
	}
	return sockets[0]
}

// complete fills in what is empty.
func (e Endpoint) complete(env hostenv.Env) (Endpoint, error) {
	e.ConfigDir = cmp.Or(e.ConfigDir, configDir(env.Get))
	if e.Host == "" && (e.Context == "" || e.Context == defaultContext) {
		chosen := hostenv.Env{"DOCKER_CONFIG=" + e.ConfigDir, "DOCKER_CONTEXT=" + cmp.Or(e.Context, env.Get("DOCKER_CONTEXT"))}
		e = FindEndpoint(slices.Concat(env, chosen).Get)
	}
	if e.Host == "" {
		return e.readContext()
	}
	return e, nil
}

// settings reads config.json. Even with an error it returns what it could read.
func (e Endpoint) settings() (*configfile.ConfigFile, error) {
	if e.ConfigDir == "" {
		return configfile.New(""), nil
	}
	return config.Load(e.ConfigDir)
}

func (e Endpoint) readContext() (Endpoint, error) {
	const kind = "docker" // A context has endpoints of several kinds.
	type address struct {
		Host          string
		SkipTLSVerify bool
	}
	types := store.NewConfig(nil, store.EndpointTypeGetter(kind, func() any { return new(address) }))
	contexts := store.New(filepath.Join(e.ConfigDir, "contexts"), types)
	stored, err := contexts.GetMetadata(e.Context)
	found, _ := stored.Endpoints[kind].(address)
	switch {
	case errdefs.IsNotFound(err):
		return e, sandbox.Unavailablef("%s has no context %.60q: choose one of `docker context ls`", e.ConfigDir, e.Context)
	case err != nil:
		return e, sandbox.Unavailablef("the context %.60q cannot be read (%s): make it anew with `docker context`", e.Context, err.Error())
	case found.Host == "":
		return e, sandbox.Unavailablef("the context %.60q names no engine: give it one with `docker context update`", e.Context)
	}
	e.Host, e.SkipVerify = found.Host, found.SkipTLSVerify
	certs := filepath.Join(contexts.GetStorageInfo(e.Context).TLSPath, kind)
	if _, err := os.Stat(certs); !os.IsNotExist(err) {
		e.CertDir = certs
	}
	return e, nil
}

// name is for messages.
func (e Endpoint) name() string {
	if e.Context != "" {
		return fmt.Sprintf("%s (context %s)", e.Host, e.Context)
	}
	return e.Host
}
