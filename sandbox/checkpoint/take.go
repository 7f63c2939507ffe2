package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/tree"
)

// A Checkpoint is a workspace at one moment.
type Checkpoint struct {
	ID ID
	// Unreadable is what could not be read, and is recorded as it last was.
	Unreadable []string
}

// Take records the workspace as it is now. It does not wait for the disk, so a power
// cut can cost the checkpoints of the last half minute, and no older one.
func (s *Store) Take(ctx context.Context, files sandbox.FS) (Checkpoint, error) {
	written, err := s.write(ctx)
	if err != nil {
		return Checkpoint{}, err
	}
	defer written()
	_, done, err := s.use()
	if err != nil {
		return Checkpoint{}, err
	}
	defer done()
	s.mu.Lock()
	last := s.latest
	s.mu.Unlock()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	sc := scan{Store: s, files: files, began: time.Now(), stop: stop, helpers: make(chan struct{}, min(4*runtime.GOMAXPROCS(0), 16))}
	root, err := sc.root(ctx, last)
	if err != nil {
		return Checkpoint{}, fmt.Errorf("take a checkpoint: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = root
	s.madeLocked(root.sum)
	slices.Sort(sc.unreadable)
	return Checkpoint{ID: root.sum.id(), Unreadable: sc.unreadable}, nil
}

// A scan is one Take.
type scan struct {
	*Store
	files sandbox.FS
	began time.Time
	stop  context.CancelCauseFunc
	// helpers bounds the folders that are scanned side by side.
	helpers chan struct{}

	noting     sync.Mutex
	unreadable []string
}

func (sc *scan) root(ctx context.Context, last *scanned) (*scanned, error) {
	dir, err := tree.OpenFolder(ctx, sc.files, ".")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	listing, err := dir.List(ctx)
	if err != nil {
		return nil, err
	}
	return sc.folder(ctx, dir, ".", listing, nil, last)
}

// neverRecorded ignores case, as some file systems do.
func neverRecorded(name string) bool {
	return name[0] == '.' && (strings.EqualFold(name, ".git") || strings.EqualFold(name, hostfs.PrivateDir) || tree.IsDraft(name))
}

func (sc *scan) folder(ctx context.Context, dir tree.Folder, at string, listing []tree.Listed, rules *ignores, last *scanned) (*scanned, error) {
	rules, err := rules.extend(ctx, sc.files, dir, at, listing)
	if err != nil {
		return nil, err
	}
	var olds []item
	if last != nil {
		olds = last.items
	}
	items := make([]item, len(listing))
	var helpers sync.WaitGroup
	for i := 0; i < len(listing) && ctx.Err() == nil; i++ {
		listed, it, old := &listing[i], &items[i], &item{}
		for len(olds) > 0 && olds[0].name < listed.Name {
			olds = olds[1:]
		}
		if len(olds) > 0 && olds[0].name == listed.Name {
			old = &olds[0]
		}
		switch mode := listed.Mode; {
		case neverRecorded(listed.Name):
		case len(sc.skip) > 0 && sc.skip[join(at, listed.Name)], mode.IsDir() && rules.ignore(at, listed.Name):
			it.node = unseen(listed)
		case mode.IsDir():
			sc.share(&helpers, func() {
				sc.settle(it, sc.subfolder(ctx, it, dir, at, listed, rules, old), at, listed, old)
			})
		case mode.IsRegular():
			sc.settle(it, sc.file(ctx, it, dir, listed, old), at, listed, old)
		case mode&fs.ModeSymlink != 0 && listed.LinkTarget != "":
			it.node = node{kind: link, name: listed.Name, target: listed.LinkTarget}
		}
	}
	helpers.Wait()
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}

	items = slices.DeleteFunc(items, func(it item) bool { return it.kind == absent })
	if last != nil && slices.Equal(items, last.items) && sc.objects.has(last.sum) {
		return last, nil
	}
	var data []byte
	for _, it := range items {
		data = appendNode(data, it.node)
	}
	found := &scanned{items: items}
	found.sum, err = sc.objects.put(data)
	return found, err
}

// share hands work to a helper if one is free, and otherwise does it.
func (sc *scan) share(helpers *sync.WaitGroup, work func()) {
	select {
	case sc.helpers <- struct{}{}:
		helpers.Go(func() {
			work()
			<-sc.helpers
		})
	default:
		work()
	}
}

func (sc *scan) subfolder(ctx context.Context, it *item, parent tree.Folder, at string, listed *tree.Listed, rules *ignores, old *item) error {
	dir, listing, err := tree.Descend(ctx, parent, listed.Name)
	if err != nil {
		return err
	}
	defer dir.Close()
	if it.inside, err = sc.folder(ctx, dir, join(at, listed.Name), listing, rules, old.inside); err != nil {
		return err
	}
	it.node = node{kind: folder, name: listed.Name, perm: listed.Mode.Perm(), sum: it.inside.sum}
	return nil
}

// settle deals with the failure to read one path.
func (sc *scan) settle(it *item, err error, at string, listed *tree.Listed, old *item) {
	switch {
	case err == nil:
	case vanished(err):
		*it = item{}
	case errors.Is(err, fs.ErrPermission):
		*it = item{node: unseen(listed)}
		if it.masks(old.node) && (old.kind == largeFile || sc.objects.has(old.sum)) {
			*it = item{node: old.node, inside: old.inside}
		}
		sc.noting.Lock()
		defer sc.noting.Unlock()
		sc.unreadable = append(sc.unreadable, join(at, listed.Name))
	default:
		sc.stop(err)
	}
}

// vanished reports that a path is no longer what its folder's listing said.
func vanished(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, sandbox.ErrNotDir) || errors.Is(err, sandbox.ErrNotFile) || errors.Is(err, sandbox.ErrOutside)
}

func unseen(listed *tree.Listed) node {
	if listed.Mode.IsDir() {
		return node{kind: unseenFolder, name: listed.Name}
	}
	return node{kind: unseenFile, name: listed.Name}
}
