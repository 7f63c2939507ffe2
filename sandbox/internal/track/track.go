// Package track tells a scan which folders it can skip, from the kernel's events.
//
// It marks every file with fanotify, and not only the folders, since a hard link that is made elsewhere, and
// a write through it, are told to the file alone. Those marks have a limit of their own, so editors keep all
// their inotify watches. A write through a mapping is told to nobody, so whatever is open for writing counts as changed.
//
// The kernel queues an event before the call that causes it returns. A scan begins by reading that queue, so none lags.
package track

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/baton/baton/sandbox/internal/tree"
)

// A Tracker follows one tree, through one scan at a time. The zero Tracker is ready, and a nil one follows nothing.
type Tracker struct {
	mu sync.Mutex
	// untilLarge is how many more names this scan must list before they are worth following.
	untilLarge int
	// queue is nil while nothing is followed.
	queue *queue
	top   tree.Folder
	place place
	// byInode has all that is marked. inodes leads there from a handle, which is how an event names a file.
	byInode map[uint64]mark
	inodes  map[handle]uint64
	// clock counts the changes.
	clock uint64
	// unusable says why this scan can skip no folder at all. gap says why it could not follow one of them.
	unusable, gap error
}

// A place is where a tree is. Events say nothing of a move to another, or of a new mount inside it.
type place struct {
	device, inode uint64
	mounts        string
}

// A handle is a hash of the kernel's name for a file. Unlike an inode's number, that is not used again.
type handle uint64

// A mark leads an event to the folder that it changes: for a file the one that holds it, and for a folder that folder.
type mark struct {
	handle   handle
	folder   *folder
	isFolder bool
}

type folder struct {
	parent *folder
	// changedAt is the clock at the last change in it, at any depth.
	changedAt uint64
	// marked says that every file and subfolder directly in it has a mark.
	marked bool
}

// A Look is a folder's state at the moment that a scan listed it, for [Tracker.Unchanged]. The zero Look is of a folder that is not
// followed.
type Look struct {
	folder    *folder
	changedAt uint64
}

// Followed reports whether a change directly in the folder will be known.
func (l Look) Followed() bool { return l.folder != nil }

// An event is one or more things that have happened to a file or folder.
type event struct {
	handle handle
	// onlyWritten means that no name and no owner has changed.
	onlyWritten, deleted bool
}

// A hostFolder is a [tree.Folder] of this machine.
type hostFolder interface{ Descriptor() int }

