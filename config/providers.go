package config

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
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
}

// Limits is what a sandbox may use. What is zero is left open.
type Limits struct {
	// Network is "full" or "none".
	Network     string
	MemoryBytes int64
	CPUs        float64
}

// ProviderNames returns the providers, the least isolated first.
func ProviderNames() []string { return []string{"local", "bwrap", "docker", "kube"} }

var providerKeys = map[string][]string{
	"bwrap":  {"env", "read", "write", "network"},
	"docker": {"env", "image", "network", "memory", "cpus"},
	"kube":   {"env", "image", "network", "memory", "cpus", "kubeconfig", "context", "namespace", "runtime_class", "start_timeout"},
}

type (
	providerTable struct {
		limitsTable
		Env, Read, Write                      []string
		Image, Kubeconfig, Context, Namespace string
		RuntimeClass                          string `toml:"runtime_class"`
		StartTimeout                          string `toml:"start_timeout"`
	}
	limitsTable struct {
		Network, Memory string
		CPUs            number
	}
)

// A number is written with or without quotes, and with or without a fraction.
type number string

func (n *number) UnmarshalText(text []byte) error {
	*n = number(text)
	return nil
}

func knownProviderKeys(key []string) string {
	if len(key) > 1 && providerKeys[tidy(key[1])] != nil {
		return "[providers." + tidy(key[1]) + "] has " + strings.Join(providerKeys[tidy(key[1])], ", ")
	}
	return "the tables are [providers.bwrap], [providers.docker] and [providers.kube]"
}

func (d document) providerName(text string, key ...string) (string, error) {
	if name := tidy(text); name == "" || slices.Contains(ProviderNames(), name) {
		return name, nil
	}
	return "", d.errorf(d.line(key...), "provider is %q: use %s", text, strings.Join(ProviderNames(), ", "))
}

func (d document) providers(tables map[string]providerTable) (map[string]Provider, error) {
	providers := map[string]Provider{}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		known, at := providerKeys[tidy(name)], []string{"providers", name}
		if known == nil {
			return nil, d.errorf(d.line(at...), "there is no [providers.%s]: %s", name, knownProviderKeys(nil))
		}
		for _, key := range slices.Concat(providerKeys["bwrap"], providerKeys["kube"]) {
			if d.has("providers", name, key) && !slices.Contains(known, key) {
				return nil, d.errorf(d.line("providers", name, key), "%s cannot honour %s: %s", tidy(name), key, knownProviderKeys(at))
			}
		}
		var err error
		if providers[tidy(name)], err = tables[name].provider(d, name); err != nil {
			return nil, err
		}
	}
	return providers, nil
}

func (t providerTable) provider(d document, name string) (p Provider, err error) {
	trim := strings.TrimSpace
	p = Provider{Image: trim(t.Image), Kubeconfig: trim(t.Kubeconfig), Context: trim(t.Context), Namespace: trim(t.Namespace), RuntimeClass: trim(t.RuntimeClass)}
	for _, pattern := range t.Env {
		if !regexp.MustCompile(`^[\w*]+$`).MatchString(trim(pattern)) {
			variable, _, _ := strings.Cut(pattern, "=") // The rest may be a key.
			return p, d.errorf(d.line("providers", name, "env"), "env has %.40q: list only names, as in [\"ANTHROPIC_API_KEY\", \"NPM_*\"]", variable)
		}
		p.Env = append(p.Env, trim(pattern))
	}
	for _, list := range []struct {
		key   string
		typed []string
		to    *[]string
	}{{"read", t.Read, &p.Read}, {"write", t.Write, &p.Write}} {
		for _, typed := range list.typed {
			dir := path.Clean(trim(typed))
			if dir == "/" || (!path.IsAbs(dir) && dir != "~" && !strings.HasPrefix(dir, "~/")) {
				return p, d.errorf(d.line("providers", name, list.key), "%s has %q: use a path below / or ~", list.key, typed)
			}
			*list.to = append(*list.to, dir)
		}
	}
	if t.StartTimeout != "" {
		p.StartTimeout, err = d.duration(t.StartTimeout, "providers", name, "start_timeout")
	}
	limits, bad := t.limits(d, "providers", name)
	p.Limits = limits
	return p, cmp.Or(err, bad)
}

func (t limitsTable) limits(d document, table ...string) (l Limits, err error) {
	complain := func(key, text string, fix error) error {
		return d.errorf(d.line(append(slices.Clone(table), key)...), "%s is %q: %v", key, text, fix)
	}
	if l.Network = tidy(t.Network); l.Network != "" && l.Network != "full" && l.Network != "none" {
		return l, complain("network", t.Network, errors.New(`use "full" or "none"`))
	}
	if t.Memory != "" {
		if l.MemoryBytes, err = ParseMemory(t.Memory); err != nil {
			return l, complain("memory", t.Memory, err)
		}
	}
	if t.CPUs != "" {
		if l.CPUs, err = ParseCPUs(string(t.CPUs)); err != nil {
			return l, complain("cpus", string(t.CPUs), err)
		}
	}
	return l, nil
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
