package container

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

func (m mirror) writtenDir() string { return filepath.Join(m.dir, "written") }

// noteWritten keeps a file that baton has written. The next listing takes the note into the
// index, which is too large to be rewritten for each file of an undo.
func (m mirror) noteWritten(ctx context.Context, e entry, staging string) error {
	if !tree.Within(e.Path, sandbox.WorkspaceDir) {
		return nil
	}
	unlock, err := m.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	var note bytes.Buffer
	if err := errors.Join(gob.NewEncoder(&note).Encode(e), m.keep(staging, e.Content)); err != nil {
		return err
	}
	return hostfs.Unavailable(hostfs.WritePrivate(ctx, filepath.Join(m.writtenDir(), fmt.Sprintf("%020d.note", time.Now().UnixNano())), &note))
}

// withWritten applies the notes, oldest first.
func (m mirror) withWritten(entries []entry) ([]entry, error) {
	notes, _ := fs.Glob(os.DirFS(m.writtenDir()), "*.note") // Only a bad pattern fails.
	if len(notes) == 0 {
		return entries, nil
	}
	byPath := map[string]entry{}
	for _, e := range entries {
		byPath[e.Path] = e
	}
	for _, name := range notes {
		var e entry
		note, err := os.ReadFile(filepath.Join(m.writtenDir(), name))
		if err == nil {
			err = gob.NewDecoder(bytes.NewReader(note)).Decode(&e)
		}
		if err != nil {
			return nil, hostfs.Unavailable(fmt.Errorf("%s in %s cannot be read: %w", name, m.writtenDir(), err))
		}
		byPath[e.Path] = e
		for dir := path.Dir(e.Path); dir != "/" && !byPath[dir].Mode.IsDir(); dir = path.Dir(dir) {
			byPath[dir] = entry{Path: dir, Mode: fs.ModeDir | 0o755}
		}
	}
	entries = nil
	for _, at := range slices.Sorted(maps.Keys(byPath)) {
		if at == sandbox.WorkspaceDir || byPath[path.Dir(at)].Mode.IsDir() {
			entries = append(entries, byPath[at])
		} else { // A file has taken its folder's place.
			delete(byPath, at)
		}
	}
	return entries, nil
}
