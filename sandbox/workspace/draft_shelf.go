package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/checkpoint"
	"github.com/baton/baton/sandbox/internal/hostfs"
	"github.com/baton/baton/sandbox/internal/viewfs"
)

// A draftSet holds a workspace's drafts, and what they share: their folder, and their checkpoints.
type draftSet struct {
	opts DraftOptions
	// own is the drafts' history if opts has none. It is nil until the first draft is opened.
	own atomic.Pointer[ownHistory]
	// beforeStep is for tests. It runs before each step of a draft's that may write, and can make that fail.
	beforeStep func() error

	// mu guards the fields below. It is never held during work on a draft.
	mu sync.Mutex
	// dir is empty until a draft is opened. It outlasts a stop that leaves work in it.
	dir   string
	slots map[string]*draftSlot
	// authors has the latest landing of this process at each path.
	authors map[string]authorship
}

// A draftSlot is the place of one agent's draft.
type draftSlot struct {
	opening sync.Mutex
	draft   atomic.Pointer[Draft]
}

// An authorship is whose landing gave a file a version.
type authorship struct {
	who     string
	version checkpoint.Version
}

// open returns the agent's draft, made with newDraft if it is not open yet.
func (s *draftSet) open(ctx context.Context, w *Workspace, agent *Agent) (*Draft, error) {
	if at := agent.workspace.Load(); at != nil && at != w {
		return nil, errors.New("it is attached to another workspace; detach it first, or make a new agent")
	} else if agent.name == "" {
		return nil, errors.New("an agent needs a name")
	}
	sb, err := w.Sandbox()
	if err != nil {
		return nil, err
	}
	host, ok := sb.(viewfs.Host)
	if !ok {
		return nil, errNoDrafts
	}
	dir, slot, err := s.slot(w, agent.name, host.HostFiles().Root)
	if err != nil {
		return nil, err
	}
	slot.opening.Lock()
	defer slot.opening.Unlock()
	var files *draftFiles
	switch known := slot.draft.Load(); {
	case known == nil || known.files.closed.Load() != nil:
		if files, err = s.openFiles(ctx, filepath.Join(dir, folderName(agent.name)), sb, agent.name); err != nil {
			return nil, err
		}
	case known.agent == agent:
		return known, nil
	case known.agent.workspace.Load() == w:
		return nil, errors.New("another agent there has that name")
	default:
		known.agent.draft.CompareAndSwap(known, nil)
		files = known.files
	}
	d := newDraft(w, agent, files)
	slot.draft.Store(d)
	if !w.lock.running() { // A stop meanwhile has closed the other drafts, and missed this one.
		return nil, errors.Join(w.lock.notRunning(), files.close(ctx, w.lock.notRunning()))
	}
	return d, nil
}

// slot returns the drafts' folder and an agent's slot. The first call makes the folder and opens the store.
func (s *draftSet) slot(w *Workspace, name, root string) (dir string, _ *draftSlot, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.slots == nil {
		if err := s.setUpLocked(w, root); err != nil {
			return "", nil, err
		}
		s.slots, s.authors = map[string]*draftSlot{}, map[string]authorship{}
	}
	if s.slots[name] == nil {
		s.slots[name] = &draftSlot{}
	}
	return s.dir, s.slots[name], nil
}

func (s *draftSet) setUpLocked(w *Workspace, root string) error {
	dir, err := filepath.Abs(cmp.Or(s.dir, s.opts.Dir, os.TempDir()))
	switch {
	case err != nil:
	case s.opts.History == nil && hostfs.Contains(root, dir): // A History's store can skip it.
		err = fmt.Errorf("the drafts would be in %s, inside the workspace: set Options.Drafts.Dir to a folder outside it", dir)
	case s.dir == "" && s.opts.Dir == "":
		dir, err = os.MkdirTemp(dir, "baton-drafts-")
	default:
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return err
	}
	s.dir = hostfs.RealPath(dir)
	if s.opts.History != nil {
		return nil
	}
	store, err := checkpoint.Open(filepath.Join(s.dir, "checkpoints"), checkpoint.Options{CopyOf: w.opts.Seed, Env: s.opts.Env})
	if err == nil {
		s.own.Store(newOwnHistory(w, store))
	}
	return err
}

