package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/sandbox/checkpoint"
)

func (d testDraft) keepsPrivate(paths ...string) {
	d.r.Helper()
	if got := d.work().Private; !slices.Equal(got, paths) {
		d.r.Fatalf("the private changes are %q, want %q", got, paths)
	}
}

func TestAnIgnoredFileFollowsAndLandsOnlyIfNamed(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, contents{".gitignore": ".env\n*.log\nout/\n", ".env": "A=1\n-\nB=1\n"})
	d := r.draft("coder")
	d.edit(contents{".env": "A=agent\n-\nB=1\n", "logs/x.log": "x", "gen/out/o": "o", "a": "a"})
	r.save(contents{".env": "A=1\n-\nB=user\n"})
	d.holds("a")
	d.land(".")
	d.keepsPrivate(".env", "gen/out/", "logs/x.log")
	r.has(r.root, contents{".env": "A=1\n-\nB=user\n", "logs/": gone, "logs/x.log": gone, "gen/": gone})
	d.land(".env")
	r.has(r.root, contents{".env": "A=agent\n-\nB=user\n"})

	d.edit(contents{".env": "A=mine\n", "a": "b"})
	r.save(contents{".env": "A=theirs\n"})
	d.land()
	r.has(d.tree, contents{".env": "A=mine\n"})
	_, err := d.Land(t.Context(), LandOptions{Paths: []string{".env"}})
	r.fails(err, ErrConflict)
	_, err = d.Land(t.Context(), LandOptions{Paths: []string{".env"}, KeepDraft: []string{".env"}})
	r.ok(err)
	r.has(r.root, contents{".env": "A=mine\n"})
	if _, err = d.Land(t.Context(), LandOptions{Paths: []string{"gen/out"}}); err == nil || !strings.Contains(err.Error(), "gen/out/") {
		t.Fatalf("landing an ignored folder gave %v", err)
	}
}

func TestTheEmptyFoldersThatCodexLeavesAreNoWork(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, contents{"a": "a"})
	d := r.draft("coder")
	d.edit(contents{".agents/": "", ".aws/": "", ".codex/": ""})
	d.holds()
	d.edit(contents{".codex/config.toml": "x", "empty/": ""})
	d.land()
	r.is(r.root, contents{"a": "a", ".codex/config.toml": "x", "empty/": ""})
	d.holds()
}

func TestUnignoringLeaksNothing(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, contents{
		".gitignore": ".env*\n*.local\n*.log\ndist/\n", "db.local": "user", "dist/same": "s", "dist/stale": "1", "dist/old": "o",
	})
	d := r.draft("coder")
	d.edit(contents{".gitignore": "", "db.local": "agent", ".env.test": "KEY=1", "keep.log": "meant to land"})
	d.holds(".gitignore", "keep.log")
	d.land()
	r.save(contents{"dist/stale": "2", "dist/old": gone})
	r.restart()
	d = r.draft("coder")
	d.catchUp()
	d.holds()
	d.keepsPrivate(".env.test", "db.local")
	r.has(d.tree, contents{"dist/same": "s", "dist/stale": "2", "dist/old": gone})
	r.has(r.root, contents{"db.local": "user", ".env.test": gone, "keep.log": "meant to land"})
}

func TestUnignoringLosesNothing(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, contents{".gitignore": "dist/\n", "dist/a": "1\n", "dist/b": "1\n"})
	d := r.draft("coder")
	d.edit(contents{"dist/a": "agent\n", "dist/c": "c"})
	r.save(contents{".gitignore": "", "dist/b": "2\n"})
	d.catchUp()
	got := r.read(d.tree)
	if !strings.Contains(got["dist/a"], "agent\n") || got["dist/b"] != "2\n" || got["dist/c"] != "c" {
		t.Fatalf("the draft has %q", got)
	}
}

func TestIgnoringLosesNothing(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, contents{"data/a": "1", "data/b": "1", "same/c": "1", "junk.tmp": "j"})
	d := r.draft("coder")
	d.edit(contents{".gitignore": "data/\nsame/\n*.tmp\n", "data/a": "agent", "junk.tmp": gone})
	r.save(contents{"data/b": "user"})
	d.catchUp()
	d.holds(".gitignore", "junk.tmp")
	r.has(d.tree, contents{"data/b": "user"})
	d.land()
	r.save(contents{"same/c": "later"})
	d.catchUp()
	d.holds()
	d.keepsPrivate("data/")
	r.has(d.tree, contents{"data/a": "agent", "same/c": "later"})
	r.has(r.root, contents{"data/a": "1", "data/b": "user", "junk.tmp": gone})
}

