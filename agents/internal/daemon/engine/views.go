package engine

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/external"
	"github.com/baton/baton/agents/internal/daemon/journal"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/supervised"
)

// Show describes a sandbox.
func (e *Engine) Show(ctx context.Context, name string) (control.Sandbox, error) {
	if external.IsName(name) {
		return e.Externals.show(ctx, name)
	}
	s := e.lookUp(name)
	if s == nil {
		return control.Sandbox{}, e.unknown(name)
	}
	s.Drafts.Refresh(ctx)
	return s.View(ctx), nil
}

// List describes every sandbox.
func (e *Engine) List(ctx context.Context) []control.Sandbox {
	views := []control.Sandbox{}
	for _, s := range e.withoutPaneHosts() {
		e.retry(s)
		views = append(views, s.View(ctx))
	}
	return append(views, e.Externals.views(ctx, e.Externals.finder(ctx).List(ctx))...)
}

// Watch sends every sandbox, and from then on those that change.
func (e *Engine) Watch(ctx context.Context, send func(control.Update) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	watched := e.Externals.finder(ctx).Watch(ctx, e.shared.Changed.Raise)
	defer e.folderLookout.join()()
	sent := map[*supervised.Sandbox]int{} // The revision of each sandbox, as of the last update.
	for {
		var update control.Update
		changed, current := e.shared.Changed.Next(), map[*supervised.Sandbox]int{}
		for _, s := range e.withoutPaneHosts() {
			update.Names = append(update.Names, s.Name)
			current[s] = s.Journal().Revision()
			if revision, known := sent[s]; !known || revision != current[s] {
				update.Changed = append(update.Changed, s.View(ctx))
			}
		}
		for _, view := range e.Externals.views(ctx, watched()) {
			update.Names, update.Changed = append(update.Names, view.Name), append(update.Changed, view)
		}
		if ctx.Err() != nil { // The providers were not asked, so the update would call their sandboxes unavailable.
			return context.Cause(ctx)
		}
		if err := send(update); err != nil {
			return err
		}
		if err := journal.Await(ctx, changed); err != nil {
			return err
		}
		sent = current
	}
}

// Problems says what is wrong although the supervisor runs, a sentence each.
func (e *Engine) Problems() (sentences []string) {
	if err := e.ledger.Flush(); err != nil {
		sentences = append(sentences, fmt.Sprintf("The latest records are in memory alone: %v.", err))
	} else if err := e.ledger.Ready(); err != nil {
		sentences = append(sentences, fmt.Sprintf("No turn or pane can begin: %v.", err))
	}
	if file := ledger.File(e.paths); ledger.IsLost(file) {
		sentences = append(sentences, fmt.Sprintf(
			"%s has been emptied or deleted, so the sandboxes and their history may go with this supervisor: flush any copy first.", file))
	}
	for _, s := range e.all() {
		if unrestored := s.Unrestored(); unrestored != nil {
			sentences = append(sentences, fmt.Sprintf("The %v.", unrestored.Refusal))
		}
	}
	lost := e.orphans(func(o *orphan) bool { return o.lost })
	return append(sentences, describeLost(lost)...)
}

// Scanning says which large sandboxes are scanned for their changes, and why.
func (e *Engine) Scanning() (reasons []string) {
	for _, s := range e.withoutPaneHosts() {
		if why := s.History.Scanning(); why != "" {
			reasons = append(reasons, why)
		}
	}
	return reasons
}

// SetAside returns the damaged files that are being kept.
func (e *Engine) SetAside() (files []string) {
	for _, pattern := range []string{"*.damaged-*[0-9]", "providers/*/*.damaged-*", "providers/*/*/*.damaged-*"} {
		found, _ := fs.Glob(os.DirFS(e.paths.StateDir), pattern)
		for _, name := range found {
			files = append(files, filepath.Join(e.paths.StateDir, name))
		}
	}
	return files
}
