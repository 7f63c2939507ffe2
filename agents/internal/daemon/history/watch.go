package history

import (
	"context"
	"reflect"
	"time"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/journal"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/daemon/turn"
	"github.com/baton/baton/sandbox/checkpoint"
)

// A live scan takes at most a twentieth of the time, and slows down while nothing changes.
const (
	firstRescan, lastRescan = 400 * time.Millisecond, 3 * time.Second
	rescanFactor            = 20
)

// Watch sends the changes of the turn in progress, or else of the last, until the sandbox is removed.
func (r *Recorder) Watch(ctx context.Context, send func(control.TurnChanges) error) error {
	var sent control.TurnChanges
	for first, pause := true, firstRescan; !r.opts.Journal.Removed(); first = false {
		changed, began := r.changed.Next(), time.Now()
		now := r.latestChanges(ctx)
		pause = min(2*pause, lastRescan)
		if first || !reflect.DeepEqual(now, sent) {
			if err := send(now); err != nil {
				return err
			}
			sent, pause = now, firstRescan
		}
		r.collectIfDue()

		var rescan <-chan time.Time
		if now.Live {
			rescan = time.After(max(pause, rescanFactor*time.Since(began)))
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-r.opts.Journal.Gone():
		case <-changed:
		case <-rescan:
		}
		time.Sleep(journal.Settle)
	}
	return nil
}

func (r *Recorder) latestChanges(ctx context.Context) (now control.TurnChanges) {
	r.mu.Lock()
	var row ledger.Turn
	if r.recording != nil && r.recording.row.Kind != turn.Landing { // What changes during a landing's check is the user's.
		row = r.recording.row
	}
	r.mu.Unlock()

	var err error
	if row.ID != 0 {
		now = control.TurnChanges{Turn: row.Number, Agent: row.Agent, Live: true, Problem: row.Problem}
		now.Changes, err = r.scan(ctx, row.Before)
	} else {
		now, err = r.lastChanges()
	}
	if err != nil {
		now.Problem = err.Error()
	}
	return now
}

func (r *Recorder) lastChanges() (control.TurnChanges, error) {
	last, err := r.opts.Ledger.EndedTurns(r.opts.Sandbox.Name, 1, "")
	if len(last) == 0 {
		return control.TurnChanges{}, err
	}
	changes, err := r.opts.Ledger.Changes(last[0].ID)
	return control.TurnChanges{Turn: last[0].Number, Agent: last[0].Agent, Problem: last[0].Problem, Changes: changes}, err
}

// scan lists what has changed since a checkpoint. With no checkpoint, it returns only why the store cannot be opened, if it cannot.
func (r *Recorder) scan(ctx context.Context, since checkpoint.ID) ([]checkpoint.Change, error) {
	if since == "" {
		_, err := r.store.open()
		return nil, err
	}
	r.inUse.RLock()
	defer r.inUse.RUnlock()
	store, now, err := r.take(ctx)
	if err != nil {
		return nil, err
	}
	return store.Changes(ctx, since, now)
}
