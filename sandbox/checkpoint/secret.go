package checkpoint

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/sandbox/workspace"
)

// secretNames is all that a copy leaves out, but for what is only bulky. So a name
// that is added there is hidden here too.
var secretNames = sync.OnceValue(func() []string {
	return slices.DeleteFunc(workspace.DefaultExcludes(), func(name string) bool {
		return slices.Contains([]string{".git", "node_modules", "__pycache__", ".venv"}, name)
	})
})

// isSecret reports a path with a secret's name, or inside a folder with one.
func isSecret(at string) bool {
	for name := range strings.SplitSeq(strings.ToLower(at), "/") {
		for _, pattern := range secretNames() {
			if matched, _ := path.Match(pattern, name); matched {
				return true
			}
		}
	}
	return false
}
