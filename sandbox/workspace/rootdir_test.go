package workspace_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/local"
	"github.com/baton/baton/sandbox/workspace"
)

// onRootDir returns options for a provider whose RootDir does not exist yet.
func onRootDir(t *testing.T, id, seed string) (opts workspace.Options, root string) {
	root = filepath.Join(t.TempDir(), "not", "yet")
	p, err := local.New(local.Options{RootDir: root})
	must(t, err)
	return workspace.Options{ID: id, Provider: p, TTL: time.Hour, Seed: seed}, root
}

func project(t *testing.T, content files) string {
	dir := t.TempDir()
	put(t, dir, content)
	return dir
}

// adding runs a workspace that adds one file.
func adding(t *testing.T, opts workspace.Options, name string) error {
	return workspace.With(t.Context(), opts, func(ctx context.Context, w *workspace.Workspace) error {
		return w.AddFiles(ctx, map[string][]byte{name: []byte("x")})
	})
}

func wantRefusal(t *testing.T, err error, saying string) {
	t.Helper()
	if !errors.Is(err, sandbox.ErrUnsupported) || !strings.Contains(err.Error(), saying) || !strings.Contains(err.Error(), "RootsDir") {
		t.Fatalf("got %v, want a refusal that says %q", err, saying)
	}
}

func TestARootDirNeverMixesTwoProjects(t *testing.T) {
	a, b := project(t, files{"a": "A"}), project(t, files{"b": "B"})
	opts, root := onRootDir(t, "run", a)
	must(t, adding(t, opts, "new"))
	opts.Seed = b
	wantRefusal(t, adding(t, opts, "new"), "holds a copy of")
	wantFiles(t, a, files{"a": "A", "new": "x"})
	wantFiles(t, b, files{"b": "B"})

	put(t, root, files{"a": "", "new": ""})
	must(t, adding(t, opts, "new"))
	wantFiles(t, b, files{"b": "B", "new": "x"})
}

func TestARootDirServesOneProjectAgainAndAgain(t *testing.T) {
	seed := asUser(t)
	put(t, seed, files{"edit": "old", "deleted/a": "old", "ro/a": "old"})
	must(t, os.Chmod(filepath.Join(seed, "ro"), 0o555))
	opts, root := onRootDir(t, "first", seed)
	t.Cleanup(func() { unlockAll(root) })
	must(t, adding(t, opts, "deleted/node_modules/x"))
	put(t, seed, files{"edit": "new", "deleted": ""})

	dropped := started(t, opts)
	must(t, dropped.AddFiles(t.Context(), map[string][]byte{"dropped": nil}))
	must(t, dropped.Stop(t.Context(), workspace.StopOptions{NoFlush: true}))
	must(t, adding(t, opts, "added"))
	wantFiles(t, seed, files{"edit": "new", "ro": "/", "ro/a": "old", "added": "x"})
	if got := list(t, root); got["edit"] != "new" || got["deleted/a"] != "" {
		t.Errorf("the root holds %q", got)
	}
}

func TestSeedingNeitherOverwritesNorFlushesWhatARootDirHeld(t *testing.T) {
	for _, name := range []string{"mine", "shared"} {
		seed := project(t, files{"shared": "the seed's", "same": "x"})
		opts, root := onRootDir(t, "run", seed)
		put(t, root, files{name: "my own", "same": "x"})
		wantRefusal(t, adding(t, opts, "new"), `holds "`+name+`"`)
		wantFiles(t, seed, files{"shared": "the seed's", "same": "x"})
		if got := list(t, root)[name]; got != "my own" {
			t.Errorf("%s holds %q", name, got)
		}
		put(t, root, files{name: ""})
		must(t, adding(t, opts, "new"))
	}
}

func TestARootDirKeepsUnflushedWorkUntilItIsEmptied(t *testing.T) {
	opts, root := onRootDir(t, "first", project(t, files{"a": "old"}))
	wantErr(t, workspace.With(t.Context(), opts, func(context.Context, *workspace.Workspace) error {
		put(t, root, files{"a": "ours"})
		put(t, opts.Seed, files{"a": "theirs"})
		return nil
	}), workspace.ErrConflict)
	opts.ID = "second"
	wantRefusal(t, adding(t, opts, "new"), `holds "a"`)
	put(t, root, files{"a": ""})
	must(t, adding(t, opts, "new"))
}

func TestARootDirHasOneWorkspaceAtATime(t *testing.T) {
	opts, _ := onRootDir(t, "other", project(t, files{"a": "x"}))
	first := started(t, opts)
	wantRefusal(t, adding(t, opts, "new"), `workspace "test"`)
	opts.ID = first.ID()
	wantRefusal(t, adding(t, opts, "new"), "in use")
	must(t, first.Stop(t.Context(), workspace.StopOptions{}))

	// Runs that work in place may follow each other.
	opts.Seed = ""
	for _, opts.ID = range []string{workspace.RunID("1"), workspace.RunID("2")} {
		must(t, adding(t, opts, opts.ID))
	}
}

func TestAManagerGivesARootDirToOneID(t *testing.T) {
	ctx := t.Context()
	var manager workspace.Manager
	alice, _ := onRootDir(t, workspace.ContextID("alice"), "")
	bob := alice
	bob.ID = workspace.ContextID("bob")
	for range 2 {
		_, err := manager.Open(ctx, alice)
		must(t, err)
		_, err = manager.Open(ctx, bob)
		wantRefusal(t, err, `workspace "alice"`)
		must(t, manager.Close(ctx))
		_, err = manager.Open(ctx, bob)
		wantRefusal(t, err, `workspace "alice"`)
	}
	if live, err := alice.Provider.List(ctx); err != nil || len(live) > 0 {
		t.Errorf("left %v, %v", live, err)
	}
}
