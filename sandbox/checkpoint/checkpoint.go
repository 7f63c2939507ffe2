// Package checkpoint records a sandbox's files, compares two records, and takes
// changes back. It needs no git, and never touches a repository.
//
// A checkpoint leaves out .git and .baton at any depth, special files, and editors' swap
// and lock files. In a folder that git ignores it records only the files that git tracks.
// It notes what it leaves out, and where each repository's HEAD is, so two checkpoints can
// have different IDs and no changes between them.
package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/semaphore"

	"github.com/baton/baton/sandbox/internal/gitrepo"
	"github.com/baton/baton/sandbox/internal/task"
	"github.com/baton/baton/sandbox/internal/track"
)

// An ID names a checkpoint by its content.
type ID string

// ErrGone means that a checkpoint is not in the store, as after [Store.Collect].
var ErrGone = errors.New("no such checkpoint")

var errClosed = errors.New("the checkpoint store is closed")

// Options configures a [Store].
type Options struct {
	// MaxFileSize is the size above which a file is noticed but not stored. The
	// default is 50 MB.
	MaxFileSize int64
	// Skip holds paths in the workspace to leave out, with all under them.
	Skip []string
	// Ignore, if set, returns patterns of files and folders to leave out unless git tracks them, as
	// the lines of a .gitignore at the top of the workspace. It is called again for each checkpoint.
	Ignore func() string
	// CopyOf is the host folder that the workspace is a copy of. A copy has no .git, so that
	// folder's repository says what is ignored and tracked.
	CopyOf string
	// Env says where git and the user's settings for it are, as PATH, HOME and XDG_CONFIG_HOME
	// do. Nil is this process's environment.
	Env []string
	// OnTask, if set, is told of each piece of work that may take long, and returns what to call at its end. what is for people to read.
	// done counts the items so far, of total, which is zero if it is unknown. Tasks overlap, and any goroutine may call these functions.
	OnTask func(what string, total int, done func() int) (end func())
}

// An unused store keeps its index and stat caches in memory for idleAfter. One that follows events keeps them, and its marks,
// over the pause between two prompts, since it would then have to scan a large tree.
const idleAfter, idleAfterFollowing = 10 * time.Second, time.Hour

// A Store keeps the checkpoints of one workspace in a folder outside it. It is safe
// for concurrent use within one process.
type Store struct {
	dir         string
	maxFileSize int64
	followAbove int
	skip        map[string]bool
	ignoreLines func() string
	copyOf      string
	repos       gitrepo.Finder
	owner       *flock.Flock
	objects     *objects
	onTask      task.Listener

	// The lock order is upkeep, replicating, writing, mu, and then those of objects.

	// upkeep is held by Collect, and while what is in memory is saved.
	upkeep sync.Mutex
	// writing is held while a tree is being built, so that Collect does not delete the objects that it is made of.
	writing *semaphore.Weighted
	// replicating does the same for replicas, which build side by side: each takes one unit, and Collect takes all.
	replicating *semaphore.Weighted

	mu     sync.Mutex
	closed bool
	loaded bool
	users  int
	idle   *time.Timer
	// pins counts the calls that are reading each root.
	pins map[sum]int
	// made holds the roots made since Collect began, and is nil outside it.
	made map[sum]bool
	// statCache is the workspace's, and caches holds that and those of the open replicas.
	statCache
	caches map[*statCache]bool
	// reverted is the result of the last Revert, which Collect keeps.
	reverted sum
}

// A statCache is what spares a scan of one tree from reading every file.
type statCache struct {
	folder string
	// latest is the last scan's, and saved is the one on disk. Both are guarded by the store's mu.
	latest, saved *scanned
	cacheSize     atomic.Int64
	tracker       track.Tracker
}

// Open opens the store in dir, or makes it. Only one Store can have it open.
func Open(dir string, opts Options) (*Store, error) {
	if opts.MaxFileSize < 0 {
		return nil, fmt.Errorf("the largest file to store cannot be %d bytes: give a positive size, or 0 for the default", opts.MaxFileSize)
	}
	s := &Store{
		dir: dir, maxFileSize: cmp.Or(opts.MaxFileSize, 50_000_000), followAbove: followAbove, skip: map[string]bool{},
		writing: semaphore.NewWeighted(1), replicating: semaphore.NewWeighted(allReplicas), pins: map[sum]int{},
		ignoreLines: opts.Ignore, copyOf: opts.CopyOf, repos: gitrepo.Finder{Env: opts.Env}, onTask: opts.OnTask,
	}
	s.folder, s.caches = dir, map[*statCache]bool{&s.statCache: true}
	if opts.Env == nil {
		s.repos.Env = os.Environ()
	}
	for _, at := range opts.Skip {
		if !filepath.IsLocal(at) || path.Clean(at) == "." {
			return nil, fmt.Errorf("cannot skip %q: give a path inside the workspace, relative to it", at)
		}
		s.skip[path.Clean(at)] = true
	}
	var err error
	if s.owner, err = claim(dir); err != nil {
		return nil, err
	}
	if s.objects, err = openObjects(dir); err != nil {
		return nil, errors.Join(err, s.owner.Unlock())
	}
	s.cacheSize.Store(fileSize(filepath.Join(dir, cacheFile)))
	return s, nil
}

// Close frees the store's memory and files.
func (s *Store) Close() error {
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	resume, _ := s.stopBuilding(context.Background()) // It fails only when its context ends.
	defer resume()
	s.mu.Lock()
	closed := s.closed
	s.closed = true
	if s.idle != nil {
		s.idle.Stop()
	}
	s.mu.Unlock()
	if closed {
		return nil
	}
	err := s.save()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unloadLocked()
	return errors.Join(err, s.owner.Unlock())
}

const allReplicas = 1 << 20

// stopBuilding waits until no tree is being built, and lets none begin.
func (s *Store) stopBuilding(ctx context.Context) (resume func(), _ error) {
	if err := s.replicating.Acquire(ctx, allReplicas); err != nil {
		return nil, err
	}
	if err := s.writing.Acquire(ctx, 1); err != nil {
		s.replicating.Release(allReplicas)
		return nil, err
	}
	return func() {
		s.writing.Release(1)
		s.replicating.Release(allReplicas)
	}, nil
}

// Size returns how many bytes the store takes on disk.
func (s *Store) Size() int64 { return s.objects.size.Load() + s.cacheSize.Load() }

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
			s.restLaterLocked()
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
		s.restLaterLocked()
	}, nil
}

func (s *Store) unpinLocked(root sum) {
	s.pins[root]--
	if s.pins[root] == 0 {
		delete(s.pins, root)
	}
}

func (s *Store) restLaterLocked() {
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
		s.idle = time.AfterFunc(after, s.rest)
	} else {
		s.idle.Reset(after)
	}
}

// rest saves what an idle store has in memory, and then frees that. It waits for the disk without holding up a Take.
func (s *Store) rest() {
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
