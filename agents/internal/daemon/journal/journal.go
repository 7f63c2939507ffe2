// Package journal is how the parts of a sandbox tell what has happened: as events in the
// ledger, as failures in the supervisor's log, as a signal to whoever watches, and as tasks while it lasts.
//
// It calls nothing but the ledger, so it may be used with any other mutex held.
package journal

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/ledger"
	"github.com/baton/baton/agents/internal/wire"
)

const eventBatch = 500

// A Journal belongs to one sandbox, and is safe for concurrent use.
type Journal struct {
	Tasks Tasks

	sandbox string
	ledger  *ledger.Ledger
	log     *slog.Logger

	changed    Signal
	anyChanged *Signal

	// writing keeps an event from following the sandbox's removal, into a new sandbox of the same name.
	writing sync.Mutex
	gone    chan struct{}
}

// New returns a sandbox's journal. Each of its changes also raises anyChanged, which all sandboxes share.
func New(sandbox string, store *ledger.Ledger, log *slog.Logger, anyChanged *Signal) *Journal {
	return &Journal{sandbox: sandbox, ledger: store, log: log, anyChanged: anyChanged, gone: make(chan struct{})}
}

// Touch wakes whoever waits for a change to the sandbox. Call it after every such change.
func (j *Journal) Touch() {
	j.changed.Raise()
	j.anyChanged.Raise()
}

// Changed returns a channel that the sandbox's next change closes.
func (j *Journal) Changed() <-chan struct{} { return j.changed.Next() }

// Revision counts the sandbox's changes so far.
func (j *Journal) Revision() int { return j.changed.Revision() }

// Add stores an event. One with no agent is the operator's.
func (j *Journal) Add(event control.Event) {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.Removed() {
		return
	}
	event.Agent = cmp.Or(event.Agent, control.Operator)
	j.Report(j.ledger.AddEvent(j.sandbox, event))
	j.Touch()
}

// Logf is Add for an event with no outcome.
func (j *Journal) Logf(kind control.EventKind, agent, format string, args ...any) {
	j.Add(control.Event{Kind: kind, Agent: agent, Message: fmt.Sprintf(format, args...)})
}

// Report logs a failure, if err is one, that no request waits to hear of and that the user need not act on.
// The ledger itself retries a write that its disk refused.
func (j *Journal) Report(err error) {
	if err != nil {
		j.log.Error("background failure", "sandbox", j.sandbox, "error", err)
	}
}

// Remove deletes the sandbox from the ledger. Later events are dropped.
func (j *Journal) Remove() error {
	j.writing.Lock()
	defer j.writing.Unlock()
	if j.Removed() {
		return nil
	}
	if err := j.ledger.DeleteSandbox(j.sandbox); err != nil {
		return err
	}
	close(j.gone)
	j.Touch()
	return nil
}

// Gone returns a channel that the sandbox's removal closes.
func (j *Journal) Gone() <-chan struct{} { return j.gone }

// Removed reports whether the sandbox has been removed.
func (j *Journal) Removed() bool {
	select {
	case <-j.gone:
		return true
	default:
		return false
	}
}

// CheckNotRemoved refuses a request that the sandbox's removal has overtaken.
func (j *Journal) CheckNotRemoved() error {
	if j.Removed() {
		return wire.NotFound.Withf("sandbox %s was removed meanwhile", j.sandbox)
	}
	return nil
}

// Events sends the sandbox's events in batches. The first batch may be empty.
func (j *Journal) Events(ctx context.Context, opts control.EventsOptions, send func([]control.Event) error) (err error) {
	var seq int64
	if opts.Last > 0 {
		if seq, err = j.ledger.SeqBefore(j.sandbox, opts.Last); err != nil {
			return err
		}
	}
	for first := true; ; first = false {
		changed := j.Changed()
		if j.Removed() {
			return nil
		}
		events, err := j.ledger.EventsAfter(j.sandbox, seq, eventBatch)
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
		if err := Await(ctx, changed); err != nil {
			return err
		}
	}
}
