package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/ledger"
	"github.com/baton/baton/agents/internal/wire"
)

// A box is unrestored if the supervisor could not bring it back when it started. It keeps its name
// and its folder, grants nothing, and is tried again whenever somebody asks about it.

// retryShare keeps slow tries to a tenth of the time, since they hold the mutex.
const retryShare = 10

func (b *box) refusal() error {
	return wire.Refused.With(fmt.Sprintf(
		"sandbox %s could not be restored, and its programs run on: %v. Put that right, or end them with `baton stop %[1]s`, "+
			"or forget it with `baton rm %[1]s --force`", b.Name, b.unrestored))
}

// retryLocked returns the box that has taken b's place, which may be unrestored still.
func (e *Engine) retryLocked(b *box) *box {
	if b.unrestored == nil || e.closing || time.Now().Before(b.retryAfter) {
		return b
	}
	began := time.Now()
	fresh := e.restoreBoxLocked(context.Background(), b.Sandbox, nil)
	if fresh.unrestored != nil {
		b.unrestored, b.retryAfter = fresh.unrestored, time.Now().Add(retryShare*time.Since(began))
		return b
	}
	e.boxes[slices.Index(e.boxes, b)] = fresh
	e.touchLocked(fresh)
	if fresh.Kind == control.SandboxCall && fresh.live != nil {
		go e.resumeCall(context.Background(), fresh)
	}
	return fresh
}

func (e *Engine) retryAllLocked() {
	for _, b := range e.boxes {
		e.retryLocked(b)
	}
}

// stopUnrestored ends the programs of the named box if it is unrestored, and tries it again as a
// stopped one, which needs neither its provider nor its keepers. It returns the box if even that fails.
func (e *Engine) stopUnrestored(name string) (hopeless *box, _ error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	b := e.unrestoredLocked(name)
	if b == nil {
		return nil, nil
	}
	e.mu.Unlock()
	err := e.endOrphans(func(o *orphan) bool { return o.sandbox == name })
	e.mu.Lock()
	if b = e.unrestoredLocked(name); err != nil || b == nil {
		return nil, err
	}
	if err := e.saveLocked(b, func(s *ledger.Sandbox) { s.State = control.SandboxStopped }); err != nil {
		return nil, err
	}
	return e.unrestoredLocked(name), nil
}

// unrestoredLocked returns the named box if a try at this moment leaves it unrestored.
func (e *Engine) unrestoredLocked(name string) *box {
	i := slices.IndexFunc(e.boxes, func(b *box) bool { return b.Name == name })
	if i < 0 {
		return nil
	}
	e.boxes[i].retryAfter = time.Time{}
	if b := e.retryLocked(e.boxes[i]); b.unrestored != nil {
		return b
	}
	return nil
}

// forgetUnrestored is `rm --force` for the named box if that is unrestored, and reports whether
// nothing is left to remove. The files of a copy stay, since nobody can say whether they were flushed.
func (e *Engine) forgetUnrestored(name string) (gone bool, _ error) {
	b, err := e.stopUnrestored(name)
	if b == nil {
		return false, err
	}
	e.mu.Lock()
	err = e.dropLocked(b)
	e.mu.Unlock()
	if err != nil {
		return false, err
	}
	return true, errors.Join(os.RemoveAll(e.agentsDir(b)), e.deleteHistory(b))
}
