package workspace_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/local"
	"github.com/baton/baton/sandbox/workspace"
)

// files describes a folder: "/" is a folder, "->x" a link, and the rest content.
type files map[string]string

// put replaces whatever is in the way, as a person at a shell would.
func put(t testing.TB, root string, want files) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(want)) {
		path := root
		for part := range strings.SplitSeq(name, "/") {
			if info, err := os.Lstat(path); err == nil && !info.IsDir() {
				must(t, os.Remove(path))
			}
			must(t, os.MkdirAll(path, 0o755))
			path = filepath.Join(path, part)
		}
		must(t, os.RemoveAll(path))
		switch content := want[name]; {
		case content == "/":
			must(t, os.Mkdir(path, 0o755))
		case strings.HasPrefix(content, "->"):
			must(t, os.Symlink(content[2:], path))
		case content != "":
			must(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
}

func list(t testing.TB, root string) files {
	t.Helper()
	found := files{}
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, root+"/")
		switch {
		case err != nil || path == root:
		case entry.IsDir():
			found[name] = "/"
		case entry.Type() == fs.ModeSymlink:
			target, _ := os.Readlink(path)
			found[name] = "->" + target
		case entry.Type().IsRegular():
			data, _ := os.ReadFile(path)
			found[name] = string(data)
		}
		return err
	}))
	return found
}

func wantFiles(t testing.TB, root string, want files) {
	t.Helper()
	if got := list(t, root); !maps.Equal(got, want) {
		t.Errorf("%s holds\n%q, want\n%q", root, got, want)
	}
}

func copyProvider(t testing.TB, opts local.Options) *local.Provider {
	t.Helper()
	opts.StateDir, opts.RootsDir = t.TempDir(), t.TempDir()
	p, err := local.New(opts)
	must(t, err)
	return p
}

// A pair is a seeded workspace and its two folders.
type pair struct {
	*workspace.Workspace
	host, copy string
}

func seeded(t testing.TB, opts workspace.Options, content files) pair {
	t.Helper()
	if opts.Seed == "" {
		opts.Seed = t.TempDir()
	}
	if put(t, opts.Seed, content); opts.Provider == nil {
		opts.Provider = copyProvider(t, local.Options{})
	}
	w := started(t, opts)
	return pair{w, opts.Seed, rootOf(t, w)}
}

func rootOf(t testing.TB, w *workspace.Workspace) string {
	t.Helper()
	sb, err := w.Sandbox()
	must(t, err)
	info, err := sb.Info(t.Context())
	must(t, err)
	return info.HostRoot
}

func perm(t testing.TB, path ...string) fs.FileMode {
	t.Helper()
	info, err := os.Stat(filepath.Join(path...))
	must(t, err)
	return info.Mode().Perm()
}

func TestSeed(t *testing.T) {
	host := t.TempDir()
	kept := files{"src": "/", "src/run.sh": "#!", "empty": "/", "link": "->/outside", "odd \n\xff": "x", ".envrc": "x"}
	put(t, host, kept)
	for _, name := range []string{".git/x", "node_modules/x", "__pycache__/x", ".venv/x", ".env", ".env.local", "a.pem", "a.KEY", "a.p12", "id_rsa.pub", "id_ed25519", ".ssh/x", ".aws/x", ".netrc", ".npmrc", ".baton/x"} {
		put(t, host, files{name: "secret", "src/" + name: "secret"})
	}
	must(t, syscall.Mkfifo(filepath.Join(host, "fifo"), 0o600))
	must(t, os.Chmod(filepath.Join(host, "src/run.sh"), 0o751))
	must(t, os.Chmod(filepath.Join(host, "empty"), 0o500))

	var last workspace.Progress
	p := seeded(t, workspace.Options{Seed: host, Progress: func(now workspace.Progress) { last = now }}, nil)
	wantFiles(t, p.copy, kept)
	if perm(t, p.copy, "src/run.sh") != 0o751 || perm(t, p.copy, "empty") != 0o500 || last != (workspace.Progress{Files: 3, TotalFiles: 3, Bytes: 4, TotalBytes: 4}) {
		t.Errorf("modes were lost, or progress ended at %+v", last)
	}
	if !slices.Contains(p.Skipped(), workspace.Skip{Path: "fifo", Reason: workspace.SkipSpecial}) {
		t.Errorf("skipped %v", p.Skipped())
	}

	own := list(t, seeded(t, workspace.Options{Seed: host, Excludes: []string{"src"}}, nil).copy)
	if own[".env"] == "" || own["src"] != "" || own[".baton"] != "" {
		t.Errorf("with excludes of its own: %q", own)
	}
}

