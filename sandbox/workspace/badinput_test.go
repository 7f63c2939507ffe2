package workspace_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/local"
	"github.com/baton/baton/sandbox/workspace"
)

func TestSocketsAndFIFOsAreReportedSkips(t *testing.T) {
	makeSpecial := func(dir, suffix string) []workspace.Skip {
		t.Chdir(dir) // A socket's path must be short.
		must(t, syscall.Mkfifo("fifo"+suffix, 0o600))
		socket, err := net.Listen("unix", "socket"+suffix)
		must(t, err)
		t.Cleanup(func() { socket.Close() })
		return []workspace.Skip{{Path: "fifo" + suffix, Reason: workspace.SkipSpecial}, {Path: "socket" + suffix, Reason: workspace.SkipSpecial}}
	}
	host := t.TempDir()
	want := makeSpecial(host, "")
	p := seeded(t, workspace.Options{Seed: host}, files{"fifo-2": "last good"})
	if wantFiles(t, p.copy, files{"fifo-2": "last good"}); !slices.Equal(p.Skipped(), want) {
		t.Errorf("the seed skipped %v", p.Skipped())
	}

	put(t, p.copy, files{"fifo-2": "", "work": "x"})
	want = makeSpecial(p.copy, "-2")
	if result, err := p.Flush(t.Context(), workspace.FlushOptions{}); err != nil || !slices.Equal(result.Skipped, want) {
		t.Errorf("the flush skipped %v, %v", result.Skipped, err)
	}
	wantFiles(t, host, files{"fifo-2": "last good", "work": "x"})

	put(t, p.copy, files{"fifo": "work"})
	_, err := p.Flush(t.Context(), workspace.FlushOptions{})
	wantErr(t, err, workspace.ErrConflict)
}

func TestSeedFolderVanishingMidwayFailsTheStart(t *testing.T) {
	for name, vanish := range map[string]func(string) error{
		"moved":   func(seed string) error { return os.Rename(seed, seed+".away") },
		"deleted": os.RemoveAll,
	} {
		t.Run(name, func(t *testing.T) {
			seed, provider := t.TempDir(), copyProvider(t, local.Options{})
			put(t, seed, files{"a": "x", "b": "x"})
			opts := workspace.Options{ID: name, TTL: time.Hour, Provider: provider, Seed: seed, Progress: func(workspace.Progress) { _ = vanish(seed) }}
			err := workspace.With(t.Context(), opts, func(context.Context, *workspace.Workspace) error {
				t.Error("it started")
				return nil
			})
			wantErr(t, err, sandbox.ErrUnavailable)
			if live, _ := provider.List(t.Context()); len(live) > 0 || !strings.Contains(err.Error(), "the seed folder "+seed) {
				t.Errorf("%v, with %d sandboxes left", err, len(live))
			}
		})
	}
}

func TestDamagedSyncFileFlushesNothing(t *testing.T) {
	syncFile := filepath.Join(t.TempDir(), "sync")
	p := seeded(t, workspace.Options{SyncFile: syncFile}, files{"a": "old"})
	put(t, p.copy, files{"a": "new"})
	must(t, os.Truncate(syncFile, 20))
	if err := p.Stop(t.Context(), workspace.StopOptions{}); !strings.Contains(fmt.Sprint(err), syncFile) {
		t.Errorf("got %v", err)
	}
	wantFiles(t, p.host, files{"a": "old"})
	wantFiles(t, p.copy, files{"a": "new"})
}

// A limit on file size fails a write halfway, as a full disk does. It binds a
// whole process, so the test runs in one of its own.
func TestFullDisk(t *testing.T) {
	const inChild, limit = "BATON_TEST_CHILD", 64 << 10
	if os.Getenv(inChild) == "" {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), inChild+"=1")
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	var roomy syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &roomy))
	onFullDisk := func(call func() error) {
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: roomy.Max}))
		err := call()
		must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &roomy))
		if wantErr(t, err, syscall.EFBIG); !strings.Contains(err.Error(), "big") {
			t.Errorf("%v does not name the file", err)
		}
	}
	ctx, large := t.Context(), files{"big": strings.Repeat("x", 2*limit)}
	p := seeded(t, workspace.Options{}, files{"big": "last good"})
	put(t, p.copy, large)
	onFullDisk(func() error { return p.Stop(ctx, workspace.StopOptions{}) })
	wantFiles(t, p.host, files{"big": "last good"})
	must(t, p.Stop(ctx, workspace.StopOptions{}))
	wantFiles(t, p.host, large)

	roots := t.TempDir()
	provider, err := local.New(local.Options{StateDir: t.TempDir(), RootsDir: roots})
	must(t, err)
	w, err := workspace.New(workspace.Options{ID: "full", TTL: time.Hour, Provider: provider, Seed: p.host})
	must(t, err)
	onFullDisk(func() error { return w.Start(ctx) })
	wantFiles(t, roots, files{})
	wantFiles(t, p.host, large)
}
