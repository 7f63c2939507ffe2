package lifecycle

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/baton/baton/sandbox/internal/hostfs"
)

const stateVersion = 1

// State is what is kept of a sandbox between calls. A store keeps its JSON.
type State struct {
	Version int `json:"version"`
	// Ready means that a start has finished, so the lasting entries are written.
	Ready bool `json:"ready"`
	// SandboxID is set while the sandbox's own files are the newest copy.
	SandboxID string `json:"sandbox_id,omitempty"`
	// Snapshot is the key of its snapshot, if it has one.
	Snapshot Key `json:"snapshot"`
	// Projected has a content hash for each projected path, which is quoted.
	Projected map[string]string `json:"projected,omitempty"`
	// Archived is Projected as of the snapshot, which a lost root falls back to.
	Archived map[string]string `json:"archived,omitempty"`
}

func (s State) clone() State {
	s.Projected, s.Archived = maps.Clone(s.Projected), maps.Clone(s.Archived)
	return s
}

// A StateStore keeps a State for each key.
type StateStore interface {
	// Load returns [fs.ErrNotExist] for a key that was never saved. Any other
	// error fails the call, which must not start empty and then save that.
	Load(ctx context.Context, key Key) (State, error)
	Save(ctx context.Context, key Key, state State) error
}

// A Locker is a [StateStore] that several processes use. Calls for one key then
// take turns across them all.
type Locker interface {
	Lock(ctx context.Context, key Key) (unlock func(), err error)
}

// A SnapshotStore keeps a tar archive for each key.
type SnapshotStore interface {
	// Open returns [fs.ErrNotExist] for a key that has none.
	Open(ctx context.Context, key Key) (io.ReadCloser, error)
	// Save replaces the archive atomically. If reading it fails, the old one stays.
	Save(ctx context.Context, key Key, archive io.Reader) error
}

// MemoryStates keeps state for as long as the process runs. The zero value is ready.
type MemoryStates struct {
	mu     sync.Mutex
	states map[Key]State
}

// Load implements [StateStore].
func (m *MemoryStates) Load(_ context.Context, key Key) (State, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	state, saved := m.states[key]
	if !saved {
		return State{}, fs.ErrNotExist
	}
	return state.clone(), nil
}

// Save implements [StateStore].
func (m *MemoryStates) Save(_ context.Context, key Key, state State) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.states == nil {
		m.states = map[Key]State{}
	}
	m.states[key] = state.clone()
	return nil
}

// FileStates keeps state as files in this folder.
type FileStates string

// Load implements [StateStore].
func (dir FileStates) Load(_ context.Context, key Key) (state State, err error) {
	path, err := fileFor(string(dir), key, ".json")
	if err != nil {
		return State{}, err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return State{}, unlessCutOff(path, err)
	}
	if err != nil {
		return State{}, fmt.Errorf("%w: make it a readable file, or move it aside to resume from the last snapshot", err)
	}
	if err := json.Unmarshal(data, &state); err != nil || state.Version == 0 {
		return State{}, fmt.Errorf("%s is damaged: move it aside to resume from the last snapshot", path)
	}
	return state, nil
}

// Save implements [StateStore].
func (dir FileStates) Save(ctx context.Context, key Key, state State) error {
	path, err := fileFor(string(dir), key, ".json")
	if err != nil {
		return err
	}
	data, err := json.Marshal(state)
	if err != nil {
		return err
	}
	return hostfs.WritePrivate(ctx, path, bytes.NewReader(data))
}

// lockRetry is how often to try the lock of a key that another process has. Calls within one process queue instead.
const lockRetry = 10 * time.Millisecond

// Lock implements [Locker].
func (dir FileStates) Lock(ctx context.Context, key Key) (unlock func(), err error) {
	path, err := fileFor(string(dir), key, ".lock")
	if err == nil {
		err = os.MkdirAll(string(dir), 0o700)
	}
	if err != nil {
		return nil, err
	}
	lock := flock.New(path)
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return nil, err
	}
	return func() { lock.Close() }, nil
}

// FileSnapshots keeps snapshots as files in this folder.
type FileSnapshots string

// Open implements [SnapshotStore].
func (dir FileSnapshots) Open(_ context.Context, key Key) (io.ReadCloser, error) {
	path, err := fileFor(string(dir), key, ".tar")
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, unlessCutOff(path, err)
	}
	return file, nil
}

// Save implements [SnapshotStore].
func (dir FileSnapshots) Save(ctx context.Context, key Key, archive io.Reader) error {
	path, err := fileFor(string(dir), key, ".tar")
	if err != nil {
		return err
	}
	return hostfs.WritePrivate(ctx, path, archive)
}

// unlessCutOff returns err, unless path is behind a broken link, as on a disk that is not mounted.
// Such a file must not pass for one that was never saved.
func unlessCutOff(path string, err error) error {
	for at := path; errors.Is(err, fs.ErrNotExist) && at != filepath.Dir(at); at = filepath.Dir(at) {
		if _, missing := os.Lstat(at); missing != nil {
			continue
		}
		if _, broken := os.Stat(at); broken != nil {
			return fmt.Errorf("%s is a link to something that is not there: bring that back", at)
		}
		break
	}
	return err
}

// fileFor returns the path of a key's file. It checks the key, since a caller's State may have come from anywhere.
func fileFor(dir string, key Key, suffix string) (string, error) {
	if key == "" || strings.Trim(string(key), "0123456789abcdef") != "" {
		return "", fmt.Errorf("%q is not a key", key)
	}
	if dir == "" {
		return "", errors.New("the store names no folder")
	}
	return filepath.Join(dir, string(key)+suffix), nil
}
