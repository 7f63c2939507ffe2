package backend

import "github.com/baton/baton/agents/internal/process/environ"

// The providers that the engine still tests by name.
const (
	Local Name = "local"
	Bwrap Name = "bwrap"
	Kube  Name = "kube"
)

// Isolated is the capability of that name.
func (n Name) Isolated() bool { return Setup{Provider: n}.Can().Isolated }

// Remote is the capability of that name.
func (n Name) Remote() bool { return Setup{Provider: n}.Can().Remote }

// Getenv is [environ.Get].
func Getenv(env []string, name string) string { return environ.Get(env, name) }
