// Package backend knows the four providers by name: how the user's choice becomes a
// setup that can be stored, and a setup a provider.
package backend

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/docker"
	"github.com/baton/baton/sandbox/kube"
)

// A Name is a provider's.
type Name string

// The providers.
const (
	Local  Name = "local"
	Bwrap  Name = "bwrap"
	Docker Name = "docker"
	Kube   Name = "kube"
)

// Isolated means that its commands need no consent, and inherit no environment.
func (n Name) Isolated() bool { return n != Local }

// Remote means that its commands are in a container, where baton has no process.
func (n Name) Remote() bool { return n == Docker || n == Kube }

// A Setup is how a sandbox was made. The supervisor has no environment, so it holds
// the few paths and addresses that came from the user's, and no secret.
type Setup struct {
	Provider    Name            `json:"provider"`
	Network     sandbox.Network `json:"network,omitempty"`
	MemoryBytes int64           `json:"memory_bytes,omitempty"`
	CPUs        float64         `json:"cpus,omitempty"`

	// Program is bubblewrap, and Home the user's folder.
	Program string `json:"program,omitempty"`
	Home    string `json:"home,omitempty"`

	// GitEnv is for checkpoints, which ignore what the user's git does.
	GitEnv GitEnv `json:"git_env,omitempty"`

	Image        string          `json:"image,omitempty"`
	Endpoint     docker.Endpoint `json:"endpoint,omitzero"`
	Cluster      kube.Cluster    `json:"cluster,omitzero"`
	RuntimeClass string          `json:"runtime_class,omitempty"`
	StartTimeout time.Duration   `json:"start_timeout_ns,omitempty"`
}

// Spec returns what the provider is asked for.
func (s Setup) Spec(ttl time.Duration) sandbox.Spec {
	return sandbox.Spec{TTL: ttl, Network: s.Network, Resources: sandbox.Resources{MemoryBytes: s.MemoryBytes, CPUs: s.CPUs}}
}

// Place names the engine or the cluster, if there is one.
func (s Setup) Place() string {
	if s.Provider == Kube {
		return s.Cluster.Context + "/" + s.Cluster.Namespace
	}
	return s.Endpoint.Host
}

// Getenv looks in a list of NAME=value entries, of which the last wins.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// GitEnv is the NAME=value entries that say where git and its settings are. They are
// joined by zero bytes, so that a Setup can be compared.
type GitEnv string

// GitEnvOf picks them from a whole environment.
func GitEnvOf(env []string) GitEnv {
	kept := []string{"PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"}
	return GitEnv(strings.Join(slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(kept, name)
	}), "\x00"))
}

// Entries returns them one by one.
func (env GitEnv) Entries() []string { return strings.Split(string(env), "\x00") }

// Choose completes a choice from the settings, and then from the caller's environment.
func Choose(choice wire.ProviderChoice, settings config.Settings, env []string) (s Setup, err error) {
	name := cmp.Or(strings.ToLower(choice.Name), settings.Provider)
	if !slices.Contains(config.ProviderNames(), name) {
		return s, wire.Invalid.With(fmt.Sprintf("there is no provider %.60q: use %s", name, strings.Join(config.ProviderNames(), ", ")))
	}
	asked, defaults, getenv := choice.Container, settings.Providers[name], func(name string) string { return Getenv(env, name) }
	s = Setup{
		Provider: Name(name), Network: cmp.Or(choice.Network, sandbox.Network(defaults.Network)),
		MemoryBytes: cmp.Or(asked.MemoryBytes, defaults.MemoryBytes), CPUs: cmp.Or(asked.CPUs, defaults.CPUs),
	}
	if asked.Image != "" && !s.Provider.Remote() {
		return s, wire.Refused.With(fmt.Sprintf("the %s provider runs this host's programs, and takes no image: use --provider docker", name))
	}
	if asked.Context+asked.Namespace+asked.RuntimeClass != "" && s.Provider != Kube {
		return s, wire.Refused.With("a context, a namespace and a runtime class are for pods: use --provider kube")
	}
	if s.Provider.Remote() {
		s.Image = cmp.Or(asked.Image, defaults.Image, docker.DefaultImage)
	}
	switch s.Provider {
	case Local:
	case Bwrap:
		found, _ := sandbox.HostCommand{Args: []string{"bwrap"}, Env: env, Dir: "/"}.LookPath() // The provider says that it is missing.
		if s.Program, s.Home = found, filepath.Clean(getenv("HOME")); !filepath.IsAbs(s.Home) || s.Home == "/" {
			s.Home = "/home/user"
		}
	case Docker:
		s.Endpoint = docker.FindEndpoint(getenv)
	case Kube:
		s.RuntimeClass, s.StartTimeout = cmp.Or(asked.RuntimeClass, defaults.RuntimeClass), defaults.StartTimeout
		s.Cluster, err = kube.Cluster{
			Kubeconfig: InHome(defaults.Kubeconfig, getenv("HOME")), Path: getenv("PATH"), Home: getenv("HOME"),
			Context: cmp.Or(asked.Context, defaults.Context), Namespace: cmp.Or(asked.Namespace, defaults.Namespace),
		}.Complete(getenv)
	}
	return s, err
}

// InHome replaces a leading ~.
func InHome(path, home string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return home + path[1:]
	}
	return path
}