// Begin starts a scan at the top of the tree, which stays open until that ends, and takes in what has happened since the last.
// A small tree is not followed: marking begins only once a scan has listed `above` names.
func (t *Tracker) Begin(top tree.Folder, above int) {
	if t == nil {
		return
	}
	var open []uint64
	var unusable error
	if t.Following() { // This comes before the events, since a file that is closed meanwhile then has one.
		open, unusable = openForWriting(t.isMarked)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.top, t.untilLarge, t.unusable, t.gap = top, above, unusable, nil
	if t.queue == nil {
		return
	}
	for _, inode := range open {
		t.noteChangeLocked(t.byInode[inode].folder)
	}
	if !t.isInPlaceLocked() || !t.readEventsLocked() {
		t.closeLocked()
	}
}

func (t *Tracker) isMarked(inode uint64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byInode[inode].folder != nil
}

// isInPlaceLocked also looks for the top's mark, since a disk that is unmounted loses all its marks with no event.
func (t *Tracker) isInPlaceLocked() bool {
	top, ok := t.top.(hostFolder)
	if !ok {
		return false
	}
	now, err := placeOf(top.Descriptor())
	return err == nil && now == t.place && t.queue.marks(top.Descriptor())
}

// readEventsLocked reports false if a change may have gone untold.
func (t *Tracker) readEventsLocked() bool {
	events, whole := t.queue.read()
	for _, e := range events {
		inode, known := t.inodes[e.handle]
		whole = whole && known
		if in := t.byInode[inode].folder; in != nil {
			in.marked = in.marked && e.onlyWritten
			t.noteChangeLocked(in)
		}
	}
	for _, e := range events { // The kernel merges events, so a deletion need not be a file's last.
		if e.deleted {
			if inode := t.inodes[e.handle]; t.byInode[inode].handle == e.handle {
				delete(t.byInode, inode)
			}
			delete(t.inodes, e.handle)
		}
	}
	return whole
}

// noteChangeLocked notes a change in a folder, and so in all folders above it. f may be nil.
func (t *Tracker) noteChangeLocked(f *folder) {
	t.clock++
	for ; f != nil && f.changedAt != t.clock; f = f.parent { // Renames during a scan can leave a cycle.
		f.changedAt = t.clock
	}
}

// Unchanged reports whether the folder with an inode's number is the one of a look, and nothing
// has happened in it since. That holds at any depth, for the folders that are followed.
func (t *Tracker) Unchanged(since Look, inode uint64) bool {
	if t == nil || !since.Followed() {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.unusable == nil && t.byInode[inode].folder == since.folder && since.folder.changedAt == since.changedAt
}

// List follows a folder and then lists it, so that any change is either listed or told. Folders may be listed side by side.
func (t *Tracker) List(ctx context.Context, dir tree.Folder) (look Look, _ []tree.Listed, _ error) {
	if t == nil {
		listing, err := dir.List(ctx)
		return Look{}, listing, err
	}
	var gap error
	q := t.openQueue()
	if host, ok := dir.(hostFolder); ok && q != nil {
		look, gap = t.follow(q, host.Descriptor())
	}
	listing, err := dir.List(ctx)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.untilLarge -= len(listing)
	if t.gap == nil || errors.Is(gap, errNoMarks) {
		t.gap = gap
	}
	return look, listing, err
}

// openQueue returns nil unless the tree is large enough, and can be followed.
func (t *Tracker) openQueue() *queue {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.queue == nil && t.unusable == nil && t.untilLarge <= 0 {
		t.unusable = t.openLocked()
	}
	return t.queue
}

func (t *Tracker) openLocked() (err error) {
	top, ok := t.top.(hostFolder)
	if !ok {
		return errors.New("they are not in a folder of this machine")
	}
	if t.place, err = placeOf(top.Descriptor()); err != nil {
		return err
	}
	q, err := newQueue(t.place.device)
	if err != nil {
		return err
	}
	own, err := q.markFolder(top.Descriptor())
	if err != nil {
		q.close()
		return err
	}
	t.queue, t.byInode, t.inodes = q, map[uint64]mark{}, map[handle]uint64{}
	t.claimLocked(own, nil)
	return nil
}

// follow marks a folder, its files, and its subfolders but not what is in those.
func (t *Tracker) follow(q *queue, dir int) (Look, error) {
	own, err := q.markFolder(dir)
	if err != nil {
		return Look{}, err
	}
	t.mu.Lock()
	f := t.claimLocked(own, nil)
	look, marked := Look{f, f.changedAt}, f.marked
	f.marked = true
	t.mu.Unlock()
	if marked {
		return look, nil
	}

	inside, err := q.markInside(dir)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, found := range inside {
		t.claimLocked(found, f)
	}
	if err != nil {
		f.marked = false
		return Look{}, err
	}
	return look, nil
}

// An identity is a file or folder that has just been marked.
type identity struct {
	handle   handle
	inode    uint64
	isFolder bool
}

// claimLocked records that a marked file or folder is in the folder in, which is nil if that is not known. It returns the folder that
// its events now change. A folder that had the file before, as when two have hard links to it, counts as changed.
func (t *Tracker) claimLocked(found identity, in *folder) *folder {
	if inode, known := t.inodes[found.handle]; known && inode != found.inode { // It was replaced as it was marked.
		t.unmarkLocked(t.byInode[inode].folder)
	}
	old := t.byInode[found.inode]
	now := mark{found.handle, in, found.isFolder}
	switch {
	case found.isFolder && old.isFolder && old.handle == found.handle:
		now = old
	case found.isFolder:
		now.folder = &folder{}
	}
	if old.folder != now.folder {
		t.unmarkLocked(old.folder)
	}
	if f := now.folder; found.isFolder && in != nil && f.parent != in {
		t.unmarkLocked(f.parent)
		f.parent = in
	}
	t.byInode[found.inode], t.inodes[found.handle] = now, found.inode
	return now.folder
}

// unmarkLocked has a folder scanned and marked again, since the events of something in it now lead elsewhere. f may be nil.
func (t *Tracker) unmarkLocked(f *folder) {
	if f != nil {
		f.marked = false
		t.noteChangeLocked(f)
	}
}

// Following reports whether any of the tree is followed.
func (t *Tracker) Following() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.queue != nil
}

// Shortfall says why the last scan could not leave a large tree, or some of it, to events. It is nil for a small one.
func (t *Tracker) Shortfall() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.unusable != nil:
		return fmt.Errorf("all files are scanned, since %w", t.unusable)
	case t.gap != nil:
		return fmt.Errorf("some folders are scanned, since %w", t.gap)
	}
	return nil
}

// Close gives up all marks. A later scan makes them again.
func (t *Tracker) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closeLocked()
}

func (t *Tracker) closeLocked() {
	if t.queue != nil {
		t.queue.close()
	}
	t.queue, t.byInode, t.inodes = nil, nil, nil
}

var errNoMarks = errors.New("your marks for file events are used up, at one for each file and folder of each workspace and draft: " +
	"raise the sysctl fs.fanotify.max_user_marks")
