package local_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/baton/baton/sandbox"
	"github.com/baton/baton/sandbox/local"
	"github.com/baton/baton/sandbox/providertest"
)

// childRoot makes the test binary a second process that creates sandboxes there.
const childRoot = "BATON_TEST_CHILD_ROOT"

func TestMain(m *testing.M) {
	if root := os.Getenv(childRoot); root != "" {
		if err := createAndHold(root); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

// createAndHold exits without releasing its holds, as a crashed program would.
func createAndHold(root string) error {
	p, err := local.New(local.Options{RootDir: root})
	for i := 0; i < 10 && err == nil; i++ {
		var sb sandbox.Sandbox
		if sb, err = p.Create(context.Background(), sandbox.Spec{}); err == nil {
			_, err = sb.Hold(context.Background())
		}
	}
	return err
}

type clock struct{ ahead atomic.Int64 }

func (c *clock) now() time.Time          { return time.Now().Add(time.Duration(c.ahead.Load())) }
func (c *clock) advance(d time.Duration) { c.ahead.Add(int64(d)) }

func TestConformance(t *testing.T) {
	for name, folders := range map[string]func(*testing.T) local.Options{
		"InPlace":       func(t *testing.T) local.Options { return local.Options{RootDir: t.TempDir()} },
		"TemporaryRoot": func(t *testing.T) local.Options { return local.Options{StateDir: t.TempDir()} },
	} {
		t.Run(name, func(t *testing.T) {
			providertest.Run(t, func(t *testing.T) providertest.Backend {
				var c clock
				opts := folders(t)
				opts.UnsafeAllowHostCommands, opts.Now, opts.Shell = true, c.now, "/bin/sh"
				return providertest.Backend{Open: func() sandbox.Provider { return open(t, opts) }, Advance: c.advance}
			})
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantErr(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got error %v, want %v", err, want)
	}
}

func open(t *testing.T, opts local.Options) *local.Provider {
	t.Helper()
	p, err := local.New(opts)
	must(t, err)
	return p
}

func create(t *testing.T, opts local.Options) (*local.Provider, sandbox.Sandbox) {
	t.Helper()
	p := open(t, opts)
	sb, err := p.Create(t.Context(), sandbox.Spec{})
	must(t, err)
	t.Cleanup(func() { must(t, p.Kill(context.Background(), sb.ID())) })
	return p, sb
}

func write(t *testing.T, sb sandbox.Sandbox, path string) error {
	return sb.WriteFile(t.Context(), path, strings.NewReader("data"), sandbox.WriteOptions{})
}

func output(t *testing.T, sb sandbox.Sandbox, cmd sandbox.Command) string {
	t.Helper()
	result, err := sandbox.Run(t.Context(), sb, cmd)
	must(t, err)
	return strings.TrimSpace(string(result.Stdout))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestDefaults(t *testing.T) {
	state := t.TempDir()
	t.Setenv("BATON_HOME", "")
	t.Setenv("XDG_STATE_HOME", state)
	t.Setenv("SHELL", "")
	p, first := create(t, local.Options{UnsafeAllowHostCommands: true})
	_, second := create(t, local.Options{GenerateID: func() string { return "chosen" }})
	a, err := first.Info(t.Context())
	must(t, err)
	b, err := second.Info(t.Context())
	must(t, err)
	if a.HostRoot == b.HostRoot || a.TTL != 5*time.Minute || b.ID != "chosen" {
		t.Errorf("first %+v, second %+v", a, b)
	}
	if !exists(filepath.Join(state, "baton/sandboxes/local/registry.json")) {
		t.Error("the registry is not in the user's state folder")
	}
	if got := output(t, first, sandbox.Command{Script: "echo $0 $PWD"}); got != "/bin/sh "+a.HostRoot {
		t.Errorf("shell and folder: %q", got)
	}

	if p.RemoveRoot(t.Context(), a.ID) == nil {
		t.Error("removed the root of a live sandbox")
	}
	for _, info := range []sandbox.Info{a, b} {
		must(t, p.Kill(t.Context(), info.ID))
		if !exists(info.HostRoot) {
			t.Error("Kill removed the root")
		}
		must(t, p.RemoveRoot(t.Context(), info.ID))
		if exists(info.HostRoot) {
			t.Error("RemoveRoot left the root")
		}
	}
}

func TestCommandsNeedConsent(t *testing.T) {
	root := t.TempDir()
	_, sb := create(t, local.Options{RootDir: root})
	_, err := sandbox.Run(t.Context(), sb, sandbox.Command{Script: "touch ran"})
	wantErr(t, err, sandbox.ErrHostCommands)
	if !strings.Contains(fmt.Sprint(err), "UnsafeAllowHostCommands") || exists(filepath.Join(root, "ran")) {
		t.Errorf("the error is %q, or the command ran", err)
	}
	must(t, write(t, sb, "file"))
}

func TestEnvironmentAndFolder(t *testing.T) {
	t.Setenv("FROM_HOST", "host")
	opts := local.Options{RootDir: t.TempDir(), UnsafeAllowHostCommands: true, Env: []string{"A=provider", "B=provider"}, DefaultCwd: "sub", Shell: "/bin/sh"}
	cmd := sandbox.Command{Script: `echo "$FROM_HOST,$A,$B,${PWD##*/}"`, Env: []string{"B=command"}}
	must(t, os.Mkdir(filepath.Join(opts.RootDir, "sub"), 0o755))
	for noInherit, want := range map[bool]string{false: "host,provider,command,sub", true: ",provider,command,sub"} {
		opts.NoInheritEnv = noInherit
		if _, sb := create(t, opts); output(t, sb, cmd) != want {
			t.Errorf("NoInheritEnv %v: %q", noInherit, output(t, sb, cmd))
		}
	}
}

func TestHostPathsAndUnconfinedCommands(t *testing.T) {
	root, outside := t.TempDir(), filepath.Join(t.TempDir(), "outside")
	_, sb := create(t, local.Options{RootDir: root, UnsafeAllowHostCommands: true})
	must(t, write(t, sb, filepath.Join(root, "by-host-path")))
	output(t, sb, sandbox.Command{Args: []string{"touch", outside}})
	if !exists(filepath.Join(root, "by-host-path")) || !exists(outside) {
		t.Error("a host path under the root was not matched before /tmp, or a command was confined")
	}
}

func TestKillKeepsFilesAndEndsSurvivors(t *testing.T) {
	root := t.TempDir()
	p, sb := create(t, local.Options{RootDir: root, UnsafeAllowHostCommands: true, Shell: "/bin/sh"})
	fifo := filepath.Join(root, "alive")
	must(t, syscall.Mkfifo(fifo, 0o600))
	temp := output(t, sb, sandbox.Command{Script: `sleep 999 >alive & echo "$TMPDIR"`})
	alive, err := os.Open(fifo)
	must(t, err)
	defer alive.Close()
	if strings.HasPrefix(temp, root) || !exists(temp) {
		t.Errorf("TMPDIR is %q", temp)
	}

	must(t, p.Kill(t.Context(), sb.ID()))
	must(t, p.RemoveRoot(t.Context(), sb.ID()))
	_, err = io.ReadAll(alive) // It ends when the survivor does.
	must(t, err)
	if exists(temp) || !exists(fifo) {
		t.Error("Kill kept /tmp, or removed a workspace file")
	}
}

func TestStateIsOutOfReach(t *testing.T) {
	for name, state := range map[string]string{"Default": ".baton/sandboxes/local", "Chosen": "var/state"} {
		t.Run(name, func(t *testing.T) {
			opts := local.Options{RootDir: t.TempDir()}
			if name == "Chosen" {
				opts.StateDir = filepath.Join(opts.RootDir, state)
			}
			_, sb := create(t, opts)
			must(t, os.Symlink(state, filepath.Join(opts.RootDir, "link")))
			top, _, _ := strings.Cut(state, "/")
			for _, path := range []string{state + "/registry.json", "link/registry.json"} {
				wantErr(t, write(t, sb, path), sandbox.ErrOutside)
				_, err := sb.Open(t.Context(), path)
				wantErr(t, err, sandbox.ErrOutside)
			}
			wantErr(t, sb.RemoveAll(t.Context(), top), sandbox.ErrOutside)
			wantErr(t, sb.Rename(t.Context(), top, "moved"), sandbox.ErrOutside)
		})
	}
}

func TestGitStatusStaysClean(t *testing.T) {
	_, sb := create(t, local.Options{RootDir: t.TempDir(), UnsafeAllowHostCommands: true, Shell: "/bin/sh"})
	if got := output(t, sb, sandbox.Command{Script: "cat .baton/sandboxes/local/.gitignore"}); got != "*" {
		t.Errorf("the state folder ignores %q", got)
	}
	if _, err := exec.LookPath("git"); err != nil {
		return // Without git, only the ignore file can be checked.
	}
	if got := output(t, sb, sandbox.Command{Script: "git init -q . && test -d .baton && git status --porcelain && echo clean"}); got != "clean" {
		t.Errorf("git status: %q", got)
	}
}

func TestLinkSwappedDuringCalls(t *testing.T) {
	root, outside := t.TempDir(), t.TempDir()
	_, sb := create(t, local.Options{RootDir: root})
	must(t, os.WriteFile(filepath.Join(outside, "registry.json"), []byte("secret"), 0o600))
	dir := filepath.Join(root, "dir")

	ctx, stop := context.WithCancel(t.Context())
	var swapper sync.WaitGroup
	defer swapper.Wait()
	defer stop()
	swapper.Go(func() {
		for ctx.Err() == nil {
			for _, target := range []string{outside, ".baton/sandboxes/local"} {
				_ = os.Mkdir(dir, 0o755)
				_ = os.RemoveAll(dir)
				_ = os.Symlink(target, dir)
				_ = os.Remove(dir)
			}
		}
	})
	for range 1500 {
		_ = write(t, sb, "dir/planted")
		if data, err := sandbox.ReadFile(ctx, sb, "dir/registry.json"); err == nil {
			t.Fatalf("read %q through a swapped link", data)
		}
	}
	if exists(filepath.Join(outside, "planted")) || exists(filepath.Join(root, ".baton/sandboxes/local/planted")) {
		t.Error("wrote through a swapped link")
	}
}

func TestConcurrentProcessesLoseNoEntry(t *testing.T) {
	root := t.TempDir()
	var children sync.WaitGroup
	for range 4 {
		children.Go(func() {
			child := exec.CommandContext(t.Context(), os.Args[0])
			child.Env = append(os.Environ(), childRoot+"="+root)
			if out, err := child.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	children.Wait()

	var c clock
	p := open(t, local.Options{RootDir: root, Now: c.now})
	for _, want := range []int{40, 0} { // The holds of dead processes do not last.
		if live, err := p.List(t.Context()); err != nil || len(live) != want {
			t.Fatalf("%d live sandboxes, %v; want %d", len(live), err, want)
		}
		c.advance(time.Hour)
	}
}

func TestProbe(t *testing.T) {
	dir := t.TempDir()
	must(t, open(t, local.Options{RootDir: dir}).Probe(t.Context()))
	must(t, open(t, local.Options{StateDir: filepath.Join(dir, "state")}).Probe(t.Context()))
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("Probe created %v", entries)
	}

	must(t, os.WriteFile(filepath.Join(dir, "file"), nil, 0o644))
	must(t, os.Mkdir(filepath.Join(dir, "locked"), 0o555))
	bad := []string{"missing", "file"}
	if os.Geteuid() != 0 { // Root writes anywhere.
		bad = append(bad, "locked")
	}
	for _, name := range bad {
		wantErr(t, open(t, local.Options{RootDir: filepath.Join(dir, name)}).Probe(t.Context()), sandbox.ErrUnavailable)
	}
}

func TestVanishedRootIsABackendFailure(t *testing.T) {
	root := t.TempDir()
	_, sb := create(t, local.Options{RootDir: root, StateDir: t.TempDir()})
	must(t, os.Remove(root))
	_, err := sb.ReadDir(t.Context(), ".")
	if !errors.Is(err, sandbox.ErrUnavailable) || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestANewerRegistryIsLeftAlone(t *testing.T) {
	state, content := t.TempDir(), `{"version":2}`
	path := filepath.Join(state, "registry.json")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	_, err := open(t, local.Options{StateDir: state}).Create(t.Context(), sandbox.Spec{})
	if after, _ := os.ReadFile(path); !strings.Contains(fmt.Sprint(err), "upgrade") || string(after) != content {
		t.Errorf("error %v, file now %q", err, after)
	}
}

func TestADamagedRegistryIsSetAside(t *testing.T) {
	for _, content := range []string{`{"version":1,"sandb`, `{"version":1,"sandboxes":{"a":{"id":"a","temp":"/no/such/folder/of/the/users"}}}`} {
		state := t.TempDir()
		must(t, os.WriteFile(filepath.Join(state, "registry.json"), []byte(content), 0o600))
		provider := open(t, local.Options{StateDir: state})
		made, err := provider.Create(t.Context(), sandbox.Spec{})
		must(t, err)
		must(t, provider.Kill(t.Context(), made.ID()))
		aside, _ := filepath.Glob(filepath.Join(state, "registry.json.damaged-*"))
		if len(aside) != 1 {
			t.Fatalf("%q is kept as %v", content, aside)
		}
		if kept, _ := os.ReadFile(aside[0]); string(kept) != content {
			t.Errorf("%q became %q", content, kept)
		}
	}
}
