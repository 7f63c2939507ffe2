package registry

import (
	"fmt"
	"os"
	"sync"

	"github.com/baton/baton/sandbox/internal/hostfs"
)

// The folders that the provider makes, and the only ones that it ever deletes.
const (
	tempPrefix = "baton-tmp-"
	rootPrefix = "baton-root-"
)

// makeTemp makes a sandbox's /tmp, somewhere outside its root.
func makeTemp(root string) (string, error) {
	for _, parent := range []string{os.TempDir(), "/tmp", "/var/tmp"} {
		if _, inRoot := hostfs.Under(hostfs.RealPath(root), hostfs.RealPath(parent)); !inRoot {
			return os.MkdirTemp(parent, tempPrefix)
		}
	}
	return "", fmt.Errorf("every temporary folder is inside %s: use a narrower root", root)
}

// IsUsersRoot reports whether a sandbox's HostRoot is a RootDir, which all of its provider's sandboxes share.
func IsUsersRoot(hostRoot string) bool { return hostRoot != "" && !isMade(hostRoot, rootPrefix) }

// Tenants remembers whom each RootDir serves, within one process. The zero value is ready to use.
type Tenants struct {
	mu     sync.Mutex
	byRoot map[string]tenant
}

type tenant struct {
	name    string
	entries int
}

// Enter gives root to name until leave is called. If another has it, leave is nil and other is its name.
func (t *Tenants) Enter(root, name string) (leave func(), other string) {
	root = hostfs.RealPath(root)
	t.mu.Lock()
	defer t.mu.Unlock()
	current := t.byRoot[root]
	if current.entries > 0 && current.name != name {
		return nil, current.name
	}
	if t.byRoot == nil {
		t.byRoot = map[string]tenant{}
	}
	t.byRoot[root] = tenant{name, current.entries + 1}
	return sync.OnceFunc(func() { t.leave(root) }), ""
}

func (t *Tenants) leave(root string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	current := t.byRoot[root]
	current.entries--
	t.byRoot[root] = current
	if current.entries == 0 {
		delete(t.byRoot, root)
	}
}