func TestBadSeedsFailAndLeaveNothing(t *testing.T) {
	dir := t.TempDir()
	inPlace, err := local.New(local.Options{RootDir: dir})
	must(t, err)
	for want, opts := range map[string]workspace.Options{
		"is not there":  {Seed: filepath.Join(dir, "missing"), Provider: copyProvider(t, local.Options{})},
		"work in place": {Seed: dir, Provider: inPlace},
		"not a pattern": {Seed: dir, Provider: inPlace, Excludes: []string{"a/b"}},
	} {
		opts.ID, opts.TTL = "test", time.Hour
		err := workspace.With(t.Context(), opts, func(context.Context, *workspace.Workspace) error { return nil })
		if live, _ := opts.Provider.List(t.Context()); !strings.Contains(fmt.Sprint(err), want) || len(live) > 0 {
			t.Errorf("got %v with %d sandboxes left, want %q", err, len(live), want)
		}
	}
}

func TestOperatorsFileCallsIgnoreTheLock(t *testing.T) {
	ctx, p := t.Context(), seeded(t, workspace.Options{}, files{"old/x": "1"})
	defer acquire(t, attach(t, p.Workspace, "coder", "")).Release()
	attach(t, p.Workspace, "reviewer", workspace.ReadOnly)
	must(t, p.AddFiles(ctx, map[string][]byte{"a": []byte("2"), "b": []byte("3")}))
	must(t, p.MoveFile(ctx, "a", "dir/a"))
	must(t, p.DeleteFiles(ctx, "old", "b"))
	wantFiles(t, p.copy, files{"dir": "/", "dir/a": "2"})
	if got, err := p.DownloadFiles(ctx, "dir/a"); err != nil || string(got["dir/a"]) != "2" {
		t.Errorf("downloaded %q, %v", got, err)
	}
	_, err := p.DownloadFiles(ctx, "b")
	wantErr(t, err, fs.ErrNotExist)
}

func TestFlushWritesOnlyWhatChanged(t *testing.T) {
	p := seeded(t, workspace.Options{}, files{"edit": "old", "mode": "x", "theirs": "old", "gone/a": "x", "gone/.env": "secret", "swap": "->edit", "dir/a": "x"})
	stamp, err := os.Stat(filepath.Join(p.copy, "edit"))
	must(t, err)
	put(t, p.copy, files{"edit": "new", "new/empty": "/", "gone": "", "swap": "file", "dir": "->new", ".git/hooks/x": "evil", "a.key": "x"})
	must(t, os.Chtimes(filepath.Join(p.copy, "edit"), stamp.ModTime(), stamp.ModTime()))
	must(t, os.Chmod(filepath.Join(p.copy, "mode"), 0o755))
	put(t, p.host, files{"theirs": "mine"})

	before := list(t, p.host)
	preview, err := p.Flush(t.Context(), workspace.FlushOptions{DryRun: true})
	must(t, err)
	wantFiles(t, p.host, before)
	result, err := p.Flush(t.Context(), workspace.FlushOptions{})
	must(t, err)
	wantFiles(t, p.host, files{"edit": "new", "mode": "x", "theirs": "mine", "gone": "/", "gone/.env": "secret", "swap": "file", "dir": "->new", "new": "/", "new/empty": "/"})
	const want = "[{dir modified} {dir/a deleted} {edit modified} {gone/a deleted} {mode modified} {new added} {new/empty added} {swap modified}]"
	if fmt.Sprint(result.Changes) != want || fmt.Sprint(preview.Changes) != want || len(result.Skipped) != 2 || perm(t, p.host, "mode") != 0o755 {
		t.Errorf("preview %v\nresult %+v", preview.Changes, result)
	}
	if again, err := p.Flush(t.Context(), workspace.FlushOptions{}); err != nil || len(again.Changes) > 0 {
		t.Errorf("a second flush: %+v, %v", again, err)
	}
}

