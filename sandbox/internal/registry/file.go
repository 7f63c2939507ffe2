package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// registryVersion covers registry.json and the usage folders beside it.
const registryVersion = 1

type contents struct {
	Version   int               `json:"version"`
	Sandboxes map[string]Record `json:"sandboxes"`
	// MadeRoots outlives a sandbox: it is the proof that a root may be deleted.
	MadeRoots map[string]string `json:"made_roots"`
}

// A Record is what is stored of a live sandbox.
type Record struct {
	ID        string        `json:"id"`
	Root      string        `json:"root"`
	Temp      string        `json:"temp"`
	CreatedAt time.Time     `json:"created_at"`
	TTL       time.Duration `json:"ttl_ns"`
	Origin    string        `json:"origin"`

	// Made means that Root was made for it.
	Made        bool            `json:"made,omitempty"`
	BindingKey  string          `json:"binding_key,omitempty"`
	Network     sandbox.Network `json:"network,omitempty"`
	MemoryBytes int64           `json:"memory_bytes,omitempty"`
	CPUs        float64         `json:"cpus,omitempty"`
}

// File returns the file that lists the live sandboxes, and so changes when one comes or goes.
func (r *Registry) File() string { return filepath.Join(r.opts.StateDir, "registry.json") }

// update runs change under a lock shared by all processes, and stores the result
// if it differs. With no state folder, change sees an empty registry.
func (r *Registry) update(ctx context.Context, change func(*contents) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(r.opts.StateDir, "registry.lock"))
	if _, err := lock.TryLockContext(ctx, time.Millisecond); errors.Is(err, fs.ErrNotExist) {
		return change(emptyContents())
	} else if err != nil {
		return errors.Join(ctx.Err(), hostfs.Unavailable(err))
	}
	defer lock.Close()

	current, before, err := r.load()
	if err != nil {
		return hostfs.Unavailable(err)
	}
	// No daemon watches the clock, so whoever opens the registry next clears away what has expired.
	for id, rec := range current.Sandboxes {
		if _, err := r.usage(rec).expiry(); errors.Is(err, sandbox.ErrNotFound) && r.destroy(rec) == nil {
			delete(current.Sandboxes, id)
		}
	}
	if err := change(current); err != nil {
		return err
	}
	_, err = r.store(ctx, current, before)
	return hostfs.Unavailable(err)
}

// store writes only what differs from before, and returns what the file now holds.
func (r *Registry) store(ctx context.Context, current *contents, before []byte) ([]byte, error) {
	after, err := json.MarshalIndent(current, "", "  ")
	if err != nil || bytes.Equal(before, after) {
		return after, err
	}
	return after, hostfs.WritePrivate(context.WithoutCancel(ctx), r.File(), bytes.NewReader(after))
}

func emptyContents() *contents {
	return &contents{Version: registryVersion, Sandboxes: map[string]Record{}, MadeRoots: map[string]string{}}
}

func (r *Registry) load() (*contents, []byte, error) {
	current := emptyContents()
	data, err := os.ReadFile(r.File())
	if errors.Is(err, fs.ErrNotExist) {
		return current, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	err = json.Unmarshal(data, current)
	if current.Version > registryVersion {
		return nil, nil, fmt.Errorf("%s has format %d and this baton reads %d: upgrade baton", r.File(), current.Version, registryVersion)
	}
	if err != nil || !current.plausible() {
		if current, err = r.salvage(); err == nil {
			data, err = r.store(context.Background(), current, nil)
		}
		return current, data, err
	}
	return current, data, nil
}

// plausible keeps a registry that came with a cloned folder from naming something
// of the user's for deletion.
func (c *contents) plausible() bool {
	for id, rec := range c.Sandboxes {
		if !rec.plausible(id) {
			return false
		}
	}
	for _, root := range c.MadeRoots {
		if !isMade(root, rootPrefix) {
			return false
		}
	}
	return c.Sandboxes != nil && c.MadeRoots != nil
}

func (r Record) plausible(id string) bool {
	return id == r.ID && validID(id) && isMade(r.Temp, tempPrefix)
}

func isMade(path, prefix string) bool {
	return filepath.IsAbs(path) && strings.HasPrefix(filepath.Base(path), prefix)
}

func validID(id string) bool { return filepath.IsLocal(id) && filepath.Base(id) == id && id != "." }

// recordFile is a second copy of a live sandbox's record, in its usage folder.
const recordFile = "record.json"

// salvage sets a damaged registry aside, and makes a new one from those copies.
func (r *Registry) salvage() (*contents, error) {
	aside := r.File() + ".damaged-" + time.Now().Format("20060102-150405.000")
	if err := os.Link(r.File(), aside); err != nil { // Unlike a rename, this replaces nothing.
		return nil, fmt.Errorf("%s is damaged, and cannot be set aside: move it yourself: %w", r.File(), err)
	}
	salvaged := emptyContents()
	live, _ := os.ReadDir(filepath.Join(r.opts.StateDir, "usage"))
	for _, dir := range live {
		var rec Record
		data, _ := os.ReadFile(filepath.Join(r.opts.StateDir, "usage", dir.Name(), recordFile))
		if json.Unmarshal(data, &rec) != nil || !rec.plausible(dir.Name()) || (rec.Made && !isMade(rec.Root, rootPrefix)) {
			continue
		}
		salvaged.Sandboxes[rec.ID] = rec
		if rec.Made {
			salvaged.MadeRoots[rec.ID] = rec.Root
		}
	}
	return salvaged, nil
}

// rootPattern puts the id in a made root's name.
func rootPattern(id string) string { return rootPrefix + strings.ReplaceAll(id, "*", "") + "." }

// madeRoot also finds by its name the root of a sandbox that was not live when its registry was
// damaged. It looks only in a folder that was named for them, and not in one that all users share.
func (r *Registry) madeRoot(c *contents, id string) string {
	dir := r.opts.RootsDir
	if dir == "" && strings.HasPrefix(filepath.Base(r.opts.RootDir), rootPattern(id)) {
		dir = filepath.Dir(r.opts.RootDir)
	}
	if c.MadeRoots[id] != "" || dir == "" || !validID(id) {
		return c.MadeRoots[id]
	}
	if aside, _ := fs.Glob(os.DirFS(r.opts.StateDir), "registry.json.damaged-*"); len(aside) == 0 {
		return ""
	}
	roots, _ := os.ReadDir(dir)
	for _, root := range roots {
		if rest, found := strings.CutPrefix(root.Name(), rootPattern(id)); found && root.IsDir() && strings.Trim(rest, "0123456789") == "" {
			c.MadeRoots[id] = filepath.Join(dir, root.Name())
		}
	}
	return c.MadeRoots[id]
}
