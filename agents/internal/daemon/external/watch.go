package external

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/baton/baton/agents/internal/daemon/supervised"
	"github.com/baton/baton/sandbox/beacon"
)

// redialAfter is the pause before a program that has hung up is looked for again. Most often it has ended.
const redialAfter = 100 * time.Millisecond

// A watch keeps a list of sandboxes up to date.
type watch struct {
	Finder
	changed func()
	// hungUp gets the socket of each program that is no longer followed.
	hungUp chan string
	// following has the sockets that a goroutine reads. Only [watch.run] uses it, once that has begun.
	following map[string]bool

	mu    sync.Mutex
	found []Sandbox
	// heard has each sandbox as its program last described it, by socket.
	heard map[string]Sandbox
}

// Watch keeps a list up to date until ctx ends, and calls changed when a sandbox comes, goes or changes.
// Where the system has no file watches left, no new ones are found.
func (f Finder) Watch(ctx context.Context, changed func()) (current func() []Sandbox) {
	w := &watch{Finder: f, changed: changed, hungUp: make(chan string), following: map[string]bool{}, heard: map[string]Sandbox{}}
	files, _ := fsnotify.NewWatcher()
	w.watchFiles(files)
	w.refresh(ctx)
	go w.run(ctx, files)
	return w.current
}

func (w *watch) current() []Sandbox {
	w.mu.Lock()
	defer w.mu.Unlock()
	list := slices.Clone(w.found)
	for i, x := range list {
		list[i].status = w.heard[x.socket].status
		if list[i].status != nil {
			list[i].PID = w.heard[x.socket].PID
		}
	}
	return list
}

// files returns the registries' files, and a name in the folder of the cards.
func (w *watch) files() []string {
	names := []string{filepath.Join(beacon.Dir(w.Paths), beacon.CardSuffix)}
	for _, r := range w.registries(w.Dir) {
		names = append(names, r.RegistryFile())
	}
	return names
}

// watchFiles does nothing with a nil watcher.
func (w *watch) watchFiles(watcher *fsnotify.Watcher) {
	if watcher == nil {
		return
	}
	for _, file := range w.files() {
		watchTowards(watcher, file)
	}
}

func (w *watch) run(ctx context.Context, files *fsnotify.Watcher) {
	var events <-chan fsnotify.Event
	var failures <-chan error
	if files != nil {
		defer files.Close()
		events, failures = files.Events, files.Errors
	}
	watched := w.files()
	for {
		matters := true
		select {
		case <-ctx.Done():
			return
		case event := <-events:
			leadsThere := func(file string) bool { return strings.HasPrefix(file+"/", event.Name+"/") }
			matters = filepath.Dir(event.Name) == beacon.Dir(w.Paths) || slices.ContainsFunc(watched, leadsThere)
		case err := <-failures:
			matters = errors.Is(err, fsnotify.ErrEventOverflow)
		case socket := <-w.hungUp:
			delete(w.following, socket)
		case <-w.nextExpiry():
		}
		if matters {
			w.watchFiles(files)
			w.refresh(ctx)
		}
	}
}

func (w *watch) refresh(ctx context.Context) {
	found := w.discover(ctx)
	var asking sync.WaitGroup
	for _, x := range found {
		if x.Shown() && !w.following[x.socket] {
			w.following[x.socket] = true
			asking.Go(func() { // It is listed only once it has had its time to answer.
				x.ask(ctx)
				w.hear(x)
				go w.follow(ctx, x)
			})
		}
	}
	asking.Wait()
	w.update(func() { w.found = found })
}

func (w *watch) update(edit func()) {
	w.mu.Lock()
	edit()
	w.mu.Unlock()
	w.changed()
}

// hear stores what a program has said. It calls changed unless that was only a beat, with no new status.
func (w *watch) hear(x Sandbox) {
	w.mu.Lock()
	news := w.heard[x.socket].status != x.status
	w.heard[x.socket] = x
	w.mu.Unlock()
	if news {
		w.changed()
	}
}

func (w *watch) follow(ctx context.Context, x Sandbox) {
	pause := patience // One that cannot be reached at all is tried less often.
	const longestSilence = beacon.Beat + patience
	silence := time.AfterFunc(longestSilence, func() { w.update(func() { delete(w.heard, x.socket) }) })
	x.follow(ctx, func(now Sandbox) bool {
		silence.Reset(longestSilence)
		w.hear(now)
		pause = redialAfter
		return true
	})
	silence.Stop()
	select {
	case <-time.After(pause):
	case <-ctx.Done():
	}
	w.mu.Lock()
	delete(w.heard, x.socket)
	w.mu.Unlock()
	select {
	case w.hungUp <- x.socket:
	case <-ctx.Done():
	}
}

// nextExpiry fires when the first sandbox that is known only from a registry may have expired. It is nil if there is none.
func (w *watch) nextExpiry() <-chan time.Time {
	var waits []time.Duration
	for _, x := range w.current() {
		switch {
		case x.Shown():
		case x.listed.ExpiresAt.IsZero():
			waits = append(waits, x.listed.TTL)
		default:
			waits = append(waits, time.Until(x.listed.ExpiresAt))
		}
	}
	if len(waits) == 0 {
		return nil
	}
	return time.After(max(slices.Min(waits), supervised.MinExpiryCheck))
}

// watchTowards watches the deepest folder that there is on the way to a file, and
// looks again afterwards, since the next may have been made meanwhile.
func watchTowards(watcher *fsnotify.Watcher, file string) {
	for watched := ""; ; {
		dir := filepath.Dir(file)
		for _, err := os.Stat(dir); err != nil && dir != "/"; _, err = os.Stat(dir) {
			dir = filepath.Dir(dir)
		}
		if dir == watched || watcher.Add(dir) != nil {
			return
		}
		watched = dir
	}
}
