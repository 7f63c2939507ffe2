package config

import (
	"errors"
	"math"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/pelletier/go-toml/v2"
)

// Provider is a [providers.NAME] table. Each provider has only some of the keys.
type Provider struct {
	// Env names the caller's variables that commands get. A name may hold *.
	Env []string
	// Read and Write are host paths that commands see. They may begin with ~.
	Read, Write []string

	Limits
	Image                                        string
	Kubeconfig, Context, Namespace, RuntimeClass string
	StartTimeout                                 time.Duration

	// Own has the values of any keys that are special to this provider, and have no field above.
	Own map[string]string
}

// Limits is what a sandbox may use. What is zero is left open.
type Limits struct {
	// Network is "full" or "none".
	Network     string
	MemoryBytes int64
	CPUs        float64
}

// These are [providers] as the user writes it. A provider's table may have only the keys that it states.
type (
	providersTable map[string]providerTable
	providerTable  struct {
		Env, Read, Write []string
		Image            string
		limitsTable
		Kubeconfig, Context, Namespace string
		RuntimeClass                   string `toml:"runtime_class"`
		StartTimeout                   span   `toml:"start_timeout"`
	}
	limitsTable struct {
		Network, Memory string
		CPUs            number
	}
)

// sharedForm returns the type of a key of providerTable, or nil for a key that is a provider's own.
func sharedForm(key string) reflect.Type {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[providerTable]()) {
		if keyOf(field) == key {
			return field.Type
		}
	}
	return nil
}

func (t providersTable) settings(d *document) map[string]Provider {
	settings := map[string]Provider{}
	for _, name := range ProviderNames() {
		if d.has("providers", name) {
			settings[name] = t[name].settings(d, name)
		}
	}
	return settings
}

func (t providerTable) settings(d *document, name string) (p Provider) {
	trim := strings.TrimSpace
	p.Image, p.Kubeconfig, p.RuntimeClass = trim(t.Image), trim(t.Kubeconfig), trim(t.RuntimeClass)
	p.Context, p.Namespace = trim(t.Context), trim(t.Namespace)
	for _, pattern := range t.Env {
		if !regexp.MustCompile(`^[\w*]+$`).MatchString(trim(pattern)) {
			variable, _, _ := strings.Cut(pattern, "=") // The rest may be a secret.
			d.failf(d.line("providers", name, "env"), `env has %.40q: list only names, as in ["ANTHROPIC_API_KEY", "NPM_*"]`, variable)
		}
		p.Env = append(p.Env, trim(pattern))
	}
	p.Read = d.hostPaths(t.Read, name, "read")
	p.Write = d.hostPaths(t.Write, name, "write")
	p.StartTimeout = d.duration(t.StartTimeout, 0, "providers", name, "start_timeout")
	p.Limits = t.limits(d, "providers", name)
	p.Own = d.ownKeys(name)
	return p
}

// hostPaths checks and cleans the paths that a provider's key lists.
func (d *document) hostPaths(list []string, provider, key string) (paths []string) {
	for _, typed := range list {
		dir := path.Clean(strings.TrimSpace(typed))
		if dir == "/" || (!path.IsAbs(dir) && dir != "~" && !strings.HasPrefix(dir, "~/")) {
			d.failf(d.line("providers", provider, key), "%s has %q: use a path below / or ~", key, typed)
		}
		paths = append(paths, dir)
	}
	return paths
}

// ownKeys reads the keys of a provider's table that providerTable has no field for.
func (d *document) ownKeys(provider string) (own map[string]string) {
	var file struct{ Providers map[string]map[string]any }
	_ = toml.Unmarshal(d.text, &file) // decode has noted a malformed file.
	for key, value := range file.Providers[provider] {
		if text, isText := value.(string); isText && sharedForm(key) == nil {
			if own == nil {
				own = map[string]string{}
			}
			own[key] = strings.TrimSpace(text)
		}
	}
	return own
}

func (t limitsTable) limits(d *document, table ...string) (l Limits) {
	key := func(name string) []string { return append(slices.Clone(table), name) }
	l.Network = choose(d, t.Network, []string{"full", "none"}, key("network")...)
	var err error
	if l.MemoryBytes, err = ParseMemory(t.Memory); err != nil && t.Memory != "" {
		d.failf(d.line(key("memory")...), "memory is %q: %v", t.Memory, err)
	}
	if l.CPUs, err = ParseCPUs(string(t.CPUs)); err != nil && t.CPUs != "" {
		d.failf(d.line(key("cpus")...), "cpus is %q: %v", t.CPUs, err)
	}
	return l
}

// ParseMemory reads a limit such as "512m", "2G" or "1.5GiB". As for Docker, every unit is a power of 1024.
func ParseMemory(text string) (int64, error) {
	const least = 16 << 20
	amount := strings.TrimSuffix(strings.TrimSuffix(tidy(text), "b"), "i")
	if strings.ContainsAny(amount, "kmgt") {
		amount += "ib"
	}
	bytes, err := humanize.ParseBytes(amount)
	if err != nil || bytes < least || bytes > math.MaxInt64 || strings.Contains(amount, ",") {
		return 0, errors.New("use a size such as 512MB or 2GB, and at least 16MB")
	}
	return int64(bytes), nil
}

// ParseCPUs reads a limit such as "2" or "0.5".
func ParseCPUs(text string) (float64, error) {
	cpus, err := strconv.ParseFloat(tidy(text), 64)
	if err != nil || !(cpus >= 0.01 && cpus <= 4096) {
		return 0, errors.New("use a number of cores such as 2 or 0.5, and at least 0.01")
	}
	return cpus, nil
}
