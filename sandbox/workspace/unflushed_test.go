package workspace_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/local"
	"github.com/baton/baton/sandbox/workspace"
)

func kill(t *testing.T, p sandbox.Provider, w *workspace.Workspace) {
	sb, err := w.Sandbox()
	must(t, err)
	must(t, p.Kill(t.Context(), sb.ID()))
}

func TestWithKeepsWhatNoFlushWrites(t *testing.T) {
	var left workspace.Unflushed
	opts := workspace.Options{
		ID: "test", Provider: copyProvider(t, local.Options{}), TTL: time.Hour, Seed: project(t, files{"api/a": "old"}),
		OnUnflushed: func(u workspace.Unflushed) { left = u },
	}
	must(t, workspace.With(t.Context(), opts, func(_ context.Context, w *workspace.Workspace) error {
		put(t, rootOf(t, w), files{"api/a": "new", "api/.env": "secret", "node_modules/x": "x"})
		return nil
	}))
	wantFiles(t, opts.Seed, files{"api": "/", "api/a": "new"})
	wantFiles(t, left.HostRoot, files{"api": "/", "api/.env": "secret"})
	live, err := opts.Provider.List(t.Context())
	must(t, err)
	if len(live) > 0 || !slices.Equal(left.Paths, []string{"api/.env"}) {
		t.Errorf("left %+v, and %d live sandboxes", left, len(live))
	}
	must(t, sandbox.Discard(t.Context(), opts.Provider, left.SandboxID))
	_, err = os.Stat(left.HostRoot)
	wantErr(t, err, fs.ErrNotExist)

	var logged bytes.Buffer
	log.SetOutput(&logged)
	defer log.SetOutput(os.Stderr)
	opts.OnUnflushed = nil
	must(t, adding(t, opts, "node_modules/x"))
	must(t, adding(t, opts, ".env"))
	said := logged.String()
	if strings.Count(said, "\n") != 1 || !strings.Contains(said, ".env") || !strings.Contains(said, "baton-root-") {
		t.Errorf("with no OnUnflushed it logged %q", said)
	}
}

func TestWithSaysWhereAKilledSandboxsWorkIs(t *testing.T) {
	var left workspace.Unflushed
	opts := workspace.Options{
		ID: "test", Provider: copyProvider(t, local.Options{}), TTL: time.Hour, Seed: project(t, files{"a": "old", "b": "old"}),
		OnUnflushed: func(u workspace.Unflushed) { left = u },
	}
	err := workspace.With(t.Context(), opts, func(_ context.Context, w *workspace.Workspace) error {
		put(t, rootOf(t, w), files{"a": "new", ".env": "secret"})
		kill(t, opts.Provider, w)
		return nil
	})
	wantErr(t, err, sandbox.ErrNotFound)
	wantFiles(t, left.HostRoot, files{"a": "new", "b": "old", ".env": "secret"})
	wantFiles(t, opts.Seed, files{"a": "old", "b": "old"})
	if want := `not flushed: [".env" "a"]; the sandbox's files are in ` + left.HostRoot; !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestAManagersWorkspaceKeepsItsFilesUntilItIsClosed(t *testing.T) {
	for name, opts := range map[string]workspace.Options{
		"unseeded":        {},
		"with a SyncFile": {Seed: t.TempDir(), SyncFile: filepath.Join(t.TempDir(), "sync")},
	} {
		t.Run(name, func(t *testing.T) {
			var hours atomic.Int64
			var manager workspace.Manager
			ctx := t.Context()
			opts.Now = func() time.Time { return time.Unix(1e9+3600*hours.Load(), 0) }
			opts.ID, opts.TTL, opts.Provider = "test", time.Minute, copyProvider(t, local.Options{Now: opts.Now})
			w, err := manager.Open(ctx, opts)
			must(t, err)
			must(t, w.AddFiles(ctx, map[string][]byte{"a": []byte("work")}))
			wantWork := func() {
				t.Helper()
				if got, err := w.DownloadFiles(ctx, "a"); err != nil || string(got["a"]) != "work" {
					t.Fatalf("got %q, %v", got, err)
				}
			}
			hours.Add(1)
			wantWork()
			kill(t, opts.Provider, w)
			w, err = manager.Open(ctx, opts)
			must(t, err)
			hours.Add(1)
			wantWork()

			root := rootOf(t, w)
			hours.Add(1)
			closed, err := manager.CleanupExpired(ctx)
			if _, gone := os.Stat(root); err != nil || len(closed) != 1 || gone == nil {
				t.Errorf("closed %v, %v; the root: %v", closed, err, gone)
			}
		})
	}
}

func TestOpenSaysWhenAWorkspacesFilesAreGone(t *testing.T) {
	var manager workspace.Manager
	ctx, opts := t.Context(), workspace.Options{ID: "test", Provider: copyProvider(t, local.Options{}), TTL: time.Hour}
	w, err := manager.Open(ctx, opts)
	must(t, err)
	must(t, os.RemoveAll(rootOf(t, w)))
	kill(t, opts.Provider, w)
	if _, err = manager.Open(ctx, opts); !strings.Contains(fmt.Sprint(err), "its files are gone") {
		t.Errorf("got %v", err)
	}
	_, err = manager.Open(ctx, opts)
	must(t, err)
	must(t, manager.Close(ctx))
}
