package workspace

import (
	"fmt"
	"slices"
	"sync"
)

// nested tracks the turns that were asked for inside other turns. An outer turn cannot end while such a request waits.
// It spans all workspaces, since a cycle can: A holds one and asks for another, while B holds that and asks for the first.
var nested struct {
	// mu is taken before that of any turnLock.
	mu      sync.Mutex
	waiting []*Turn
}

// joinNested puts turn in line, unless it would wait for a turn that it is inside of. It follows the waits
// from turn's lock to its holder, from there to the locks that requests inside that holder wait for, and so on.
func joinNested(turn *Turn) error {
	nested.mu.Lock()
	defer nested.mu.Unlock()
	nested.waiting = slices.DeleteFunc(nested.waiting, func(t *Turn) bool { return t.Err() != nil || t.Info().Number != 0 })

	blocking := []*turnLock{turn.lock}
	for i := 0; i < len(blocking); i++ {
		state := blocking[i].state()
		for _, holder := range []*Turn{state.Holder, state.Suspended} {
			if holder == nil || holder.Err() != nil {
				continue
			}
			if turn.inside(holder) {
				return fmt.Errorf("%w: the caller is inside turn %d of workspace %q; ask once that has ended",
					ErrDeadlock, holder.Info().Number, blocking[i].workspaceID)
			}
			for _, request := range nested.waiting {
				if request.inside(holder) && !slices.Contains(blocking, request.lock) {
					blocking = append(blocking, request.lock)
				}
			}
		}
	}
	if err := turn.lock.join(turn); err != nil {
		return err
	}
	nested.waiting = append(nested.waiting, turn)
	return nil
}

func (t *Turn) inside(other *Turn) bool {
	for outer := t.outer; outer != nil; outer = outer.outer {
		if outer == other {
			return true
		}
	}
	return false
}
