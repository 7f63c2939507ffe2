package config

import (
	"slices"
	"strings"
)

// providers is the one list of the providers, the least isolated first. The first is the default.
// To add one, state it here, and give it a driver in agents/internal/backend.
var providers = []ProviderCapabilities{
	{Name: "local"},
	{Name: "bwrap", Isolated: true, Guests: true, keys: "env read write network"},
	{Name: "docker", Isolated: true, Remote: true, keys: containerKeys},
	{Name: "kube", Isolated: true, Remote: true, CopyOnly: true, keys: containerKeys + podKeys},
	{Name: "e2b", Isolated: true, Remote: true, CopyOnly: true, keys: "env image network"},
}

const (
	containerKeys = "env image network memory cpus"
	podKeys       = " kubeconfig context namespace runtime_class start_timeout"
)

// ProviderCapabilities says what a provider can do. Code that depends on the provider tests these fields, and never its name.
type ProviderCapabilities struct {
	Name string
	// Isolated means that its commands are kept from the host. They need no consent to host commands, and inherit no environment.
	Isolated bool
	// Remote means that its commands run in a container, where baton has no process.
	Remote bool
	// Guests means that its commands are processes of this host in mounts of their own, as under bubblewrap.
	// They reach the supervisor through a separate socket, which serves only their own sandbox.
	Guests bool
	// CopyOnly means that it cannot work in place on a folder of this host.
	CopyOnly bool

	// keys are those of its [providers.NAME] table, with spaces between.
	keys string
}

// Keys returns the keys of the provider's table in config.toml.
func (c ProviderCapabilities) Keys() []string { return strings.Fields(c.keys) }

// Takes reports whether the provider's table in config.toml may have key. The flag and the team file's key of that name follow suit.
func (c ProviderCapabilities) Takes(key string) bool { return slices.Contains(c.Keys(), key) }

// ProviderCan returns the capabilities of the provider with that name. An unknown name, such as
// one that a later baton has stored, counts as isolated, so that its commands never run on this host.
func ProviderCan(name string) ProviderCapabilities {
	for _, provider := range providers {
		if provider.Name == name {
			return provider
		}
	}
	return ProviderCapabilities{Name: name, Isolated: true}
}

// ProvidersThat returns the names of the providers for which can is true, the least isolated first.
func ProvidersThat(can func(ProviderCapabilities) bool) (names []string) {
	for _, provider := range providers {
		if can(provider) {
			names = append(names, provider.Name)
		}
	}
	return names
}

// ProvidersTaking returns the names of the providers that honour a key, the least isolated first.
func ProvidersTaking(key string) []string {
	return ProvidersThat(func(c ProviderCapabilities) bool { return c.Takes(key) })
}

// ProviderNames returns the providers, the least isolated first.
func ProviderNames() []string { return ProvidersThat(func(ProviderCapabilities) bool { return true }) }
