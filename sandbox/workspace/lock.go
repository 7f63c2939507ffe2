package workspace

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Hooks is work that belongs to a hand-over, and delays it. Hooks run one at a
// time, on a goroutine of the workspace's. Any may be nil.
type Hooks struct {
	// Grant runs before a turn may write. An error ends the turn. ctx is cancelled
	// if the turn ends meanwhile.
	Grant func(ctx context.Context, turn *Turn) error
	// Release runs for every turn that got a number, once it can no longer write
	// and before the next is granted.
	Release func(turn *Turn)
	// Suspend runs before the operator takes a turn over, and Resume before that
	// turn goes on.
	Suspend, Resume func(turn *Turn)
}

// lock is the state of the turn lock. One goroutine at a time, the driver, moves
// turns between its fields; it runs only while there is a move to make.
type lock struct {
	queue      []*Turn
	holder     *Turn
	open       bool // the holder's hook is done, so it may write
	suspended  *Turn
	lastNumber int
	driving    bool
}

func (l *lock) turns() []*Turn {
	return slices.DeleteFunc(append([]*Turn{l.holder, l.suspended}, l.queue...), func(t *Turn) bool { return t == nil })
}

// TakeOptions adjusts [Workspace.Take].
type TakeOptions struct {
	// Now suspends the agent that holds the turn, as soon as it has no call in
	// flight. Its turn goes on when the operator releases.
	Now bool
}

// Take puts the operator in line ahead of every agent, and returns at once.
func (w *Workspace) Take(ctx context.Context, opts TakeOptions) (*Turn, error) {
	return w.enqueue(ctx, nil, opts.Now)
}

func (w *Workspace) enqueue(ctx context.Context, agent *Agent, preempts bool) (*Turn, error) {
	turn := w.newTurn(agent, TurnInfo{QueuedAt: time.Now()})
	turn.outer, turn.preempts = turnIn(ctx), preempts
	if agent != nil {
		turn.info.Agent = agent.name
	}
	admit := nested.admit
	if turn.outer == nil || preempts {
		admit = w.join
	}
	if err := admit(turn); err != nil {
		return nil, err
	}
	return turn, nil
}

func (w *Workspace) join(turn *Turn) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if turn.agent != nil {
		if err := w.mayWriteLocked(turn.agent, "take a turn"); err != nil {
			return err
		}
	}
	if w.sandbox == nil {
		return w.notRunning()
	}
	place := len(w.lock.queue)
	switch {
	case turn.preempts:
		place = 0
	case turn.agent == nil:
		if first := slices.IndexFunc(w.lock.queue, func(t *Turn) bool { return t.agent != nil }); first >= 0 {
			place = first
		}
	}
	w.lock.queue = slices.Insert(w.lock.queue, place, turn)
	w.advanceLocked()
	return nil
}

