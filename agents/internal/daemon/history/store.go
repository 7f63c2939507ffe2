package history

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/agents/control"
	"github.com/baton/baton/agents/internal/daemon/phrase"
	"github.com/baton/baton/config"
	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
)

var errSwitchedOff = errors.New("checkpoints are switched off in config.toml")

// A lazyStore opens a sandbox's checkpoints when they are first needed, and tells the user of their problems.
type lazyStore struct {
	opts Options

	// opening is held while the store opens, which may rebuild its index.
	opening sync.Mutex
	store   atomic.Pointer[checkpoint.Store]
	// settings are as of the opening, or of the last collection.
	settings    atomic.Pointer[config.Checkpoints]
	lastProblem atomic.Pointer[string]
	// scanning is the store's answer after the last checkpoint, so that asking waits for no disk.
	scanning atomic.Pointer[error]
}

func (s *lazyStore) dir() string {
	stored := s.opts.Sandbox
	return filepath.Join(s.opts.Paths.StateDir, "checkpoints", fmt.Sprint(stored.Name, "-", stored.CreatedAt.UnixNano()))
}

// complain says each problem once, since most come back at every turn.
func (s *lazyStore) complain(problem string) {
	if last := s.lastProblem.Swap(&problem); last == nil || *last != problem {
		s.opts.Journal.Logf(control.EventFailure, "", "%s", problem)
	}
}

func (s *lazyStore) loadSettings() config.Checkpoints {
	settings, err := config.Load(s.opts.Paths.ConfigFile)
	if err != nil {
		s.complain("checkpoints use the default settings: " + err.Error())
		settings.Checkpoints = config.DefaultCheckpoints()
	}
	s.settings.Store(&settings.Checkpoints)
	return settings.Checkpoints
}

func (s *lazyStore) open() (*checkpoint.Store, error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if err := s.opts.Journal.CheckNotRemoved(); err != nil {
		return nil, err
	}
	stored := s.opts.Sandbox
	switch store := s.store.Load(); {
	case store != nil:
		return store, nil
	case stored.Kind == control.SandboxCall:
		return nil, fmt.Errorf("%w for a call, which has its snapshot", errors.ErrUnsupported)
	case stored.Kind == control.SandboxExternal:
		return nil, fmt.Errorf("%w for another program's sandbox", errors.ErrUnsupported)
	}
	settings := s.loadSettings()
	if !settings.Enabled {
		return nil, errSwitchedOff
	}
	opts := checkpoint.Options{
		MaxFileSize: settings.MaxFileSize, Ignore: s.followIgnore(settings.Ignore), CopyOf: s.opts.Original, Env: stored.GitEnv.Entries(),
		OnTask: s.opts.Journal.Tasks.Count,
	}
	if state, err := filepath.EvalSymlinks(s.opts.Paths.StateDir); err == nil {
		if inside, err := filepath.Rel(stored.Root, state); err == nil && filepath.IsLocal(inside) {
			opts.Skip = []string{inside}
		}
	}
	store, err := checkpoint.Open(s.dir(), opts)
	s.store.Store(store)
	return store, err
}

func (s *lazyStore) close() error {
	s.opening.Lock()
	defer s.opening.Unlock()
	if store := s.store.Load(); store != nil {
		return store.Close()
	}
	return nil
}

// followIgnore returns a function that gives the ignore setting as it is now, so that an edit needs no
// restart. While the settings cannot be read, it gives the last that could.
func (s *lazyStore) followIgnore(patterns string) func() string {
	var mu sync.Mutex
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		if settings, err := config.Load(s.opts.Paths.ConfigFile); err == nil {
			patterns = settings.Checkpoints.Ignore
		}
		return patterns
	}
}

// take makes a checkpoint of files, which is nil for a sandbox that has stopped.
func (s *lazyStore) take(ctx context.Context, files sandbox.FS) (*checkpoint.Store, checkpoint.ID, error) {
	store, err := s.open()
	if err != nil {
		return nil, "", err
	}
	if files == nil {
		return nil, "", ErrStopped
	}
	taken, err := store.Take(ctx, files)
	s.scanning.Store(new(store.Scanning()))
	var problems []string
	if len(taken.Unreadable) > 0 {
		problems = append(problems, "checkpoints cannot read, and so cannot undo: "+phrase.List(taken.Unreadable))
	}
	if len(taken.DamagedIndexes) > 0 {
		indexes := phrase.List(taken.DamagedIndexes)
		problems = append(problems, "checkpoints miss tracked files in ignored folders, and cannot read: "+indexes)
	}
	if len(problems) > 0 {
		s.complain(strings.Join(problems, "; and "))
	}
	return store, taken.ID, err
}
