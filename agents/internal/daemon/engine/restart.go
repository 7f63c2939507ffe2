package engine

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/terminal/pane"
	"github.com/baton/baton/agents/internal/wire"
)

// A restart is a crash at a good moment, so that there is one way to recover. All that it
// adds is the panes' screens, in a file that the next supervisor reads and removes.
const (
	screensVersion = 1
	// restartPatience is how long the supervisor's own work may hold a restart up.
	restartPatience = 20 * time.Second
	restartGlance   = 10 * time.Millisecond
)

type paneKey struct{ Sandbox, Pane string }

type screens struct {
	Version int
	Panes   map[paneKey]pane.Saved
}

// of returns one sandbox's screens by name, or nil after a crash.
func (saved screens) of(sandbox string) map[string]pane.Saved {
	if saved.Panes == nil {
		return nil
	}
	own := map[string]pane.Saved{}
	for key, screen := range saved.Panes {
		if key.Sandbox == sandbox {
			own[key.Pane] = screen
		}
	}
	return own
}

func (e *Engine) screensFile() string { return filepath.Join(e.paths.SocketDir(), "screens") }

// takeScreens reads and removes the screens that a restart has left. After a crash there are none.
func (e *Engine) takeScreens() (saved screens) {
	data, _ := os.ReadFile(e.screensFile())
	_ = os.Remove(e.screensFile()) // A later start must not show them again.
	if gob.NewDecoder(bytes.NewReader(data)).Decode(&saved) != nil || saved.Version != screensVersion {
		return screens{}
	}
	return saved
}

// Freeze readies the engine for its process to exit, with every program running on. It is the one
// call that holds every mutex, and if it succeeds it keeps them: no other call returns.
func (e *Engine) Freeze(ctx context.Context) error {
	for deadline := time.Now().Add(restartPatience); ctx.Err() == nil; time.Sleep(restartGlance) {
		busy, thaw := e.tryFreeze()
		if busy == "" {
			if err := e.ledger.Flush(); err != nil && !errors.Is(err, ledger.ErrDamaged) {
				thaw()
				return wire.Refused.With("a restart would lose the latest records, which are in memory alone: " + err.Error())
			}
			e.saveScreens()
			return nil
		}
		thaw()
		if time.Now().After(deadline) {
			return wire.Refused.Withf("the supervisor is still busy with %s, which a restart would cut short: try again when that is done", busy)
		}
	}
	return context.Cause(ctx)
}

// tryFreeze freezes the engine and its sandboxes, up to one that is busy with what no keeper would carry on.
func (e *Engine) tryFreeze() (busy string, thaw func()) {
	e.mu.Lock()
	thaws := []func(){e.mu.Unlock}
	thaw = func() {
		for _, thawOne := range thaws {
			thawOne()
		}
	}
	if len(e.making) > 0 {
		return "making " + e.making[0].name, thaw
	}
	for _, s := range e.allLocked() {
		busy, thawOne := s.Freeze()
		if busy != "" {
			return busy, thaw
		}
		thaws = append(thaws, thawOne)
	}
	return "", thaw
}

func (e *Engine) saveScreens() {
	saved := screens{Version: screensVersion, Panes: map[paneKey]pane.Saved{}}
	for _, s := range e.sandboxes {
		for name, screen := range s.Panes.Screens() {
			saved.Panes[paneKey{s.Name, name}] = screen
		}
	}
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(saved)
	if err == nil {
		err = os.WriteFile(e.screensFile(), data.Bytes(), 0o600)
	}
	if err != nil { // The panes then say that their output is lost.
		e.log.Error("the screens were not saved for the restart", "error", err)
	}
}