func TestConflictsKeepBothUntilSettled(t *testing.T) {
	ctx, outside := t.Context(), t.TempDir()
	p := seeded(t, workspace.Options{}, files{"both": "old", "deleted": "old", "dir/a": "old", "same": "old"})
	put(t, p.copy, files{"both": "ours", "deleted": "", "dir/a": "ours", "same": "new", "fine": "ours"})
	put(t, p.host, files{"both": "theirs", "deleted": "theirs", "dir": "->" + outside, "same": "new"})

	result, err := p.Flush(ctx, workspace.FlushOptions{})
	wantErr(t, err, workspace.ErrConflict)
	if got := fmt.Sprint(result.Conflicts); got != "[{both modified modified} {deleted modified deleted} {dir modified modified}]" {
		t.Errorf("conflicts %s", got)
	}
	wantFiles(t, p.host, files{"both": "theirs", "deleted": "theirs", "dir": "->" + outside, "same": "new", "fine": "ours"})

	wantErr(t, p.Stop(ctx, workspace.StopOptions{}), workspace.ErrConflict)
	if _, err := p.Flush(ctx, workspace.FlushOptions{KeepHost: []string{"fine"}}); err == nil || errors.Is(err, workspace.ErrConflict) {
		t.Errorf("keeping a path without a conflict: %v", err)
	}
	_, err = p.Flush(ctx, workspace.FlushOptions{KeepHost: []string{"deleted"}, KeepSandbox: []string{"./both", "/workspace/dir"}})
	must(t, err)
	settled := files{"both": "ours", "deleted": "theirs", "dir": "/", "dir/a": "ours", "same": "new", "fine": "ours"}
	wantFiles(t, p.host, settled)
	wantFiles(t, p.copy, settled)
	wantFiles(t, outside, files{})
}

// Whatever both sides edit, each side's work is afterwards on the host, or still
// in the sandbox under a reported conflict. Settling then makes that path agree.
func TestFlushLosesNeitherSidesWork(t *testing.T) {
	names := []string{"a", "b", "a/a", "a/b", "a.b", "b/a", "a/a/a", "b/.env"}
	for seed := range uint64(120) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			edit := func(root, side string, count int) {
				for range count {
					unique := fmt.Sprint(side, random.Uint32())
					put(t, root, files{names[random.IntN(len(names))]: []string{"", "/", "->" + names[random.IntN(2)], unique, unique, unique}[random.IntN(6)]})
				}
			}
			host := t.TempDir()
			edit(host, "base", 5)
			p := seeded(t, workspace.Options{Seed: host}, nil)
			for round := range 3 {
				edit(p.host, fmt.Sprint("host", round), random.IntN(3))
				edit(p.copy, fmt.Sprint("copy", round), random.IntN(4))
				checkFlush(t, p, round, random)
			}
		})
	}
}