// folderName returns the name of an agent's draft folder. It is safe in a path and in a mount's options, and its hash tells agents
// apart even where the file system ignores case.
func folderName(agent string) string {
	const longest = 24
	plain := strings.Map(func(r rune) rune {
		if r == '_' || ('0' <= r && r <= '9') || ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z') {
			return r
		}
		return -1
	}, agent)
	return fmt.Sprintf("%s-%.4x", cmp.Or(plain[:min(len(plain), longest)], "agent"), sha256.Sum256([]byte(agent)))
}

func (s *draftSet) history() (History, error) {
	if own := s.own.Load(); own != nil {
		return own, nil
	} else if s.opts.History == nil {
		return nil, ErrNotRunning
	}
	return s.opts.History, nil
}

// withCheckpoints returns hooks that also take a checkpoint before each turn, if the drafts keep their own history.
func (s *draftSet) withCheckpoints(hooks Hooks) Hooks {
	grant := hooks.Grant
	hooks.Grant = func(ctx context.Context, turn *Turn) error {
		if own := s.own.Load(); own != nil {
			_, _ = own.Settled(ctx) // A failure is the drafts' to report, and must not cost another agent its turn.
		}
		if grant == nil {
			return nil
		}
		return grant(ctx, turn)
	}
	return hooks
}

func (s *draftSet) noteLanding(who string, edits []checkpoint.Edit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, edit := range edits {
		if s.authors != nil {
			s.authors[edit.Path] = authorship{who, edit.After}
		}
	}
}

// author says whose landing made an edit. It is empty if none did, or the file has changed since.
func (s *draftSet) author(edit checkpoint.Edit) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := s.authors[edit.Path]; last.version == edit.After {
		return last.who
	}
	return ""
}

// all returns the open drafts, in order of name.
func (s *draftSet) all() (drafts []*Draft) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.slots)) {
		if d := s.slots[name].draft.Load(); d != nil && d.files.closed.Load() == nil {
			drafts = append(drafts, d)
		}
	}
	return drafts
}

func (s *draftSet) endTurns(cause error) (ending []*Turn) {
	for _, d := range s.all() {
		ending = append(ending, d.lock.endTurns(d.agent, cause)...)
	}
	return ending
}

func (s *draftSet) inUse() bool {
	return slices.ContainsFunc(s.all(), func(d *Draft) bool { return d.State().Holder != nil })
}

// unlanded says what work the drafts hold, and where. A draft that cannot be looked at counts too.
func (s *draftSet) unlanded(ctx context.Context, sb sandbox.Sandbox) (held []Unflushed) {
	for _, d := range s.all() {
		work, err := d.Work(ctx)
		if err == nil && (!work.Unlanded() || d.files.lastSeen().scratch) {
			continue
		}
		held = append(held, Unflushed{Paths: work.paths(), SandboxID: sb.ID(), HostRoot: d.Place().Tree})
	}
	return held
}

// temporary reports whether the drafts are in a folder that a stop removes.
func (s *draftSet) temporary() bool { return s.opts.Dir == "" }

// close ends the use of all drafts. Unless keep is set, it deletes a temporary folder.
func (s *draftSet) close(ctx context.Context, cause error, keep bool) (err error) {
	for _, d := range s.all() {
		err = errors.Join(err, d.files.close(ctx, cause))
		d.agent.draft.CompareAndSwap(d, nil)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if own := s.own.Swap(nil); own != nil {
		err = errors.Join(err, own.close())
	}
	s.slots, s.authors = nil, nil
	if s.temporary() && s.dir != "" && !keep {
		err, s.dir = errors.Join(err, hostfs.RemoveTree(s.dir)), ""
	}
	return err
}
