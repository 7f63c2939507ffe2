package container

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
)

// shelvedFile is there while no container has files that the mirror lacks.
func (m mirror) shelvedFile() string { return filepath.Join(m.dir, "shelved") }

// Shelved returns a copy that is no longer live, with the files that Reopen would give it.
// It needs no engine, and can only be read, by paths that lead through no link. It is
// [sandbox.ErrNotFound] unless all the files have been fetched.
func (p *Provider) Shelved(ctx context.Context, id string) (sandbox.Sandbox, error) {
	root, err := p.registry.MadeRoot(ctx, id)
	if err != nil {
		return nil, err
	}
	m := mirror{root}
	if _, err := os.Stat(m.shelvedFile()); root == "" || err != nil {
		return nil, fmt.Errorf("%w: %q is not shelved", sandbox.ErrNotFound, id)
	}
	entries, err := m.restorable()
	if err != nil {
		return nil, err
	}
	s := &shelved{
		FS: &files{use: func() error { return errShelved }}, id: id, mirror: m,
		entries: map[string]entry{sandbox.WorkspaceDir: {Path: sandbox.WorkspaceDir, Mode: fs.ModeDir | 0o755}},
		folders: map[string][]sandbox.FileInfo{},
	}
	for _, e := range entries {
		s.entries[e.Path], s.folders[path.Dir(e.Path)] = e, append(s.folders[path.Dir(e.Path)], e.info())
	}
	return s, nil
}

var errShelved = fmt.Errorf("%w: the sandbox has no container", errors.ErrUnsupported)

type shelved struct {
	// FS refuses all that is not served below.
	sandbox.FS
	id      string
	mirror  mirror
	entries map[string]entry
	folders map[string][]sandbox.FileInfo
}

func (s *shelved) ID() string { return s.id }

func (s *shelved) Info(context.Context) (sandbox.Info, error) { return sandbox.Info{ID: s.id}, nil }

func (*shelved) Hold(context.Context) (func(), error) { return func() {}, nil }

func (*shelved) Start(context.Context, sandbox.Command) (sandbox.Process, error) {
	return nil, errShelved
}

func (s *shelved) find(ctx context.Context, op, name string) (entry, error) {
	area, names, err := locate(name)
	e, found := s.entries[path.Join(area, path.Join(names...))]
	if err == nil && !found {
		err = fs.ErrNotExist
	}
	return e, hostfs.Failure(op, name, cmp.Or(ctx.Err(), err))
}

func (s *shelved) Lstat(ctx context.Context, name string) (sandbox.FileInfo, error) {
	e, err := s.find(ctx, "stat", name)
	return e.info(), err
}

func (s *shelved) ReadDir(ctx context.Context, name string) ([]sandbox.FileInfo, error) {
	e, err := s.find(ctx, "list", name)
	if err == nil && !e.Mode.IsDir() {
		err = hostfs.Failure("list", name, sandbox.ErrNotDir)
	}
	return slices.Clone(s.folders[e.Path]), err
}

func (s *shelved) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	e, err := s.find(ctx, "read", name)
	if err == nil && !e.Mode.IsRegular() {
		err = hostfs.Failure("read", name, sandbox.ErrNotFile)
	}
	if err != nil {
		return nil, err
	}
	file, err := os.Open(s.mirror.path(e.Content))
	if err != nil { // Only the words are kept: a file that does not exist would pass for deleted.
		return nil, sandbox.Unavailablef("read %s: %s", name, err.Error())
	}
	return file, nil
}