func checkFlush(t *testing.T, p pair, round int, random *rand.Rand) {
	hostBefore, copyBefore := list(t, p.host), list(t, p.copy)
	preview, err := p.Flush(t.Context(), workspace.FlushOptions{DryRun: true})
	must(t, err)
	result, err := p.Flush(t.Context(), workspace.FlushOptions{})
	if (err != nil || len(result.Conflicts) > 0) && !errors.Is(err, workspace.ErrConflict) || fmt.Sprint(preview) != fmt.Sprint(result) {
		t.Fatalf("%v\npreview %v\nresult %v\nhost %q\ncopy %q", err, preview, result, hostBefore, copyBefore)
	}
	wantFiles(t, p.copy, copyBefore)
	hostAfter := list(t, p.host)
	for name, content := range hostBefore {
		if (strings.HasPrefix(content, fmt.Sprint("host", round)) || strings.HasSuffix(name, ".env")) && hostAfter[name] != content {
			t.Errorf("the host's %s was lost: %+v", name, result)
		}
	}
	for name, content := range copyBefore {
		inConflict := slices.ContainsFunc(result.Conflicts, func(c workspace.Conflict) bool { return name == c.Path || strings.HasPrefix(name, c.Path+"/") })
		if strings.HasPrefix(content, fmt.Sprint("copy", round)) && (hostAfter[name] == content) == (inConflict || strings.HasSuffix(name, ".env")) {
			t.Errorf("the sandbox's %s is on the host as %q: %+v", name, hostAfter[name], result)
		}
	}

	for _, conflict := range result.Conflicts {
		opts, winner := workspace.FlushOptions{KeepHost: []string{conflict.Path}}, hostAfter
		if random.IntN(2) == 0 {
			opts, winner = workspace.FlushOptions{KeepSandbox: []string{conflict.Path}}, copyBefore
		}
		_, err := p.Flush(t.Context(), opts)
		if conflict.Path == "b" && (hostAfter["b/.env"] != "" || copyBefore["b/.env"] != "") {
			continue // An excluded file may keep its folder from being replaced.
		}
		if got := [2]string{list(t, p.host)[conflict.Path], list(t, p.copy)[conflict.Path]}; (err != nil && !errors.Is(err, workspace.ErrConflict)) || got != [2]string{winner[conflict.Path], winner[conflict.Path]} {
			t.Fatalf("%+v gave %q, %v\nhost %q\ncopy %q", opts, got, err, hostAfter, copyBefore)
		}
	}
}

// brokenReads is a provider whose files fail halfway, as on a failing or full disk.
type brokenReads struct {
	sandbox.Provider
	reads *atomic.Int32 // how many succeed
}

type brokenSandbox struct {
	sandbox.Sandbox
	reads *atomic.Int32
}

func (b brokenReads) Create(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	sb, err := b.Provider.Create(ctx, spec)
	return brokenSandbox{sb, b.reads}, err
}

func (b brokenSandbox) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	if b.reads.Add(-1) < 0 {
		return io.NopCloser(io.MultiReader(strings.NewReader("ha"), iotest.ErrReader(syscall.ENOSPC))), nil
	}
	return b.Sandbox.Open(ctx, path)
}

func TestFailedFlushKeepsTheData(t *testing.T) {
	ctx, reads := t.Context(), new(atomic.Int32)
	p := seeded(t, workspace.Options{Provider: brokenReads{copyProvider(t, local.Options{}), reads}}, files{"a": "old", "b": "old"})
	put(t, p.copy, files{"a": "new", "b": "new"})
	reads.Store(3)
	wantErr(t, p.Stop(ctx, workspace.StopOptions{}), syscall.ENOSPC)
	wantFiles(t, p.host, files{"a": "new", "b": "old"})

	reads.Store(100)
	must(t, os.Rename(p.host, p.host+".away"))
	if err := p.Stop(ctx, workspace.StopOptions{}); !errors.Is(err, sandbox.ErrUnavailable) || !strings.Contains(err.Error(), p.copy) {
		t.Errorf("with the seed folder gone: %v", err)
	}
	must(t, os.Rename(p.host+".away", p.host))
	must(t, p.Stop(ctx, workspace.StopOptions{}))
	wantFiles(t, p.host, files{"a": "new", "b": "new"})
}

