package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
)

// A box is unrestored if the supervisor could not bring it back when it started. It keeps its name
// and its folder, grants nothing, and is tried again whenever somebody asks about it.

// retryShare keeps slow tries to a tenth of the time, since they hold the mutex.
const retryShare = 10

func (b *box) refusal() error {
	ways := fmt.Sprintf("forget it with `baton rm %s --force`", b.Name)
	if b.State == control.SandboxRunning {
		ways = fmt.Sprintf("end its programs with `baton stop %s`, or %s", b.Name, ways)
	}
	return wire.Refused.With(fmt.Sprintf("sandbox %s could not be restored: %v. Put that right, or %s", b.Name, b.unrestored, ways))
}

// lookUpLocked returns the named box, after a try if it is unrestored, or nil.
func (e *Engine) lookUpLocked(name string) *box {
	for _, b := range e.boxes {
		if b.Name == name {
			return e.retryLocked(b)
		}
	}
	return nil
}

// retryLocked returns the box that has taken b's place, which may be unrestored still.
func (e *Engine) retryLocked(b *box) *box {
	if b.unrestored == nil || e.closing || time.Now().Before(b.retryAfter) {
		return b
	}
	fresh := e.restoreBoxLocked(context.Background(), b.Sandbox, nil)
	if fresh.unrestored != nil {
		b.unrestored, b.retryAfter = fresh.unrestored, fresh.retryAfter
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
	b := e.lookUpLocked(name)
	if b == nil || b.unrestored == nil {
		return nil, nil
	}
	if err := e.saveLocked(b, func(s *ledger.Sandbox) { s.State = control.SandboxStopped }); err != nil {
		return nil, err
	}
	e.mu.Unlock()
	err := e.endOrphans(func(o *orphan) bool { return o.sandbox == name })
	e.mu.Lock()
	b.retryAfter = time.Time{}
	if b = e.lookUpLocked(name); err != nil || b == nil || b.unrestored == nil {
		return nil, err
	}
	return b, nil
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
