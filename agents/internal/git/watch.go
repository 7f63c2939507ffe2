package git

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// Edits of files show only at the next look. That comes after lookEvery, or later if looking would take over a fiftieth of the time.
	lookEvery, restFactor = 10 * time.Second, 50
	// settle lets a command of git's finish its several writes.
	settle = 100 * time.Millisecond
)

// Watch reports the status of a folder's checkout at once, after git has changed something, and otherwise now and then.
// The status is zero while there is none. It goes on until ctx ends or report returns false.
func Watch(ctx context.Context, dir string, env []string, report func(Status) bool) {
	var w watch
	defer w.close()
	for {
		began := time.Now()
		status := w.look(ctx, dir, env)
		took := time.Since(began)
		if ctx.Err() != nil || !report(status) || !w.rest(ctx, took) {
			return
		}
	}
}

// A watch has a watcher once it has seen a repository. If it cannot get one, the regular looks still keep up.
type watch struct {
	watcher  *fsnotify.Watcher
	events   chan fsnotify.Event
	failures chan error
}

func (w *watch) close() {
	if w.watcher != nil {
		w.watcher.Close()
	}
}

func (w *watch) look(ctx context.Context, dir string, env []string) Status {
	r, err := Open(ctx, dir, env)
	if err != nil {
		return Status{}
	}
	defer r.Close()
	if w.watcher == nil {
		if w.watcher, err = fsnotify.NewWatcher(); err == nil {
			w.events, w.failures = w.watcher.Events, w.watcher.Errors
			_ = w.watcher.Add(r.gitDir)
			return w.look(ctx, dir, env) // HEAD may have moved before the watch began.
		}
	}
	for _, folder := range []string{".", "logs", "reftable"} {
		if w.watcher != nil {
			_ = w.watcher.Add(filepath.Join(r.gitDir, folder)) // Not every repository has each.
		}
	}
	status, err := r.Status(ctx)
	if err != nil {
		return Status{}
	}
	return status
}

// rest waits for the next look, and reports whether ctx is still live.
func (w *watch) rest(ctx context.Context, took time.Duration) bool {
	next, hurried := time.After(max(lookEvery, restFactor*took)), false
	for {
		select {
		case <-ctx.Done():
			return false
		case <-next:
			return true
		case <-w.failures:
		case event := <-w.events:
			if !hurried && event.Op != fsnotify.Chmod && !strings.HasSuffix(event.Name, ".lock") {
				next, hurried = time.After(max(settle, 2*took)), true
			}
		}
	}
}
