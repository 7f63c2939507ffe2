package engine

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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

func (e *Engine) screensFile() string { return filepath.Join(e.opts.Paths.SocketDir(), "screens") }

// Freeze readies the engine for its process to exit, with every program running on. If it
// succeeds, no other call returns.
func (e *Engine) Freeze(ctx context.Context) error {
	for deadline := time.Now().Add(restartPatience); ; time.Sleep(restartGlance) {
		e.mu.Lock()
		busy := e.ownWorkLocked()
		if busy == "" && ctx.Err() == nil {
			break
		}
		e.mu.Unlock()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if time.Now().After(deadline) {
			return wire.Refused.With(fmt.Sprintf("the supervisor is still busy with %s, which a restart would cut short: try again when that is done", busy))
		}
	}
	if err := e.ledger.Flush(); err != nil && !errors.Is(err, ledger.ErrDamaged) {
		e.mu.Unlock()
		return wire.Refused.With("a restart would lose the latest records, which are in memory alone: " + err.Error())
	}
	saved := screens{Version: screensVersion, Panes: map[paneKey]pane.Saved{}}
	for _, b := range e.boxes {
		for _, t := range b.panes {
			saved.Panes[paneKey{b.Name, t.Name}] = t.screen.Freeze()
		}
	}
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(saved)
	if err == nil {
		err = os.WriteFile(e.screensFile(), data.Bytes(), 0o600)
	}
	if err != nil { // The panes then say that their output is lost.
		e.opts.Log.Error("the screens were not saved for the restart", "error", err)
	}
	return nil
}

// ownWorkLocked names what no keeper would carry on.
func (e *Engine) ownWorkLocked() string {
	if len(e.making) > 0 {
		return "making " + e.making[0].Name
	}
	for _, b := range e.boxes {
		if !b.ops.TryLock() {
			return b.Name
		}
		b.ops.Unlock()
		if l := b.lockState().holder; l != nil && l.Kind == ledger.TurnErrand {
			return l.Command
		}
		if slices.ContainsFunc(b.panes, func(t *tab) bool { return t.screen.Typing() }) {
			return "typing into a pane of " + b.Name
		}
	}
	return ""
}

// takeScreens returns none after a crash.
func (e *Engine) takeScreens() map[paneKey]pane.Saved {
	data, _ := os.ReadFile(e.screensFile())
	_ = os.Remove(e.screensFile()) // A later start must not show them again.
	var saved screens
	if gob.NewDecoder(bytes.NewReader(data)).Decode(&saved) != nil || saved.Version != screensVersion {
		return nil
	}
	return saved.Panes
}
