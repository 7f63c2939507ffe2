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
	"os"
	"path"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/semaphore"

	"github.com/baton/baton/sandbox/internal/gitrepo"
	"github.com/baton/baton/sandbox/internal/task"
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

// allReplicas is the weight of the semaphore replicating. Each replica at work takes 1, so taking this shuts them all out.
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
