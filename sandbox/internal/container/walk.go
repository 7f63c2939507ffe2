package container

import (
	"context"
	"io"
	"os"
	"path"
	"slices"
	"sync"
	"syscall"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// maxUnasked is the largest file that is fetched because a neighbour is opened.
const maxUnasked = 8 << 20

// A survey is one listing of a tree, from which a walk is served. It is a [sandbox.FS] whose
// Open reads the listed files from the mirror.
type survey struct {
	*files
	// given is the path that the walk began at, and top the same resolved.
	given, top string

	mu      sync.Mutex
	folders map[string]*folder
}

type folder struct {
	survey *survey
	path   string
	// entries and names belong together.
	entries []entry
	names   map[string]int
	fetched sync.Once
}

// OpenFolder implements [tree.Opener].
func (f *files) OpenFolder(ctx context.Context, at string) (top tree.Folder, err error) {
	err = f.existing(ctx, "list", at, true, func(dir place) error {
		if !dir.Mode.IsDir() {
			return sandbox.ErrNotDir
		}
		listing, err := f.remote.list(ctx, dir.Path, notBulky)
		if err != nil {
			return err
		}
		if listing[0].closed {
			return syscall.EACCES
		}
		s := &survey{files: f, given: at, top: dir.Path, folders: map[string]*folder{}}
		top = s.add(listing)
		return f.mirror.record(ctx, dir.Path, listing, nil)
	})
	return top, err
}

// add takes in a listing, and returns its first folder.
func (s *survey) add(listing []entry) *folder {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, e := range listing {
		if e.Mode.IsDir() {
			s.folders[e.Path] = &folder{survey: s, path: e.Path, names: map[string]int{}}
		}
		if parent := s.folders[path.Dir(e.Path)]; parent != nil && i > 0 {
			parent.names[path.Base(e.Path)], parent.entries = len(parent.entries), append(parent.entries, e)
		}
	}
	return s.folders[listing[0].Path]
}

func (s *survey) folder(at string) *folder {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.folders[at]
}

func (s *survey) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	rel, inside := name, s.given == "."
	if !inside {
		rel, inside = hostfs.Under(s.given, name)
	}
	if at := path.Join(s.top, rel); inside {
		if dir := s.folder(path.Dir(at)); dir != nil {
			if e, listed := dir.find(path.Base(at)); listed && e.Mode.IsRegular() {
				return dir.Open(ctx, path.Base(at))
			}
		}
	}
	return s.files.Open(ctx, name)
}

// Files is the faster view behind [tree.Tree.Files].
func (f *folder) Files() sandbox.FS { return f.survey }

func (f *folder) find(name string) (entry, bool) {
	if i, listed := f.names[name]; listed {
		return f.entries[i], true
	}
	return entry{}, false
}

func (f *folder) List(context.Context) ([]tree.Listed, error) {
	listing := make([]tree.Listed, len(f.entries))
	for i, e := range f.entries {
		listing[i] = tree.Listed{FileInfo: e.info(), Stamp: e.stamp, Links: e.links}
	}
	return listing, nil
}

func (f *folder) Enter(ctx context.Context, name string) (tree.Folder, error) {
	e, _ := f.find(name)
	switch {
	case !e.Mode.IsDir():
		return nil, hostfs.Failure("list", path.Join(f.path, name), syscall.ENOENT)
	case e.closed:
		return nil, hostfs.Failure("list", e.Path, syscall.EACCES)
	case !e.pruned:
		return f.survey.folder(e.Path), nil
	}
	listing, err := f.survey.remote.list(ctx, e.Path, whole)
	if err != nil {
		return nil, hostfs.Failure("list", e.Path, err)
	}
	return f.survey.add(listing), nil
}

// Open fetches the folder's changed files as one stream, since a walk that reads one reads all.
func (f *folder) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	e, _ := f.find(name)
	mirror, at := f.survey.mirror, path.Join(f.path, name)
	if e.closed {
		return nil, hostfs.Failure("read", at, syscall.EACCES)
	}
	if !mirror.has(e.Content) {
		f.fetched.Do(func() {
			wanted := slices.DeleteFunc(slices.Clone(f.entries), func(other entry) bool { return other.Size > maxUnasked })
			_ = f.survey.fetch(ctx, f.path, wanted) // What it missed is asked for alone, which gives the reason.
		})
	}
	if !mirror.has(e.Content) {
		if err := f.survey.fetchOne(ctx, at, e.Content); err != nil {
			return nil, err
		}
	}
	file, err := os.Open(mirror.path(e.Content))
	if err != nil { // A later walk has just cleared this version away.
		return f.survey.files.Open(ctx, at)
	}
	return file, nil
}

func (*folder) Close() {}
