package engine

import (
	"context"
	"os"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/baton/baton/sandbox/beacon"
)

// lookAtFolders has the sandboxes notice other programs' turns on their folders, until ctx ends. It looks a second after
// a claim or a sandbox has changed. No event tells of a holder's death, so it looks every second while another program
// holds a turn, and also if the folder of the claims cannot be watched.
func (e *Engine) lookAtFolders(ctx context.Context) {
	var events <-chan fsnotify.Event
	var failures <-chan error
	claims, err := fsnotify.NewWatcher()
	if err == nil {
		defer claims.Close()
		events, failures = claims.Events, claims.Errors
	}
	changed, due := e.shared.Changed.Next(), time.After(time.Second)
	for {
		select {
		case <-ctx.Done():
			return
		case <-events:
		case <-failures:
		case <-changed: // A sandbox may have started.
			changed = nil
		case <-due:
			_ = os.Mkdir(beacon.ClaimsDir(), 0o700) // No turn may have made it yet, or a cleaner may have removed it.
			watched := claims != nil && claims.Add(beacon.ClaimsDir()) == nil
			changed, due = e.shared.Changed.Next(), nil
			if !e.anyTurnElsewhere() && watched {
				continue
			}
		}
		if due == nil {
			due = time.After(time.Second)
		}
	}
}

// anyTurnElsewhere reports whether another program has a turn on any sandbox's folder. It does not
// stop at the first, since asking a sandbox is also what wakes its watchers.
func (e *Engine) anyTurnElsewhere() (found bool) {
	for _, s := range e.all() {
		found = s.Elsewhere() != nil || found
	}
	return found
}
