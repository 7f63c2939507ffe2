package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/wire"
)

// measurePatience is how long a new sandbox waits to learn its size.
const measurePatience = 10 * time.Second

const shrinkAdvice = "use a narrower folder, git-ignore what needs no undo, or set ignore or max_size under [checkpoints] in config.toml"

var fewUndoable = fmt.Sprintf("so only the last %d turns stay undoable", alwaysUndoable)

// warnOfSize tells the maker of a sandbox, and its log, if the first checkpoint alone is above max_size.
// No collection ever deletes that one.
func (e *Engine) warnOfSize(ctx context.Context, b *box, send func(wire.SeedNews) error) {
	store, err := e.store(b)
	e.mu.Lock()
	live, limit, taken := b.live, b.history.settings.MaxSize, b.history.Head != ""
	e.mu.Unlock()
	if err != nil || live == nil || (taken && store.Size() <= limit) {
		return // Whatever keeps checkpoints from working is in the log.
	}
	ctx, cancel := context.WithTimeout(ctx, measurePatience)
	defer cancel()
	size, err := store.Measure(ctx, live.sandbox)
	amount, allowed := humanize.Bytes(uint64(size)), humanize.Bytes(uint64(limit))
	if err != nil {
		amount = "more than " + amount
	}
	var warning string
	switch {
	case size > limit:
		warning = fmt.Sprintf("the first checkpoint will store %s, which is above the limit of %s (max_size), ", amount, allowed)
		warning += fewUndoable
	case errors.Is(err, context.DeadlineExceeded):
		warning = fmt.Sprintf("the folder is too large to count in %v: the first checkpoint will store %s, and the limit is %s (max_size)",
			measurePatience, amount, allowed)
	default:
		return
	}
	warning += ": " + shrinkAdvice
	_ = send(wire.SeedNews{Warning: warning}) // A client that has left still finds it in the log.
	e.mu.Lock()
	defer e.mu.Unlock()
	e.logLocked(b, control.EventFailure, "", warning)
}
