package history

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/sandbox"
)

// relative reads a path as file calls do. The workspace itself is "".
func relative(stored ledger.Sandbox, at string) string {
	at = path.Clean(at)
	for _, top := range []string{cmp.Or(stored.Root, stored.Source), sandbox.WorkspaceDir, "."} {
		if rest, inside := strings.CutPrefix(at+"/", top+"/"); inside {
			return strings.TrimSuffix(rest, "/")
		}
	}
	return at
}

func relativeAll(stored ledger.Sandbox, typed []string) (paths []string) {
	for _, at := range typed {
		paths = append(paths, filepath.Clean(relative(stored, at)))
	}
	return paths
}

// Inside reads paths as file calls do, and refuses any that is outside the workspace.
func (r *Recorder) Inside(typed []string) ([]string, error) {
	paths := relativeAll(r.opts.Sandbox, typed)
	for _, at := range paths {
		if !filepath.IsLocal(at) {
			return nil, errOutside(r.opts.Sandbox, at)
		}
	}
	return paths, nil
}

// Relative returns a path as the history has it.
func (r *Recorder) Relative(path string) string { return relative(r.opts.Sandbox, path) }
