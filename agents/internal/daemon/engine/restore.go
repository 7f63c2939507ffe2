package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/supervised"
	"github.com/baton/baton/agents/internal/process/keeper"
	"github.com/baton/baton/config"
)

const (
	// restoreAtOnce lets the others go on while one sandbox waits for its provider or a keeper.
	restoreAtOnce = 4
	// retryPatience bounds a later try at restoring a sandbox, which a request waits for.
	retryPatience = 5 * time.Second
)

// restore brings back the ledger's sandboxes, and keeps unknown programs from writing. It runs before any request is served.
func (e *Engine) restore(ctx context.Context) error {
	stored, err := e.ledger.Sandboxes()
	if err != nil {
		return err
	}
	if len(stored) == 0 { // The whole state may have been deleted, under agents that run on.
		keeper.RecallSocketless(e.paths)
	}
	if err := supervised.CheckDescriptors(len(stored), len(keeper.Sockets(e.paths))); err != nil {
		return err
	}
	// A sandbox grants turns as soon as it is restored, so unknown programs are kept from writing first.
	known := map[string]bool{}
	ids, _ := e.ledger.Keepers() // Restoring each sandbox reports the failure.
	for _, id := range ids {
		known[keeper.Socket(e.paths, id)] = true
	}
	if e.lost, err = holdLostPrograms(e.paths, known); err != nil {
		return err
	}
	screens := e.takeScreens()
	var restoring errgroup.Group
	restoring.SetLimit(restoreAtOnce)
	for _, row := range stored {
		s := e.newSandbox(row)
		e.add(s)
		restoring.Go(func() error {
			s.Restoration().Restore(ctx, screens.of(row.Name))
			return nil
		})
	}
	_ = restoring.Wait() // A sandbox that fails is unrestored, and no reason not to start.
	keeper.Sweep(e.paths)
	return nil
}

// retry tries to restore a sandbox that is unrestored. That happens whenever somebody asks about it.
func (e *Engine) retry(s *supervised.Sandbox) {
	if s.Unrestored() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), retryPatience)
	defer cancel()
	if s.Restoration().Retry(ctx) {
		go e.calls.resume(context.Background(), s, false)
	}
}

// stopUnrestored ends the programs of a sandbox if it is unrestored, and tries it again as a stopped one.
func (e *Engine) stopUnrestored(s *supervised.Sandbox) error {
	if s.Unrestored() == nil {
		return nil
	}
	if err := s.Restoration().GiveUp(); err != nil {
		return err
	}
	err := e.endOrphans(func(o *orphan) bool { return o.sandbox == s.Name })
	e.retry(s)
	return err
}

// abandonLedger sets a damaged ledger aside. It always fails, so that somebody reads what has happened. The next start succeeds.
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
	sentences = append(sentences, describeLost(lost)...)
	return fmt.Errorf("%w. %s Run the command again to begin with no sandboxes", damage, strings.Join(sentences, " "))
}
