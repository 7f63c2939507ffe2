package lifecycle_test

import (
	"context"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/lifecycle"
	"github.com/baton/baton/sandbox/local"
)

func TestStartBranches(t *testing.T) {
	initial := files{"lasting": "entry", "token": "entry"}
	resumed := files{"lasting": "edited", "token": "entry", "work": "x"}
	for name, branch := range map[string]struct {
		options             []option
		loseRoot, loseState bool
		want                files
	}{
		"ready, with the root":       {options: []option{noSnapshots}, want: resumed},
		"ready, with a snapshot":     {want: resumed},
		"ready, with nothing":        {options: []option{noSnapshots}, loseRoot: true, want: initial},
		"not ready, with a snapshot": {loseState: true, want: files{"lasting": "entry", "token": "entry", "work": "x"}},
		"not ready, with nothing":    {options: []option{noSnapshots}, loseState: true, want: initial},
	} {
		t.Run(name, func(t *testing.T) {
			content := []byte("entry")
			r := newRig(t, append(branch.options, entries(lifecycle.File("lasting", content), lifecycle.File("token", content).Ephemeral()))...)
			root := r.write(alice, files{"lasting": "edited", "token": "edited", "work": "x"})
			if branch.loseRoot {
				must(t, os.RemoveAll(root))
			}
			if branch.loseState {
				must(t, os.Remove(r.stored("states", ".json")))
			}
			r.want(alice, branch.want)
			must(t, r.failures())
		})
	}
}

func TestUsersFolderIsNeitherRemovedNorRestoredOver(t *testing.T) {
	folder := t.TempDir()
	provider, err := local.New(local.Options{RootDir: folder, StateDir: t.TempDir()})
	must(t, err)
	r := newRig(t, func(opts *lifecycle.ManagerOptions) { opts.Provider = provider })
	r.write(alice, files{"a": "in the snapshot"})
	wantFiles(t, folder, files{"a": "in the snapshot"})
	put(t, folder, files{"a": "edited since"})
	r.want(alice, files{"a": "edited since"})
}

func TestARootDirWithSnapshotsServesOneKey(t *testing.T) {
	provider, err := local.New(local.Options{RootDir: filepath.Join(t.TempDir(), "new"), StateDir: t.TempDir()})
	must(t, err)
	r := newRig(t, func(opts *lifecycle.ManagerOptions) { opts.Provider = provider })
	r.write(alice, files{"a": "private"})
	wantText(t, r.refused(lifecycle.Request{User: "mallory"}), "another key's files", "RootsDir")
	r.want(alice, files{"a": "private"})
}

// Where files die with their sandbox, Kill must wait until the snapshot is safe.
func TestProviderThatKeepsNoRoots(t *testing.T) {
	r := newRig(t, func(opts *lifecycle.ManagerOptions) { opts.Provider = struct{ sandbox.Provider }{opts.Provider} })
	r.fault = failAt("save snapshot")
	r.write(alice, files{"a": "x"})
	r.wantLeft(1, 1)
	r.fault = nil
	r.want(alice, files{"a": "x"})
	r.wantLeft(0, 1)
	r.want(alice, files{"a": "x"})
}

func TestEntries(t *testing.T) {
	host := t.TempDir()
	put(t, host, files{"run.sh": "#!", "lib/deep/a": "x", "lib/link": "->deep/a"})
	must(t, os.Chmod(filepath.Join(host, "run.sh"), 0o751))
	must(t, syscall.Mkfifo(filepath.Join(host, "lib/fifo"), 0o600))
	all := []lifecycle.Entry{
		lifecycle.File("/workspace/notes/a", []byte("text")),
		lifecycle.Folder("empty"),
		lifecycle.HostFile("bin/run", filepath.Join(host, "run.sh")),
		lifecycle.HostFolder("vendor", filepath.Join(host, "lib")),
	}
	var ephemeral []lifecycle.Entry
	for _, entry := range all {
		ephemeral = append(ephemeral, entry.Ephemeral())
	}
	want := files{"notes/a": "text", "bin/run": "#!", "vendor/deep/a": "x", "vendor/link": "->deep/a"}
	for _, kind := range []struct {
		entries  []lifecycle.Entry
		archived files
	}{{all, want}, {ephemeral, files{}}} {
		r := newRig(t, entries(kind.entries...))
		for range 2 {
			r.call(alice, func(_ context.Context, root string) {
				if wantFiles(t, root, want); !stat(t, root, "empty").IsDir() || stat(t, root, "bin/run").Mode() != 0o751 {
					t.Error("the empty folder or a mode was lost")
				}
			})
		}
		wantText(t, r.failures(), `left out "fifo"`)
		rigIn(t, r.dir).want(alice, kind.archived)
	}
}

func TestFailedStartNeitherSnapshotsNorPersists(t *testing.T) {
	host := t.TempDir()
	missing, fifo := filepath.Join(host, "missing"), filepath.Join(host, "fifo")
	must(t, syscall.Mkfifo(fifo, 0o600))
	for _, bad := range []struct {
		option option
		names  string
	}{
		{entries(lifecycle.HostFile("a", missing)), missing},
		{entries(lifecycle.HostFile("a", fifo)), fifo},
		{entries(lifecycle.HostFolder("a", missing)), missing},
		{projecting(missing, "a"), missing},
	} {
		r := newRig(t, bad.option)
		r.fault = failAt("save state", "save snapshot")
		wantText(t, r.refused(alice), "start the sandbox", bad.names)
		must(t, r.failures())
		r.wantLeft(0, 0)
		rigIn(t, r.dir).want(alice, files{})
	}
}

