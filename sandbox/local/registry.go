package local

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// registryVersion covers registry.json and the usage folders beside it.
const registryVersion = 1

// registry is the file that lists live sandboxes.
type registry struct {
	dir string
}

type contents struct {
	Version   int               `json:"version"`
	Sandboxes map[string]record `json:"sandboxes"`
	// MadeRoots outlives a sandbox: it is the proof that a root may be deleted.
	MadeRoots map[string]string `json:"made_roots"`
}

type record struct {
	ID        string        `json:"id"`
	Root      string        `json:"root"`
	Temp      string        `json:"temp"`
	CreatedAt time.Time     `json:"created_at"`
	TTL       time.Duration `json:"ttl_ns"`
}

func (r registry) path() string { return filepath.Join(r.dir, "registry.json") }

// update runs change under a lock shared by all processes, and stores the result
// if it differs. With no state folder, change sees an empty registry.
func (r registry) update(ctx context.Context, change func(*contents) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(r.dir, "registry.lock"))
	if _, err := lock.TryLockContext(ctx, time.Millisecond); errors.Is(err, fs.ErrNotExist) {
		return change(emptyContents())
	} else if err != nil {
		return errors.Join(ctx.Err(), unavailable(err))
	}
	defer lock.Close()

	current, before, err := r.load()
	if err != nil {
		return unavailable(err)
	}
	if err := change(current); err != nil {
		return err
	}
	after, err := json.MarshalIndent(current, "", "  ")
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	return unavailable(r.store(ctx, after))
}

func emptyContents() *contents {
	return &contents{Version: registryVersion, Sandboxes: map[string]record{}, MadeRoots: map[string]string{}}
}

func (r registry) load() (*contents, []byte, error) {
	current := emptyContents()
	data, err := os.ReadFile(r.path())
	if errors.Is(err, fs.ErrNotExist) {
		return current, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	err = json.Unmarshal(data, current)
	if current.Version > registryVersion {
		return nil, nil, fmt.Errorf("%s has format %d and this baton reads %d: upgrade baton", r.path(), current.Version, registryVersion)
	}
	if err != nil || current.Sandboxes == nil || current.MadeRoots == nil {
		return nil, nil, fmt.Errorf("%s is damaged: move it aside to start an empty registry", r.path())
	}
	return current, data, nil
}

func (r registry) store(ctx context.Context, data []byte) error {
	dir, err := os.OpenRoot(r.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return replaceFile(ctx, dir, filepath.Base(r.path()), bytes.NewReader(data), 0o600)
}
