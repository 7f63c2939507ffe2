package engine

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/config"
)

// abandonLedger always fails, so that somebody reads what has happened. The next start succeeds.
func abandonLedger(paths config.Paths, damage error) error {
	keeper.RecallSocketless(paths)
	lost, err := holdLostPrograms(paths, nil)
	if err != nil {
		return fmt.Errorf("%w, and %w", damage, err)
	}
	aside, err := ledger.SetAside(ledger.File(paths))
	if err != nil {
		return fmt.Errorf("%w, and cannot be set aside: move it yourself: %w", damage, err)
	}
	sentences := []string{fmt.Sprintf("It is set aside as %s. Your folders are untouched, and the files of copies are in %s.",
		filepath.Base(aside), filepath.Join(paths.StateDir, "roots"))}
	sentences = append(append(sentences, describeLostPrograms(lost)...), "Run the command again to begin with no sandboxes")
	return fmt.Errorf("%w. %s", damage, strings.Join(sentences, " "))
}

// Problems says what is wrong although the supervisor runs, a sentence each.
func (e *Engine) Problems() (sentences []string) {
	if err := e.ledger.Flush(); err != nil {
		sentences = append(sentences, fmt.Sprintf("The latest records are in memory alone: %v.", err))
	} else if err := e.ledger.Ready(); err != nil {
		sentences = append(sentences, fmt.Sprintf("No turn or pane can begin: %v.", err))
	}
	if file := ledger.File(e.opts.Paths); ledger.IsLost(file) {
		sentences = append(sentences, fmt.Sprintf(
			"%s has been emptied or deleted, so the sandboxes and their history may go with this supervisor: flush any copy first.", file))
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, b := range e.boxes {
		if b.unrestored != nil {
			sentences = append(sentences, fmt.Sprintf("The %v.", b.refusal()))
		}
	}
	return append(sentences, describeLostPrograms(e.orphansLocked())...)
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
