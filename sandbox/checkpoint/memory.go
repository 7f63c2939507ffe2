package checkpoint

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/baton/baton/sandbox/internal/track"
)

// A store loads its index and stat caches on first use, and saves and frees them when it has been idle.

// An unused store keeps its index and stat caches in memory for idleAfter. One that follows the kernel's events waits for
// idleAfterFollowing, which outlasts the pause between two prompts: unloading gives up its marks, and the next checkpoint must then
// scan the whole of a large tree.
const idleAfter, idleAfterFollowing = 10 * time.Second, time.Hour

// A statCache remembers the last scan of one tree, so that the next need not read every file.
type statCache struct {
	// folder is where the cache file is.
	folder string
	// latest is the last scan's, and saved is the one on disk. Both are guarded by the store's mu.
	latest, saved *scanned
	cacheSize     atomic.Int64
	tracker       track.Tracker
}

// use returns the top folders of some checkpoints. Until done is called, the store stays in memory and Collect keeps them.
func (s *Store) use(ids ...ID) (roots []node, done func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, nil, errClosed
	}
	if !s.loaded {
		if err := s.objects.load(); err != nil {
			return nil, nil, err
		}
		s.latest = loadCache(s.dir)
		s.saved, s.loaded = s.latest, true
	}
	for _, id := range ids {
		root, ok := id.sum()
		if !ok || !s.objects.lists(root) {
			s.unloadLaterLocked()
			return nil, nil, fmt.Errorf("%w: %q", ErrGone, id)
		}
		roots = append(roots, node{kind: folder, sum: root})
	}
	s.users++
	for _, root := range roots {
		s.pins[root.sum]++
	}
	return roots, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, root := range roots {
			s.unpinLocked(root.sum)
		}
		s.users--
		s.unloadLaterLocked()
	}, nil
}

func (s *Store) unpinLocked(root sum) {
	s.pins[root]--
	if s.pins[root] == 0 {
		delete(s.pins, root)
	}
}

func (s *Store) unloadLaterLocked() {
	if s.closed || s.users > 0 {
		return
	}
	after := idleAfter
	for cache := range s.caches {
		if cache.tracker.Following() {
			after = idleAfterFollowing
		}
	}
	if s.idle == nil {
		s.idle = time.AfterFunc(after, s.unloadIfIdle)
	} else {
		s.idle.Reset(after)
	}
}

// unloadIfIdle saves what an idle store has in memory, and then frees that. It waits for the disk without holding up a Take.
func (s *Store) unloadIfIdle() {
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	if s.save() != nil {
		return // What is in memory is still right, and Close reports the failure.
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for cache := range s.caches {
		if cache.latest != cache.saved {
			return
		}
	}
	if s.users == 0 {
		s.unloadLocked()
	}
}

// save writes the index and the stat caches, if they need it. The caller holds upkeep.
func (s *Store) save() error {
	s.mu.Lock()
	loaded, caches := s.loaded, slices.Collect(maps.Keys(s.caches))
	s.mu.Unlock()
	if !loaded {
		return nil
	}
	if s.objects.unindexed() > maxUnindexed {
		if err := s.objects.writeIndex(); err != nil {
			return err
		}
	}
	var errs []error
	for _, cache := range caches {
		errs = append(errs, s.saveCache(cache))
	}
	return errors.Join(errs...)
}

func (s *Store) saveCache(cache *statCache) error {
	s.mu.Lock()
	latest, saved := cache.latest, cache.saved
	s.mu.Unlock()
	if latest == saved {
		return nil
	}
	size, err := writeDerived(cache.folder, cacheFile, appendScanned(nil, latest))
	if err != nil && cache == &s.statCache { // A replica's folder may have been deleted, which is no fault of the store.
		return err
	}
	cache.cacheSize.Store(size)
	s.mu.Lock()
	defer s.mu.Unlock()
	cache.saved = latest
	return nil
}

func (s *Store) unloadLocked() {
	s.objects.unload()
	s.repos.Forget()
	s.loaded = false
	for cache := range s.caches {
		cache.latest, cache.saved = nil, nil
		cache.tracker.Close()
	}
}
