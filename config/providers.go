package config

import (
	"cmp"
	"errors"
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

// Each provider's table has only the keys that it can honour.
type (
	providersTable struct {
		Bwrap struct {
			Env, Read, Write []string
			Network          string
		}
		Docker containerTable
		Kube   podTable
	}
	containerTable struct {
		Env   []string
		Image string
		limitsTable
	}
	podTable struct {
		containerTable
		Kubeconfig, Context, Namespace string
		RuntimeClass                   string `toml:"runtime_class"`
		StartTimeout                   span   `toml:"start_timeout"`
	}
	limitsTable struct {
		Network, Memory string
		CPUs            number
	}
)

// providerTable is any one of those tables.
type providerTable struct {
	name string
	podTable
	Read, Write []string
}

func (t providersTable) settings(d document) (_ map[string]Provider, err error) {
	bwrap := containerTable{Env: t.Bwrap.Env, limitsTable: limitsTable{Network: t.Bwrap.Network}}
	providers := map[string]Provider{}
	for _, table := range []providerTable{
		{name: "bwrap", podTable: podTable{containerTable: bwrap}, Read: t.Bwrap.Read, Write: t.Bwrap.Write},
		{name: "docker", podTable: podTable{containerTable: t.Docker}},
		{name: "kube", podTable: t.Kube},
	} {
		if !d.has("providers", table.name) {
			continue
		}
		if providers[table.name], err = table.provider(d); err != nil {
			return nil, err
		}
	}
	return providers, nil
}

func (t providerTable) provider(d document) (p Provider, err error) {
	name, trim := t.name, strings.TrimSpace
	p = Provider{Image: trim(t.Image), Kubeconfig: trim(t.Kubeconfig), Context: trim(t.Context), Namespace: trim(t.Namespace), RuntimeClass: trim(t.RuntimeClass)}
	for _, pattern := range t.Env {
		if !regexp.MustCompile(`^[\w*]+$`).MatchString(trim(pattern)) {
			variable, _, _ := strings.Cut(pattern, "=") // The rest may be a key.
			return p, d.errorf(d.line("providers", name, "env"), "env has %.40q: list only names, as in [\"ANTHROPIC_API_KEY\", \"NPM_*\"]", variable)
		}
		p.Env = append(p.Env, trim(pattern))
	}
	for _, paths := range []struct {
		key   string
		typed []string
		to    *[]string
	}{{"read", t.Read, &p.Read}, {"write", t.Write, &p.Write}} {
		for _, typed := range paths.typed {
			dir := path.Clean(trim(typed))
			if dir == "/" || (!path.IsAbs(dir) && dir != "~" && !strings.HasPrefix(dir, "~/")) {
				return p, d.errorf(d.line("providers", name, paths.key), "%s has %q: use a path below / or ~", paths.key, typed)
			}
			*paths.to = append(*paths.to, dir)
		}
	}
	p.StartTimeout, err = d.duration(t.StartTimeout, 0, "providers", name, "start_timeout")
	limits, bad := t.limits(d, "providers", name)
	p.Limits = limits
	return p, cmp.Or(err, bad)
}

func (t limitsTable) limits(d document, table ...string) (l Limits, err error) {
	complain := func(key, text string, fix error) error {
		return d.errorf(d.line(append(slices.Clone(table), key)...), "%s is %q: %v", key, text, fix)
	}
	if key := append(slices.Clone(table), "network"); d.has(key...) {
		if l.Network, err = choose(d, t.Network, []string{"full", "none"}, key...); err != nil {
			return l, err
		}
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
