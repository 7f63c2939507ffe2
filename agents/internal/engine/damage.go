package engine

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/baton/baton/agents/internal/keeper"
	"github.com/baton/baton/agents/internal/ledger"
	"github.com/baton/baton/config"
)

// abandonLedger always fails, so that somebody reads what has happened. The next start succeeds.
func abandonLedger(paths config.Paths, damage error) error {
	// Nothing says any more whose these are, or who may write.
	ended := keeper.EndAll(paths, "the supervisor's ledger was damaged", endTimeout)
	aside, err := ledger.SetAside(ledger.File(paths))
	if err != nil {
		return fmt.Errorf("%w, and cannot be set aside: move it yourself: %w", damage, err)
	}
	return fmt.Errorf("%w. It is set aside as %s, and %s that it knew of ended. Your folders are untouched, and the files of copies are in %s. "+
		"Run the command again to begin with no sandboxes", damage, filepath.Base(aside), count(ended, "program"), filepath.Join(paths.StateDir, "roots"))
}

// SetAside returns the damaged files that are being kept.
func (e *Engine) SetAside() (files []string) {
	state := e.opts.Paths.StateDir
	for _, pattern := range []string{"*.damaged-*[0-9]", "providers/*/*.damaged-*", "providers/*/*/*.damaged-*"} {
		found, _ := fs.Glob(os.DirFS(state), pattern)
		for _, name := range found {
			files = append(files, filepath.Join(state, name))
		}
	}
	return files
}