func TestStopWithoutFlush(t *testing.T) {
	p := seeded(t, workspace.Options{}, files{"a": "old"})
	put(t, p.copy, files{"a": "new"})
	must(t, p.Stop(t.Context(), workspace.StopOptions{NoFlush: true}))
	wantFiles(t, p.host, files{"a": "old"})
	if _, err := os.Stat(p.copy); err == nil {
		t.Error("the copy is still there")
	}
}

func TestWithStopsHoweverItEnds(t *testing.T) {
	failure := errors.New("failed")
	for name, end := range map[string]func() error{"success": func() error { return nil }, "error": func() error { return failure }, "panic": func() error { panic(failure) }} {
		opts := workspace.Options{ID: name, Provider: copyProvider(t, local.Options{}), TTL: time.Hour, Seed: t.TempDir()}
		ctx, cancel := context.WithCancel(t.Context())
		err := func() (err error) {
			defer func() {
				if recover() != nil {
					err = failure
				}
			}()
			return workspace.With(ctx, opts, func(ctx context.Context, w *workspace.Workspace) error {
				must(t, w.AddFiles(ctx, map[string][]byte{"a": []byte(name)}))
				cancel()
				return end()
			})
		}()
		cancel()
		wantFiles(t, opts.Seed, files{"a": name})
		if live, _ := opts.Provider.List(t.Context()); len(live) > 0 || errors.Is(err, failure) == (name == "success") {
			t.Errorf("%s: %v, with %d sandboxes left", name, err, len(live))
		}
	}
}

func TestManager(t *testing.T) {
	var elapsed atomic.Int64
	now := func() time.Time { return time.Unix(1e9+elapsed.Load(), 0) }
	ctx, provider := t.Context(), copyProvider(t, local.Options{Now: now})
	var manager, otherProcess workspace.Manager
	open := func(m *workspace.Manager, id, seed string) pair {
		w, err := m.Open(ctx, workspace.Options{ID: id, Provider: provider, TTL: time.Minute, Seed: seed, Now: now})
		must(t, err)
		return pair{w, seed, rootOf(t, w)}
	}
	all := map[string]pair{}
	for _, id := range []string{"busy", "conflict", "idle", "used"} {
		all[id] = open(&manager, id, t.TempDir())
		put(t, all[id].copy, files{"work": id})
	}
	open(&manager, "scratch", "")
	if open(&manager, "idle", "").Workspace != all["idle"].Workspace || open(&otherProcess, "idle", "").copy == all["idle"].copy {
		t.Error("ids are not keyed by manager")
	}
	turn := acquire(t, attach(t, all["busy"].Workspace, "coder", ""))
	stays := attach(t, all["conflict"].Workspace, "coder", "")
	put(t, all["conflict"].host, files{"work": "theirs"})

	elapsed.Store(3600)
	open(&manager, "used", "")
	must(t, open(&otherProcess, "idle", "").AddFiles(ctx, map[string][]byte{"a": nil})) // It is past its TTL.
	closed, err := manager.CleanupExpired(ctx)
	wantErr(t, err, workspace.ErrConflict)
	if !slices.Equal(closed, []string{"idle", "scratch"}) {
		t.Errorf("closed %v", closed)
	}
	wantFiles(t, all["idle"].host, files{"work": "idle"})
	must(t, writeIn(ctx, turn, "more", "x"))
	must(t, write(ctx, stays.Sandbox(), "work", "theirs"))
	must(t, errors.Join(manager.Close(ctx), otherProcess.Close(ctx)))
	wantFiles(t, all["busy"].host, files{"work": "busy", "more": "x"})
}

func TestIDs(t *testing.T) {
	if got := workspace.RunID("7") + " " + workspace.ContextID("c") + " " + workspace.SharedContextID("c"); got != "graph-7 c c:shared-ws" {
		t.Error(got)
	}
}
