package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/baton/baton/agents/control"
)

const eventBatch = 500

func (e *Engine) logLocked(b *box, kind control.EventKind, agent, message string) {
	e.recordLocked(b, control.Event{Kind: kind, Agent: agent, Message: message})
}

func (e *Engine) recordLocked(b *box, event control.Event) {
	if b.removed {
		return
	}
	event.Agent = cmp.Or(event.Agent, control.Operator)
	e.report(b, e.ledger.AddEvent(b.Name, event))
	e.touchLocked(b)
}

// Events sends a sandbox's events in batches. The first batch may be empty.
func (e *Engine) Events(ctx context.Context, name string, opts control.EventsOptions, send func([]control.Event) error) error {
	b, err := e.find(name)
	if err != nil {
		return err
	}
	var seq int64
	if opts.Last > 0 {
		if seq, err = e.ledger.SeqBefore(name, opts.Last); err != nil {
			return err
		}
	}
	for first := true; ; first = false {
		e.mu.Lock()
		changed, removed := b.changed.next(), b.removed
		e.mu.Unlock()
		if removed {
			return nil
		}
		events, err := e.ledger.EventsAfter(name, seq, eventBatch)
		if err == nil && (first || len(events) > 0) {
			err = send(events)
		}
		if err != nil {
			return err
		}
		if len(events) > 0 {
			seq = events[len(events)-1].Seq
		}
		if len(events) == eventBatch {
			continue
		}
		if !opts.Follow {
			return nil
		}
		if err := pace(ctx, changed); err != nil {
			return err
		}
	}
}

// settle gathers the several changes of one hand-over into one update, and keeps
// watchers from competing with it.
const settle = 5 * time.Millisecond

func pace(ctx context.Context, changed <-chan struct{}) error {
	select {
	case <-changed:
		time.Sleep(settle)
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// brief rounds a duration to what a reader cares about.
func brief(d time.Duration) time.Duration {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond)
	case d < 10*time.Second:
		return d.Round(time.Second / 10)
	}
	return d.Round(time.Second)
}
