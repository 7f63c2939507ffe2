package workspace

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/copydir"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

const (
	viewStateFile    = "view-state"
	viewStateVersion = 1
)

// viewState is what a view knows of the ignored files and folders. It is stored with gob, since names may not be UTF-8.
type viewState struct {
	Version int
	Folders map[string]ignoredFolder
	// Files describes the copies of single ignored files as the last catch-up left them. Lacking lists the files that were too much to
	// copy.
	Files   map[string]*copydir.Node
	Lacking []string
	Loans   []loan
	dirty   bool
}

// An ignoredFolder says how the draft has one of the workspace's ignored folders: overlaid, as its own, or else as a copy.
type ignoredFolder struct {
	Overlaid bool
	// Own means that the agent made it before the workspace had it. Two installations would not mix, so it does not follow.
	Own bool
	// Recorded means that the folder is no longer ignored, so that it is part of the tree. The other fields are kept in case it is
	// ignored again.
	Recorded bool
	// Copied describes the copy as the last catch-up left it. Whatever differs from that is the agent's change.
	Copied *copydir.Node
}

func (v *draftView) load() error {
	file := filepath.Join(v.dir, viewStateFile)
	v.state = viewState{Version: viewStateVersion, Folders: map[string]ignoredFolder{}}
	data, err := os.ReadFile(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case gob.NewDecoder(bytes.NewReader(data)).Decode(&v.state) != nil || v.state.Version != viewStateVersion:
		return fmt.Errorf("%s is damaged, or a newer baton's: delete it, and the draft's ignored folders count as its own", file)
	}
	return nil
}

func (v *draftView) saveLocked(ctx context.Context) error {
	if !v.state.dirty {
		return nil
	}
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(v.state)
	if err == nil {
		err = hostfs.Replace(context.WithoutCancel(ctx), filepath.Join(v.dir, viewStateFile), &data, sandbox.WriteOptions{Perm: 0o600})
	}
	v.state.dirty = err != nil
	return err
}

func (s *viewState) set(at string, folder ignoredFolder) {
	if last, known := s.Folders[at]; !known || last != folder {
		s.Folders[at], s.dirty = folder, true
	}
}

// ignored returns the paths of the folders that are ignored now, in order.
func (s *viewState) ignored() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.Folders)), func(at string) bool { return s.Folders[at].Recorded })
}
