package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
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

	// Own has the text of the provider's keys that have no field above.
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

// providersForm is what may stand in [providers]: a struct for each provider, with a field for each key that it states.
var providersForm = sync.OnceValue(func() reflect.Type {
	var tables []reflect.StructField
	for _, provider := range providers {
		var fields []reflect.StructField
		for _, key := range provider.Keys() {
			fields = withField(fields, key, cmp.Or(sharedForm(key), reflect.TypeFor[string]()))
		}
		if len(fields) > 0 {
			tables = withField(tables, provider.Name, reflect.StructOf(fields))
		}
	}
	return reflect.StructOf(tables)
})

func withField(fields []reflect.StructField, key string, form reflect.Type) []reflect.StructField {
	tag := reflect.StructTag(fmt.Sprintf("toml:%q", key))
	return append(fields, reflect.StructField{Name: fmt.Sprint("F", len(fields)), Type: form, Tag: tag})
}

// sharedForm returns the type of a key of providerTable, or nil for a key that is a provider's own.
func sharedForm(key string) reflect.Type {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[providerTable]()) {
		if keyOf(field) == key {
			return field.Type
		}
	}
	return nil
}

func (t providersTable) settings(d document) (_ map[string]Provider, err error) {
	settings := map[string]Provider{}
	for _, name := range ProviderNames() {
		if !d.has("providers", name) {
			continue
		}
		if settings[name], err = t[name].settings(d, name); err != nil {
			return nil, err
		}
	}
	return settings, nil
}

func (t providerTable) settings(d document, name string) (p Provider, err error) {
	trim := strings.TrimSpace
	p.Image, p.Kubeconfig, p.RuntimeClass = trim(t.Image), trim(t.Kubeconfig), trim(t.RuntimeClass)
	p.Context, p.Namespace = trim(t.Context), trim(t.Namespace)
	for _, pattern := range t.Env {
		if !regexp.MustCompile(`^[\w*]+$`).MatchString(trim(pattern)) {
			variable, _, _ := strings.Cut(pattern, "=") // The rest may be a secret.
			return p, d.errorf(d.line("providers", name, "env"), `env has %.40q: list only names, as in ["ANTHROPIC_API_KEY", "NPM_*"]`, variable)
		}
		p.Env = append(p.Env, trim(pattern))
	}
	var mistakes [5]error
	p.Read, mistakes[0] = d.hostPaths(t.Read, name, "read")
	p.Write, mistakes[1] = d.hostPaths(t.Write, name, "write")
	p.StartTimeout, mistakes[2] = d.duration(t.StartTimeout, 0, "providers", name, "start_timeout")
	p.Limits, mistakes[3] = t.limits(d, "providers", name)
	p.Own, mistakes[4] = d.ownKeys(name)
	return p, cmp.Or(mistakes[:]...)
}

// hostPaths checks and cleans the paths that a provider's key lists.
func (d document) hostPaths(list []string, provider, key string) (paths []string, _ error) {
	for _, typed := range list {
		dir := path.Clean(strings.TrimSpace(typed))
		if dir == "/" || (!path.IsAbs(dir) && dir != "~" && !strings.HasPrefix(dir, "~/")) {
			return nil, d.errorf(d.line("providers", provider, key), "%s has %q: use a path below / or ~", key, typed)
		}
		paths = append(paths, dir)
	}
	return paths, nil
}

// ownKeys reads the keys of a provider's table that providerTable has no field for.
func (d document) ownKeys(provider string) (own map[string]string, _ error) {
	var file struct{ Providers map[string]map[string]any }
	err := toml.Unmarshal(d.text, &file)
	for key, value := range file.Providers[provider] {
		if text, isText := value.(string); isText && sharedForm(key) == nil {
			if own == nil {
				own = map[string]string{}
			}
			own[key] = strings.TrimSpace(text)
		}
	}
	return own, err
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