// Restore brings back the turns of an earlier process into an unused lock, and
// returns them in the same order. Those with no number rejoin the line in that
// order. The others hold the lock again, or are suspended, with no Grant hook.
func (w *Workspace) Restore(ctx context.Context, infos []TurnInfo) (_ []*Turn, err error) {
	sb, err := w.Sandbox()
	if err != nil {
		return nil, err
	}
	turns := make([]*Turn, len(infos))
	defer func() {
		for _, turn := range turns {
			if err != nil && turn != nil && turn.unhold != nil {
				turn.unhold()
			}
		}
	}()
	for i, info := range infos {
		turns[i] = w.newTurn(nil, info)
		if info.Number != 0 {
			close(turns[i].granted)
			if turns[i].unhold, err = sb.Hold(ctx); err != nil {
				return nil, err
			}
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.restoreLocked(turns); err != nil {
		return nil, fmt.Errorf("restore the turns of workspace %q: %w", w.ID(), err)
	}
	return turns, nil
}

func (w *Workspace) restoreLocked(turns []*Turn) error {
	if len(w.lock.turns()) > 0 || w.lock.driving {
		return errors.New("the lock is in use")
	}
	restored := lock{lastNumber: w.lock.lastNumber, open: true}
	for _, turn := range turns {
		if name := turn.info.Agent; name != "" {
			index := slices.IndexFunc(w.agents, func(a attachment) bool { return a.agent.name == name && a.mode == ReadWrite })
			if index < 0 {
				return fmt.Errorf("%q is not attached %s", name, ReadWrite)
			}
			turn.agent = w.agents[index].agent
		}
		restored.lastNumber = max(restored.lastNumber, turn.info.Number)
		switch {
		case turn.info.Number == 0:
			restored.queue = append(restored.queue, turn)
		case turn.info.Suspended && restored.suspended == nil:
			restored.suspended = turn
		case !turn.info.Suspended && restored.holder == nil:
			restored.holder = turn
		default:
			return errors.New("two turns claim the lock")
		}
	}
	w.lock = restored
	w.advanceLocked()
	return nil
}

// advanceLocked follows any change to the lock.
func (w *Workspace) advanceLocked() {
	w.announceLocked()
	w.driveLocked()
}

// driveLocked chooses the next move at once, so that a request on a free lock is
// never seen waiting.
func (w *Workspace) driveLocked() {
	if w.lock.driving {
		return
	}
	move := w.nextMoveLocked()
	if move == nil {
		return
	}
	w.lock.driving = true
	go func() {
		for move != nil {
			conclude := move()
			w.mu.Lock()
			conclude()
			move = w.nextMoveLocked()
			w.lock.driving = move != nil
			w.announceLocked()
			w.mu.Unlock()
		}
	}()
}

// A move does the slow part of a hand-over without the mutex, and returns the
// part that records it, which runs with the mutex.
type move func() (conclude func())

func (w *Workspace) nextMoveLocked() move {
	l, hooks := &w.lock, w.opts.Hooks
	holder, suspended := l.holder, l.suspended
	switch {
	case suspended != nil && suspended.Err() != nil:
		return w.release(suspended)
	case holder != nil && holder.mutations > 0:
		return nil
	case holder != nil && holder.Err() != nil:
		return w.release(holder)
	case holder != nil && holder.agent != nil && len(l.queue) > 0 && l.queue[0].preempts:
		l.open = false
		return func() func() {
			call(hooks.Suspend, holder)
			return func() { l.holder, l.suspended, holder.info.Suspended = nil, holder, true }
		}
	case holder != nil:
		return nil
	case suspended != nil && (len(l.queue) == 0 || !l.queue[0].preempts):
		l.holder, l.suspended, l.open, suspended.info.Suspended = suspended, nil, false, false
		return func() func() {
			call(hooks.Resume, suspended)
			return func() { l.open = true }
		}
	case len(l.queue) > 0:
		return w.grantLocked()
	}
	return nil
}

func (w *Workspace) grantLocked() move {
	l, sb := &w.lock, w.sandbox
	turn := l.queue[0]
	l.queue = slices.Delete(l.queue, 0, 1)
	l.lastNumber++
	l.holder, l.open = turn, false
	turn.info.Number, turn.info.StartedAt = l.lastNumber, time.Now()
	return func() func() {
		var unhold func()
		err := turn.Err() // Stop ends every turn, and only then is sb nil.
		if err == nil {
			unhold, err = sb.Hold(turn.life)
		}
		if grant := w.opts.Hooks.Grant; err == nil && grant != nil {
			err = grant(turn.life, turn)
		}
		return func() {
			turn.unhold = unhold
			if err != nil {
				turn.endLocked(err)
				return
			}
			l.open = true
			close(turn.granted)
		}
	}
}

func (w *Workspace) release(turn *Turn) move {
	return func() func() {
		call(w.opts.Hooks.Release, turn)
		if turn.unhold != nil {
			turn.unhold()
		}
		return func() {
			if w.lock.holder == turn {
				w.lock.holder = nil
			} else {
				w.lock.suspended = nil
			}
			w.lastUsed = w.opts.Now()
			close(turn.done)
		}
	}
}

func call(hook func(*Turn), turn *Turn) {
	if hook != nil {
		hook(turn)
	}
}
