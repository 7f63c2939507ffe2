package gate

import (
	"bytes"
	"encoding/binary"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// A Watcher tells of what may call for a new mount in some folders: a new name, or a rewritten
// .git file. fsnotify would also wake for each write to a file there, and these are busy
// folders: the workspace, the home folder and /tmp.
type Watcher struct {
	fd   int
	file *os.File

	mu sync.Mutex
	// watches has the kernel's id for each folder. Two paths to one folder share it.
	watches map[string]int
}

// NewWatcher returns a Watcher that calls changed, from its own goroutine, with each such path.
// If events are lost, the path is /.
func NewWatcher(changed func(path string)) (*Watcher, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	w := &Watcher{fd: fd, file: os.NewFile(uintptr(fd), "inotify"), watches: map[string]int{}}
	go w.follow(changed)
	return w, nil
}

// Add watches the folder that is at dir now, instead of any that was there before.
func (w *Watcher) Add(dir string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	id, err := unix.InotifyAddWatch(w.fd, dir, unix.IN_CREATE|unix.IN_MOVED_TO|unix.IN_CLOSE_WRITE|unix.IN_ONLYDIR)
	if w.watches[dir] != id {
		w.removeLocked(dir)
	}
	if err == nil {
		w.watches[dir] = id
	}
	return err
}

// Keep stops watching the folders that are not wanted.
func (w *Watcher) Keep(wanted func(dir string) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for dir := range w.watches {
		if !wanted(dir) {
			w.removeLocked(dir)
		}
	}
}

func (w *Watcher) removeLocked(dir string) {
	id, watched := w.watches[dir]
	delete(w.watches, dir)
	if watched && !slices.Contains(slices.Collect(maps.Values(w.watches)), id) {
		_, _ = unix.InotifyRmWatch(w.fd, uint32(id)) // It fails if the folder has gone, and the watch with it.
	}
}

// Close ends the watch.
func (w *Watcher) Close() { w.file.Close() }

func (w *Watcher) follow(changed func(path string)) {
	buffer := make([]byte, 16<<10)
	for {
		n, err := w.file.Read(buffer)
		if err != nil {
			return
		}
		for events := bytes.NewBuffer(buffer[:n]); events.Len() > 0; {
			var event unix.InotifyEvent
			if binary.Read(events, binary.NativeEndian, &event) != nil {
				break
			}
			name := unix.ByteSliceToString(events.Next(int(event.Len)))
			for _, path := range w.pathsOf(event, name) {
				changed(path)
			}
		}
	}
}

func (w *Watcher) pathsOf(event unix.InotifyEvent, name string) (paths []string) {
	if event.Mask&unix.IN_Q_OVERFLOW != 0 {
		return []string{"/"}
	}
	if event.Mask&(unix.IN_CREATE|unix.IN_MOVED_TO) == 0 && name != ".git" {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for dir, id := range w.watches {
		if id == int(event.Wd) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}