func TestADraftGoesByTheCheckoutsRepository(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, contents{".gitignore": "logs/\n*.gen\n", "logs/.keep": "", "logs/today": "1", "a.gen": "1"})
	r.git("init", "-q")
	r.git("add", "-f", ".gitignore", "logs/.keep", "a.gen")
	r.git("commit", "-qm", "first")
	r.save(contents{".git/info/exclude": "notes\n"})
	d := r.draft("coder")
	r.has(d.tree, contents{"logs/today": "1"})
	d.edit(contents{"logs/.keep": "k", "a.gen": "2", "b.gen": "2", "notes": "n"})
	r.git("commit", "-qm", "second", "--allow-empty")
	r.save(contents{"logs/today": "22"})
	landed := d.land()
	r.has(r.root, contents{"logs/.keep": "k", "a.gen": "2", "b.gen": gone, "notes": gone})
	r.has(d.tree, contents{"logs/today": "22"})
	d.edit(contents{"logs/today": "agent"})
	d.keepsPrivate("b.gen", "logs/today", "notes")
	_, err := d.Discard(t.Context(), "logs/today")
	r.ok(err)
	r.has(d.tree, contents{"logs/today": "22"})
	for _, id := range []checkpoint.ID{landed.Step.Before, landed.Step.After} {
		if got, want := d.files.store.Head(t.Context(), id), r.git("rev-parse", "HEAD"); got != want {
			t.Fatalf("the landing has HEAD at %q, and the checkout at %q", got, want)
		}
	}
}

func TestAFolderThatOnlyIgnoredFilesKeepIsNoWork(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, contents{".gitignore": "__pycache__/\n", "p/a.py": "", "p/__pycache__/a": "", "q/b.py": "", "q/__pycache__/b": ""})
	d := r.draft("coder")
	d.edit(contents{"p": gone})
	r.save(contents{"q": gone})
	d.land()
	r.has(r.root, contents{"p/a.py": gone, "p/__pycache__/a": "", "q/": gone})
	d.catchUp()
	d.holds()
}

// A givenHistory is a caller's own, whose store takes only small files.
type givenHistory struct {
	r     *draftRig
	store *checkpoint.Store
	held  checkpoint.ID
}

func (h *givenHistory) Store() (*checkpoint.Store, error) { return h.store, nil }

func (h *givenHistory) Settled(ctx context.Context) (checkpoint.ID, error) {
	sb, err := h.r.w.Sandbox()
	if err != nil || h.held != "" {
		return h.held, err
	}
	taken, err := h.store.Take(ctx, sb)
	return taken.ID, err
}

func (r *draftRig) withHistory() *givenHistory {
	store, err := checkpoint.Open(r.TempDir(), checkpoint.Options{MaxFileSize: 10})
	r.ok(err)
	r.Cleanup(func() {
		r.stop()
		r.ok(store.Close())
	})
	h := &givenHistory{r: r, store: store}
	r.opts.Drafts.History = h
	r.restart()
	return h
}

func TestFilesTooLargeForTheStoreFollowAndLand(t *testing.T) {
	t.Parallel()
	large := func(text string) string { return strings.Repeat(text, 20) }
	r := newDraftRig(t, contents{"a": large("a"), "b": large("b"), "c": large("c")})
	h := r.withHistory()
	d := r.draft("coder")
	d.edit(contents{"a": large("A"), "b": gone, "new": large("n")})
	r.save(contents{"c": large("C")})
	d.land()
	want := contents{"a": large("A"), "b": gone, "c": large("C"), "new": large("n")}
	r.has(r.root, want)
	r.has(d.tree, want)

	// A turn is held, and changes a large file. The version from before the turn is then neither in the store nor on disk.
	r.save(contents{"c": large("1")})
	held, err := h.Settled(t.Context())
	r.ok(err)
	h.held = held
	r.save(contents{"c": large("2")})
	d.catchUp()
	d.holds()
	r.draft("late").holds()
	h.held = ""
	d.catchUp()
	r.has(d.tree, contents{"c": large("2")})

	d.edit(contents{"c": large("mine")})
	r.save(contents{"c": large("theirs")})
	d.conflicts("c", ConflictBinary)
	r.ok(h.store.Collect(t.Context(), nil))
	_, err = d.Land(t.Context(), LandOptions{KeepDraft: []string{"c"}})
	r.ok(err)
	r.has(r.root, contents{"c": large("mine")})
}

func TestAFileTooLargeToReadIsRefusedByName(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, nil)
	d := r.draft("coder")
	d.edit(contents{"a": "a", "disk.img": ""})
	r.ok(os.Truncate(filepath.Join(d.tree, "disk.img"), 300<<20))
	if _, err := d.Land(t.Context(), LandOptions{}); err == nil || !strings.Contains(err.Error(), "disk.img") {
		t.Fatalf("got %v", err)
	}
	r.has(r.root, contents{"a": gone})
	d.land("a")
}

func TestACollectionKeepsWhatAClosedDraftNeeds(t *testing.T) {
	t.Parallel()
	r := newDraftRig(t, contents{"f": "1\n2\n", "bin": "\x001"})
	h := r.withHistory()
	d := r.draft("coder")
	d.edit(contents{"f": "a\n2\n", "bin": "\x00mine"})
	r.save(contents{"bin": "\x002"})
	d.catchUp()
	base := d.work().Step.Before
	r.restart()
	r.save(contents{"f": "1\nb\n"})
	_, err := h.Settled(t.Context())
	r.ok(err)
	r.ok(h.store.Collect(t.Context(), nil))

	d = r.draft("coder")
	_, err = d.Land(t.Context(), LandOptions{KeepDraft: []string{"bin"}})
	r.ok(err)
	r.has(r.root, contents{"f": "a\nb\n", "bin": "\x00mine"})
	r.ok(d.Remove(t.Context()))
	r.ok(h.store.Collect(t.Context(), nil))
	_, err = h.store.Paths(t.Context(), base)
	r.fails(err, checkpoint.ErrGone)
}
