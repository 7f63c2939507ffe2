package engine

import (
	"context"
	"reflect"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/sandbox/checkpoint"
)

// A live scan takes at most a twentieth of the time, and slows down while nothing changes.
const (
	firstRescan, lastRescan = 400 * time.Millisecond, 3 * time.Second
	rescanFactor            = 20
)

// WatchChanges sends the changes of the turn in progress, or else of the last.
func (e *Engine) WatchChanges(ctx context.Context, name string, send func(control.TurnChanges) error) error {
	b, err := e.find(name)
	if err != nil {
		return err
	}
	var sent control.TurnChanges
	for first, pause := true, firstRescan; ; first = false {
		e.mu.Lock()
		l, version := b.history.recording, b.history.version
		e.mu.Unlock()

		began := time.Now()
		now := e.turnChanges(ctx, b, l)
		pause = min(2*pause, lastRescan)
		if first || !reflect.DeepEqual(now, sent) {
			if err := send(now); err != nil {
				return err
			}
			sent, pause = now, firstRescan
		}

		waiting, cancel := context.WithCancel(ctx)
		if l != nil {
			time.AfterFunc(max(pause, rescanFactor*time.Since(began)), cancel)
		}
		e.mu.Lock()
		e.collectIfDueLocked(b)
		e.awaitLocked(b, waiting.Done(), func() bool { return b.history.version != version || b.removed })
		removed := b.removed
		e.mu.Unlock()
		if cancel(); removed || ctx.Err() != nil {
			return context.Cause(ctx)
		}
		time.Sleep(settle)
	}
}

func (e *Engine) turnChanges(ctx context.Context, b *box, l *lease) (now control.TurnChanges) {
	var err error
	if l == nil {
		var last []ledger.Turn
		if last, err = e.ledger.EndedTurns(b.Name, 1, ""); len(last) > 0 {
			now = control.TurnChanges{Turn: last[0].Number, Agent: last[0].Agent, Problem: last[0].Problem}
			now.Changes, err = e.ledger.Changes(last[0].ID)
		}
	} else {
		e.mu.Lock()
		before := l.Before
		now = control.TurnChanges{Turn: l.Number, Agent: l.Agent, Live: true, Problem: l.Problem}
		e.mu.Unlock()
		now.Changes, err = e.scan(ctx, b, before)
	}
	if err != nil {
		now.Problem = err.Error()
	}
	return now
}

func (e *Engine) scan(ctx context.Context, b *box, since checkpoint.ID) ([]checkpoint.Change, error) {
	if since == "" {
		_, err := e.store(b)
		return nil, err
	}
	b.history.inUse.RLock()
	defer b.history.inUse.RUnlock()
	store, now, err := e.take(ctx, b)
	if err != nil {
		return nil, err
	}
	return store.Changes(ctx, since, now)
}
