package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/internal/gitrepo"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/task"
	"github.com/baton/baton/sandbox/internal/track"
	"github.com/baton/baton/sandbox/internal/tree"
)

// A Checkpoint is a workspace at one moment.
type Checkpoint struct {
	ID ID
	// Unreadable lists the paths that could not be read. Each is recorded as it last was.
	Unreadable []string
	// DamagedIndexes lists git's index files that are damaged. Tracked files in ignored folders may then be missing.
	DamagedIndexes []string
}

// Take records the workspace as it is now. It does not wait for the disk, so a power
// cut can cost the checkpoints of the last half minute, and no older one.
func (s *Store) Take(ctx context.Context, files sandbox.FS) (Checkpoint, error) {
	if err := s.writing.Acquire(ctx, 1); err != nil {
		return Checkpoint{}, err
	}
	defer s.writing.Release(1)
	_, done, err := s.use()
	if err != nil {
		return Checkpoint{}, err
	}
	defer done()
	s.mu.Lock()
	last := s.latest
	s.mu.Unlock()

	sc := scan{tracker: &s.tracker}
	if sc.site, err = s.site(ctx, files); err != nil {
		return Checkpoint{}, fmt.Errorf("take a checkpoint: %w", err)
	}
	root, err := sc.run(ctx, nil, last)
	if err != nil {
		return Checkpoint{}, fmt.Errorf("take a checkpoint: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest = root
	s.madeLocked(root.sum)
	slices.Sort(sc.unreadable)
	slices.Sort(sc.damagedIndexes)
	return Checkpoint{ID: root.sum.id(), Unreadable: sc.unreadable, DamagedIndexes: slices.Compact(sc.damagedIndexes)}, nil
}

// Measure returns the size of the files that Take would store, and reads none of them.
// With an error it is what had been counted by then.
func (s *Store) Measure(ctx context.Context, files sandbox.FS) (_ int64, err error) {
	sc := scan{measured: new(atomic.Int64)}
	if sc.site, err = s.site(ctx, files); err == nil {
		_, err = sc.run(ctx, nil, nil)
	}
	return sc.measured.Load(), err
}

// A scan is one Take or Measure.
type scan struct {
	site
	began time.Time
	stop  context.CancelCauseFunc
	// tracker is nil in a Measure. losses is the store's count of lost objects when the scan began.
	tracker *track.Tracker
	losses  uint64
	// newlyIgnored counts the names that the last scan recorded, and that are now in an ignored folder.
	newlyIgnored atomic.Int64
	// helpers bounds the folders that are scanned side by side.
	helpers helperPool
	task    *task.Task
	// measured is set in a Measure, which stores nothing.
	measured *atomic.Int64
	// replica is set in a scan of one. filled says that it has just been written from the guide, so that no file need be read.
	replica *storeReplica
	filled  bool

	mu                         sync.Mutex
	unreadable, damagedIndexes []string
}

func (sc *scan) run(ctx context.Context, guide, last *scanned) (*scanned, error) {
	ctx, sc.stop = context.WithCancelCause(ctx)
	defer sc.stop(nil)
	sc.began, sc.helpers = time.Now(), make(helperPool, min(4*runtime.GOMAXPROCS(0), 16))
	sc.task = task.Begin(sc.onTask, "Looking at files", 0)
	defer sc.task.End()
	dir, err := tree.Open(ctx, sc.files, ".")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	sc.losses = sc.objects.losses.Load()
	sc.tracker.Begin(dir, sc.followAbove)
	root, _, err := sc.folder(ctx, dir, scope{at: ".", repoAt: ".", guide: guide}, last)
	sc.freeUselessMarks()
	return root, err
}

// neverRecorded reports whether a name is .git or one of baton's own. It ignores case, as some file systems do.
func neverRecorded(name string) bool {
	return name[0] == '.' && (strings.EqualFold(name, ".git") || strings.EqualFold(name, hostfs.PrivateDir) || tree.IsStaging(name))
}

// folder records a folder and all under it. last is what the previous scan found there, if anything.
func (sc *scan) folder(ctx context.Context, dir tree.Folder, inherited scope, last *scanned) (*scanned, []tree.Listed, error) {
	look, listing, err := sc.tracker.List(ctx, dir)
	if err != nil {
		return nil, nil, err
	}
	in, err := sc.withOwnRules(ctx, inherited, dir, listing)
	if err != nil {
		return nil, nil, err
	}
	items, anyExcluded := sc.items(ctx, dir, in, listing, last)
	if err := context.Cause(ctx); err != nil {
		return nil, nil, err
	}
	if sc.replica != nil {
		items = in.guide.completeItems(items)
	} else {
		items = sc.withHead(items, in, listing)
	}
	found, err := sc.storeListing(items, last)
	if err != nil {
		return nil, nil, err
	}
	found.basis = sc.basisOf(found, inherited, look, listing, anyExcluded)
	return found, listing, nil
}

// items records each name in a folder's listing.
func (sc *scan) items(ctx context.Context, dir tree.Folder, in scope, listing []tree.Listed, last *scanned) (_ []item, anyExcluded bool) {
	var olds []item
	if last != nil {
		olds = last.items
	}
	items := make([]item, len(listing))
	var helpers errgroup.Group // No work returns an error: settle ends the scan instead.
	for i := 0; i < len(listing) && ctx.Err() == nil; i++ {
		sc.task.Step()
		listed, it, old := &listing[i], &items[i], &item{}
		for len(olds) > 0 && olds[0].name < listed.Name {
			olds = olds[1:]
		}
		if len(olds) > 0 && olds[0].name == listed.Name {
			old = &olds[0]
		}
		excluded, guide := sc.excludes(in, listed.Name, listed.Mode.IsDir()), in.guide.find(listed.Name)
		anyExcluded = anyExcluded || excluded
		switch mode := listed.Mode; {
		case tree.IsStaging(listed.Name):
			tree.RemoveIfAbandoned(ctx, sc.files, join(in.at, listed.Name))
		case sc.isNewRepository(in, listed, guide):
			it.node = unseen(listed)
		case neverRecorded(listed.Name):
		case guide.bare().unseen():
			sc.countIgnored(old)
		case len(sc.skip) > 0 && sc.skip[join(in.at, listed.Name)]:
			it.node = unseen(listed)
		case excluded && !unseen(listed).masks(guide.node) && !sc.tracks(in, listed): // What the guide records stays recorded.
			sc.countIgnored(old)
			err := sc.leaveOut(ctx, it, dir, in.at, listing, listed, old)
			sc.handleFailure(it, err, in.at, listed, old)
		case mode.IsDir():
			if inner := in.enter(listed.Name, excluded); sc.isQuiet(inner, listed, old.inside) {
				*it = folderItem(listed, old.inside, inner.Excluded())
			} else {
				_ = sc.helpers.share(&helpers, func() error {
					err := sc.subfolder(ctx, it, dir, inner, listed, old)
					sc.handleFailure(it, err, in.at, listed, old)
					return nil
				})
			}
		case sc.justFilled(listed, guide):
			*it = item{node: guide.node, stamp: sc.settledStamp(listed)}
		case mode.IsRegular():
			err := sc.file(ctx, it, dir, listed, old)
			sc.handleFailure(it, err, in.at, listed, old)
		case mode&fs.ModeSymlink == 0:
			it.node = node{kind: unseenFile, name: listed.Name, note: note{remark: ofSpecial}}
		case listed.LinkTarget != "":
			it.node = node{kind: link, name: listed.Name, target: listed.LinkTarget}
		}
	}
	_ = helpers.Wait()
	return slices.DeleteFunc(items, func(it item) bool { return it.kind == absent }), anyExcluded
}

// isNewRepository reports whether a name is a .git that only a replica has, below its top.
func (sc *scan) isNewRepository(in scope, listed *tree.Listed, guide *item) bool {
	return sc.replica != nil && listed.Name == ".git" && in.at != "." && guide.kind == absent
}

// justFilled reports whether a file is known to be the guide's, without being read.
func (sc *scan) justFilled(listed *tree.Listed, guide *item) bool {
	return sc.filled && listed.Mode.IsRegular() && guide.regular() && guide.size == listed.Size
}

// withHead adds where HEAD is to the items of a repository's top folder, or of the workspace's if that is below the top.
func (sc *scan) withHead(items []item, in scope, listing []tree.Listed) []item {
	ofSource := sc.copyOf != "" && lookUp(listing, ".git") == nil // The HEAD of a copy's source says nothing of the copy.
	if in.repoAt != in.at || in.Repo == nil || in.Repo.Head == (gitrepo.Head{}) || ofSource {
		return items
	}
	i, _ := searchItems(items, ".git")
	return slices.Insert(items, i, item{node: node{kind: unseenFolder, name: ".git", note: note{ofRepository, in.Repo.Head.Encode()}}})
}

// storeListing stores a folder's listing, unless it is as the last scan found it.
func (sc *scan) storeListing(items []item, last *scanned) (*scanned, error) {
	if sc.measured != nil {
		return &scanned{}, nil
	}
	if last != nil && slices.Equal(items, last.items) && sc.objects.has(last.sum) {
		return last, nil
	}
	var data []byte
	for _, it := range items {
		data = appendNode(data, it.node)
	}
	stored, err := sc.objects.putVersion(data, cmp.Or(last, &scanned{}).sum)
	return newScanned(stored, items), err
}

// tracks reports whether git tracks a name, or anything under it. If it cannot tell, it ends the scan.
func (sc *scan) tracks(in scope, listed *tree.Listed) bool {
	tracked, err := in.Tracks(listed.Name, listed.Mode.IsDir())
	if err != nil {
		sc.stop(err)
	}
	if index := in.Damage(); index != "" {
		sc.mu.Lock()
		defer sc.mu.Unlock()
		sc.damagedIndexes = append(sc.damagedIndexes, index)
	}
	return tracked
}

// leaveOut records that something ignored is there, and nothing of its content.
func (sc *scan) leaveOut(
	ctx context.Context, it *item, dir tree.Folder, at string, listing []tree.Listed, listed *tree.Listed, old *item,
) (err error) {
	if listed.Mode.IsDir() {
		return sc.ignoredFolder(ctx, it, dir, listed, old)
	}
	it.node = unseen(listed)
	if isEditorFile(listed.Name) {
		it.note.remark = ofEditor
		it.note.text, err = savedFrom(ctx, dir, listing, listed, sc.birthTime(join(at, listed.Name)))
	}
	return err
}

func (sc *scan) subfolder(ctx context.Context, it *item, parent tree.Folder, in scope, listed *tree.Listed, old *item) error {
	dir, err := parent.Enter(ctx, listed.Name)
	if err != nil {
		return err
	}
	defer dir.Close()
	inside, listing, err := sc.folder(ctx, dir, in, old.inside)
	if err == nil {
		*it = folderItem(listed, inside, in.Excluded() && lookUp(listing, ".git") == nil)
	}
	return err
}

func folderItem(listed *tree.Listed, inside *scanned, partlyIgnored bool) item {
	it := item{node: node{kind: folder, name: listed.Name, perm: listed.Mode.Perm(), sum: inside.sum}, inside: inside}
	if partlyIgnored {
		it.note.remark = ofPartlyIgnored
	}
	return it
}

// handleFailure deals with err, the failure to read one path, if it is not nil. A path that has vanished is
// dropped, and an unreadable one keeps its old record. Any other failure ends the scan.
func (sc *scan) handleFailure(it *item, err error, at string, listed *tree.Listed, old *item) {
	switch {
	case err == nil:
	case tree.Vanished(err):
		*it = item{}
	case errors.Is(err, fs.ErrPermission):
		*it = item{node: unseen(listed)}
		if it.masks(old.node) && (old.kind == largeFile || sc.objects.has(old.sum)) {
			*it = item{node: old.node, inside: old.inside}
		}
		it.note = note{remark: ofUnreadable}
		sc.mu.Lock()
		defer sc.mu.Unlock()
		sc.unreadable = append(sc.unreadable, join(at, listed.Name))
	default:
		sc.stop(err)
	}
}

func inaccessible(err error) bool { return tree.Vanished(err) || errors.Is(err, fs.ErrPermission) }

func unseen(listed *tree.Listed) node {
	if listed.Mode.IsDir() {
		return node{kind: unseenFolder, name: listed.Name}
	}
	return node{kind: unseenFile, name: listed.Name}
}