func TestProjectionFollowsTheHost(t *testing.T) {
	for name, options := range map[string][]option{"from a snapshot": nil, "in a kept root": {noSnapshots}} {
		t.Run(name, func(t *testing.T) {
			host := t.TempDir()
			put(t, host, files{"AGENTS.md": "1", "skills/run": "1", "skills/old/a": "1", "skills/shared/a": "1", "private": "1"})
			r := newRig(t, append(options, projecting(host, "AGENTS.md", "skills/", "absent"), entries(lifecycle.File("AGENTS.md", []byte("entry"))))...)
			r.want(alice, files{"AGENTS.md": "1", "skills/run": "1", "skills/old/a": "1", "skills/shared/a": "1"})

			r.write(alice, files{"AGENTS.md": "edited", "skills/shared/own": "x"})
			r.want(alice, files{"AGENTS.md": "edited", "skills/run": "1", "skills/old/a": "1", "skills/shared/a": "1", "skills/shared/own": "x"})

			put(t, host, files{"AGENTS.md": "2"})
			must(t, os.Chmod(filepath.Join(host, "skills/run"), 0o750))
			must(t, os.RemoveAll(filepath.Join(host, "skills/old")))
			must(t, os.RemoveAll(filepath.Join(host, "skills/shared")))
			r.call(alice, func(ctx context.Context, root string) {
				wantFiles(t, root, files{"AGENTS.md": "2", "skills/run": "1", "skills/shared/own": "x"})
				if left, err := r.fs.Exists(ctx, "skills/old"); left || err != nil || stat(t, root, "skills/run").Mode() != 0o750 {
					t.Errorf("a removed folder stayed, or a mode was lost: %v", err)
				}
			})
		})
	}
}

func TestProjectionIsSkippedOnlyForAPreservedWorkspace(t *testing.T) {
	host := t.TempDir()
	put(t, host, files{"a": "x"})
	r := newRig(t, noSnapshots, projecting(host, "a"))
	root := r.write(alice, nil)
	r.fault = failAt("write a")
	r.want(alice, files{"a": "x"})

	r.fault = nil
	must(t, os.RemoveAll(root))
	r.want(alice, files{"a": "x"})
}

func TestProjectionRewritesWhatTheSnapshotLacks(t *testing.T) {
	host := t.TempDir()
	put(t, host, files{"a": "1", "cache/b": "1"})
	r := newRig(t, projecting(host, "a", "cache/b"), entries(lifecycle.Folder("cache").Ephemeral()))
	r.write(alice, nil)
	put(t, host, files{"a": "2"})
	r.fault = failAt("save snapshot")
	must(t, os.RemoveAll(r.write(alice, nil)))
	r.want(alice, files{"a": "2", "cache/b": "1"})
}

func TestAgentsFilesInTheWayOfAProjectionAreKeptAndReported(t *testing.T) {
	host, outside := t.TempDir(), t.TempDir()
	put(t, host, files{"p/file/a": "1", "p/link/a": "1", "p/link/b": "1", "p/folder/a": "1", "p/grows": "1"})
	r := newRig(t, projecting(host, "p"))
	own := files{"p/file": "own", "p/link": "->" + outside, "p/folder/own": "own"}
	r.call(alice, func(ctx context.Context, root string) {
		must(t, r.fs.Delete(ctx, "p/file"))
		must(t, r.fs.Delete(ctx, "p/link"))
		put(t, root, own)
	})
	must(t, os.RemoveAll(filepath.Join(host, "p")))
	changed := files{"p/file/a": "2", "p/link/a": "2", "p/folder": "2", "p/grows/deep/a": "2"}
	put(t, host, changed)

	own["p/grows/deep/a"] = "2"
	r.want(alice, own)
	failures := r.failures()
	wantErr(t, failures, lifecycle.ErrSkipped)
	wantText(t, failures, `"p/file/a"`, `"p/link/a"`, `"p/folder"`, "in the way")
	wantFiles(t, outside, files{})

	r.call(alice, func(ctx context.Context, _ string) {
		for _, at := range []string{"p/file", "p/link", "p/folder/own"} {
			must(t, r.fs.Delete(ctx, at))
		}
	})
	r.want(alice, changed)
}

func TestProjectionUpdatesReadOnlyFolders(t *testing.T) {
	host := t.TempDir()
	chmod := func(mode os.FileMode, folders ...string) {
		for _, folder := range folders {
			must(t, os.Chmod(filepath.Join(host, folder), mode))
		}
	}
	put(t, host, files{"p/a": "1", "p/old/a": "1"})
	chmod(0o555, "p", "p/old")
	r := newRig(t, projecting(host, "p"))
	r.write(alice, nil)

	chmod(0o755, "p", "p/old")
	put(t, host, files{"p/a": "2"})
	must(t, os.RemoveAll(filepath.Join(host, "p/old")))
	chmod(0o555, "p")
	defer chmod(0o755, "p")
	r.call(alice, func(_ context.Context, root string) {
		if wantFiles(t, root, files{"p/a": "2"}); stat(t, root, "p").Mode().Perm() != 0o555 {
			t.Error("the folder is no longer read-only")
		}
	})
}

func TestAgentsFilesInTheWayOfAnEphemeralEntryAreKeptAndReported(t *testing.T) {
	r := newRig(t, noSnapshots, entries(lifecycle.File("auth/token", nil).Ephemeral()))
	for _, own := range []files{{"auth": "own"}, {"auth": "->" + t.TempDir()}, {"auth/token/own": "own"}} {
		r.call(alice, func(ctx context.Context, root string) {
			must(t, r.fs.Delete(ctx, "auth"))
			put(t, root, own)
		})
		_ = r.failures()
		r.want(alice, own)
		wantErr(t, r.failures(), lifecycle.ErrSkipped)
	}
}
