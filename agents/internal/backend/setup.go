package backend

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/agents/internal/process/environ"
	"github.com/baton/baton/agents/internal/wire"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/docker"
	"github.com/baton/baton/sandbox/kube"
)

// A Name is the name of a provider.
type Name string

// Capabilities is what a provider states about itself.
type Capabilities = config.ProviderCapabilities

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

	// PublicEnv reaches the engine or the cluster until a whole environment is lent.
	PublicEnv PublicEnv `json:"public_env,omitempty"`

	Image        string          `json:"image,omitempty"`
	Endpoint     docker.Endpoint `json:"endpoint,omitzero"`
	Cluster      kube.Cluster    `json:"cluster,omitzero"`
	RuntimeClass string          `json:"runtime_class,omitempty"`
	StartTimeout time.Duration   `json:"start_timeout_ns,omitempty"`

	// Own is whatever else a driver needs to find its sandboxes again, in a form of its choice.
	Own string `json:"own,omitempty"`
}

// Can returns the capabilities of the setup's provider.
func (s Setup) Can() Capabilities { return config.ProviderCan(string(s.Provider)) }

// ForGuests names the provider to suggest to somebody who needs both isolation and baton inside the sandbox.
func ForGuests() string {
	return config.ProvidersThat(func(can Capabilities) bool { return can.Guests })[0]
}

// Spec returns what the provider is asked for.
func (s Setup) Spec(ttl time.Duration) sandbox.Spec {
	return sandbox.Spec{TTL: ttl, Network: s.Network, Resources: sandbox.Resources{MemoryBytes: s.MemoryBytes, CPUs: s.CPUs}}
}

// Place names the engine or the cluster, if there is one.
func (s Setup) Place() string {
	if place := drivers[s.Provider].place; place != nil {
		return place(s)
	}
	return ""
}

// GitEnv is the NAME=value entries that say where git and its settings are. They are
// joined by zero bytes, so that a Setup can be compared.
type GitEnv string

// GitEnvOf picks git's entries from a whole environment.
func GitEnvOf(env []string) GitEnv {
	kept := environ.Only(env, "PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")
	return GitEnv(strings.Join(kept, "\x00"))
}

// Entries returns the entries one by one.
func (env GitEnv) Entries() []string { return strings.Split(string(env), "\x00") }

// Choose completes a choice from the settings, and then from the caller's environment.
func Choose(choice wire.ProviderChoice, settings config.Settings, env []string) (s Setup, err error) {
	name := cmp.Or(strings.ToLower(choice.Name), settings.Provider)
	if !slices.Contains(config.ProviderNames(), name) {
		return s, wire.Invalid.With(fmt.Sprintf("there is no provider %.60q: use %s", name, strings.Join(config.ProviderNames(), ", ")))
	}
	asked, wanted := choice.Container, settings.Providers[name]
	s = Setup{
		Provider: Name(name), Network: cmp.Or(choice.Network, sandbox.Network(wanted.Network)),
		MemoryBytes: cmp.Or(asked.MemoryBytes, wanted.MemoryBytes), CPUs: cmp.Or(asked.CPUs, wanted.CPUs),
	}

	// The provider itself refuses a network policy or a limit that it cannot enforce, but it never sees these flags.
	const forPods = "a context, a namespace and a runtime class are for pods"
	for _, flag := range []struct {
		key, value string
		setting    *string
		refusal    string
	}{
		{"image", asked.Image, &wanted.Image, "the " + name + " provider runs this host's programs, and takes no image"},
		{"context", asked.Context, &wanted.Context, forPods},
		{"namespace", asked.Namespace, &wanted.Namespace, forPods},
		{"runtime_class", asked.RuntimeClass, &wanted.RuntimeClass, forPods},
	} {
		if flag.value != "" && !s.Can().Takes(flag.key) {
			return s, wire.Refused.With(flag.refusal + ": use --provider " + config.ProvidersTaking(flag.key)[0])
		}
		*flag.setting = cmp.Or(flag.value, *flag.setting)
	}
	if complete := drivers[s.Provider].complete; complete != nil {
		err = complete(&s, wanted, env)
	}
	return s, err
}

// InHome replaces a leading ~ in path with home.
func InHome(path, home string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return home + path[1:]
	}
	return path
}
